"""Puts a comparison into words: the answer first, then the evidence."""

from collections.abc import Mapping

import polars as pl

from etl.analysis.compare import ComparedFile, Comparison, GroupRatio, SideSummary
from etl.analysis.pairs import beyond_threshold
from etl.core.models import Json
from etl.core.text import duration, shorten
from etl.reports.compare_answer import SideNames, answer, joint_warnings
from etl.reports.document import NO_CLEAR_CHANGE, Document, Plot, Section
from etl.reports.phrases import factor, listed, problem_path, times, times_as_fast
from etl.reports.report import Report
from etl.reports.short_names import named_file, short_names
from etl.reports.stored import describe_doubt

_LONGEST_REASON = 140


class ComparisonReport(Comparison, Report):
    """What `compare` found, in every format."""

    def __init__(self, a: ComparedFile, b: ComparedFile, threshold: float) -> None:
        super().__init__(a, b, threshold)
        self.names = SideNames(
            *short_names([named_file(side.label, side.timings.binding) for side in (a, b)])
        )
        self.warnings = list(dict.fromkeys(self.warnings + joint_warnings(self, self.names)))

    def document(self, *, everything: bool) -> Document:
        """Say which side is faster, then give the ratios by group and the exceptions."""
        title = f"Compared: {_describe_side(self.a)}; and {_describe_side(self.b)}."
        sections = [
            *_ratio_sections(self, self.names),
            _exceptions_section(self, self.names),
            _left_out_section(self, self.names),
        ]
        opening = answer(self, self.names)
        notes = [warning for warning in self.warnings if warning not in opening]
        return Document(title, opening, notes, sections, is_titled=True)

    def plot(self) -> Plot:
        """Plot the second side's time against the first's for each matched problem."""
        ratio = pl.col("ratio")
        direction = pl.when(ratio > 1).then(pl.lit("slower")).otherwise(pl.lit("faster"))
        moved = beyond_threshold(ratio, self.threshold)
        group = pl.when(moved).then(direction).otherwise(pl.lit(NO_CLEAR_CHANGE))
        points = self.deviations.select("a_mean_ns", "b_mean_ns", group)
        return Plot(self.names, points.rows(), self.threshold)


def _describe_side(side: SideSummary) -> str:
    setup = listed(side["hardware"] + side["precision"])
    return f"{side['label']}, on {setup}" if setup else side["label"]


def _ratio_sections(comparison: Comparison, names: SideNames) -> list[Section]:
    """Tabulate the lead of the side that is faster overall, so that the tables echo the answer."""
    overall = comparison.overall
    if overall is None:
        return []
    faster, slower = names.faster_first(overall["median"])
    is_inverted = overall["median"] < 1
    levels = {"all": overall} | _unless_single(comparison.by_level)
    durations = _unless_single(comparison.by_duration)
    largest_first = sorted(comparison.by_large_family.items(), key=lambda item: -item[1]["matched"])
    families = _unless_single(dict(largest_first))
    by_level = _ratio_section(f"Speedup of {faster} over {slower}", "level", levels, is_inverted)
    note = f"Below 1x, {slower} is faster."
    return [
        by_level._replace(note=note),
        _ratio_section(
            f"By how long a problem takes on {names.first}", "time", durations, is_inverted
        ),
        _ratio_section("By kind of problem", "kind", families, is_inverted),
    ]


def _unless_single(groups: dict[str, GroupRatio]) -> dict[str, GroupRatio]:
    """Drop a lone group, which would only repeat the whole."""
    return groups if len(groups) > 1 else {}


def _ratio_section(
    title: str, column: str, groups: Mapping[str, GroupRatio], is_inverted: bool
) -> Section:
    rows = []
    for name, group in groups.items():
        median, geomean, low, high = group["median"], group["geomean"], group["p05"], group["p95"]
        if is_inverted:
            median, geomean, low, high = 1 / median, 1 / geomean, 1 / high, 1 / low
        middle = f"{times(low)} to {times(high)}"
        rows.append((name, f"{group['matched']:,}", times(median), times(geomean), middle))
    header = column, "problems", "median", "geometric mean", "middle 90%"
    return Section(title, header, rows, brief=10, figures=True, counted=False)


def _exceptions_section(comparison: Comparison, names: SideNames) -> Section:
    median = comparison.ratio["median"]
    rows = []
    for row in comparison.deviations.iter_rows(named=True):
        if factor(row["ratio"] / median) > 1 + comparison.threshold:
            rows.append((problem_path(row), _describe_pair(row, names)))
    title = "Problems furthest from the median speedup"
    return Section(title, ("problem", "result"), rows, brief=8, counted=False)


def _describe_pair(row: Json, names: SideNames) -> str:
    faster, _ = names.faster_first(row["ratio"])
    shorter, longer = sorted([row["a_mean_ns"], row["b_mean_ns"]])
    lead = times_as_fast(row["ratio"])
    return f"{faster} is {lead}, {duration(shorter)} against {duration(longer)}"


def _left_out_section(comparison: Comparison, names: SideNames) -> Section:
    renamed = comparison.renamed
    already_listed = {*renamed, *renamed.values()}
    rows = [(old, f"named {new} in {names.second}") for old, new in renamed.items()]
    for row in comparison.rows.filter(pl.col("outcome") != "matched").iter_rows(named=True):
        if problem_path(row) not in already_listed:
            rows.append((problem_path(row), _why_left_out(row, names)))
    return Section("Problems that were not compared", ("problem", "why"), rows)


def _why_left_out(row: Json, names: SideNames) -> str:
    if row["outcome"] == "left_only":
        return f"only in {names.first}"
    if row["outcome"] == "right_only":
        return f"only in {names.second}"
    for name, reason in ((names.first, row["a_reason"]), (names.second, row["b_reason"])):
        if row["outcome"] == "failed" and reason:
            return f"no usable timing in {name}: {shorten(reason, _LONGEST_REASON)}"
    for name, doubt in ((names.first, row["a_doubt"]), (names.second, row["b_doubt"])):
        if doubt:
            return f"the timing in {name} looks wrong: {describe_doubt(doubt)}"
    return "the two timed different versions of this problem"
