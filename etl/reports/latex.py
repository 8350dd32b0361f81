"""A table as LaTeX that fits the width of a page, and needs only the booktabs package."""

import textwrap
from collections.abc import Sequence
from itertools import groupby

from etl.core.text import printable
from etl.reports.score_table import Cells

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
# How many digits fit the 345 pt of LaTeX's article class, at each size.
_PAGE_WIDTHS = {r"\footnotesize": 81, r"\scriptsize": 86, r"\tiny": 101}
_GAP = 1.5
_WIDEST_NAME = 16
_LONGEST_WORD = 50
_PIECE = 7

Texts = Sequence[str]


def to_latex(cells: Cells, notes: Texts) -> str:
    """Lay out one table with a rule between runs, in the largest size that fits, and its notes.

    A run with a long name gets a line for that name.
    """
    header = [_heading_lines(heading) for heading in cells.header]
    rows = [*zip(*header, strict=True), *cells.rows]
    has_long_names = any(_width(row[0]) > _WIDEST_NAME for row in cells.rows)
    if has_long_names:
        rows = [["", *row[1:]] for row in rows]
    columns = zip(*rows, strict=True)
    width = sum(min(max(map(_width, column)), _WIDEST_NAME) + _GAP for column in columns)
    size = next((size for size, room in _PAGE_WIDTHS.items() if width <= room), r"\tiny")
    alignment = "l" * cells.names + "r" * (len(header) - cells.names)
    lines = [
        rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        r"\toprule",
        *map(_row, rows[:2]),
    ]
    for name, of_run in groupby(cells.rows, key=lambda row: row[0]):
        unnamed = [["", *row[1:]] for row in of_run]
        lines.append(r"\midrule")
        if has_long_names:
            lines.append(r"\rlap{" + _box(name, r"\linewidth") + r"} \\")
        else:
            unnamed[0][0] = name
        lines += map(_row, unnamed)
    lines += [r"\bottomrule", r"\end{tabular}"]
    if width > _PAGE_WIDTHS[size]:
        shrink = r"\providecommand{\resizebox}[3]{#3}\resizebox{\linewidth}{!}{%"
        lines = [r"% With \usepackage{graphicx}, this shrinks to the page.", shrink, *lines, "}"]
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            rf"{{{size}\raggedright\setlength{{\tabcolsep}}{{0.375em}}",
            *lines,
            r"\par\medskip\footnotesize",
            *(_flowing(note, _LONGEST_WORD) + r"\par" for note in notes),
            "}\n",
        ]
    )


def _heading_lines(heading: str) -> tuple[str, str]:
    """Break a heading such as `fast_0.5` or `pass@5` in two, which keeps its column narrow."""
    for separator in " ", "@", "_":
        upper, found, lower = heading.partition(separator)
        if found:
            return upper, f"@{lower}" if separator == "@" else lower
    return "", heading


def _row(texts: Texts) -> str:
    return " & ".join(map(_cell, texts)) + r" \\"


def _cell(text: str) -> str:
    """Fold a long name into a box of its own."""
    if _width(text) <= _WIDEST_NAME:
        return _escape(_plain(text))
    return _box(text, f"{_WIDEST_NAME / 2}em")


def _box(text: str, width: str) -> str:
    return rf"\parbox[t]{{{width}}}{{\raggedright {_flowing(text, _PIECE)}}}"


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
