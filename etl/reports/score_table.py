"""The score's table: its cells, which every format shares, and its CSV."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from etl.baselines.cautions import name_kinds
from etl.core.models import Json
from etl.reports.phrases import times
from etl.scoring.table import TableLine

_PLAIN_COLUMNS = (
    *("name", "level", "baseline", "problems", "attempted"),
    *("compiled", "correct", "scored", "geomean", "median"),
)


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
    has_ranges = any(line["fast_1_range"] for line in lines)
    rows = []
    for line, baseline in zip(lines, baseline_names, strict=True):
        names = {"run": line["name"], "level": str(line["level"] or "all")}
        if has_baselines:
            names["baseline"] = baseline
        counts = {"problems": f"{line['problems']:,}"}
        if is_partial:
            counts["attempted"] = f"{line['attempted']:,}"
        ends = " to ".join(f"{share:.0%}" for share in line["fast_1_range"] or ())
        rows.append(
            names | counts | figures(line) | ({"fast_1 range": ends or "-"} if has_ranges else {})
        )
    return Cells(list(rows[0]), [list(row.values()) for row in rows], 3 if has_baselines else 2)


def typeset_cells(
    lines: Sequence[TableLine], baseline_names: Sequence[str], *, everything: bool
) -> Cells:
    """Cut the table down for a page: shares as bare percentages, and fewer columns."""
    header, rows, names = table_cells(lines, baseline_names)
    if "attempted" in header:
        for row, line in zip(rows, lines, strict=True):
            row[header.index("attempted")] = _share(line["attempted"], line)
    left_out = () if everything else ("problems", "compiled", "median")
    columns = [place for place, heading in enumerate(header) if heading not in left_out]

    def bare(row: list[str], place: int) -> str:
        return row[place] if place < names else row[place].partition(" (")[0].replace("%", "")

    rows = [[bare(row, place) for place in columns] for row in rows]
    return Cells([header[place] for place in columns], rows, names)


def figures(line: TableLine) -> dict[str, str]:
    """Word a line's figures, by their headings. Each share has its count beside it."""
    cells = {"compiled": _share(line["compiled"], line), "correct": _share(line["correct"], line)}
    for p, wins in line["wins"].items():
        cells[metric_name(p)] = _share(wins, line)
        if p == headline_p(line):
            cells["firm"] = _share(line["firm"], line)
    for name in ("geomean", "median"):
        speedup = line[name]
        cells[name] = times(speedup) if speedup else "-"
    return cells | figures_at_k(line)


def figures_at_k(line: TableLine) -> dict[str, str]:
    """Word pass@k, fast_p@k for the leading threshold, and its firm share."""
    cells = {}
    p = headline_p(line)
    for k, share in line["pass_at"].items():
        fast = line["fast_p_at"][k]
        cells[f"pass@{k}"] = "-" if share is None else f"{share:.1%}"
        cells[f"{metric_name(p)}@{k}"] = "-" if fast is None else f"{fast[p]:.1%}"
        firm = line["firm_at"][k]
        cells[f"firm@{k}"] = "-" if firm is None else f"{firm:.1%}"
    return cells


def table_frame(lines: Sequence[TableLine]) -> pl.DataFrame:
    """Flatten the table, with every figure as a plain number."""
    rows = []
    for line in lines:
        row: Json = {key: value for key, value in line.items() if key in _PLAIN_COLUMNS}
        row["level"] = None if line["level"] is None else str(line["level"])
        for p, wins in line["wins"].items():
            row[f"wins_{float(p):g}"] = wins
            row[metric_name(p)] = line["fast_p"][p]
        for k, share in line["pass_at"].items():
            row[f"pass@{k}"] = share
            fast = line["fast_p_at"][k] or {}
            row |= {f"{metric_name(p)}@{k}": fast.get(p) for p in line["wins"]}
        least, most = line["fast_1_range"] or (None, None)
        row["firm"] = line["firm"]
        row["fast_1_range"] = None if least is None else f"{least} to {most}"
        row |= {"fast_1_least": least, "fast_1_greatest": most}
        row["cautions"] = name_kinds(line["cautions"])
        rows.append(row | {f"firm@{k}": share for k, share in line["firm_at"].items()})
    return pl.DataFrame(rows, infer_schema_length=None)


def _share(number: int | None, line: TableLine) -> str:
    return "-" if number is None else f"{number / line['problems']:.0%} ({number:,})"
