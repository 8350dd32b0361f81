"""Joins two sides by name, and sums up ratios. Diff and compare share this."""

from collections.abc import Mapping

import polars as pl

from etl.core.models import Entry, TimingSet

VALUES = ("mean", "std", "min", "max", "median", "trials", "hardware", "precision")
# A median of fewer rows says nothing about a file as a whole.
FEWEST_FOR_A_SHIFT = 3

Files = Mapping[tuple[str, str], TimingSet]
"""By host and mode."""

_KEYS = ["host", "mode", "level", "problem"]
_TYPES = dict.fromkeys(VALUES[:5], pl.Float64()) | {"trials": pl.Int64()}
_COLUMNS = (*Entry._fields, "host", "mode", "doubt", "module", "timed")
_SCHEMA = {name: _TYPES.get(name, pl.String()) for name in _COLUMNS}

ratio = pl.col("ratio")
SUMMARY = {
    "median": ratio.median(),
    "geomean": ratio.log().mean().exp(),
    "p05": ratio.quantile(0.05, "linear"),
    "p95": ratio.quantile(0.95, "linear"),
}
# The same, from each entry's own median where it has one, which outliers do not move.
BY_MEDIANS = pl.when(pl.col("median_ratio").count() * 2 > pl.len()).then(
    pl.col("median_ratio").median()
)


def joined(
    left: Files, right: Files, prefixes: tuple[str, str], reformatted: Mapping[str, str]
) -> pl.DataFrame:
    """One row for each host, mode, level and problem, with each side's columns under its prefix.

    `module` is equal for the same module. `timed` is null unless the row is stale, and then tells
    where it was timed.
    """
    frames = (
        _frame(side, aliases).select(*_KEYS, pl.exclude(_KEYS).name.prefix(f"{prefix}_"))
        for side, aliases, prefix in zip((left, right), ({}, reformatted), prefixes, strict=True)
    )
    number = pl.col("problem").str.extract(r"^([0-9]{1,15})").cast(pl.Int64)
    both = next(frames).join(next(frames), on=_KEYS, how="full", coalesce=True)
    return both.sort("host", "mode", "level", number, "problem")


def beyond(ratios: pl.Expr, threshold: float) -> pl.Expr:
    """Rounded, so that exactly 10% slower is never over 10% by an error of the last bit."""
    return (pl.max_horizontal(ratios, 1 / ratios) - 1).round(12) > threshold


def nanoseconds(column: str) -> pl.Expr:
    return (pl.col(column) * 1e6 + 0.5).floor().cast(pl.Int64).alias(f"{column}_ns")


def _frame(files: Files, aliases: Mapping[str, str]) -> pl.DataFrame:
    rows = []
    for (host, mode), timings in files.items():
        plan = timings.plan
        timed = plan.timed_commit or plan.measured_commit or plan.timing_blob
        for row in timings.rows:
            module = row.module and aliases.get(row.module.id, row.module.id)
            rows.append((*row.entry, host, mode, row.doubt, module, timed if row.stale else None))
    return pl.DataFrame(list(zip(*rows, strict=True)) or None, _SCHEMA, orient="col")
