"""Backfill: every version of a host's files, each with the modules that it timed."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from etl.commands.ingest import Wanted, skipped, snapshot_steps
from etl.commands.loading import Load, Note, Steps, intact
from etl.commands.session import Session
from etl.core.models import INFERRED, Batch, Job
from etl.core.text import match_name, some
from etl.errors import InputError, SourceError
from etl.fetch.history import FileVersion
from etl.load.store import Store
from etl.provenance import plans
from etl.provenance.committed import timed_job, trace
from etl.provenance.lineage import Lineage


def plan_backfill(session: Session, wanted: Wanted, period: tuple[str, str], store: Store) -> Load:
    """No hosts means all of them."""
    source, lineage = session.releases.source, session.lineage(wanted.ref, frugal=False)
    history, commits = lineage.history, lineage.history.commits
    if not commits:
        raise session.releases.no_timings(source.resolve(wanted.ref))
    if not commits[0].sha:
        raise SourceError(f"{source.name} is a plain folder with no history; ingest it instead")
    since, until = period
    positions = [at for at, commit in enumerate(commits) if since <= commit.date <= until][::-1]
    if wanted.hosts:
        known = {version.path.host for version in history.versions()}
        names = {match_name("host", host, known) for host in wanted.hosts}
        positions = [
            at for at in positions if any(v.path.host in names for v in history.written(at))
        ]
        wanted = wanted._replace(hosts=sorted(names))
    steps = _steps(session, store, lineage, positions, wanted)
    return Load(source.origin, commits[0].sha, steps, resumable=True)


def _steps(
    session: Session, store: Store, lineage: Lineage, positions: Sequence[int], wanted: Wanted
) -> Steps:
    stored = session.stored(store)
    settled = _settled(stored, wanted.options)
    finished = _finished(store, lineage, settled)
    session.progress.start(len(positions))
    unread: dict[str, None] = {}
    others: set[str] = set()
    planned: set[str] = set()
    untraced = [batch for batch in stored if not batch.traced]
    found = False
    for position in positions:
        commit = lineage.history.commits[position]
        versions = [v for v in lineage.history.written(position) if _is_wanted(v, wanted)]
        found = found or bool(versions)
        if position not in finished:
            snapshot = lineage.releases.snapshot(commit)
            others.update(snapshot.skipped)
            unread |= dict.fromkeys(snapshot.unread)
        have = {batch.path: batch for batch in settled.get(commit.sha, ())}
        kept = [have[v.path] for v in versions if v.path in have and intact(store, [have[v.path]])]
        planned.update(batch.id for batch in kept)
        yield Note(existing=len(kept))
        new = [version for version in versions if have.get(version.path) not in kept]
        for step in _version_steps(session, lineage, new, wanted.options):
            # A file that was reformatted or reverted is the batch that it was before.
            if not isinstance(step, Job) or step.plan.id not in planned:
                yield step
            if isinstance(step, Job):
                planned.add(step.plan.id)
                yield Note(warnings=_misbound(store, untraced, step))
        session.progress.advance()
    yield from _kept_by_merges(session, store, lineage, positions, wanted)
    yield Note(warnings=[*skipped(others), *unread])
    if not found:
        yield Note(warnings=["no commit wrote such a timing file in that period"])


def _misbound(store: Store, untraced: list[Batch], job: Job) -> list[str]:
    """An earlier release bound every file to the commit that wrote it."""
    plan = job.plan
    return [
        f"{job.place} is also stored with modules that it did not time; "
        f"{store.command('remove', '--batch', batch.id)} takes that out"
        for batch in untraced
        if (batch.path, batch.timing_blob) == (plan.path, plan.timing_blob)
        and batch.timed_commit != (plan.timed_commit or plan.measured_commit)
    ]


def _is_wanted(version: FileVersion, wanted: Wanted) -> bool:
    return not wanted.hosts or version.path.host in wanted.hosts


def _settled(stored: list[Batch], options: plans.Options) -> dict[str | None, list[Batch]]:
    """By commit, the batches of files that timed the commit that wrote them."""
    settled = defaultdict(list)
    for batch in stored:
        is_traced = batch.traced and batch.timed_by != INFERRED
        at_its_commit = batch.commit == batch.measured_commit and batch.files_written
        if is_traced and at_its_commit and batch.options == options:
            settled[batch.commit].append(batch)
    return settled


def _finished(store: Store, lineage: Lineage, settled: dict[str | None, list[Batch]]) -> set[int]:
    """The store answers for these commits, so a resumed backfill spends its limit on the rest."""
    finished = set()
    for position, commit in enumerate(lineage.history.commits):
        batches = sorted(settled.get(commit.sha, ()), key=lambda batch: batch.path)
        if batches and batches[0].files_written == len(batches) and intact(store, batches):
            finished.add(position)
            versions = [FileVersion(position, commit, b.path, b.timing_blob) for b in batches]
            lineage.history.remember(position, versions)
            for batch in batches:
                lineage.remember(batch.timing_blob, partial(store.timing, batch))
    return finished


def _version_steps(
    session: Session, lineage: Lineage, versions: list[FileVersion], options: plans.Options
) -> Steps:
    if not versions:
        return
    commit, releases = versions[0].commit, lineage.releases
    if releases.source.is_cut_off(commit):
        error = (
            f"the clone is shallow and ends at {commit.sha[:7]}, so who wrote "
            f"{some([str(v.path) for v in versions])} is unknown; run `git fetch --unshallow`"
        )
        yield Note(errors=[error])
        return
    releases.prefetch(commit, (version.path for version in versions), modules=True)
    for version in versions:
        try:
            yield timed_job(session, lineage, trace(lineage, version, options), options)
        except InputError as error:
            yield Note(errors=[str(error)])


def _kept_by_merges(
    session: Session, store: Store, lineage: Lineage, positions: Sequence[int], wanted: Wanted
) -> Steps:
    """A version that a merge discarded must not pass for the newest, so the one that was kept is
    loaded once more, at a commit after both."""
    history, releases = lineage.history, lineage.releases
    newest = {v.path: v for at in positions for v in history.written(at) if _is_wanted(v, wanted)}
    listed = {commit.sha for commit in history.commits}
    stored = {batch.path: batch for batch in session.stored(store) if batch.files_present}
    for path, version in newest.items():
        merges = (c for c in history.commits[: version.position] if len(c.parents) > 1)
        others = [c for c in merges if history.timings(c).get(path, version.blob) != version.blob]
        after = others[-1:]
        # git lists no side of a merge that left nothing, though an ingest may have seen it.
        last = stored.get(path)
        if (
            not after
            and last
            and last.measured_commit not in listed
            and last.release[0] > version.commit.date
        ):
            head = releases.source.resolve(wanted.ref)
            after = [head] if head.date > last.release[0] and path in history.timings(head) else []
        for commit in after:
            snapshot, behind = releases.snapshot(commit), session.lineage(commit.sha)
            steps = snapshot_steps(session, store, behind, snapshot, [path], wanted)
            yield from (step for step in steps if isinstance(step, Job) or not step.advice)
