"""Puts a diff into words: the answer first, then the evidence."""

import polars as pl

from etl.analysis.diff import Diff
from etl.core.text import count
from etl.reports import diff_sections
from etl.reports.diff_answer import answer
from etl.reports.document import NO_CLEAR_CHANGE, Document, Plot
from etl.reports.report import Report


class DiffReport(Diff, Report):
    """What `diff` found, in every format."""

    def document(self, *, everything: bool) -> Document:
        """Say what changed, then list the files, problems and timings that did."""
        timing_changes = diff_sections.timing_changes(self, everything)
        sections = [
            diff_sections.findings(self),
            diff_sections.unpaired_files(self),
            diff_sections.added_problems(self),
            diff_sections.removed_problems(self),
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
        return Document(title, answer(self), self.notes, sections, closing)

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
