"""A table as LaTeX that fits the width of a page, and needs only the booktabs package."""

import textwrap
from collections.abc import Sequence

from etl.core.text import printable

_ESCAPES = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    # After a line's end, these two would be read as its options.
    "[": "{[}",
    "*": "{*}",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}


# Accented letters that pdflatex sets without any package.
_KNOWN_LETTERS = "àáâãäåçèéêëìíîïñòóôõöøùúûüýÿßÀÁÂÃÄÅÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝ"
# In digits. At \footnotesize, so many fit the 345 pt of LaTeX's article class.
_PAGE_WIDTH = 85
_GAP = 2
_WIDEST_NAME = 28
_LONGEST_WORD = 50
_PIECE = 10

Texts = Sequence[str]


def to_latex(header: Texts, groups: Sequence[Sequence[Texts]], names: int, notes: Texts) -> str:
    """Lay out groups of rows between rules, with notes below.

    The columns after the first `names` are figures. Those that do not fit go on in a table below.
    """
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"{\footnotesize\raggedright\setlength{\tabcolsep}{3pt}",
    ]
    rows = [header, *(row for group in groups for row in group)]
    for figures in _split_columns(rows, names):
        lines += _tabular([*range(names), *figures], header, groups, names)
        lines.append(r"\par\medskip")
    lines += [_flowing(note, _LONGEST_WORD) + r"\par" for note in notes]
    return "\n".join([*lines, "}", ""])


def _split_columns(rows: list[Texts], names: int) -> list[list[int]]:
    """Deal the columns of figures out to as few tables as fit the page."""
    widths = [
        min(max(map(_width, column)), _WIDEST_NAME) + _GAP for column in zip(*rows, strict=True)
    ]
    room = _PAGE_WIDTH - sum(widths[:names])
    tables: list[list[int]] = [[]]
    for column in range(names, len(widths)):
        if tables[-1] and sum(widths[each] for each in (*tables[-1], column)) > room:
            tables.append([])
        tables[-1].append(column)
    return tables


def _tabular(
    columns: list[int], header: Texts, groups: Sequence[Sequence[Texts]], names: int
) -> list[str]:
    def row(cells: Texts) -> str:
        return " & ".join(_cell(cells[column]) for column in columns) + r" \\"

    alignment = "l" * names + "r" * (len(columns) - names)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", row(header)]
    for group in groups:
        lines += [r"\midrule", *map(row, group)]
    return [*lines, r"\bottomrule", r"\end{tabular}"]


def _cell(text: str) -> str:
    """Fold a long name into a box of its own."""
    if _width(text) <= _WIDEST_NAME:
        return _escape(_plain(text))
    return rf"\parbox[t]{{{_WIDEST_NAME / 2}em}}{{\raggedright {_flowing(text, _PIECE)}}}"


def _flowing(text: str, longest_word: int) -> str:
    """Escape text, and let a line end inside a long word, such as a digest."""
    words = []
    for word in _plain(text).split():
        pieces = [word] if len(word) <= longest_word else textwrap.wrap(word, _PIECE)
        words.append(r"\allowbreak{}".join(map(_escape, pieces)))
    return " ".join(words)


def _width(text: str) -> float:
    """Estimate how many digits wide a text is set."""
    return sum(map(_character_width, _plain(text)))


def _character_width(character: str) -> float:
    if character in "MW":
        return 2
    return 1.6 if character.isupper() or character in "mw%" else 1


def _plain(text: str) -> str:
    """Spell out the characters that pdflatex cannot set."""
    return "".join(
        each if each.isascii() or each in _KNOWN_LETTERS else f"(U+{ord(each):04X})"
        for each in printable(text)
    )


def _escape(text: str) -> str:
    return "".join(_ESCAPES.get(character, character) for character in text)
