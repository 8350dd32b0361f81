"""A report as Markdown that fits a GitHub step summary."""

import re
from collections.abc import Iterator, Sequence

from etl.core import limits
from etl.core.text import printable, shorten
from etl.reports.document import Document, Section

_BRIEF = 50
_LONGEST_TEXT = 2000
_MARKUP = re.compile(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]")
# The invisible character after @ keeps a name from mentioning a person.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"})


def to_markdown(document: Document, everything: bool) -> str:
    most = max([0, *(len(each.rows) for each in document.sections)]) if everything else _BRIEF
    while (
        len((text := "\n\n".join(_blocks(document, most)) + "\n").encode()) >= limits.MIB and most
    ):
        most = most * 3 // 4
    return text


def _blocks(document: Document, most: int) -> Iterator[str]:
    yield f"**{_escape(document.answer)}**"
    yield from map(_escape, [document.title] * document.is_titled + [*document.notes[:_BRIEF]])
    for section in document.sections:
        if section.rows:
            yield from _section(section, most)
    yield from map(_escape, (*document.closing, *document.citations))


def _section(section: Section, most: int) -> Iterator[str]:
    yield f"### {_escape(section.title)}" + f" ({len(section.rows):,})" * section.counted
    if section.note:
        yield _escape(section.note)
    rule = "|---|" + ("---:|" if section.figures else "---|") * (len(section.header) - 1)
    yield "\n".join([_row(section.header), rule, *map(_row, section.rows[:most])])
    if len(section.rows) > most:
        yield f"… and {len(section.rows) - most:,} more. `--format csv` or `json` has them all."
    if not section.detail:
        return
    for row in section.rows[:most]:
        text, lines = section.detail(row)
        yield _escape(f"{row[0]}: {text}")
        # Each line starts with + or -, so none can close the fence.
        shown = [printable(shorten(line.expandtabs(), _LONGEST_TEXT)) for line in lines[:_BRIEF]]
        rest = [f"… and {len(lines) - _BRIEF:,} more lines"] * (len(lines) > _BRIEF)
        yield "\n".join(["```diff", *shown, *rest, "```"])


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_escape, cells))} |"


def _escape(text: str) -> str:
    plain = printable(shorten(text, _LONGEST_TEXT))
    return _MARKUP.sub(r"\\\g<0>", plain).translate(_ENTITIES)
