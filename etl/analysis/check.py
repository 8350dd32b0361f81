"""What speaks for and against each of some timing files."""

from collections import Counter
from statistics import median
from typing import NamedTuple, TypedDict

import polars as pl

from etl.analysis.reasons import next_step, reason
from etl.baselines.cautions import CAUTIONS, name_kinds
from etl.baselines.judgement import Judgement
from etl.baselines.summary import summarize_trust
from etl.core.advice import Advised, joined, time_your_own
from etl.core.binding import Modules
from etl.core.defaults import FILE_VERDICTS, OUTDATED, UNVERIFIED
from etl.core.models import OTHER_SIZES, Finding, Json
from etl.core.rows import TimingSet, row_counts
from etl.core.summaries import TodaySummary, Trust
from etl.resolve.session import Problems
from etl.transform import evidence
from etl.transform.findings import KINDS, findings
from etl.transform.parsers import Parsers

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
    "verdict": pl.String,
    "cautions": pl.String,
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
    is_peer: bool
    """Whether it is of the same GPU. Another GPU's file only shows which problems were timed."""


class Exceptions(TypedDict):
    """The problems whose entries are not simply timings of today's version."""

    outdated: list[str]
    assumed: list[str]
    doubted: list[str]
    failed: list[str]
    rejected: list[str]


class FileSummary(Trust):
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
    verdict: str
    reason: str
    next_step: str
    outdated: int
    assumed: int
    exceptions: Exceptions


class Checked(NamedTuple):
    """A timing file with all that was found out about it."""

    label: str
    timings: TimingSet
    findings: list[Finding]
    sizes: str | None
    """Whether the timed problems are the `same` as today's, `smaller` or `larger`."""
    judged: Judgement
    nearest: NearestFile | None = None
    advice: Advised | None = None
    """A command that is a better next step than the verdict's usual one."""


class Check:
    """The checked `files`, their `counts` by verdict and finding, and a row for each finding."""

    def __init__(self, files: list[Checked], warnings: list[str]) -> None:
        self.checked = files
        self.files = [summarize_file(file) for file in files]
        self.warnings = warnings
        self.counts = _count_files(self.files)
        self.rows = _finding_rows(self.files)

    def to_dict(self) -> Json:
        """Return what `--format json` prints."""
        verdicts = {verdict: self.counts[verdict] for verdict in FILE_VERDICTS}
        return {"files": self.files, "verdicts": verdicts, "warnings": self.warnings}


def check_timings(
    label: str, timings: TimingSet, judged: Judgement, problems: Problems, parsers: Parsers
) -> Checked:
    """Gather the evidence that goes with a file's judgement."""
    return Checked(
        label=label,
        timings=timings,
        findings=findings(timings),
        sizes=_compare_sizes(timings, problems.modules, parsers),
        judged=judged,
        # While the sizes are open, the reader needs the evidence on those.
        nearest=_nearest_peer(judged) if timings.binding.provenance.timed.by else None,
    )


def summarize_finding(finding: Finding) -> FindingSummary:
    """Turn a finding into the dict that check, compare and diff hand out."""
    return {"kind": finding.kind, "problems": finding.problems, "message": finding.message}


def summarize_file(file: Checked) -> FileSummary:
    """Turn a checked file into the dict that JSON and the reports show."""
    judged, assessment = file.judged, file.judged.assessment
    binding, rows = file.timings.binding, file.timings.rows
    tree, timed = binding.tree, binding.provenance.timed
    return {
        "label": file.label,
        "host": binding.timing_file.host,
        "mode": binding.timing_file.mode or None,
        "hardware": sorted({row.entry.hardware for row in rows if row.entry.hardware}),
        "counts": row_counts(judged.file.rows),
        "doubted": len(assessment.doubted),
        "timed_commit": timed.commit,
        "timed_at": tree.committed_at if timed.commit == tree.commit else None,
        "timed_by": timed.by,
        "generation": _generation(file),
        "current": assessment.usable,
        "nearest": file.nearest,
        "findings": [summarize_finding(finding) for finding in file.findings],
        "today": judged.wanted.today.summary(),
        "verdict": judged.verdict,
        "reason": reason(judged, file.timings, file.sizes),
        "next_step": _next_step(file),
        "outdated": len(assessment.outdated),
        "assumed": len(assessment.assumed),
        "exceptions": {
            "outdated": assessment.outdated,
            "assumed": assessment.assumed,
            "doubted": assessment.doubted,
            "failed": assessment.failed,
            "rejected": assessment.rejected,
        },
        **summarize_trust(judged),
    }


def _generation(file: Checked) -> str | None:
    binding = file.timings.binding
    if not (binding.provenance.timed.by and file.sizes) or binding.doubt == OTHER_SIZES:
        return None
    return "current" if file.sizes == "same" else "other"


def _next_step(file: Checked) -> str:
    judged = file.judged
    usual, conditions = next_step(judged, file.findings), judged.conditions
    measure = time_your_own(judged.precision, judged.file.mode, tf32=bool(conditions.tf32_matmul))
    if not conditions.tf32_convolution:
        return joined([usual, measure])
    if file.advice:
        return joined([usual, file.advice])
    return joined([usual, measure]) if judged.verdict in (OUTDATED, UNVERIFIED) else usual


def _nearest_peer(candidate: Judgement) -> NearestFile | None:
    """Describe the peer that speaks most against a file, or else the best one."""
    peer = next(iter([*candidate.slower_than, *candidate.peers]), None)
    distance = peer.agreement.distance if peer else None
    if peer is None or distance is None:
        return None
    return {
        "host": peer.file.host,
        "mode": peer.file.mode,
        "commit": peer.file.batch.measured_commit,
        "spread": distance.spread,
        "ratio": distance.factor,
        "fits": distance.fits,
        "is_peer": True,
    }


def _count_files(files: list[FileSummary]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for file in files:
        kinds = [each["kind"] for each in file["findings"]] + [
            each["kind"] for each in file["cautions"]
        ]
        counts.update({file["verdict"], *kinds})
    return {name: counts[name] for name in (*FILE_VERDICTS, *KINDS, *CAUTIONS)}


def _finding_rows(files: list[FileSummary]) -> pl.DataFrame:
    """Make a row for each finding, and one without a kind for each file that has none."""
    rows = []
    for file in files:
        file_columns = {name: value for name, value in file.items() if name in _SCHEMA}
        file_columns["cautions"] = name_kinds(file["cautions"])
        if not file["findings"]:
            rows.append({**file_columns, "kind": None, "problems": 0, "message": None})
        for finding in file["findings"]:
            rows.append({**file_columns, **finding, "problems": len(finding["problems"])})
    return pl.DataFrame(rows, _SCHEMA)


def _compare_sizes(timings: TimingSet, today: Modules, parsers: Parsers) -> str | None:
    """Tell whether the timed problems were `same`, `smaller` or `larger`, if they are known."""
    binding = timings.binding
    timed = {row.path: row.timed_module for row in timings.rows if row.timed_module}
    if any(map(binding.denies_module_of, timed)):
        return None
    if not binding.stale:
        timed = dict(timings.modules or {})
    sizes = parsers.sizes(timed)
    todays_sizes = parsers.sizes(today)
    differences = [size - todays_sizes[key] for key, size in sizes.items() if key in todays_sizes]
    if not differences:
        return None
    if evidence.same_generation(sizes, todays_sizes):
        return "same"
    return "smaller" if median(differences) < 0 else "larger"
