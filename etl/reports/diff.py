"""Puts a diff into words: the answer first, then the evidence."""

import polars as pl

from etl.analysis.diff import Diff
from etl.reports import diff_sections
from etl.reports.diff_answer import answer
from etl.reports.document import NO_CLEAR_CHANGE, Document, Plot
from etl.reports.phrases import listed
from etl.reports.report import Report


class DiffReport(Diff, Report):
    """What `diff` found, in every format."""

    def document(self, *, everything: bool) -> Document:
        """Say what changed, then list the files, problems and timings that did."""
        timing_changes = diff_sections.timing_changes(self, everything)
        sections = [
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
        title = f"Diff from {self.old['label']} to {self.new['label']}"
        closing = _closing(self, listed_changes=len(timing_changes.rows))
        return Document(title, answer(self), self.warnings, sections, closing)

    def plot(self) -> Plot:
        """Plot the new time against the old for each timing that has a ratio."""
        moved = pl.col("verdict").is_in(["slower", "faster"])
        group = pl.when(moved).then("verdict").otherwise(pl.lit(NO_CLEAR_CHANGE))
        points = self.rows.drop_nulls("ratio").select("old_mean_ns", "new_mean_ns", group)
        return Plot(("old", "new"), points.rows(), self.threshold)


def _closing(diff: Diff, listed_changes: int) -> list[str]:
    """Count the verdicts and state the rule, each only where it adds to the answer."""
    counts = diff.counts
    moved = counts["slower"] + counts["faster"]
    verdicts = [f"{n:,} {verdict}" for verdict, n in counts.items() if n]
    paragraphs = []
    if len(verdicts) > 1 or moved:
        paragraph = f"Verdicts: {', '.join(verdicts)}."
        unlisted = _describe_unlisted(diff, moved - listed_changes)
        if unlisted:
            paragraph += f" Not listed: {unlisted}."
        paragraphs.append(paragraph)
    if moved or counts["within_noise"]:
        paragraphs.append(
            f"Rule: slower or faster means that the means differ by over {diff.threshold * 100:g}% "
            f"and by over {diff.sigma:g} times their combined standard deviation, with the same "
            "module, GPU and precision."
        )
    return paragraphs


def _describe_unlisted(diff: Diff, moved_with_file: int) -> str:
    unlisted = {
        "unchanged": diff.counts["unchanged"],
        "within noise": diff.counts["within_noise"],
        "redefined and so not comparable": diff.counts["redefined"],
        "moving with their whole file": moved_with_file,
    }
    if sum(unlisted.values()) == len(diff.rows):
        return ""
    return listed([f"{n:,} {why}" for why, n in unlisted.items() if n])
