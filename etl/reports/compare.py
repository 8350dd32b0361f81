"""Puts a comparison into words: the answer first, then the evidence."""

from collections.abc import Callable, Mapping

import polars as pl

from etl.analysis.compare import Comparison, GroupRatio, Likeness, Side, SideSummary
from etl.analysis.ratios import beyond_threshold
from etl.core.models import Json
from etl.core.text import shorten
from etl.reports.compare_answer import answer, cautions
from etl.reports.document import NO_CLEAR_CHANGE, Document, Plot, Section
from etl.reports.phrases import listed, movement, problem_path, times
from etl.reports.report import Report

_LONGEST_REASON = 140
_WHY_LEFT_OUT = {
    "not_comparable": "the modules differ",
    "left_only": "only in A",
    "right_only": "only in B",
}


class ComparisonReport(Comparison, Report):
    """What `compare` found, in every format."""

    def __init__(
        self,
        a: Side,
        b: Side,
        likeness: Likeness | None,
        family: Callable[[str, str], str],
        threshold: float,
    ) -> None:
        super().__init__(a, b, likeness, family, threshold)
        self.warnings = list(dict.fromkeys(self.warnings + cautions(self)))

    def document(self, *, everything: bool) -> Document:
        """Say which side is faster, then give the ratios by group and the exceptions."""
        title = f"A is {_describe_side(self.a)}. B is {_describe_side(self.b)}."
        notes = [_count_outcomes(self.counts), *self.warnings]
        sections = [*_ratio_sections(self), _deviations_section(self), _left_out_section(self)]
        return Document(title, answer(self), notes, sections)

    def plot(self) -> Plot:
        """Plot B's time against A's for each matched problem."""
        ratio = pl.col("ratio")
        direction = pl.when(ratio > 1).then(pl.lit("slower")).otherwise(pl.lit("faster"))
        moved = beyond_threshold(ratio, self.threshold)
        group = pl.when(moved).then(direction).otherwise(pl.lit(NO_CLEAR_CHANGE))
        points = self.deviations.select("a_mean_ns", "b_mean_ns", group)
        return Plot(("A", "B"), points.rows(), self.threshold)


def _describe_side(side: SideSummary) -> str:
    setup = listed(side["hardware"] + side["precision"])
    return f"{side['label']}, on {setup}" if setup else side["label"]


def _count_outcomes(counts: dict[str, int]) -> str:
    parts = [f"{n:,} {outcome.replace('_', ' ')}" for outcome, n in counts.items() if n]
    return f"Problems: {', '.join(parts) or 'none'}."


def _ratio_sections(comparison: Comparison) -> list[Section]:
    levels = _unless_single(comparison.by_level)
    if comparison.overall:
        levels = {"all": comparison.overall} | levels
    largest_first = sorted(comparison.by_large_family.items(), key=lambda item: -item[1]["matched"])
    return [
        _ratio_section("level", "level", levels),
        _ratio_section("A's duration", "duration", _unless_single(comparison.by_duration)),
        _ratio_section("family", "family", _unless_single(dict(largest_first))),
    ]


def _unless_single(groups: dict[str, GroupRatio]) -> dict[str, GroupRatio]:
    """Drop a lone group, which would only repeat the whole."""
    return groups if len(groups) > 1 else {}


def _ratio_section(grouped_by: str, column: str, groups: Mapping[str, GroupRatio]) -> Section:
    rows = []
    for name, group in groups.items():
        figures = group["median"], group["geomean"], group["p05"], group["p95"]
        rows.append((name, f"{group['matched']:,}", *map(times, figures)))
    title = f"B's time over A's, by {grouped_by}"
    header = column, "matched", "median", "geomean", "p05", "p95"
    return Section(title, header, rows, brief=10, figures=True, counted=False)


def _deviations_section(comparison: Comparison) -> Section:
    rows = [
        (problem_path(row), movement(row["ratio"], row["a_mean_ns"], row["b_mean_ns"]))
        for row in comparison.deviations.iter_rows(named=True)
        if row["ratio"] != comparison.ratio["median"]
    ]
    title = "Deviations from the median, largest first"
    return Section(title, ("problem", "B against A"), rows, brief=8)


def _left_out_section(comparison: Comparison) -> Section:
    renamed = comparison.renamed
    already_listed = {*renamed, *renamed.values()}
    rows = [(in_a, f"named {in_b} in B") for in_a, in_b in renamed.items()]
    for row in comparison.rows.filter(pl.col("outcome") != "matched").iter_rows(named=True):
        if problem_path(row) not in already_listed:
            rows.append((problem_path(row), _why_left_out(row)))
    return Section("Left out of the ratios", ("problem", "why"), rows)


def _why_left_out(row: Json) -> str:
    if row["outcome"] == "failed":
        if row["a_reason"]:
            return f"failed in A: {shorten(row['a_reason'], _LONGEST_REASON)}"
        return f"failed in B: {shorten(row['b_reason'], _LONGEST_REASON)}"
    if row["outcome"] == "not_comparable":
        if row["a_doubt"]:
            return f"doubted in A: {row['a_doubt']}"
        if row["b_doubt"]:
            return f"doubted in B: {row['b_doubt']}"
    return _WHY_LEFT_OUT[row["outcome"]]
