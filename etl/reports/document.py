"""A report's content, apart from how text, Markdown or HTML lays it out."""

from collections.abc import Sequence
from typing import NamedTuple

from etl.text import duration, three_digits


class Section(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    brief: int = 5
    """How many rows a terminal shows without --all."""
    figures: bool = False
    """Whether the columns after the first are numbers."""


class Plot(NamedTuple):
    """Each point is two times in nanoseconds, and the name of its group."""

    axes: tuple[str, str]
    points: Sequence[tuple[int, int, str]]
    threshold: float


class Document(NamedTuple):
    title: str
    answer: str
    notes: Sequence[str]
    sections: Sequence[Section]
    closing: Sequence[str]


def change(ratio: float) -> str:
    factor = max(ratio, 1 / ratio)
    if factor < 1.005:
        return "as fast"
    return f"{three_digits(factor)}x {'slower' if ratio > 1 else 'faster'}"


def movement(ratio: float, before: int, after: int) -> str:
    return f"{change(ratio)}, {duration(before)} to {duration(after)}"


def times(ratio: float) -> str:
    return f"{three_digits(ratio)}x"


def spread(p05: float, p95: float) -> str:
    width = "a wide spread: " if p95 > 2 * p05 else ""
    return f"{width}{times(p05)} to {times(p95)} from the 5th to the 95th percentile"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
