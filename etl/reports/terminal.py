"""A report as plain text of 80 columns."""

import textwrap
from collections.abc import Iterator, Sequence

from etl.reports.document import Document, Section
from etl.text import printable

_WIDTH = 80


def to_text(document: Document, everything: bool) -> str:
    blocks = [_wrap(text) for text in (document.answer, document.title, *document.notes)]
    blocks += ["\n".join(_section(each, everything)) for each in document.sections if each.rows]
    blocks += map(_wrap, document.closing)
    return "\n\n".join(blocks) + "\n"


def _section(section: Section, everything: bool) -> Iterator[str]:
    yield _wrap(section.title if section.figures else f"{section.title} ({len(section.rows):,})")
    if section.note:
        yield _wrap(section.note, 2)
    rows = section.rows if everything else section.rows[: section.brief]
    yield from _table([section.header, *rows]) if section.figures else map(_item, rows)
    if len(rows) < len(section.rows):
        yield f"  ... and {len(section.rows) - len(rows):,} more (--all lists them)"


def _item(row: Sequence[str]) -> str:
    name, *details = filter(None, row)
    line = printable(f"{name}: {'; '.join(details)}" if details else name)
    if len(line) <= _WIDTH - 2:
        return f"  {line}"
    return "\n".join([_wrap(name, 2), *([_wrap("; ".join(details), 6)] if details else [])])


def _table(rows: list[Sequence[str]]) -> Iterator[str]:
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *figures in rows:
        cells = (figure.rjust(width) for figure, width in zip(figures, widths, strict=True))
        yield _wrap("  ".join([name.ljust(min(name_width, 30)), *cells]), 2)


def _wrap(text: str, indent: int = 0) -> str:
    margin = " " * indent
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=margin,
        subsequent_indent=margin,
        break_on_hyphens=False,
    )
