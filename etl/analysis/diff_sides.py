"""Reads the two sides of a diff from refs, folders or the store."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from etl.core.advice import Advised, shell
from etl.core.batch import Batch
from etl.core.binding import Job, Modules
from etl.core.models import FOLDER, SAMPLE, SAMPLE_NOTICE, AnyPath, Commit, Snapshot
from etl.core.text import dated, well_formed
from etl.errors import InputError, SourceError, UnknownRefError, UsageError
from etl.fetch.release import Releases
from etl.provenance import identity
from etl.provenance.bind import ReadFile, read_tree, untraced
from etl.resolve.committed_jobs import timing_file
from etl.resolve.resolver import looks_like_path
from etl.resolve.session import Session
from etl.store.selection import ingested_commits

_DEFAULT_BRANCH = "the default branch"
_SHORTEST_COMMIT = 7


class DiffSide(NamedTuple):
    """The timing files and modules on one side of a diff."""

    label: str
    commit: str | None
    jobs: list[Job]
    modules: Modules
    warnings: list[str]
    snapshot: Snapshot | None = None
    """Set for a commit that the source has, so that its history can be asked."""
    skipped: Mapping[str, str] = {}
    """The blob id of each JSON file that lies among the timing files, and is not one."""

    @property
    def is_timings_alone(self) -> bool:
        """Whether it is a folder without modules, which does not mean that they are gone."""
        return bool(self.jobs) and not (self.modules or self.commit)


def read_sides(
    session: Session, old: AnyPath | None, new: AnyPath | None
) -> tuple[DiffSide, DiffSide]:
    """Read the old side and the new one, from the command's arguments."""
    if isinstance(old, str) and "..." in old and not os.path.isdir(old):
        if new is not None:
            raise UsageError(f"{old} names both sides already. Leave out '{new}'.")
        base, _, head = old.partition("...")
        return _from_merge_base(session, base or None, head or None)
    new_side = _read_named(session, new)
    if old is None:
        return _last_ingest(session, new_side), new_side
    old_side = _read_named_or_stored(session, old)
    if old_side.snapshot and new_side.snapshot:
        ends = old_side.snapshot.commit, new_side.snapshot.commit
        old_side.warnings.extend(_warn_unless_ancestor(session, old, new, *ends))
    return old_side, new_side


def _warn_unless_ancestor(
    session: Session, old: AnyPath, new: AnyPath | None, old_commit: Commit, new_commit: Commit
) -> list[str]:
    if old_commit == new_commit:
        return []
    base = session.releases.source.merge_base(old_commit, new_commit)
    if base == old_commit:
        return []
    warning = f"{old} is not an ancestor of {new or _DEFAULT_BRANCH}."
    if base is None or base == new_commit:
        return [warning]
    warning += f" So the changes that only {old} has are shown as undone. To leave them out, run"
    return [Advised(warning, session.advice.command("diff", f"{old}...{new or ''}"))]


def _from_merge_base(session: Session, a: str | None, b: str | None) -> tuple[DiffSide, DiffSide]:
    releases, source = session.releases, session.releases.source
    head = source.resolve(b)
    base = source.merge_base(source.resolve(a), head)
    if base is None:
        cause = f"{a or _DEFAULT_BRANCH} and {b or _DEFAULT_BRANCH} have no commit in common."
        text = f"{cause} If your clone is shallow, go to its folder and run"
        raise SourceError(Advised(text, shell("git", "fetch", "--unshallow")))
    old_side = _read_commit(session, releases, base, "the merge base")
    return old_side, _read_commit(session, releases, head, b)


def _read_named(session: Session, name: AnyPath | None) -> DiffSide:
    if name is not None and (looks_like_path(name) or os.path.isdir(name)):
        releases = session.open(session.location._replace(source=Path(name)), work_tree=True)
        return _read_commit(session, releases, releases.source.resolve(None), os.fspath(name))
    ref = None if name is None else os.fspath(name)
    return _read_commit(session, session.releases, session.releases.source.resolve(ref), ref)


def _read_named_or_stored(session: Session, name: AnyPath) -> DiffSide:
    try:
        return _read_named(session, name)
    except UnknownRefError:
        ref = os.fspath(name)
        batches = [
            batch
            for batch in session.stored_batches()
            if (batch.commit or "").startswith(ref) and batch.binding.coverage
        ]
        if len(ref) < _SHORTEST_COMMIT or len({batch.commit for batch in batches}) != 1:
            raise
    return _stored_commit(session, batches, "is no longer in the source")


def _last_ingest(session: Session, new: DiffSide) -> DiffSide:
    stored = session.stored_batches()
    if not stored:
        warning = "Nothing has been ingested from this source yet, so everything counts as new."
        return DiffSide("an empty store", None, [], {}, [warning])
    if session.releases.source.origin == FOLDER:
        # A folder may have gone back to modules that it had before.
        modules_id = identity.modules_id({path: module.id for path, module in new.modules.items()})
        batches = sorted(stored, key=lambda batch: batch.tree.modules_id == modules_id)
        return _from_store(session, batches, "the last ingest", [])
    commits = ingested_commits(stored) or [stored[-1].commit or ""]
    commit = new.commit if new.commit and new.commit in commits else commits[-1]
    try:
        side = _read_named_or_stored(session, commit)
        for job in side.jobs:
            session.parsers.timings(job.inputs.timing, job.place)
    except InputError:
        # That ingest has already failed for it, and the source may have mended it since.
        batches = [batch for batch in stored if batch.commit == commit]
        return _stored_commit(session, batches, "has an unreadable file")
    return side


def _stored_commit(session: Session, batches: list[Batch], because: str) -> DiffSide:
    commit = (batches[0].commit or "")[:7]
    warning = (
        f"Commit {commit} {because}, so the old side is read from the store. "
        "The store holds only the timing files that were ingested."
    )
    return _from_store(session, batches, commit, [warning])


def _from_store(
    session: Session, batches: list[Batch], label: str, warnings: list[str]
) -> DiffSide:
    last_of_each_file = {batch.path: batch for batch in batches}.values()
    jobs = [session.table.job(batch) for batch in last_of_each_file]
    return DiffSide(label, batches[-1].commit, jobs, session.store.modules(batches[-1]), warnings)


def _read_commit(
    session: Session, releases: Releases, commit: Commit, name: str | None
) -> DiffSide:
    snapshot = releases.snapshot(commit)
    if not (snapshot.timings or snapshot.modules):
        raise releases.no_timings_error(commit)
    releases.prefetch(commit, snapshot.timings, modules=True)
    tree = read_tree(releases, snapshot)
    jobs = []
    for path, blob in snapshot.timings.items():
        described = timing_file(releases, path, blob, commit, {})
        data = releases.timing(commit, path, blob)
        file = ReadFile(described, data, blob, releases.place(path, commit))
        jobs.append(untraced(file, tree))
    warnings = [SAMPLE_NOTICE] if releases.source.origin == SAMPLE else []
    if not (snapshot.modules or commit.sha):
        warnings.append(
            f"{name or 'The new side'} has no problem files, so only timings are compared."
        )
    parsed = (session.parsers.timings(job.inputs.timing, job.place) for job in jobs)
    ambiguous = snapshot.warn_of_ambiguous(entry for file in parsed for entry in file.entries)
    return DiffSide(
        label=_label(releases, commit, name),
        commit=commit.sha or None,
        jobs=jobs,
        modules=tree.modules or {},
        warnings=warnings + snapshot.unread + ambiguous,
        snapshot=snapshot if commit.sha else None,
        skipped=snapshot.skipped,
    )


def _label(releases: Releases, commit: Commit, name: str | None) -> str:
    if not commit.sha:
        return well_formed(name or releases.source.name)
    if name is None or commit.sha.startswith(name):
        return dated(commit)
    return f"{commit.sha[:7]} ({well_formed(name)}, {commit.date[:10]})"
