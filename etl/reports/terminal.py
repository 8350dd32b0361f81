"""A report as plain text of 80 columns."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from etl.core.text import count, printable, shorten
from etl.reports.document import Document, Section

_WIDTH = 80
_CODE_LINES = 12
_LONGEST_CODE_LINE = 500
_UNBROKEN = re.compile(r"`kbetl [^`]*`|\blevel\w+/[^/]*?\.py\b")


def to_text(document: Document, everything: bool) -> str:
    title = [document.title] * document.is_titled
    blocks = [_wrap(text) for text in (document.answer, *title, *document.notes)]
    blocks += ["\n".join(_section(each, everything)) for each in document.sections if each.rows]
    blocks += map(_wrap, document.closing)
    if document.citations:
        blocks.append("\n".join(map(printable, document.citations)))
    return "\n\n".join(blocks) + "\n"


def _section(section: Section, everything: bool) -> Iterator[str]:
    yield _wrap(section.title + f" ({len(section.rows):,})" * section.counted)
    if section.note:
        yield _wrap(section.note, 2)
    rows = section.rows if everything else section.rows[: section.brief]
    if section.figures:
        yield from _table([section.header, *rows])
    else:
        # Among many problems, the lines of the first few are only a taste.
        share = _CODE_LINES // len(rows) if len(rows) == len(section.rows) else 2
        for row in rows:
            yield from _item(row)
            if section.detail:
                text, lines = section.detail(row)
                yield _wrap(text, 6)
                yield from _code(lines, len(lines) if everything else share)
    if len(rows) < len(section.rows):
        yield f"  ... and {len(section.rows) - len(rows):,} more (--all lists them)"


def _item(row: Sequence[str]) -> Iterator[str]:
    name, *details = filter(None, row)
    line = printable(f"{name}: {details[0]}" if details else name)
    if len(line) <= _WIDTH - 2:
        yield f"  {line}"
        details = details[1:]
    else:
        yield _wrap(name, 2)
    yield from (_wrap(detail, 6) for detail in details)


def _code(lines: Sequence[str], most: int) -> Iterator[str]:
    for line in lines[:most]:
        code = printable(shorten(line[1:].strip(), _LONGEST_CODE_LINE))
        yield textwrap.fill(
            code, _WIDTH, initial_indent=f"      {line[0]} ", subsequent_indent=" " * 12
        )
    if most < len(lines):
        yield f"      ... and {count(len(lines) - most, 'more line')}"


def _table(rows: list[Sequence[str]]) -> Iterator[str]:
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *figures in rows:
        cells = (figure.rjust(width) for figure, width in zip(figures, widths, strict=True))
        yield printable("  ".join(["", name.ljust(min(name_width, 30)), *cells]))


def _wrap(text: str, indent: int = 0) -> str:
    """A path or a command that is too long stays whole, so that it can be found or pasted."""
    margin = " " * indent
    glued = _UNBROKEN.sub(lambda found: found[0].replace(" ", "\0"), printable(text))
    lines = textwrap.fill(
        glued,
        _WIDTH,
        initial_indent=margin,
        subsequent_indent=margin,
        break_on_hyphens=False,
        break_long_words=False,
    )
    return lines.replace("\0", " ")
