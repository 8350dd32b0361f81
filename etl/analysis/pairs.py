"""Pairs the timings of two sides by name, and sums up their ratios. For diff and compare."""

from collections.abc import Mapping
from functools import cache
from operator import attrgetter

import polars as pl

from etl.core.binding import Binding
from etl.core.rows import Row, TimingSet
from etl.transform.gpu_names import gpu_key

_TIMES = ("mean", "std", "min", "max", "median")
VALUES = (*_TIMES, "trials", "hardware", "precision", "departures")

Files = Mapping[tuple[str, str], TimingSet]
"""Timing files by host and mode."""

_KEYS = ["host", "mode", "level", "problem"]
_COLUMNS = (*_KEYS, "status", "reason", *VALUES, "doubt", "module", "timed", "gpu")
_NUMBER_TYPES = dict.fromkeys(_TIMES, pl.Float64()) | {"trials": pl.Int64()}
_SCHEMA = {name: _NUMBER_TYPES.get(name, pl.String()) for name in _COLUMNS}
# A median of fewer rows says nothing about a file as a whole.
FEWEST_FOR_A_SHIFT = 3

SUMMARY = {
    "median": pl.col("ratio").median(),
    "geomean": pl.col("ratio").log().mean().exp(),
    "p05": pl.col("ratio").quantile(0.05, "linear"),
    "p95": pl.col("ratio").quantile(0.95, "linear"),
}

_MOST_HAVE_MEDIANS = pl.col("median_ratio").count() * 2 > pl.len()
# The median ratio again, from each entry's own median, which outliers do not move.
BY_MEDIANS = pl.when(_MOST_HAVE_MEDIANS).then(pl.col("median_ratio").median())


def join_sides(left: Files, right: Files, prefixes: tuple[str, str]) -> pl.DataFrame:
    """Make a row for each host, mode, level and problem, with each side's columns prefixed.

    `module` is the version of the module beside a row, and `timed` that of the one that it timed.
    """
    left_rows, right_rows = _side_rows(left, prefixes[0]), _side_rows(right, prefixes[1])
    joined = left_rows.join(right_rows, on=_KEYS, how="full", coalesce=True)
    number = pl.col("problem").str.extract(r"^([0-9]{1,15})").cast(pl.Int64)
    return joined.sort("host", "mode", "level", number, "problem")


def both(prefixes: tuple[str, str], *columns: str) -> pl.Expr:
    """Select each of the columns from the left side and from the right."""
    return pl.col([f"{prefix}_{column}" for column in columns for prefix in prefixes])


def nanoseconds(columns: pl.Expr) -> pl.Expr:
    """Round columns of milliseconds to whole nanoseconds, and add `_ns` to their names."""
    return (columns * 1e6 + 0.5).floor().cast(pl.Int64).name.suffix("_ns")


def differs(prefixes: tuple[str, str], *columns: str) -> pl.Expr:
    """Tell whether the sides differ in any of the columns. Null equals only null."""
    left, right = prefixes
    return pl.any_horizontal(
        pl.col(f"{left}_{column}").ne_missing(pl.col(f"{right}_{column}")) for column in columns
    )


def median_ratio(prefixes: tuple[str, str]) -> pl.Expr:
    """Divide the right side's median trial by the left's, where both sides have one."""
    left, right = (pl.col(f"{prefix}_median") for prefix in prefixes)
    return pl.when(left > 0, right > 0).then(right / left)


def first_fitting(rules: list[tuple[str, pl.Expr]], otherwise: str) -> pl.Expr:
    """Give each row the name of the first rule that it fits."""
    fitting = [pl.when(fits).then(pl.lit(name)) for name, fits in rules]
    return pl.coalesce(*fitting, pl.lit(otherwise))


def count_values(column: pl.Series, names: tuple[str, ...]) -> dict[str, int]:
    """Count how often each name occurs in a column, zeros included."""
    counts = dict.fromkeys(names, 0)
    counts.update(column.value_counts().rows())
    return counts


def _side_rows(files: Files, prefix: str) -> pl.DataFrame:
    departures = cache(attrgetter("departures"))
    rows = []
    for (host, mode), timings in files.items():
        for row in timings.rows:
            entry = row.entry
            keys = host, mode, entry.level, entry.problem
            values = *entry.figures, entry.hardware, entry.precision, departures(entry.setup)
            code = row.module_version, _timed_code(row, timings.binding)
            gpu = gpu_key(entry.hardware)
            rows.append((*keys, entry.status, entry.reason, *values, row.doubt, *code, gpu))
    frame = pl.DataFrame(rows, _SCHEMA, orient="row")
    return frame.select(*_KEYS, pl.exclude(_KEYS).name.prefix(f"{prefix}_"))


def _timed_code(row: Row, binding: Binding) -> str | None:
    """Name the version that a row timed or, where that is not known, the commit or the file."""
    if not row.stale:
        return row.module_version
    provenance = binding.provenance
    commit = provenance.timed_of(row.path).commit or provenance.measured_commit
    return row.problem_version or commit or binding.timing_file.blob


def beyond_threshold(ratios: pl.Expr, threshold: float) -> pl.Expr:
    """Tell whether each ratio is further from 1 than the threshold, in either direction."""
    change = pl.max_horizontal(ratios, 1 / ratios) - 1
    # Rounded, so that exactly 10% slower is never over 10% by an error of the last bit.
    return change.round(12) > threshold
