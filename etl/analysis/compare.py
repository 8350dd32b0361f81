"""Two sets of timings against each other."""

from typing import NamedTuple, TypedDict

import polars as pl

from etl.analysis.check import FindingSummary, summarize_finding
from etl.analysis.pairs import (
    BY_MEDIANS,
    FEWEST_FOR_A_SHIFT,
    SUMMARY,
    beyond_threshold,
    both,
    count_values,
    differs,
    first_fitting,
    join_sides,
    median_ratio,
    nanoseconds,
)
from etl.baselines.agreement import Agreement, Pair
from etl.core.advice import about
from etl.core.models import PASSED, Finding, Json
from etl.core.problem_path import renames
from etl.core.rows import TimingSet
from etl.transform import evidence
from etl.transform.names import family

OUTCOMES = ("matched", "left_only", "right_only", "failed", "not_comparable")
DURATIONS = ("under 100 µs", "100 µs to 1 ms", "1 ms or more")

_SIDES = ("a", "b")
_DEVIATIONS_IN_JSON = 10
_FEWEST_IN_A_FAMILY = 3
_IS_IN_A_LARGE_FAMILY = pl.len().over("family") >= _FEWEST_IN_A_FAMILY
_LARGE_FAMILY_OR_OTHER = pl.when(_IS_IN_A_LARGE_FAMILY).then("family").otherwise(pl.lit("other"))
_IS_DOUBTED = pl.coalesce("a_doubt", "b_doubt").is_not_null()


class ComparedFile(NamedTuple):
    """One of the two timing files, with what must be said against it."""

    label: str
    timings: TimingSet
    alarms: list[Finding]
    notes: list[str]


class SideSummary(TypedDict):
    """A side as JSON has it. Its `findings` are the alarms alone."""

    label: str
    mode: str | None
    commit: str | None
    timed_commit: str | None
    timed_by: str | None
    hardware: list[str]
    precision: list[str]
    departures: str
    """The stated switches and timer that are not the defaults."""
    findings: list[FindingSummary]


GroupRatio = Json
"""How many problems of a level, family or duration are `matched`, and their `SUMMARY`."""


class Comparison:
    """Five disjoint `counts`, the `ratio` of b's time to a's, overall and by group, and `rows`."""

    def __init__(self, a: ComparedFile, b: ComparedFile, threshold: float) -> None:
        self.a = _summarize_side(a)
        self.b = _summarize_side(b)
        self.modules_checked = a.timings.modules is not None and b.timings.modules is not None
        self.distance = (
            None if self.modules_checked else evidence.distance(_profile(b), _profile(a))
        )
        """All that can be told of two files whose modules are not known."""
        self.threshold = threshold
        self.warnings = [*a.notes, *b.notes]
        for side in (a, b):
            self.warnings += [about(side.label, finding.message) for finding in side.alarms]

        self.rows = _compare_rows(a.timings, b.timings)
        self.counts = count_values(self.rows["outcome"], OUTCOMES)
        self.doubted = len(self.rows.filter(_IS_DOUBTED, outcome="not_comparable"))
        self.renamed = renames(self.paths("left_only"), self.paths("right_only"))

        matched = self.rows.drop_nulls("ratio")
        self.ratio = matched.select(**SUMMARY).row(0, named=True)
        """The figures of `SUMMARY`, which are None if no problem is matched."""
        self.by_medians: float | None = matched.select(BY_MEDIANS).item()
        self.by_level = _group_ratios(matched, pl.col("level"))
        self.by_family = _group_ratios(matched, pl.col("family"))
        self.by_large_family = _group_ratios(matched, _LARGE_FAMILY_OR_OTHER)
        self.by_duration = _ratios_by_duration(matched)
        self.agreement = Agreement(
            [Pair(*pair) for pair in matched.select("family", "ratio").rows()]
        )
        """How the second side stands to the first."""
        is_beyond = matched.select(beyond_threshold(SUMMARY["median"], threshold)).item()
        self.shifted = len(matched) >= FEWEST_FOR_A_SHIFT and bool(is_beyond)
        from_median = (pl.col("ratio") / SUMMARY["median"]).log().abs()
        self.deviations = matched.sort(from_median, descending=True, maintain_order=True)

    @property
    def overall(self) -> GroupRatio | None:
        """All matched problems as one group, or None if there is none."""
        if not self.counts["matched"]:
            return None
        return {"matched": self.counts["matched"], **self.ratio}

    def paths(self, outcome: str) -> list[str]:
        """List the problems that have this outcome, each as `level1/1_Name.py`."""
        rows = self.rows.filter(outcome=outcome).select("level", "problem").rows()
        return [f"{level}/{problem}" for level, problem in rows]

    def to_dict(self) -> Json:
        """Return what `--format json` prints."""
        return {
            "a": self.a,
            "b": self.b,
            "counts": self.counts,
            "doubted": self.doubted,
            "ratio": self.ratio,
            "by_medians": self.by_medians,
            "shifted": self.shifted,
            "modules_checked": self.modules_checked,
            "spread": self.distance.spread if self.distance else None,
            "by_level": self.by_level,
            "by_family": self.by_family,
            "by_duration": self.by_duration,
            "renamed": [{"a": a, "b": b} for a, b in self.renamed.items()],
            "deviations": self.deviations.head(_DEVIATIONS_IN_JSON).to_dicts(),
            "warnings": self.warnings,
            "rows": self.rows.to_dicts(),
        }


def _summarize_side(side: ComparedFile) -> SideSummary:
    binding = side.timings.binding
    entries = [row.entry for row in side.timings.rows]
    return {
        "label": side.label,
        "mode": binding.timing_file.mode or None,
        "commit": binding.tree.commit,
        "timed_commit": binding.provenance.timed.commit,
        "timed_by": binding.provenance.timed.by,
        "hardware": sorted({entry.hardware for entry in entries if entry.hardware}),
        "precision": sorted({entry.precision for entry in entries if entry.precision}),
        "departures": side.timings.stated.departures,
        "findings": [summarize_finding(finding) for finding in side.alarms],
    }


def _compare_rows(a: TimingSet, b: TimingSet) -> pl.DataFrame:
    # Under one blank host and mode, the two files pair by problem alone.
    rows = join_sides({("", ""): a}, {("", ""): b}, _SIDES)
    families = [family(level, problem) for level, problem in rows.select("level", "problem").rows()]
    rows = rows.with_columns(outcome=_outcome(), family=pl.Series(families, dtype=pl.String))
    is_matched = pl.col("outcome") == "matched"
    ratio = pl.col("b_mean") / pl.col("a_mean")
    return rows.select(
        "level",
        "problem",
        "family",
        "outcome",
        pl.when(is_matched).then(ratio).alias("ratio"),
        nanoseconds(both(_SIDES, "mean", "std")),
        both(_SIDES, "hardware", "reason", "doubt"),
        pl.when(is_matched).then(median_ratio(_SIDES)).alias("median_ratio"),
    )


def _outcome() -> pl.Expr:
    """Give each row the outcome of the first rule that fits."""
    rules = [
        ("left_only", pl.col("b_status").is_null()),
        ("right_only", pl.col("a_status").is_null()),
        ("failed", (pl.col("a_status") != PASSED) | (pl.col("b_status") != PASSED)),
        ("not_comparable", differs(_SIDES, "timed") | _IS_DOUBTED),
    ]
    return first_fitting(rules, "matched")


def _group_ratios(matched: pl.DataFrame, key: pl.Expr) -> dict[str, GroupRatio]:
    groups = matched.with_columns(key=key).group_by("key").agg(matched=pl.len(), **SUMMARY)
    return groups.sort("key").rows_by_key("key", named=True, unique=True)


def _ratios_by_duration(matched: pl.DataFrame) -> dict[str, GroupRatio]:
    """Group by the first side's time, shortest first."""
    short, middling, long = DURATIONS
    time = pl.col("a_mean_ns")
    duration = first_fitting([(short, time < 1e5), (middling, time < 1e6)], long)
    groups = _group_ratios(matched, duration)
    return {name: groups[name] for name in DURATIONS if name in groups}


def _profile(side: ComparedFile) -> evidence.Profile:
    return evidence.time_profile(row.entry for row in side.timings.rows)
