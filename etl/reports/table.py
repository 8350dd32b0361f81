"""Lays out a table as plain text, for reports and the command alike. It loads nothing heavy."""

from collections.abc import Iterable, Sequence

from etl.core.text import printable

# One very long name should not push the figures of all other rows off the screen.
_WIDEST_NAME_BEFORE_FIGURES = 30


def table_lines(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, indent: str = "", figures: bool = False
) -> list[str]:
    """Align the rows in columns, under the header unless that is blank.

    With `figures`, every column but the first is aligned to the right. Nothing is folded, since
    a name that is split across lines cannot be searched for.
    """
    shown = [header, *rows] if any(header) else list(rows)
    table = [[printable(cell) for cell in row] for row in shown]
    if not table:
        return []
    name_width, *widths = column_widths(table)
    if figures:
        name_width = min(name_width, _WIDEST_NAME_BEFORE_FIGURES)
    lines = []
    for name, *others in table:
        cells = [name.ljust(name_width)]
        for cell, width in zip(others, widths, strict=True):
            cells.append(cell.rjust(width) if figures else cell.ljust(width))
        lines.append(indent + "  ".join(cells).rstrip())
    return lines


def column_widths(rows: Iterable[Sequence[str]]) -> list[int]:
    """Measure the longest cell of each column."""
    return [max(map(len, column)) for column in zip(*rows, strict=True)]
