"""Gives each entry of two releases its verdict: the first rule that fits."""

from collections.abc import Mapping

import polars as pl

from etl.analysis.pairs import (
    BY_MEDIANS,
    FEWEST_FOR_A_SHIFT,
    SUMMARY,
    VALUES,
    Files,
    beyond,
    joined,
    nanoseconds,
)
from etl.core.models import PASSED

COMPARABLE = ("unchanged", "slower", "faster", "within_noise")


def judge(
    old: Files, new: Files, reformatted: Mapping[str, str], threshold: float, sigma: float
) -> pl.DataFrame:
    was_good, is_good = pl.col("old_status") == PASSED, pl.col("new_status") == PASSED
    entry_changed = _differs(*VALUES)
    ratio = pl.col("new_mean") / pl.col("old_mean")
    noise = (pl.col("old_std").fill_null(0) ** 2 + pl.col("new_std").fill_null(0) ** 2).sqrt()
    gap = (pl.col("new_mean") - pl.col("old_mean")).abs()
    moved = beyond(ratio, threshold) & ((gap - sigma * noise).round(12) > 0)
    rules = [
        ("added", pl.col("old_status").is_null()),
        ("removed", pl.col("new_status").is_null()),
        ("newly_failing", was_good & ~is_good),
        ("recovered", ~was_good & is_good),
        ("unchanged", ~was_good),
        ("stale", _differs("module") & ~entry_changed),
        ("redefined", _differs("module")),
        ("unchanged", ~entry_changed),
        ("redefined", _differs("timed")),
        ("setup_changed", _differs("hardware", "precision")),
        ("doubted", pl.coalesce("old_doubt", "new_doubt").is_not_null()),
        ("slower", moved & (ratio > 1)),
        ("faster", moved),
    ]
    verdict = pl.coalesce(
        *(pl.when(fits).then(pl.lit(name)) for name, fits in rules), pl.lit("within_noise")
    )
    rows = joined(old, new, ("old", "new"), reformatted).with_columns(verdict=verdict)
    is_compared = pl.col("verdict").is_in(COMPARABLE) & was_good
    return rows.select(
        *("host", "mode", "level", "problem", "verdict"),
        pl.when(is_compared).then(ratio).alias("ratio"),
        *map(nanoseconds, ("old_mean", "new_mean", "old_std", "new_std")),
        *("old_hardware", "new_hardware", "old_precision", "new_precision"),
        *("old_reason", "new_reason", "old_status", "new_status"),
        *(
            pl.when(entry_changed).then(f"{side}_doubt").alias(f"{side}_doubt")
            for side in ("old", "new")
        ),
        median_ratio=pl.when(is_compared, pl.min_horizontal("old_median", "new_median") > 0).then(
            pl.col("new_median") / pl.col("old_median")
        ),
    )


def shifts(rows: pl.DataFrame, threshold: float) -> pl.DataFrame:
    """The files whose median ratio passes the threshold."""
    files = (
        rows.drop_nulls("ratio")
        .group_by("host", "mode")
        .agg(rows=pl.len(), **SUMMARY, by_medians=BY_MEDIANS)
    )
    shifted = beyond(pl.col("median"), threshold) & (pl.col("rows") >= FEWEST_FOR_A_SHIFT)
    return files.filter(shifted).sort("host", "mode")


def _differs(*fields: str) -> pl.Expr:
    return pl.any_horizontal(
        pl.col(f"old_{field}").ne_missing(pl.col(f"new_{field}")) for field in fields
    )
