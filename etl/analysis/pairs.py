"""Joins two sides by name, and sums up ratios. Diff and compare share this."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from etl.models import Entry, TimingSet
from etl.text import problem_number

VALUES = ("mean", "std", "min", "max", "median", "trials", "hardware", "precision")
# A median of fewer rows says nothing about a file as a whole.
FEWEST_FOR_A_SHIFT = 3

Files = Mapping[tuple[str, str], TimingSet]
"""By host and mode."""

_KEYS = ["host", "mode", "level", "problem"]
_TYPES = dict.fromkeys(VALUES[:5], pl.Float64()) | {"trials": pl.Int64(), "stale": pl.Boolean()}
_SCHEMA = {
    name: _TYPES.get(name, pl.String()) for name in (*Entry._fields, *_KEYS[:2], "module", "stale")
}

ratio = pl.col("ratio")
SUMMARY = {
    "median": ratio.median(),
    "geomean": ratio.log().mean().exp(),
    "p05": ratio.quantile(0.05, "linear"),
    "p95": ratio.quantile(0.95, "linear"),
}


def joined(left: Files, right: Files, prefixes: tuple[str, str]) -> pl.DataFrame:
    """One row for each host, mode, level and problem, with each side's columns under its prefix."""
    frames = (
        _frame(side).select(*_KEYS, pl.exclude(_KEYS).name.prefix(f"{prefix}_"))
        for side, prefix in zip((left, right), prefixes, strict=True)
    )
    number = pl.col("problem").str.extract(r"^([0-9]{1,15})").cast(pl.Int64)
    both = next(frames).join(next(frames), on=_KEYS, how="full", coalesce=True)
    return both.sort("host", "mode", "level", number, "problem")


def beyond(ratios: pl.Expr, threshold: float) -> pl.Expr:
    """Rounded, so that exactly 10% slower is never over 10% by an error of the last bit."""
    return (pl.max_horizontal(ratios, 1 / ratios) - 1).round(12) > threshold


def nanoseconds(column: str) -> pl.Expr:
    return (pl.col(column) * 1e6 + 0.5).floor().cast(pl.Int64).alias(f"{column}_ns")


def renames(gone: Iterable[str], came: Iterable[str]) -> dict[str, str]:
    """Pairs problems that are alone on each side with their level and number."""
    before, after = _by_number(gone), _by_number(came)
    return {
        paths[0]: after[key][0]
        for key, paths in before.items()
        if len(paths) == 1 and len(after.get(key, ())) == 1
    }


def _by_number(paths: Iterable[str]) -> dict[tuple[str, int], Sequence[str]]:
    found = defaultdict(list)
    for path in paths:
        level, _, problem = path.partition("/")
        if (number := problem_number(problem)) is not None:
            found[level, number].append(path)
    return dict(found)


def _frame(files: Files) -> pl.DataFrame:
    rows = [
        (*row.entry, host, mode, row.module and row.module.id, row.stale)
        for (host, mode), timings in files.items()
        for row in timings.rows
    ]
    return pl.DataFrame(list(zip(*rows, strict=True)) or None, _SCHEMA, orient="col")
