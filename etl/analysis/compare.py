"""Two sets of timings against each other."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import polars as pl

from etl.analysis.pairs import BY_MEDIANS, FEWEST_FOR_A_SHIFT, SUMMARY, beyond, joined, nanoseconds
from etl.core.models import PASSED, Finding, Json, TimingSet
from etl.core.text import renames

OUTCOMES = ("matched", "left_only", "right_only", "failed", "not_comparable")
DURATIONS = ("under 100 µs", "100 µs to 1 ms", "1 ms or more")
_DEVIATIONS = 10
_FEWEST_IN_A_FAMILY = 3


class Side(NamedTuple):
    label: str
    timings: TimingSet
    alarms: list[Finding]
    cautions: list[str]


class Likeness(NamedTuple):
    """How the profiles of two plain files compare."""

    spread: float
    fits: bool
    other_unit: bool


class Comparison:
    """Five disjoint `counts`, the `ratio` of B to A overall and by group, and `rows` as a frame."""

    def __init__(
        self,
        a: Side,
        b: Side,
        reformatted: Mapping[str, str],
        likeness: Likeness | None,
        family: Callable[[str, str], str],
        threshold: float,
    ) -> None:
        self.a, self.b = _about(a), _about(b)
        self.likeness = likeness
        self.threshold = threshold
        self.warnings = [*a.cautions, *b.cautions]
        self.warnings += [f"{side.label}: {f.message}" for side in (a, b) for f in side.alarms]
        self.modules_checked = a.timings.modules is not None and b.timings.modules is not None
        self.rows = _rows(a.timings, b.timings, reformatted, family)
        self.counts = dict.fromkeys(OUTCOMES, 0) | dict(self.rows["outcome"].value_counts().rows())
        doubt = pl.coalesce("a_doubt", "b_doubt").is_not_null()
        self.doubted = len(self.rows.filter(doubt, outcome="not_comparable"))
        matched = self.rows.drop_nulls("ratio")
        self.ratio: Json = matched.select(**SUMMARY).row(0, named=True)
        self.by_medians: float | None = matched.select(BY_MEDIANS).item()
        self.by_level = _grouped(matched, pl.col("level"))
        self.by_family = _grouped(matched, pl.col("family"))
        is_large = pl.len().over("family") >= _FEWEST_IN_A_FAMILY
        self.by_large_family = _grouped(
            matched, pl.when(is_large).then("family").otherwise(pl.lit("other"))
        )
        durations = _grouped(matched, _duration(pl.col("a_mean_ns")))
        self.by_duration = {name: durations[name] for name in DURATIONS if name in durations}
        shifted = matched.select(beyond(SUMMARY["median"], threshold)).item()
        self.shifted = len(matched) >= FEWEST_FOR_A_SHIFT and bool(shifted)
        distance = (pl.col("ratio") / SUMMARY["median"]).log().abs()
        self.deviations = matched.sort(distance, descending=True, maintain_order=True)
        self.renamed = renames(self.paths("left_only"), self.paths("right_only"))

    def paths(self, outcome: str) -> list[str]:
        rows = self.rows.filter(pl.col("outcome") == outcome)
        return [f"{level}/{problem}" for level, problem in rows.select("level", "problem").rows()]

    def to_dict(self) -> Json:
        return {
            "a": self.a,
            "b": self.b,
            "counts": self.counts,
            "doubted": self.doubted,
            "ratio": self.ratio,
            "by_medians": self.by_medians,
            "shifted": self.shifted,
            "modules_checked": self.modules_checked,
            "spread": self.likeness and self.likeness.spread,
            "by_level": self.by_level,
            "by_family": self.by_family,
            "by_duration": self.by_duration,
            "renamed": [{"a": a, "b": b} for a, b in self.renamed.items()],
            "deviations": self.deviations.head(_DEVIATIONS).to_dicts(),
            "warnings": self.warnings,
            "rows": self.rows.to_dicts(),
        }


def _about(side: Side) -> Json:
    plan, entries = side.timings.plan, [row.entry for row in side.timings.rows]
    return {
        "label": side.label,
        "mode": plan.mode or None,
        "commit": plan.commit,
        "timed_commit": plan.timed_commit,
        "timed_by": plan.timed_by,
        "hardware": sorted({entry.hardware for entry in entries if entry.hardware}),
        "precision": sorted({entry.precision for entry in entries if entry.precision}),
        "findings": [finding._asdict() for finding in side.alarms],
    }


def _rows(
    a: TimingSet, b: TimingSet, reformatted: Mapping[str, str], family: Callable[[str, str], str]
) -> pl.DataFrame:
    other_code = (pl.col(f"a_{n}").ne_missing(pl.col(f"b_{n}")) for n in ("module", "timed"))
    doubted = pl.coalesce("a_doubt", "b_doubt").is_not_null()
    rules = {
        "left_only": pl.col("b_status").is_null(),
        "right_only": pl.col("a_status").is_null(),
        "failed": (pl.col("a_status") != PASSED) | (pl.col("b_status") != PASSED),
        "not_comparable": pl.any_horizontal(*other_code, doubted),
    }
    outcome = pl.coalesce(
        *(pl.when(fits).then(pl.lit(name)) for name, fits in rules.items()), pl.lit("matched")
    )
    rows = joined({("", ""): a}, {("", ""): b}, ("a", "b"), reformatted).with_columns(
        outcome=outcome
    )
    families = [family(*key) for key in rows.select("level", "problem").rows()]
    is_matched = pl.col("outcome") == "matched"
    return rows.with_columns(family=pl.Series(families, dtype=pl.String)).select(
        *("level", "problem", "family", "outcome"),
        pl.when(is_matched).then(pl.col("b_mean") / pl.col("a_mean")).alias("ratio"),
        *map(nanoseconds, ("a_mean", "b_mean", "a_std", "b_std")),
        *("a_hardware", "b_hardware", "a_reason", "b_reason", "a_doubt", "b_doubt"),
        median_ratio=pl.when(is_matched, pl.col("a_median") > 0, pl.col("b_median") > 0).then(
            pl.col("b_median") / pl.col("a_median")
        ),
    )


def _duration(nanoseconds: pl.Expr) -> pl.Expr:
    short, middling, long = map(pl.lit, DURATIONS)
    return (
        pl.when(nanoseconds < 1e5)
        .then(short)
        .when(nanoseconds < 1e6)
        .then(middling)
        .otherwise(long)
    )


def _grouped(matched: pl.DataFrame, key: pl.Expr) -> dict[str, Json]:
    groups = (
        matched.with_columns(key=key).group_by("key").agg(matched=pl.len(), **SUMMARY).sort("key")
    )
    return {group.pop("key"): group for group in groups.to_dicts()}
