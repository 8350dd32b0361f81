"""The score's table: its cells, which every format shares, its LaTeX and its CSV."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from etl.core.models import Json
from etl.core.text import printable
from etl.reports.phrases import times
from etl.scoring.table import TableLine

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


class Cells(NamedTuple):
    """A header and rows, of which the first `names` columns are no figures."""

    header: list[str]
    rows: list[list[str]]
    names: int


def metric_name(p: str) -> str:
    """Write "fast_1" for the key "1.0"."""
    return f"fast_{float(p):g}"


def headline_p(line: TableLine) -> str:
    """Choose the threshold that a report leads with: 1, if that was asked for."""
    return "1.0" if "1.0" in line["wins"] else next(iter(line["wins"]))


def table_cells(lines: Sequence[TableLine], baseline_names: Sequence[str]) -> Cells:
    """Word the table. It has columns of baselines and attempts only where those tell something."""
    has_baselines = len(set(baseline_names)) > 1
    is_partial = any(line["attempted"] != line["problems"] for line in lines)
    rows = []
    for line, baseline in zip(lines, baseline_names, strict=True):
        names = {"run": line["name"], "level": str(line["level"] or "all")}
        if has_baselines:
            names["baseline"] = baseline
        counts = {"problems": f"{line['problems']:,}"}
        if is_partial:
            counts["attempted"] = f"{line['attempted']:,}"
        rows.append(names | counts | figures(line))
    return Cells(list(rows[0]), [list(row.values()) for row in rows], 3 if has_baselines else 2)


def figures(line: TableLine) -> dict[str, str]:
    """Word a line's figures, by their headings. Each share has its count beside it."""
    cells = {"compiled": _share(line["compiled"], line), "correct": _share(line["correct"], line)}
    for p, wins in line["wins"].items():
        cells[metric_name(p)] = _share(wins, line)
    for name in ("geomean", "median"):
        speedup = line[name]
        cells[name] = times(speedup) if speedup else "-"
    return cells | figures_at_k(line)


def figures_at_k(line: TableLine) -> dict[str, str]:
    """Word pass@k, and fast_p@k for the leading threshold."""
    cells = {}
    p = headline_p(line)
    for k, share in line["pass_at"].items():
        fast = line["fast_p_at"][k]
        cells[f"pass@{k}"] = "-" if share is None else f"{share:.1%}"
        cells[f"{metric_name(p)}@{k}"] = "-" if fast is None else f"{fast[p]:.1%}"
    return cells


def table_frame(lines: Sequence[TableLine]) -> pl.DataFrame:
    """Flatten the table, with every figure as a plain number."""
    rows = []
    for line in lines:
        row: Json = {key: value for key, value in line.items() if not isinstance(value, dict)}
        row["level"] = None if line["level"] is None else str(line["level"])
        for p, wins in line["wins"].items():
            row[f"wins_{float(p):g}"] = wins
            row[metric_name(p)] = line["fast_p"][p]
        for k, share in line["pass_at"].items():
            row[f"pass@{k}"] = share
            fast = line["fast_p_at"][k] or {}
            row |= {f"{metric_name(p)}@{k}": fast.get(p) for p in line["wins"]}
        rows.append(row)
    return pl.DataFrame(rows, infer_schema_length=None)


def _share(number: int | None, line: TableLine) -> str:
    return "-" if number is None else f"{number / line['problems']:.0%} ({number:,})"


def to_latex(
    header: Sequence[str],
    groups: Sequence[Sequence[Sequence[str]]],
    names: int,
    comments: Sequence[str],
) -> str:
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


def _row(cells: Sequence[str]) -> str:
    return " & ".join("".join(map(_escape, printable(cell))) for cell in cells) + r" \\"


def _escape(character: str) -> str:
    if character.isascii() or character in _KNOWN_LETTERS:
        return _ESCAPES.get(character, character)
    return f"(U+{ord(character):04X})"
