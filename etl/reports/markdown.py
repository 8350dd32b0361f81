"""A report as Markdown that fits a GitHub step summary."""

import re
from collections.abc import Iterator, Sequence

from etl.core import limits
from etl.core.advice import Advised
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
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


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
    yield _paragraph(document.answer, emphasis="**")
    if document.is_titled:
        yield _escape(document.title)
    yield from map(_paragraph, document.notes[:_BRIEF])
    for section in document.sections:
        if section.rows:
            yield from _section_blocks(section, most_rows)
    yield from map(_paragraph, document.closing)
    yield from map(_escape, document.citations)


def _section_blocks(section: Section, most_rows: int) -> Iterator[str]:
    if section.title:
        yield f"### {_escape(section.heading)}"
    if section.note:
        yield _paragraph(section.note)
    rows = section.rows[:most_rows]
    alignment = "---:|" if section.figures else "---|"
    rule = "|---|" + alignment * (len(section.header) - 1)
    yield "\n".join([_table_row(section.header), rule, *map(_table_row, rows)])
    hidden = len(section.rows) - len(rows)
    if hidden:
        yield f"… and {hidden:,} more. `--format csv` or `json` has them all."
    if section.detail:
        for row in rows:
            text, lines = section.detail(row)
            yield _escape(f"{row[0]}: {text}")
            yield _code_block(lines)


def _code_block(lines: Sequence[str]) -> str:
    # Each line starts with + or -, so none can close the fence.
    shown = [printable(shorten(line.expandtabs(), _LONGEST_TEXT)) for line in lines[:_BRIEF]]
    if len(lines) > _BRIEF:
        shown.append(f"… and {len(lines) - _BRIEF:,} more lines")
    return "\n".join(["```diff", *shown, "```"])


def _table_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_cell, cells))} |"


def _paragraph(text: str, emphasis: str = "") -> str:
    if not isinstance(text, Advised):
        return f"{emphasis}{_escape(text)}{emphasis}"
    # A command is one line that starts with a program's name, so it cannot close the fence.
    return f"{emphasis}{_escape(text.text)}:{emphasis}\n\n```sh\n{printable(text.command)}\n```"


def _cell(text: str) -> str:
    if not isinstance(text, Advised):
        return _escape(text)
    # A table cannot hold a fence, and a backtick or a bar in the command could end a code span.
    return f"{_escape(text.text)}:<br><code>{_escape_markup(text.command)}</code>"


def _escape(text: str) -> str:
    # The invisible character after @ keeps a name from mentioning a person.
    return _escape_markup(shorten(text, _LONGEST_TEXT)).replace("@", "@&#8203;")


def _escape_markup(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text)).translate(_ENTITIES)
