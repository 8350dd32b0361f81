"""What changed between two releases."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import TypedDict

import polars as pl

from etl.analysis.check import FindingSummary
from etl.analysis.pairs import (
    BY_MEDIANS,
    FEWEST_FOR_A_SHIFT,
    SUMMARY,
    Files,
    beyond_threshold,
    count_values,
)
from etl.analysis.verdicts import judge
from etl.core.defaults import VERDICTS
from etl.core.models import PASSED, Blob, Json
from etl.core.problem_path import path_order, renames
from etl.core.rows import Release
from etl.core.summaries import CodeChange, ProblemChange, ProblemChanges
from etl.transform.parsers import Parsers
from etl.transform.syntax import changed_lines, changed_parts


class UnpairedFile(TypedDict):
    """A timing file that one side lacks. `whole_host` is true if that side lacks its host too."""

    host: str
    mode: str
    entries: int
    timings: int
    whole_host: bool


Shift = Json
"""A file's `host` and `mode`, its number of compared `rows`, their `SUMMARY` and `by_medians`."""


class FileFinding(FindingSummary):
    """A finding against a file that changed. `side` is `old` or `new`."""

    side: str
    host: str
    mode: str


class Diff:
    """`counts` by verdict, `problems` and `files` that changed, `shifts`, and `rows` as a frame."""

    def __init__(
        self,
        old: Release,
        new: Release,
        parsers: Parsers,
        findings: list[FileFinding],
        threshold: float,
        sigma: float,
        notes: list[str],
        alarms: list[str],
    ) -> None:
        self.old = {"label": old.label, "commit": old.commit}
        self.new = {"label": new.label, "commit": new.commit}
        self.threshold = threshold
        self.sigma = sigma
        self.notes = notes
        """The warnings that are no findings."""
        self.warnings = notes + alarms
        self._modules = old.modules or {}, new.modules or {}
        self.outline = _problem_changes(*self._modules, parsers)
        self.findings = findings
        self.modules_checked = old.modules is not None and new.modules is not None

        old_files = _files_by_host_and_mode(old, new)
        new_files = _files_by_host_and_mode(new, old)
        self.rows = judge(old_files, new_files, threshold, sigma)
        self.counts = count_values(self.rows["verdict"], VERDICTS)
        self.shifts = find_shifts(self.rows, threshold)
        self.files = {
            "added": _unpaired_files(new_files, old_files),
            "removed": _unpaired_files(old_files, new_files),
        }

    def how_changed(self, path: str) -> CodeChange:
        """Find the parts and lines that differ in a module that both releases have."""
        before, after = (modules[path].data or b"" for modules in self._modules)
        return {"parts": changed_parts(before, after), "lines": changed_lines(before, after)}

    @cached_property
    def problems(self) -> Json:
        """The `outline` with how each problem changed, which takes long to work out for all."""
        edited = [{**each, **self.how_changed(each["problem"])} for each in self.outline["changed"]]
        return {**self.outline, "changed": edited}

    @property
    def gate_counts(self) -> dict[str, int]:
        """What `--fail-on` reads: the verdicts, the edited problems and the new side's findings."""
        kinds = Counter(finding["kind"] for finding in self.findings if finding["side"] == "new")
        return {**kinds, **self.counts, "edited": len(self.outline["changed"])}

    def to_dict(self) -> Json:
        """Return what `--format json` prints."""
        return {
            "old": self.old,
            "new": self.new,
            "rule": {"threshold": self.threshold, "sigma": self.sigma},
            "counts": self.counts,
            "modules_checked": self.modules_checked,
            "files": self.files,
            "problems": self.problems,
            "shifts": self.shifts,
            "findings": self.findings,
            "warnings": self.warnings,
            "rows": self.rows.to_dicts(),
        }


def _files_by_host_and_mode(side: Release, other: Release) -> Files:
    own_counts, other_counts = _count_files(side), _count_files(other)
    files = {}
    for timings in side.sets:
        file = timings.binding.timing_file
        host, mode = file.host, file.mode
        # Two files of one mode, as baseline_time.json and baseline_time_torch.json, stay apart.
        if own_counts[host, mode] > 1 or other_counts[host, mode] > 1:
            mode = f"{mode} ({file.name})"
        files[host, mode] = timings
    return files


def _count_files(release: Release) -> Counter[tuple[str, str]]:
    files = (timings.binding.timing_file for timings in release.sets)
    return Counter((file.host, file.mode) for file in files)


def _unpaired_files(side: Files, other: Files) -> list[UnpairedFile]:
    other_hosts = {host for host, _ in other}
    return [
        {
            "host": host,
            "mode": mode,
            "entries": len(timings.rows),
            "timings": sum(row.status == PASSED for row in timings.rows),
            "whole_host": host not in other_hosts,
        }
        for (host, mode), timings in sorted(side.items())
        if (host, mode) not in other
    ]


def find_shifts(rows: pl.DataFrame, threshold: float) -> list[Shift]:
    """List the files whose median ratio passes the threshold."""
    by_file = rows.drop_nulls("ratio").group_by("host", "mode")
    files = by_file.agg(rows=pl.len(), **SUMMARY, by_medians=BY_MEDIANS)
    shifted = files.filter(
        beyond_threshold(pl.col("median"), threshold), pl.col("rows") >= FEWEST_FOR_A_SHIFT
    )
    return shifted.sort("host", "mode").to_dicts()


def _problem_changes(
    old: Mapping[str, Blob], new: Mapping[str, Blob], parsers: Parsers
) -> ProblemChanges:
    """Sort the problems whose modules differ by the kind of change, in the problems' order."""
    changes = ProblemChanges(added=[], removed=[], changed=[], reformatted=[], renamed=[])
    for path in sorted(old.keys() | new.keys(), key=path_order):
        before, after = old.get(path), new.get(path)
        if before and after and before.id == after.id:
            continue
        change = ProblemChange(
            problem=path, old_shapes=parsers.shapes(before), new_shapes=parsers.shapes(after)
        )
        if before is None:
            changes["added"].append(change)
        elif after is None:
            changes["removed"].append(change)
        elif parsers.same(before, after):
            changes["reformatted"].append(change)
        else:
            changes["changed"].append(change)
    removed = {change["problem"]: change["old_shapes"] for change in changes["removed"]}
    added = {change["problem"]: change["new_shapes"] for change in changes["added"]}
    changes["renamed"] = [
        {"old": was, "new": now, "old_shapes": removed[was], "new_shapes": added[now]}
        for was, now in renames(removed, added).items()
    ]
    return changes
