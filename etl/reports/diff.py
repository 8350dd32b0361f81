"""Puts a diff into words: the answer first, then the evidence."""

from collections import defaultdict

import polars as pl

from etl.analysis.diff import Diff
from etl.core.models import FAILED, PASSED, REJECTED
from etl.core.text import count
from etl.reports import diff_sections
from etl.reports.document import NO_CLEAR_CHANGE, Document, Plot
from etl.reports.phrases import listed
from etl.reports.report import Report
from etl.reports.stored import name_file
from etl.transform.findings import KINDS, is_alarm


class DiffReport(Diff, Report):
    """What `diff` found, in every format."""

    def document(self, *, everything: bool) -> Document:
        """Say what changed, then list the files, problems and timings that did."""
        timing_changes = diff_sections.timing_changes(self, everything)
        sections = [
            diff_sections.findings(self),
            diff_sections.unpaired_files(self),
            *diff_sections.unpaired_problems(self),
            diff_sections.renamed_problems(self),
            diff_sections.edited_problems(self),
            diff_sections.unpaired_entries(self),
            diff_sections.failures(self),
            diff_sections.setup_changes(self),
            diff_sections.doubts(self),
            diff_sections.shifts(self),
            timing_changes,
        ]
        title = f"Changes from {self.old['label']} to {self.new['label']}"
        closing = _closing(self, listed_changes=len(timing_changes.rows))
        return Document(title, _answer(self), self.notes, sections, closing, is_titled=True)

    def plot(self) -> Plot:
        """Plot the new time against the old for each timing that has a ratio."""
        moved = pl.col("verdict").is_in(["slower", "faster"])
        group = pl.when(moved).then("verdict").otherwise(pl.lit(NO_CLEAR_CHANGE))
        points = self.rows.drop_nulls("ratio").select("old_mean_ns", "new_mean_ns", group)
        return Plot(("old", "new"), points.rows(), self.threshold)


def _closing(diff: Diff, listed_changes: int) -> list[str]:
    """Account for the changed timings that no section lists, and state the rule."""
    moved = diff.counts["slower"] + diff.counts["faster"]
    within_noise = diff.counts["within_noise"]
    paragraphs = []
    if moved > listed_changes:
        unlisted = count(moved - listed_changes, "timing")
        paragraphs.append(f"Add --all to list the {unlisted} that moved with a whole file.")
    if moved or within_noise:
        rule = (
            f"A timing counts as slower or faster if its mean moved by over "
            f"{diff.threshold * 100:g}%, and by over {diff.sigma:g} standard deviations of the "
            "two runs combined."
        )
        if within_noise:
            rule += f" {count(within_noise, 'timing')} changed by less."
        paragraphs.append(rule)
    return paragraphs


def _answer(diff: Diff) -> str:
    """Count what changed, and say what that means for speedups against the old timings."""
    problems = _describe_problems(diff)
    timings = _describe_timings(diff)
    has_other_changes = (
        diff.counts["removed"]
        or diff.counts["within_noise"]
        or diff.files["added"]
        or diff.files["removed"]
    )
    if not (problems or timings or has_other_changes):
        return _describe_no_change(diff)
    if not timings and diff.counts["within_noise"]:
        timings = ["No timing is clearly slower or faster."]
    elif not timings:
        timings = ["No timing changed."]
    sentences = [*problems, *timings, _describe_new_alarms(diff), _describe_speedups(diff)]
    return " ".join(sentence for sentence in sentences if sentence)


def _describe_problems(diff: Diff) -> list[str]:
    problems = diff.outline
    renamed = len(problems["renamed"])
    numbers = {
        "edited": len(problems["changed"]),
        "renamed": renamed,
        "added": len(problems["added"]) - renamed,
        "removed": len(problems["removed"]) - renamed,
    }
    return _tally(numbers, "problem was", "problems were")


def _describe_timings(diff: Diff) -> list[str]:
    counts, rows = diff.counts, diff.rows
    moved = {"slower": counts["slower"], "faster": counts["faster"]}
    came_or_went = {
        "added": len(rows.filter(verdict="added", new_status=PASSED)),
        "removed": len(rows.filter(verdict="removed", old_status=PASSED)),
    }
    timing_is = "timing is", "timings are"
    timing_was = "timing was", "timings were"
    entry_has = "new entry has", "new entries have"
    facts = [
        (counts["stale"], timing_is, "still for the code before the edit"),
        (counts["redefined"], timing_was, "measured again on different code"),
        (counts["setup_changed"], timing_is, "now from another GPU or setup"),
        (counts["doubted"], timing_was, "not compared, since the old or new value looks wrong"),
        (_count_changed_but_unusable(diff), timing_is, "different, but still unusable"),
        (counts["newly_failing"], timing_is, "now missing or unusable"),
        (counts["recovered"], timing_is, "no longer missing or unusable"),
        (len(rows.filter(verdict="added", new_status=FAILED)), entry_has, "no timing"),
        (len(rows.filter(verdict="added", new_status=REJECTED)), entry_has, "an unusable timing"),
    ]
    sentences = _tally(moved, *timing_is) + _tally(came_or_went, *timing_was)
    for number, subject, fact in facts:
        if number:
            sentences.append(f"{count(number, *subject)} {fact}.")
    return sentences


def _tally(numbers: dict[str, int], singular: str, plural: str) -> list[str]:
    """Put the numbers that are not zero in one sentence: "6 timings are slower and 4 faster"."""
    parts: list[str] = []
    for state, number in numbers.items():
        if number and parts:
            parts.append(f"{number:,} {state}")
        elif number:
            parts.append(f"{count(number, singular, plural)} {state}")
    return [f"{listed(parts)}."] if parts else []


def _count_changed_but_unusable(diff: Diff) -> int:
    """Count entries rejected on both sides whose mean moved. Their verdict is `unchanged`."""
    rows = diff.rows.filter(
        pl.col("old_status") != PASSED,
        pl.col("new_status") != PASSED,
        pl.col("old_mean_ns").is_not_null(),
        pl.col("old_mean_ns").ne_missing(pl.col("new_mean_ns")),
    )
    return len(rows)


def _describe_no_change(diff: Diff) -> str:
    timings = count(diff.rows["new_mean_ns"].count(), "timing")
    same = f"{timings} and problems" if diff.modules_checked else timings
    sentences = f"Nothing changed. Both sides have the same {same}."
    reformatted = len(diff.outline["reformatted"])
    if reformatted:
        sentences += f" Only comments or formatting differ, in {count(reformatted, 'problem')}."
    return sentences


def _describe_new_alarms(diff: Diff) -> str:
    """Word the new side's findings as one sentence. Notes are left out."""
    files = defaultdict(list)
    for finding in diff.findings:
        if finding["side"] == "new" and is_alarm(finding["kind"]):
            files[finding["kind"]].append(name_file(finding))
    clauses = []
    for kind, (first, *others) in files.items():
        clause = f"{first} {KINDS[kind].wording}"
        if others:
            clause += f" (likewise {count(len(others), 'more file')})"
        clauses.append(clause)
    return f"{listed(clauses)}." if clauses else ""


def _describe_speedups(diff: Diff) -> str:
    old = diff.rows["old_mean_ns"].count()
    if not old:
        return ""
    steady = diff.rows.filter(pl.col("verdict").is_in(["unchanged", "within_noise"]))
    holding = steady["old_mean_ns"].count() - _count_changed_but_unusable(diff)
    if holding == old:
        return "Speedups against the old timings still hold."
    if not holding:
        return "No speedup against the old timings still holds."
    return f"Speedups still hold against {holding:,} of the {count(old, 'old timing')}."
