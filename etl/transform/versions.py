"""The version of a problem: a digest of what its module says, however that is laid out.

Stores keep versions, and compare them across repositories and machines. So the digest is of a
spelling of our own, since `ast.dump` and the trees themselves differ between Pythons.
"""

import ast
import hashlib
from functools import cache
from typing import Any

from etl.reader.parsing import parse

UNPARSABLE = (SyntaxError, ValueError, LookupError, RecursionError, MemoryError)

_DIGITS = 16
_HAS_DOCSTRING = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
# `ctx` follows from a node's place, and `kind` is only the u of u"text".
_IGNORED_FIELDS = ("ctx", "kind")


def module_version(source: bytes) -> str:
    """Digest a module's syntax tree, docstrings aside; or its lines, if it is not valid Python."""
    try:
        spelling = spell(parse(source)).encode()
    except UNPARSABLE:
        spelling = b"\n".join([b"unparsable", *source.splitlines()])
    return hashlib.sha256(spelling).hexdigest()[:_DIGITS]


def spell(code: object) -> str:
    """Write a node, or a list of nodes, as text that is equal exactly when the code is.

    It goes level by level, so that no depth of nesting can exhaust Python's stack.
    """
    words = []
    queue: list[Any] = [code]
    for item in queue:
        kind = type(item)
        if kind is list:
            words.append(f"[{len(item)}]")
            queue += item
        elif kind is ast.JoinedStr:
            words.append("JoinedStr values")
            queue.append(_joined_pieces(item))
        elif isinstance(item, ast.AST):
            words.append(kind.__name__)
            for name in _telling_fields(item._fields):
                value = _body(item) if name == "body" else getattr(item, name)
                # Newer Pythons add fields, which stay empty in old code.
                if value is not None and value != []:
                    words.append(name)
                    queue.append(value)
        elif kind is int:
            words.append(hex(item))  # Python refuses to write a huge integer in decimal.
        else:
            words.append(ascii(item))
    return " ".join(words)


@cache
def _telling_fields(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name not in _IGNORED_FIELDS]


def _body(node: Any) -> object:
    if isinstance(node, _HAS_DOCSTRING) and ast.get_docstring(node, clean=False) is not None:
        return node.body[1:]
    return node.body


def _joined_pieces(f_string: ast.JoinedStr) -> list[object]:
    """Join an f-string's neighbouring pieces of text, which each Python cuts differently."""
    pieces: list[object] = [""]
    for value in f_string.values:
        if isinstance(value, ast.Constant):
            pieces[-1] = f"{pieces[-1]}{value.value!s}"
        else:
            pieces += [value, ""]
    return pieces
