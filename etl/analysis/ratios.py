"""Sums up the ratios of paired timings. Diff and compare share this."""

from typing import TypedDict

import polars as pl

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


class RatioSummary(TypedDict):
    """The figures of `SUMMARY` over one or more ratios."""

    median: float
    geomean: float
    p05: float
    p95: float


def beyond_threshold(ratios: pl.Expr, threshold: float) -> pl.Expr:
    """Tell whether each ratio is further from 1 than the threshold, in either direction."""
    change = pl.max_horizontal(ratios, 1 / ratios) - 1
    # Rounded, so that exactly 10% slower is never over 10% by an error of the last bit.
    return change.round(12) > threshold
