"""Ingest: every timing file at one commit."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

from etl.commands.checkouts import uncommitted_timings
from etl.commands.loading import Load, Note, Steps, intact
from etl.commands.local_batches import folder_job
from etl.commands.passed_over import passed_over
from etl.commands.session import Session
from etl.core.models import Batch, Commit, Job, Snapshot, TimingPath
from etl.core.modes import file_mode, match_mode
from etl.core.text import count, match_name, some
from etl.errors import InputError, SourceError, UsageError
from etl.load.store import Store
from etl.provenance import plans
from etl.provenance.committed import job_at, trace
from etl.provenance.lineage import Lineage


class Wanted(NamedTuple):
    ref: str | None
    hosts: Sequence[str]
    modes: Sequence[str]
    options: plans.Options

    @property
    def is_filtered(self) -> bool:
        return bool(self.hosts or self.modes)


def plan_ingest(session: Session, wanted: Wanted, store: Store) -> Load:
    releases, source = session.releases, session.releases.source
    if "observed_at" in wanted.options and source.repository:
        raise UsageError("--observed-at is for --file or a folder; a commit has its own date")
    head = source.resolve(wanted.ref)
    left_out = [] if wanted.ref else uncommitted_timings(session, head)
    earlier = session.stored(store)
    # What is newer than the head was pinned on another branch, or dropped by a force-push.
    stored = [b for b in earlier if b.options == wanted.options and b.release[0] <= head.date]
    # A store that has all of the commit's files can stand in for its tree.
    whole = _whole(stored, head.sha)
    if whole and intact(store, kept := [whole[path] for path in _choose(session, whole, wanted)]):
        return Load(source.origin, head.sha, [Note(len(kept), left_out)])

    tip, lineage = releases.snapshot(head), session.lineage(head.sha)
    if not tip.timings:
        raise _no_timings(session, lineage, head, wanted.ref, left_out)
    if not tip.modules:
        raise releases.no_modules(head)
    paths = _choose(session, tip.timings, wanted)
    opening = Note(warnings=[*left_out, *skipped(tip.skipped), *tip.unread, *_shared_modes(paths)])
    if wanted.ref or not head.sha:
        steps = snapshot_steps(session, store, lineage, tip, paths, wanted)
        return Load(source.origin, head.sha or None, chain([opening], steps))

    only = paths if wanted.is_filtered else None
    unchanged = _unchanged(stored, tip, paths, wanted)
    if unchanged and intact(store, unchanged) and _has_stood_still(lineage, tip, unchanged, only):
        return Load(source.origin, unchanged[0].commit, [opening, Note(len(unchanged))])
    snapshot = _newest_change(lineage, tip, stored)

    def steps_and_gaps() -> Steps:
        yield opening
        yield from snapshot_steps(session, store, lineage, snapshot, paths, wanted)
        if earlier:
            yield passed_over(session, lineage.history, tip, earlier, only)

    return Load(source.origin, snapshot.commit.sha, steps_and_gaps())


def snapshot_steps(
    session: Session,
    store: Store,
    lineage: Lineage,
    snapshot: Snapshot,
    paths: list[TimingPath],
    wanted: Wanted,
) -> Iterator[Job | Note]:
    """These files against this snapshot's modules, except those that the store has."""
    releases, commit = lineage.releases, snapshot.commit
    ids = {path: plans.in_snapshot(releases, snapshot, path, wanted.options).id for path in paths}
    stored = store.batches
    new = [p for p, id in ids.items() if not (id in stored and intact(store, [stored[id]]))]
    yield Note(existing=len(paths) - len(new))
    releases.prefetch(commit, new, modules=bool(new))
    writers = lineage.history.writers({path: snapshot.timings[path] for path in new})
    # An older commit's archive often has all that a newer one would be fetched for.
    for written in sorted(set(writers.values()), reverse=True):
        releases.prefetch(written.commit, (), modules=True)
    undated, stale = [], set()
    for path in new:
        try:
            provenance = trace(lineage, writers[path], wanted.options)
            job = job_at(session, lineage, snapshot, provenance, wanted.options)
            if not commit.sha:
                job = folder_job(session, store, job)
            elif not job.plan.measured_commit:
                undated.append(str(path))
            elif job.plan.stale:
                stale.add(path.host)
            yield job
        except InputError as error:
            yield Note(errors=[str(error)])
    if undated:
        warning = (
            f"the clone is shallow, so the date and staleness of {some(undated)} are unknown; "
            "run `git fetch --unshallow`, then remove these batches and ingest again"
        )
        yield Note(warnings=[warning])
    if stale:
        backfill = session.command("backfill", *sorted(stale), **wanted.options, ref=wanted.ref)
        yield Note(advice=[f"{backfill} loads these timings with the code that was timed."])


def skipped(paths: Collection[str]) -> list[str]:
    folders = sorted({path.rpartition("/")[0] + "/" for path in paths})
    warning = (
        f"skipped {count(len(paths), 'file')} belonging to no host, "
        f"or not named baseline_time*.json: {some(sorted(paths) if len(paths) <= 3 else folders)}"
    )
    return [warning] * bool(paths)


def _whole(stored: list[Batch], commit: str | None) -> dict[TimingPath, Batch]:
    """The batches of this commit's own files, if none is missing."""
    here = {batch.path: batch for batch in stored if batch.commit == commit and batch.files_present}
    return here if all(batch.files_present == len(here) for batch in here.values()) else {}


def _unchanged(
    stored: list[Batch], tip: Snapshot, paths: list[TimingPath], wanted: Wanted
) -> list[Batch]:
    """The newest stored batches, if they have just the tip's files and modules."""
    newest = {batch.path: batch for batch in stored if batch.files_present}
    if stored and not wanted.is_filtered:
        newest = _whole(stored, stored[-1].commit)
        if newest.keys() != tip.timings.keys():
            return []
    modules = plans.modules_id(tip.placed_modules())
    batches = [newest[path] for path in paths if path in newest]
    same = [b for b in batches if (b.timing_blob, b.modules) == (tip.timings[b.path], modules)]
    return same if len(same) == len(paths) else []


def _has_stood_still(
    lineage: Lineage, tip: Snapshot, stored: list[Batch], only: list[TimingPath] | None
) -> bool:
    """False if other versions came and went since these batches. The newest commit is the tip's."""
    since = min(batch.release[0] for batch in stored)
    between = (commit for commit in lineage.history.commits[1:] if commit.date > since)
    states = (lineage.history.timings(commit).items() ^ tip.timings.items() for commit in between)
    return not any(only is None or path in only for changed in states for path, _ in changed)


def _newest_change(lineage: Lineage, tip: Snapshot, stored: list[Batch]) -> Snapshot:
    """The newest commit that touched the timings or the problems."""
    releases, history = lineage.releases, lineage.history

    def is_as_tip(commit: Commit) -> bool:
        snapshot = releases.snapshot(commit)
        return (snapshot.timings, snapshot.placed_modules()) == (tip.timings, tip.placed_modules())

    if alike := list(takewhile(is_as_tip, history.commits)):
        # A backfill takes a commit that wrote every file, so the two agree on it in either order.
        wrote_all = len(history.written(len(alike) - 1)) == len(tip.timings)
        commit = alike[-1] if wrote_all else alike[0]
    else:
        edit = next(releases.source.log(tip.commit.sha, releases.module_folder))
        commit = edit if is_as_tip(edit) else tip.commit
    # A merge or a revert may have brought back what is older than the newest stored batches.
    is_superseded = stored and stored[-1].release > (commit.date, releases.sequence(commit))
    return tip if is_superseded else releases.snapshot(commit)


def _no_timings(
    session: Session, lineage: Lineage, head: Commit, ref: str | None, left_out: list[str]
) -> SourceError:
    causes = [str(lineage.releases.no_timings(head)), *left_out]
    if next(lineage.history.versions(), None):
        backfill = session.command("backfill", "--all", ref=ref)
        causes.append(f"they were deleted, and {backfill} loads them from history")
    return SourceError("; ".join(causes))


def _choose(session: Session, available: Iterable[TimingPath], wanted: Wanted) -> list[TimingPath]:
    paths = sorted(available)
    if wanted.hosts:
        known = [path.host for path in paths]
        hint = f" ({session.command('hosts')} also lists deleted ones, which a backfill loads)"
        names = {match_name("host", host, known, hint) for host in wanted.hosts}
        paths = [path for path in paths if path.host in names]
    if wanted.modes:
        names = {match_mode(mode, [file_mode(p.file) for p in paths]) for mode in wanted.modes}
        paths = [path for path in paths if file_mode(path.file) in names]
    return paths


def _shared_modes(paths: list[TimingPath]) -> list[str]:
    return [
        f"{host} has {files} files of mode {mode}; each is its own batch"
        for (host, mode), files in Counter((p.host, file_mode(p.file)) for p in paths).items()
        if files > 1
    ]
