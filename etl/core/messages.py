"""The kinds of warning."""

from copy import copy

REMARK, OF_THE_STORE = "remark", "of the store"
"""Kinds of warning. A remark is about one file, and needs nothing of whoever runs the load."""


class Message(str):
    """A warning or an error. What becomes of it depends on its `kind`, never on its words."""

    kind = ""


def of_kind(kind: str, message: str) -> Message:
    """Give a warning a kind."""
    marked = copy(message) if isinstance(message, Message) else Message(message)
    marked.kind = kind
    return marked


def kind_of(message: str) -> str:
    """Return a warning's kind, or "" for an ordinary one."""
    return message.kind if isinstance(message, Message) else ""
