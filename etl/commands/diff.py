"""Gathers the two sides of a diff from refs, folders or the store."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from etl.analysis.diff import file_finding
from etl.commands.passed_over import ingested_commits
from etl.commands.resolve import Name, looks_like_path
from etl.commands.session import Session
from etl.core.models import FOLDER, SAMPLE, Batch, Blob, Commit, Job, Release, Snapshot, TimingPath
from etl.core.text import count, well_formed
from etl.errors import InputError, SourceError, UnknownRefError, UsageError
from etl.fetch.release import Releases
from etl.fetch.sample import NOTICE_SENTENCE
from etl.provenance import plans
from etl.provenance.committed import job_at, trace
from etl.reports.diff import DiffReport
from etl.transform.findings import findings
from etl.transform.problem_changes import how_changed, problem_changes
from etl.transform.rows import timing_set


class _Side(NamedTuple):
    label: str
    commit: str | None
    jobs: list[Job]
    modules: Mapping[str, Blob]
    warnings: list[str]
    snapshot: Snapshot | None = None
    """Of a commit that the source has, so that its history can be asked."""

    @property
    def is_timings_alone(self) -> bool:
        """A folder may be, which does not mean that the problems are gone."""
        return bool(self.jobs) and not (self.modules or self.commit)


def diff(
    session: Session, old: Name | None, new: Name | None, threshold: float, sigma: float
) -> DiffReport:
    before, after = _sides(session, old, new)
    checked = not (before.is_timings_alone or after.is_timings_alone)
    old_blobs, new_blobs = (
        {j.plan.path: j.plan.timing_blob for j in s.jobs} for s in (before, after)
    )
    written = {path for path, blob in new_blobs.items() if old_blobs.get(path) != blob}
    was, now = (_release(session, side, written, checked) for side in (before, after))
    warnings = [*after.warnings, *before.warnings]
    warnings += [f"{each.place}: {note}" for each in now.sets + was.sets for note in each.warnings]
    found = []
    for side, release in (("new", now), ("old", was)):
        for timings in (each for each in release.sets if each.plan.path in written):
            for finding in findings(timings):
                found.append(file_finding(side, timings.plan.host, timings.plan.mode, finding))
                warnings += [f"{timings.place}: {finding.message}"] * finding.is_alarm
    problems = problem_changes(was.modules or {}, now.modules or {}, session.parsers)
    reformatted = session.parsers.reformatted(was.modules, now.modules)
    how = partial(how_changed, was.modules or {}, now.modules or {})
    said = list(dict.fromkeys(warnings))
    return DiffReport(was, now, problems, how, reformatted, found, threshold, sigma, said)


def _sides(session: Session, old: Name | None, new: Name | None) -> tuple[_Side, _Side]:
    if isinstance(old, str) and "..." in old and not os.path.isdir(old):
        if new is not None:
            raise UsageError(f"{old} names both sides, so '{new}' is one too many")
        return _from_merge_base(session, *(ref or None for ref in old.split("...", 1)))
    after = _named(session, new)
    if old is None:
        return _last_ingest(session, after), after
    before = _named_or_stored(session, old)
    if before.snapshot and after.snapshot:
        ends = before.snapshot.commit, after.snapshot.commit
        if ends[0] != ends[1] and (base := session.releases.source.merge_base(*ends)) != ends[0]:
            warning = f"{old} is no ancestor of {new or 'the default branch'}"
            if base and base != ends[1]:
                both = session.command("diff", f"{old}...{new or ''}")
                warning += f", so its own changes show as undone; {both} shows only the new side's"
            before.warnings.append(f"{warning}.")
    return before, after


def _from_merge_base(session: Session, a: str | None, b: str | None) -> tuple[_Side, _Side]:
    releases, source = session.releases, session.releases.source
    head = source.resolve(b)
    if (base := source.merge_base(source.resolve(a), head)) is None:
        raise SourceError(
            f"{a or 'the default branch'} and {b or 'the default branch'} have no commit in "
            "common; if the clone is shallow, run `git fetch --unshallow`"
        )
    return _read(session, releases, base, "the merge base"), _read(session, releases, head, b)


def _release(session: Session, side: _Side, written: set[TimingPath], checked: bool) -> Release:
    """Only for a file that was written does it matter what it timed."""
    jobs, modules = side.jobs, side.modules if checked else None
    traced = {j.plan.path: j.plan.timing_blob for j in jobs if j.plan.path in written}
    if (snapshot := side.snapshot) and snapshot.modules and traced:
        lineage = session.lineage(snapshot.commit.sha)
        jobs = [job for job in jobs if job.plan.path not in traced]
        for version in lineage.history.writers(traced).values():
            jobs.append(job_at(session, lineage, snapshot, trace(lineage, version, {}), {}))
        side.warnings.extend(f"{job.place}: {note}" for job in jobs for note in job.notes)
    bound = (job._replace(inputs=job.inputs._replace(modules=modules)) for job in jobs)
    return Release(
        side.label, side.commit, [timing_set(j, session.parsers) for j in bound], modules
    )


def _named(session: Session, name: Name | None) -> _Side:
    if name is not None and (looks_like_path(name) or os.path.isdir(name)):
        releases = session.open(session.location._replace(source=Path(name)), work_tree=True)
        return _read(session, releases, releases.source.resolve(None), os.fspath(name))
    ref = None if name is None else os.fspath(name)
    return _read(session, session.releases, session.releases.source.resolve(ref), ref)


def _named_or_stored(session: Session, name: Name) -> _Side:
    try:
        return _named(session, name)
    except UnknownRefError:
        ref = os.fspath(name)
        batches = [
            b
            for b in session.stored(session.store)
            if (b.commit or "").startswith(ref) and b.files_present
        ]
        if len(ref) < 7 or len({batch.commit for batch in batches}) != 1:
            raise
    return _stored_commit(session, batches, "is no longer in the source")


def _last_ingest(session: Session, new: _Side) -> _Side:
    stored = session.stored(session.store)
    if not stored:
        warning = "The store has nothing from this source, so all of it is new."
        return _Side("an empty store", None, [], {}, [warning])
    if session.releases.source.origin == FOLDER:
        # A folder may have gone back to modules that it had before.
        current = plans.modules_id({path: module.id for path, module in new.modules.items()})
        batches = sorted(stored, key=lambda batch: batch.modules == current)
        return _from_store(session, batches, "the last ingest", [])
    commits = ingested_commits(stored) or [stored[-1].commit or ""]
    commit = new.commit if new.commit and new.commit in commits else commits[-1]
    try:
        side = _named_or_stored(session, commit)
        for job in side.jobs:
            session.parsers.timings(job.inputs.timing, job.place)
        return side
    except InputError:
        # That ingest has already failed for it, and the source may have mended it since.
        batches = [batch for batch in stored if batch.commit == commit]
        return _stored_commit(session, batches, "has an unreadable file")


def _stored_commit(session: Session, batches: list[Batch], because: str) -> _Side:
    commit = (batches[0].commit or "")[:7]
    warning = (
        f"{commit} {because}, so it is read from the store, "
        "which holds only the files that were loaded."
    )
    return _from_store(session, batches, commit, [warning])


def _from_store(session: Session, batches: list[Batch], label: str, warnings: list[str]) -> _Side:
    jobs = list(map(session.store.job, {batch.path: batch for batch in batches}.values()))
    return _Side(label, batches[-1].commit, jobs, session.store.modules(batches[-1]), warnings)


def _read(session: Session, releases: Releases, commit: Commit, name: str | None) -> _Side:
    snapshot = releases.snapshot(commit)
    if not (snapshot.timings or snapshot.modules):
        raise releases.no_timings(commit)
    warnings = [NOTICE_SENTENCE] * (releases.source.origin == SAMPLE)
    if not (snapshot.modules or commit.sha):
        warnings.append(f"{name or 'The new side'} has no modules, so they were not checked.")
    if snapshot.skipped:
        warnings.append(
            f"Skipped {count(len(snapshot.skipped), 'file')} belonging to no host, "
            f"such as {snapshot.skipped[0]}."
        )
    warnings += snapshot.unread
    releases.prefetch(commit, snapshot.timings, modules=True)
    template = plans.template(releases, snapshot, {})
    jobs = [
        plans.fetched(releases, snapshot, plans.named(template, path, blob))
        for path, blob in snapshot.timings.items()
    ]
    label = well_formed(name or releases.source.name)
    if commit.sha:
        known_as = "" if name is None or commit.sha.startswith(name) else f"{label}, "
        label = f"{commit.sha[:7]} ({known_as}{commit.date[:10]})"
    return _Side(
        label,
        commit.sha or None,
        jobs,
        releases.modules(snapshot),
        warnings,
        snapshot if commit.sha else None,
    )
