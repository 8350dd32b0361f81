"""Gives each entry of two releases its verdict: the first rule that fits."""

import polars as pl

from etl.analysis.pairs import (
    VALUES,
    Files,
    beyond_threshold,
    both,
    differs,
    first_fitting,
    join_sides,
    median_ratio,
    nanoseconds,
)
from etl.core.models import PASSED

COMPARABLE = ("unchanged", "slower", "faster", "within_noise")

_SIDES = ("old", "new")
_OLD_PASSED = pl.col("old_status") == PASSED
_NEW_PASSED = pl.col("new_status") == PASSED
_ENTRY_CHANGED = differs(_SIDES, *VALUES)
_RATIO = pl.col("new_mean") / pl.col("old_mean")


def judge(old: Files, new: Files, threshold: float, sigma: float) -> pl.DataFrame:
    """Make a diff's rows: each entry with its verdict, and a ratio where the sides compare."""
    rows = join_sides(old, new, _SIDES)
    rows = rows.with_columns(verdict=_verdict(threshold, sigma))
    is_compared = pl.col("verdict").is_in(COMPARABLE) & _OLD_PASSED
    return rows.select(
        "host",
        "mode",
        "level",
        "problem",
        "verdict",
        pl.when(is_compared).then(_RATIO).alias("ratio"),
        nanoseconds(both(_SIDES, "mean", "std")),
        both(_SIDES, "hardware", "precision", "reason", "status"),
        pl.when(_ENTRY_CHANGED).then(both(_SIDES, "doubt")),
        pl.when(is_compared).then(median_ratio(_SIDES)).alias("median_ratio"),
        "old_departures",
        "new_departures",
    )


def _verdict(threshold: float, sigma: float) -> pl.Expr:
    module_changed = differs(_SIDES, "module")
    moved = beyond_threshold(_RATIO, threshold) & _beyond_noise(sigma)
    rules = [
        ("added", pl.col("old_status").is_null()),
        ("removed", pl.col("new_status").is_null()),
        ("newly_failing", _OLD_PASSED & ~_NEW_PASSED),
        ("recovered", ~_OLD_PASSED & _NEW_PASSED),
        ("unchanged", ~_OLD_PASSED),
        ("stale", module_changed & ~_ENTRY_CHANGED),
        ("redefined", module_changed),
        ("unchanged", ~_ENTRY_CHANGED),
        ("redefined", differs(_SIDES, "timed")),
        ("setup_changed", differs(_SIDES, "gpu", "precision", "departures")),
        ("doubted", pl.coalesce("old_doubt", "new_doubt").is_not_null()),
        ("slower", moved & (_RATIO > 1)),
        ("faster", moved),
    ]
    return first_fitting(rules, "within_noise")


def _beyond_noise(sigma: float) -> pl.Expr:
    """Tell whether the means are over `sigma` combined standard deviations apart."""
    old_variance = pl.col("old_std").fill_null(0) ** 2
    new_variance = pl.col("new_std").fill_null(0) ** 2
    noise = (old_variance + new_variance).sqrt()
    gap = (pl.col("new_mean") - pl.col("old_mean")).abs()
    return (gap - sigma * noise).round(12) > 0
