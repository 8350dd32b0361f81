"""Reads a user's own timing files, binds them to a source's modules, and says how."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from etl.core.advice import Advised
from etl.core.batch import Batch
from etl.core.binding import Job, Options, Timed, TimingFile
from etl.core.canonical import blob_id
from etl.core.dates import from_epoch
from etl.core.models import FILE, OTHER_SIZES, Commit, Entry, Finding, Snapshot
from etl.core.modes import EAGER, file_mode, mode_key, stated_mode
from etl.core.problem_path import name_of
from etl.core.summaries import Written
from etl.core.text import count, dated, some, well_formed
from etl.errors import InputError, UnknownRefError
from etl.fetch.folder import modification_time, read_json_file
from etl.fetch.release import Releases, is_timing_file
from etl.provenance import identity
from etl.provenance.bind import ReadFile, bind, read_tree
from etl.provenance.local import Assumption, trace_local
from etl.provenance.trace import Trace
from etl.resolve.checkouts import WorkTree, find_work_tree
from etl.resolve.session import Session
from etl.store.local_history import LocalHistory
from etl.store.table import Table
from etl.transform import values
from etl.transform.findings import repetition

_A_DAY = 86_400


class OwnFile(NamedTuple):
    """A timing file on the user's disk."""

    path: Path
    host: str
    mode: str
    data: bytes
    entries: list[Entry]
    written: Written | None

    @property
    def place(self) -> str:
        """How messages name it."""
        return well_formed(str(self.path))

    def stated(self, options: Options) -> ReadFile:
        """Describe it for binding, with what the user states about it."""
        observed_at = options.get("observed_at") or values.stated_date(self.entries)
        if "observed_at" not in options and (observed_at or "") > from_epoch(time.time() + _A_DAY):
            raise InputError(f"{self.place}: Its measured_at, {observed_at}, lies in the future.")
        timing_file = TimingFile(
            origin=FILE,
            host=self.host,
            mode=self.mode,
            name=well_formed(self.path.name),
            blob=blob_id(self.data),
            observed_at=observed_at or modification_time(self.path),
            options=options,
        )
        content = identity.local_content(self.entries)
        return ReadFile(timing_file, self.data, content, self.place)


class BoundFile(NamedTuple):
    """An own file's job, how it came about, and what the store has under its name."""

    job: Job
    trace: Trace
    history: LocalHistory | None
    stored: Batch | None
    """The stored copy that it adds nothing to."""


def timing_files(path: Path) -> list[Path]:
    """List the file itself, or those in a host's folder."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if is_timing_file(file.name))
    if not files:
        raise InputError(
            f"{path} holds no baseline_time*.json. Name one host's folder, or a timing file."
        )
    return files


def read_own_file(session: Session, path: Path) -> OwnFile:
    """Read a file, whose folder names its host and whose name or setup its mode."""
    data = read_json_file(path)
    entries, _, written = session.parsers.timings(data, well_formed(str(path)))
    if written:
        return OwnFile(path, written.host, mode_key(written.mode), data, entries, written)
    host = well_formed(path.absolute().parent.resolve().name)
    mode = file_mode(path.name) or stated_mode(values.stated_setup(entries))
    return OwnFile(path, host, mode, data, entries, None)


def bind_own_files(
    session: Session,
    table: Table | None,
    files: Sequence[OwnFile],
    ref: str | None,
    options: Options,
) -> list[BoundFile]:
    """Join the files of one folder to the modules at `ref`, or else to those that fit each."""
    releases = session.releases
    assumed = releases.snapshot(releases.source.resolve(ref)) if ref else session.tip
    if not assumed.modules:
        raise releases.no_modules_error(assumed.commit)
    work_tree = find_work_tree(session, files[0].path) if files else None
    assumption = Assumption(assumed, bool(ref), work_tree.edited if work_tree else {})
    bound = []
    for file in files:
        own = assumption if ref else _as_written_for(releases, file) or assumption
        bound.append(_Binder(session, table, own, work_tree, options).bind(file, files))
    return bound


def _as_written_for(releases: Releases, file: OwnFile) -> Assumption | None:
    """Take the problems that `baseline -o` wrote a file for, if the source has their commit."""
    commit = file.written.problems_commit if file.written else None
    if not (commit and re.fullmatch("[0-9a-f]{40,64}", commit)):
        return None
    try:
        return Assumption(releases.snapshot(releases.source.resolve(commit)), True, {})
    except UnknownRefError:
        return None


class _Binder(NamedTuple):
    session: Session
    table: Table | None
    assumption: Assumption
    work_tree: WorkTree | None
    options: Options

    @property
    def assumed(self) -> Snapshot:
        return self.assumption.snapshot

    def bind(self, own: OwnFile, folder: Sequence[OwnFile]) -> BoundFile:
        session, releases = self.session, self.session.releases
        file, history = own.stated(self.options), None
        if self.table:
            history = LocalHistory(self.table, file.timing_file, releases.root, own.entries)
            file = file._replace(timing_file=replace(file.timing_file, rerun=history.next_rerun()))
        published = session.committed_files(session.lineage(None), self.options)
        earlier = history.earlier_runs() if history else []
        trace = trace_local(published, file, self.assumption, earlier)
        if own.written:
            # Its original may be the source's too, and is then no second measurement.
            unverified = {
                **trace.provenance.exceptions,
                **dict.fromkeys(own.written.assumed, Timed()),
            }
            trace = trace._replace(
                provenance=replace(trace.provenance, exceptions=unverified), original=None
            )
        is_of_work_tree = (
            trace.snapshot.commit == self.assumed.commit
            and not self.assumption.is_stated
            and not trace.original
        )
        edits = self.assumption.edits if is_of_work_tree else None
        job = bind(file, read_tree(releases, trace.snapshot, edits), trace, session.parsers)
        findings = [self._other_sizes(own, trace), *job.findings, _repeats(own, folder, trace)]
        notes = [self._note_on_binding(own, trace), self._note_on_edits(own, is_of_work_tree)]
        if is_of_work_tree:
            notes.append(self._note_on_other_commit(own))
        job = job._replace(findings=tuple(filter(None, findings)))
        is_pinned = self.assumption.is_stated
        stored = history.stored_as(job.binding, is_pinned=is_pinned) if history else None
        return BoundFile(job.with_notes(*filter(None, notes)), trace, history, stored)

    def _other_sizes(self, file: OwnFile, trace: Trace) -> Finding | None:
        inference = trace.inference
        if not (inference.other_sizes and inference.fits):
            return None
        fits, assumed = inference.fits.commit, self.assumed.commit.sha[:7] or "the source"
        message = (
            f"Judging by its times, the file timed the problem sizes of {dated(fits)}, "
            f"and not those of {assumed}. {inference.evidence}"
        )
        if trace.snapshot.commit == self.assumed.commit:
            message += f" The file stays filed under {assumed}, and none of its timings is used."
            command = ingest_command(self.session, file, self.options, fits)
            message = Advised(f"{message} To file it rightly, run", command)
        return Finding(OTHER_SIZES, [], message)

    def _note_on_binding(self, file: OwnFile, trace: Trace) -> str | None:
        inference, is_stated = trace.inference, self.assumption.is_stated
        if trace.original and trace.provenance.timed.commit and not is_stated:
            return (
                f"This is the source's own {trace.original.path}, which timed the problems of "
                f"{dated(trace.snapshot.commit)}."
            )
        fits = inference.fits.commit if inference.fits else None
        if fits is None or fits == self.assumed.commit or inference.other_sizes:
            return None
        message = (
            f"Judging by its times, the file timed the problems of {dated(fits)}. "
            f"{inference.evidence}"
        )
        if is_stated:
            command = ingest_command(self.session, file, self.options, fits)
            return Advised(f"{message} Your --ref stands. To change it, run", command)
        return message

    def _note_on_edits(self, file: OwnFile, are_used: bool) -> str | None:
        names = {entry.problem for entry in file.entries if not entry.module_sha256}
        timed = sorted(path for path in self.assumption.edits if name_of(path) in names)
        if not timed:
            return None
        problems = count(len(timed), "problem")
        edits = f"The checkout has uncommitted edits to {problems}: {some(timed, 3)}."
        if are_used:
            return (
                f"{edits} kbetl assumes that the file timed the edited code. "
                "If the file is older than the edits, pass --ref HEAD."
            )
        return f"{edits} The file is taken to have timed committed code, without the edits."

    def _note_on_other_commit(self, file: OwnFile) -> str | None:
        """Warn if the source that was given lacks what the file's own checkout has committed."""
        if not (self.work_tree and self.work_tree.committed):
            return None
        bound = self.session.releases.modules(self.assumed)
        changed = self.session.parsers.changed(self.work_tree.committed, bound)
        differing = set(changed).difference(self.assumption.edits)
        timed = [e.path for e in file.entries if e.path in differing and not e.module_sha256]
        if not timed:
            return None
        return (
            f"The source and the file's checkout differ in {some(timed, 3)}. "
            f"If the file timed the checkout's code, pass --source {self.work_tree.top}."
        )


def ingest_command(session: Session, file: OwnFile, options: Options, ref: Commit) -> str:
    """Write the command that loads a file as having timed a commit."""
    named = {"file": str(file.path), "host": file.host, "mode": file.mode or EAGER, **options}
    return session.advice.command("ingest", **named, ref=ref.sha[:12])


def _repeats(file: OwnFile, folder: Sequence[OwnFile], trace: Trace) -> Finding | None:
    """Name the files that have all of this one's timings. Of two equal ones, the later repeats."""
    others = [
        other.place
        for other in folder
        if _largest_first(other) < _largest_first(file)
        and values.timings_are_subset(file.entries, other.entries)
    ]
    if trace.original and trace.original.path != (file.host, file.path.name):
        others.append(str(trace.original.path))
    return repetition(some(others)) if others else None


def _largest_first(file: OwnFile) -> tuple[int, Path]:
    return -len(file.entries), file.path
