"""A report's content, apart from how text, Markdown or HTML lays it out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

# The group of a plot's points that are neither slower nor faster.
NO_CLEAR_CHANGE = "no clear change"


Detail = tuple[str, Sequence[str]]
"""What is shown under a row: a text, and changed lines of code that each start with - or +."""


class Section(NamedTuple):
    """A titled table or list. One without rows is not shown, and neither is an empty title."""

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
    aligned: bool = False
    """Whether a terminal shows plain columns, aligned to the left and never folded."""

    @property
    def heading(self) -> str:
        """The title, with the number of rows if the section is counted."""
        return f"{self.title} ({len(self.rows):,})" if self.counted else self.title


def plain_table(
    title: str, header: Sequence[str], rows: Sequence[Sequence[str]], note: str = ""
) -> Section:
    """Make a section of aligned columns that shows all of its rows."""
    return Section(title, header, rows, note, brief=len(rows), counted=False, aligned=True)


class Plot(NamedTuple):
    """A scatter plot. Each point is two times in nanoseconds, and the name of its group."""

    axes: tuple[str, str]
    points: Sequence[tuple[int, int, str]]
    threshold: float


class Curves(NamedTuple):
    """The fast_p curves: each baseline's name, the speedups over it, and its problem count."""

    lines: Sequence[tuple[str, Sequence[float], int]]


class Document(NamedTuple):
    """A whole report, whose `answer` comes first in every format."""

    title: str
    answer: str
    notes: Sequence[str]
    sections: Sequence[Section]
    closing: Sequence[str] = ()
    citations: Sequence[str] = ()
    """Lines to copy, which are never wrapped."""
    is_titled: bool = False
    """False if the title only names the page."""
