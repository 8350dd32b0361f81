"""A report as Markdown that fits a GitHub step summary."""

import re
from collections.abc import Iterator, Sequence

from etl.core import limits
from etl.core.text import printable, shorten
from etl.reports.document import Document, Section

_BRIEF = 50
_LONGEST_TEXT = 2000
_MARKUP = re.compile(
    r"""
    [\\`*\[\]|~$\#!]                # markup wherever it stands
    | (?<![^\W_])_ | _(?![^\W_])    # an underscore at either end of a word
    | :(?=\S) | (?<=www)\.          # what would make a link or an emoji
    | ^[-+=]                        # what would start a list or underline a heading
    """,
    re.VERBOSE,
)
# The invisible character after @ keeps a name from mentioning a person.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"})


def to_markdown(document: Document, everything: bool) -> str:
    """Lay out the document, with ever fewer rows until it is under a step summary's 1 MiB."""
    most_rows = _BRIEF
    if everything:
        most_rows = max((len(section.rows) for section in document.sections), default=0)
    while True:
        text = "\n\n".join(_document_blocks(document, most_rows)) + "\n"
        if len(text.encode()) < limits.MIB or most_rows == 0:
            return text
        most_rows = most_rows * 3 // 4


def _document_blocks(document: Document, most_rows: int) -> Iterator[str]:
    yield f"**{_escape(document.answer)}**"
    if document.is_titled:
        yield _escape(document.title)
    yield from map(_escape, document.notes[:_BRIEF])
    for section in document.sections:
        if section.rows:
            yield from _section_blocks(section, most_rows)
    yield from map(_escape, document.closing)
    yield from map(_escape, document.citations)


def _section_blocks(section: Section, most_rows: int) -> Iterator[str]:
    yield f"### {_escape(section.heading)}"
    if section.note:
        yield _escape(section.note)
    rows = section.rows[:most_rows]
    alignment = "---:|" if section.figures else "---|"
    rule = "|---|" + alignment * (len(section.header) - 1)
    yield "\n".join([_table_row(section.header), rule, *map(_table_row, rows)])
    hidden = len(section.rows) - len(rows)
    if hidden:
        yield f"… and {hidden:,} more. `--format csv` or `json` has them all."
    if section.detail:
        for row in rows:
            detail = section.detail(row)
            yield _escape(f"{row[0]}: {detail.text}")
            yield _code_block(detail.lines)


def _code_block(lines: Sequence[str]) -> str:
    # Each line starts with + or -, so none can close the fence.
    shown = [printable(shorten(line.expandtabs(), _LONGEST_TEXT)) for line in lines[:_BRIEF]]
    if len(lines) > _BRIEF:
        shown.append(f"… and {len(lines) - _BRIEF:,} more lines")
    return "\n".join(["```diff", *shown, "```"])


def _table_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_escape, cells))} |"


def _escape(text: str) -> str:
    plain = printable(shorten(text, _LONGEST_TEXT))
    return _MARKUP.sub(r"\\\g<0>", plain).translate(_ENTITIES)
