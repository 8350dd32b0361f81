"""A report as plain text of 80 columns."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from etl.core.advice import Advised
from etl.core.text import count, printable, shorten
from etl.reports.document import Document, Section

_WIDTH = 80
_CODE_LINES_IN_A_SECTION = 12
_CODE_LINES_AS_A_SAMPLE = 2
_LONGEST_CODE_LINE = 500
_COMMAND_OR_PATH = re.compile(r"`kbetl [^`]*`|\blevel\w+/[^/]*?\.py\b")
# One very long name should not push the figures of all other rows off the screen.
_WIDEST_NAME_BEFORE_FIGURES = 30


def to_text(document: Document, everything: bool) -> str:
    """Lay out the document, with only the first few rows of a section unless `everything`."""
    blocks = [_wrap(document.answer)]
    if document.is_titled:
        blocks.append(_wrap(document.title))
    blocks += map(_wrap, document.notes)
    for section in document.sections:
        if section.rows:
            blocks.append("\n".join(_section_lines(section, everything)))
    blocks += map(_wrap, document.closing)
    if document.citations:
        blocks.append("\n".join(map(printable, document.citations)))
    return "\n\n".join(blocks) + "\n"


def _section_lines(section: Section, everything: bool) -> Iterator[str]:
    if section.title:
        yield _wrap(section.heading)
    if section.note:
        yield _wrap(section.note, 2)
    rows = section.rows if everything else section.rows[: section.brief]
    hidden = len(section.rows) - len(rows)
    if section.figures or section.aligned:
        yield from _column_lines(section, rows)
    else:
        code_lines = _CODE_LINES_AS_A_SAMPLE if hidden else _CODE_LINES_IN_A_SECTION // len(rows)
        for row in rows:
            yield from _item_lines(row)
            if section.detail:
                text, lines = section.detail(row)
                yield _wrap(text, 6)
                yield from _code_lines(lines, len(lines) if everything else code_lines)
    if hidden:
        yield f"  ... and {hidden:,} more (--all lists them)"


def _column_lines(section: Section, rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Align the rows, and put each command that a cell advises below its row.

    Nothing is folded, since a name that is split across lines cannot be searched for.
    """
    shown = [section.header, *rows] if any(section.header) else rows
    table = [[printable(_without_command(cell)) for cell in row] for row in shown]
    name_width, *widths = column_widths(table)
    if section.figures:
        name_width = min(name_width, _WIDEST_NAME_BEFORE_FIGURES)
    align = str.rjust if section.figures else str.ljust
    for row, (name, *others) in zip(shown, table, strict=True):
        cells = [name.ljust(name_width), *map(align, others, widths)]
        yield "  " + "  ".join(cells).rstrip()
        for cell in row:
            if isinstance(cell, Advised):
                yield f"      {printable(cell.command)}"


def _without_command(cell: str) -> str:
    return f"{cell.text}:" if isinstance(cell, Advised) else cell


def _item_lines(row: Sequence[str]) -> Iterator[str]:
    """Put a row's first detail beside its name if that fits, and all others below."""
    name, *details = [cell for cell in row if cell]
    line = printable(f"{name}: {details[0]}" if details else name)
    has_advice = any(isinstance(cell, Advised) for cell in [name, *details[:1]])
    if len(line) <= _WIDTH - 2 and not has_advice:
        yield f"  {line}"
        details = details[1:]
    else:
        yield _wrap(name, 2)
    for detail in details:
        yield _wrap(detail, 6)


def _code_lines(lines: Sequence[str], most: int) -> Iterator[str]:
    for line in lines[:most]:
        sign = line[0]
        code = printable(shorten(line[1:].strip(), _LONGEST_CODE_LINE))
        yield textwrap.fill(
            code, _WIDTH, initial_indent=f"      {sign} ", subsequent_indent=" " * 12
        )
    if most < len(lines):
        yield f"      ... and {count(len(lines) - most, 'more line')}"


def _wrap(text: str, indent: int = 0) -> str:
    """Fold the text, but keep each path and command whole, so that it can be found or pasted."""
    margin = " " * indent
    if isinstance(text, Advised):
        return f"{_wrap(f'{text.text}:', indent)}\n{margin}    {printable(text.command)}"
    # textwrap does not break at a NUL, and printable text has none of its own.
    glued = _COMMAND_OR_PATH.sub(lambda found: found[0].replace(" ", "\0"), printable(text))
    lines = textwrap.fill(
        glued,
        _WIDTH,
        initial_indent=margin,
        subsequent_indent=margin,
        break_on_hyphens=False,
        break_long_words=False,
    )
    return lines.replace("\0", " ")


def column_widths(rows: Iterable[Sequence[str]]) -> list[int]:
    """Measure the longest cell of each column."""
    return [max(map(len, column)) for column in zip(*rows, strict=True)]
