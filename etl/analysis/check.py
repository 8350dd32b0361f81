"""What speaks for and against each of some timing files."""

from collections import Counter
from typing import NamedTuple, TypedDict

import polars as pl

from etl.core.models import Finding, Json
from etl.core.rows import TimingSet, row_counts
from etl.core.summaries import TodaySummary
from etl.core.today import Today
from etl.transform.findings import KINDS

_SCHEMA = {
    "label": pl.String,
    "host": pl.String,
    "mode": pl.String,
    "timed_commit": pl.String,
    "timed_by": pl.String,
    "current": pl.Int64,
    "kind": pl.String,
    "problems": pl.Int64,
    "message": pl.String,
}


class FindingSummary(TypedDict):
    """A finding as JSON has it."""

    kind: str
    problems: list[str]
    message: str


class NearestFile(TypedDict):
    """The published file whose figures are most alike. `ratio` is the checked time over its."""

    host: str
    mode: str
    commit: str | None
    spread: float
    ratio: float
    fits: bool


class FileSummary(TypedDict):
    """A checked file as JSON has it. `current` counts its timings of today's problems."""

    label: str
    host: str
    mode: str | None
    hardware: list[str]
    counts: dict[str, int]
    doubted: int
    timed_commit: str | None
    timed_at: str | None
    timed_by: str | None
    generation: str | None
    current: int
    nearest: NearestFile | None
    findings: list[FindingSummary]
    today: TodaySummary


class Checked(NamedTuple):
    """A timing file with all that was found out about it."""

    label: str
    timings: TimingSet
    findings: list[Finding]
    today: Today
    current: int
    generation: str | None
    nearest: NearestFile | None


class Check:
    """The checked `files`, `counts` of files by finding, and `rows`, one for each finding."""

    def __init__(self, files: list[Checked], warnings: list[str]) -> None:
        self.files = [_summarize_file(file) for file in files]
        self.warnings = warnings
        self.counts = _count_files_by_finding(files)
        self.rows = _finding_rows(self.files)

    def to_dict(self) -> Json:
        """Return what `--format json` prints."""
        return {"files": self.files, "warnings": self.warnings}


def summarize_finding(finding: Finding) -> FindingSummary:
    """Turn a finding into the dict that check, compare and diff hand out."""
    return {"kind": finding.kind, "problems": finding.problems, "message": finding.message}


def _summarize_file(file: Checked) -> FileSummary:
    binding, rows = file.timings.binding, file.timings.rows
    tree, timed = binding.tree, binding.provenance.timed
    return {
        "label": file.label,
        "host": binding.timing_file.host,
        "mode": binding.timing_file.mode or None,
        "hardware": sorted({row.entry.hardware for row in rows if row.entry.hardware}),
        "counts": row_counts(rows),
        "doubted": sum(1 for row in rows if row.doubt),
        "timed_commit": timed.commit,
        "timed_at": tree.committed_at if timed.commit == tree.commit else None,
        "timed_by": timed.by,
        "generation": file.generation,
        "current": file.current,
        "nearest": file.nearest,
        "findings": [summarize_finding(finding) for finding in file.findings],
        "today": file.today.summary(),
    }


def _count_files_by_finding(files: list[Checked]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for file in files:
        counts.update({finding.kind for finding in file.findings})
    return {kind: counts[kind] for kind in KINDS}


def _finding_rows(files: list[FileSummary]) -> pl.DataFrame:
    """Make a row for each finding, and one without a kind for each file that has none."""
    rows = []
    for file in files:
        file_columns = {name: value for name, value in file.items() if name in _SCHEMA}
        if not file["findings"]:
            rows.append({**file_columns, "kind": None, "problems": 0, "message": None})
        for finding in file["findings"]:
            rows.append({**file_columns, **finding, "problems": len(finding["problems"])})
    return pl.DataFrame(rows, _SCHEMA)
