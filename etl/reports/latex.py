"""A table as LaTeX, for the booktabs package."""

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

Row = Sequence[str]


def to_latex(header: Row, groups: Sequence[Sequence[Row]], names: int, comments: Row) -> str:
    """Lay out groups of rows between rules. The columns after the first `names` are figures."""
    columns = "l" * names + "r" * (len(header) - names)
    lines = [f"% {printable(comment)}" for comment in comments]
    lines += [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    lines.append(_row(header))
    for group in groups:
        lines.append(r"\midrule")
        lines += map(_row, group)
    lines += [r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _row(cells: Row) -> str:
    return " & ".join("".join(map(_escape, printable(cell))) for cell in cells) + r" \\"


def _escape(character: str) -> str:
    if character.isascii() or character in _KNOWN_LETTERS:
        return _ESCAPES.get(character, character)
    return f"(U+{ord(character):04X})"
