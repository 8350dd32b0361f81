"""The account that a load gives of itself."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from etl.core.advice import Advice, Advised, about, about_files, list_line
from etl.core.batch import Batch, Derived
from etl.core.binding import Job
from etl.core.messages import REMARK, of_kind
from etl.core.models import COUNTS, FILE, INFERRED, PASSED, REJECTED, STATED, Finding, TimingPath
from etl.core.rows import TimingSet
from etl.core.text import count, some
from etl.errors import LoadError, StrictError
from etl.resolve.session import Session
from etl.results import LoadReport, PassedOverVersion
from etl.transform.findings import HALF_PRECISION, IF_HALF_PRECISION, alarms, record_warnings
from etl.transform.rows import NAMES_NO_GPU

_REASONS_SHOWN = 10
_FILES_SHOWN = 3
_IN_A_LIST = "in a sync's list"
_remark = partial(of_kind, REMARK)

FileAt = tuple[TimingPath, str]
"""A timing file's path and blob id."""


class Note(NamedTuple):
    """What a step has to report, where it has nothing to load."""

    existing: int = 0
    warnings: Sequence[str] = ()
    errors: Sequence[str] = ()
    passed_over: Sequence[PassedOverVersion] = ()
    advice: Sequence[str] = ()
    file: FileAt | None = None
    """The timing file that the errors are about, if they are about one."""
    come_back: Batch | None = None
    """A user's stored file that is its host's last again."""


@dataclass
class FileTally:
    """What a sync needs to know of its loads, file by file."""

    new: dict[str, Batch] = field(default_factory=dict)
    with_findings: set[str] = field(default_factory=set)
    """The ids of the new batches that `check` has something to say against."""
    file_of_error: dict[str, FileAt] = field(default_factory=dict)


class Account:
    """Fills in a load's report as the load goes."""

    def __init__(self, report: LoadReport, session: Session, tally: FileTally) -> None:
        self._tally = tally
        self.report = report
        self._session = session
        self._warned: set[str] = set()
        self._places_by_warning: dict[str, list[str]] = defaultdict(list)

    def warn(self, *warnings: str) -> None:
        """Add those of these warnings that have not been given yet."""
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self.report.warnings.append(warning)

    def add_note(self, note: Note) -> None:
        """Add what a step reported."""
        self.report.batches["existing"] += note.existing
        self.warn(*note.warnings)
        self.report.errors += note.errors
        if note.file:
            self._tally.file_of_error |= dict.fromkeys(note.errors, note.file)
        self.report.advice += note.advice
        self.report.passed_over += note.passed_over

    def add_batch(self, job: Job, timings: TimingSet, derived: Derived) -> None:
        """Count a new batch, and warn of what speaks against it."""
        report, batch = self.report, derived.batch
        self._tally.new[batch.id] = batch
        report.batches["new"] += 1
        report.loaded.append(batch.summary())
        report.doubted += batch.doubted
        for name in COUNTS:
            report.counts[name] += batch.counts[name]
        for row in derived.rows:
            if row.stale and batch.host not in report.stale.setdefault(row.path, []):
                report.stale[row.path].append(batch.host)
        found = [_with_remedy(self._session, job, each) for each in alarms(timings)]
        rejections = self._describe_rejections(derived)
        of_records = [each for each in derived.warnings if each not in timings.warnings]
        of_gpus = record_warnings(timings)
        for warning in (*of_records, *of_gpus, *_describe_assumed(timings)):
            self._warn_of_shared(job.place, _remark(warning))
        for message in (
            *map(_remark, timings.warnings),
            *found,
            *rejections,
            *map(_remark, job.notes),
        ):
            self.warn(about(job.place, message))
        if found or rejections or of_gpus or timings.warnings:
            self._tally.with_findings.add(batch.id)

    def refuse_flaws(self) -> None:
        """Raise if --strict forbids writing what has been derived."""
        report = self.report
        flaws = {"rejected row": report.counts[REJECTED], "doubted row": report.doubted}
        causes = [f"The files have {count(rows, kind)}." for kind, rows in flaws.items() if rows]
        if causes or report.errors:
            report.dry_run = True
            failure = StrictError if causes else LoadError
            raise failure(" ".join(["--strict wrote nothing.", *causes, *report.errors]), report)

    def _warn_of_shared(self, place: str, warning: str) -> None:
        """Warn once of what a host's files tend to share, such as their GPU, and count them."""
        places, warnings = self._places_by_warning[warning], self.report.warnings
        if place in places:
            return
        if places:
            position = warnings.index(about_files(places, warning))
            warnings[position] = about_files([*places, place], warning)
        else:
            warnings.append(about(place, warning))
        places.append(place)

    def _describe_rejections(self, derived: Derived) -> list[str]:
        paths_by_reason = defaultdict(list)
        for row in derived.rows:
            if row.status == REJECTED:
                paths_by_reason[row.reason].append(row.path)
        groups = list(paths_by_reason.items())
        shown, rest = groups[:_REASONS_SHOWN], groups[_REASONS_SHOWN:]
        messages = [_describe_rejection(paths, reason, derived.batch) for reason, paths in shown]
        if rest:
            more = sum(len(paths) for _, paths in rest)
            export = Advice(self._session.store_path).command("export", format="csv")
            messages.append(
                _remark(Advised(f"Rejected {more:,} more. For each reason, run", export))
            )
        return messages


def _describe_assumed(timings: TimingSet) -> list[str]:
    """Name the timings that an own file's figures leave open, since --ref would settle them."""
    provenance = timings.binding.provenance
    if timings.binding.timing_file.origin != FILE or provenance.timed.by != INFERRED:
        return []
    passed = [row.path for row in timings.rows if row.status == PASSED]
    assumed = [path for path in passed if provenance.timed_of(path).by is None]
    if not assumed or timings.binding.tree.uncommitted:
        return []
    commit = (timings.binding.tree.commit or "")[:7] or "the source"
    return [
        f"{count(len(assumed), 'problem has', 'problems have')} several versions, which times "
        f"alone cannot tell apart: {some(assumed, 3)}. kbetl assumes the code at {commit}. "
        "If you know the commit that was timed, pass it as --ref."
    ]


def warn_of_undated_commit(sha: str) -> str:
    """Word the warning for a commit whose date cannot be read, and so fits in no manifest."""
    return (
        f"Left out the timing files that commit {sha[:7]} wrote, since its date is not before the "
        "year 10000. Only the repository's owner can correct that date."
    )


def warn_of_skipped(paths: Collection[str]) -> list[str]:
    """Word the warning for JSON files that lie among the timings and are not loaded."""
    if not paths:
        return []
    names = set(paths)
    if len(names) > _FILES_SHOWN:
        names = {path.rpartition("/")[0] + "/" for path in paths}
    return [
        f"Skipped {count(len(paths), 'file')} outside a host's folder, "
        f"or not named baseline_time*.json: {some(sorted(names))}."
    ]


def _with_remedy(session: Session, job: Job, finding: Finding) -> str:
    """Add to `half_precision` the load that restates this one file, and no other of its host."""
    if finding.kind != HALF_PRECISION:
        return _remark(finding.message)
    binding, file = job.binding, job.binding.timing_file
    options = {"host": file.host, "mode": file.mode, **file.options, "precision": "bf16"}
    text = f"{finding.message} {IF_HALF_PRECISION}"
    if file.origin == FILE:
        ref = binding.tree.commit if binding.provenance.timed.by == STATED else None
        options["file"] = job.place
    else:
        ref = binding.tree.commit if binding.coverage else binding.provenance.measured_commit
        line = list_line("bf16", "hosts", file.host, "precision")
        text += f", or for all of the host's files as {line} {_IN_A_LIST}"
    return Advised(text, session.advice.command("ingest", **options, ref=ref))


def _describe_rejection(paths: list[str], reason: str | None, batch: Batch) -> str:
    """Name the list's key beside --hardware. A stored reason names only the option."""
    rejection = f"Rejected {some(paths, 3)}: {reason}"
    if batch.origin == FILE or reason != NAMES_NO_GPU:
        return _remark(rejection)
    line = list_line("THE GPU'S NAME", "hosts", batch.host, "hardware")
    return f"{rejection.removesuffix('.')}, or with {line} {_IN_A_LIST}."
