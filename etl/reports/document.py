"""A report's content, apart from how text, Markdown or HTML lays it out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Detail(NamedTuple):
    text: str
    lines: Sequence[str]
    """Changed lines of code, each starting with - or +."""


class Section(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    brief: int = 5
    """How many rows a terminal shows without --all."""
    figures: bool = False
    """Whether the columns after the first are numbers."""
    counted: bool = True
    """Whether the title says how many rows there are."""
    detail: Callable[[Sequence[str]], Detail] | None = None
    """What to show under a row. It is asked only for the rows that are shown."""


class Plot(NamedTuple):
    """Each point is two times in nanoseconds, and the name of its group."""

    axes: tuple[str, str]
    points: Sequence[tuple[int, int, str]]
    threshold: float


class Curves(NamedTuple):
    """For each baseline: its name, the speedups over it, and how many problems it has."""

    lines: Sequence[tuple[str, Sequence[float], int]]


class Document(NamedTuple):
    title: str
    answer: str
    notes: Sequence[str]
    sections: Sequence[Section]
    closing: Sequence[str] = ()
    citations: Sequence[str] = ()
    """Lines to copy, which are never wrapped."""
    is_titled: bool = True
    """False if the title only names the page."""
