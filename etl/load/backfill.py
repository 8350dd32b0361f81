"""Backfill: every version of a host's files, each with the modules that it timed."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from etl.core.advice import Advised, shell
from etl.core.batch import Batch
from etl.core.models import INFERRED, Commit, TimingPath
from etl.core.text import match_name, some
from etl.errors import InputError, SourceError
from etl.fetch.history import FileVersion
from etl.load.account import Note, warn_of_skipped
from etl.load.ingest import commit_steps
from etl.load.loader import Load, LoadRequest, Steps, is_settled
from etl.load.missing_problems import require_problems_to_backfill
from etl.provenance.lineage import Lineage
from etl.resolve.committed_jobs import job_as_timed
from etl.resolve.session import Session
from etl.store.notices import misbound_notices


def plan_backfill(session: Session, request: LoadRequest) -> Load:
    """Plan the load of some hosts' history, or with no hosts named, of every host's."""
    source, lineage = session.releases.source, session.lineage(request.ref, frugal=False)
    history, commits = lineage.history, lineage.history.commits
    if not commits:
        raise session.releases.no_timings_error(source.resolve(request.ref))
    if not commits[0].sha:
        raise SourceError(f"{source.name} is a plain folder with no history. Use ingest for it.")
    oldest_first = reversed(range(len(commits)))
    positions = [at for at in oldest_first if request.may_include(commits[at])]
    if request.hosts:
        known = {version.path.host for version in history.versions()}
        hosts = {match_name("host", host, known) for host in request.hosts}
        request = request._replace(hosts=sorted(hosts))
        positions = [
            at for at in positions if any(v.path.host in hosts for v in history.written(at))
        ]
    if positions:
        require_problems_to_backfill(session, commits[positions[-1]], request)
    steps = _Backfill(session, lineage, request).steps(positions)
    return Load(source.origin, commits[0].sha, steps, history.head, resumable=True)


class _Backfill:
    def __init__(self, session: Session, lineage: Lineage, request: LoadRequest) -> None:
        self._session = session
        self._store = session.store
        self._lineage = lineage
        self._history = lineage.history
        self._releases = lineage.releases
        self._request = request
        self._files = session.committed_files(lineage, request.options)
        self._stored = session.stored_batches()
        self._in_place: dict[str | None, dict[TimingPath, Batch]] = defaultdict(dict)
        """By commit, the batches of files that timed the commit that wrote them."""
        for batch in self._stored:
            # With a lead's references, the figures may tell what had to be assumed.
            may_learn_more = batch.timed_by is None and self._files.lead is not None
            has_options = batch.timing_file.options == request.options
            if has_options and _timed_its_own_commit(batch) and not may_learn_more:
                self._in_place[batch.commit][batch.path] = batch
        self._planned: set[str] = set()

    def steps(self, positions: list[int]) -> Steps:
        """Yield the steps for these commits of the history."""
        finished = self._learn_from_store()
        self._session.progress.start(len(positions))
        skipped: set[str] = set()
        unread: list[str] = []
        for position in positions:
            versions = self._wanted_versions(position)
            if versions and position not in finished:
                snapshot = self._releases.snapshot(self._history.commits[position])
                skipped.update(snapshot.skipped)
                unread += snapshot.unread
                entries = (entry for v in versions for entry in self._lineage.entries(v))
                unread += snapshot.warn_of_ambiguous(entries)
            yield from self._commit_steps(position)
            self._session.progress.advance()
        newest = {v.path: v for position in positions for v in self._wanted_versions(position)}
        yield from self._steps_for_merges(newest)
        yield Note(warnings=[*warn_of_skipped(skipped), *unread])
        if not (newest or self._request.is_inherited or self._request.skipped):
            yield Note(warnings=["No commit wrote such a timing file in that period."])

    def _wanted_versions(self, position: int) -> list[FileVersion]:
        hosts = self._request.hosts
        is_inherited = self._request.is_inherited
        versions = [v for v in self._history.written(position) if not hosts or v.path.host in hosts]
        versions = [v for v in versions if v.path not in self._request.skipped]
        return [v for v in versions if not is_inherited(v)] if is_inherited else versions

    def _learn_from_store(self) -> set[int]:
        """Find the commits that the store has whole, so that a resumed run asks for the rest."""
        finished = set()
        for position, commit in enumerate(self._history.commits):
            batches = [batch for _, batch in sorted(self._in_place[commit.sha].items())]
            coverage = batches[0].binding.coverage if batches else None
            if coverage and coverage.written == len(batches) and is_settled(self._store, batches):
                finished.add(position)
                files = [FileVersion(position, commit, b.path, b.timing_file.blob) for b in batches]
                self._history.remember(position, files)
                for batch in batches:
                    read = partial(self._store.timing, batch)
                    self._lineage.remember(batch.timing_file.blob, read)
        return finished

    def _commit_steps(self, position: int) -> Steps:
        commit = self._history.commits[position]
        missing = []
        for version in self._wanted_versions(position):
            batch = self._in_place[commit.sha].get(version.path)
            if batch and is_settled(self._store, [batch]):
                self._planned.add(batch.id)
                yield Note(existing=1)
            else:
                missing.append(version)
        if not missing:
            return
        if self._releases.source.is_shallow_boundary(commit):
            yield Note(errors=[_shallow_error(commit, missing)])
            return
        self._releases.prefetch(commit, [version.path for version in missing], modules=True)
        for version in missing:
            try:
                job = job_as_timed(self._files, version, self._files.trace(version))
            except InputError as error:
                yield Note(errors=[error.message], file=(version.path, version.blob))
                continue
            # A file that was reformatted or reverted is the batch that it was before.
            if job.binding.id not in self._planned:
                self._planned.add(job.binding.id)
                yield job
            yield Note(warnings=misbound_notices(self._store, self._stored, job))

    def _steps_for_merges(self, newest: dict[TimingPath, FileVersion]) -> Steps:
        """Load once more each file that a merge kept, so that a discarded one is not the newest."""
        listed = {commit.sha for commit in self._history.commits}
        stored = self._session.stored_batches()
        last_stored = {batch.path: batch for batch in stored if batch.binding.coverage}
        discarding = self._merges_that_discarded(newest.values())
        for path, version in newest.items():
            commit = discarding.get(path)
            last = last_stored.get(path)
            # git lists no side of a merge that left nothing, though an ingest may have seen it.
            if commit is None and last and last.measured_commit not in listed:
                commit = self._head_after(last, version)
            if commit is None:
                continue
            snapshot, lineage = self._releases.snapshot(commit), self._session.lineage(commit.sha)
            for step in commit_steps(self._session, lineage, snapshot, [path], self._request):
                yield step._replace(advice=()) if isinstance(step, Note) else step

    def _merges_that_discarded(self, versions: Iterable[FileVersion]) -> dict[TimingPath, Commit]:
        """Find, for each version, the first later merge that has other bytes at its path."""
        by_position = defaultdict(list)
        for version in versions:
            by_position[version.position].append(version)
        merges = {}
        surviving: dict[TimingPath, str] = {}
        for position, commit in reversed(list(enumerate(self._history.commits))):
            if surviving and len(commit.parents) > 1:
                for path, blob in self._history.timings(commit).items():
                    if surviving.get(path, blob) != blob:
                        merges[path] = commit
                        del surviving[path]
            for version in by_position[position]:
                surviving[version.path] = version.blob
        return merges

    def _head_after(self, stored: Batch, version: FileVersion) -> Commit | None:
        """Return the head, if it still has a file of which the store has a newer, lost version."""
        stored_at = stored.tree.committed_at or ""
        if stored_at <= version.commit.date:
            return None
        head = self._releases.source.resolve(self._request.ref)
        if head.date > stored_at and version.path in self._history.timings(head):
            return head
        return None


def _timed_its_own_commit(batch: Batch) -> bool:
    coverage = batch.binding.coverage
    was_written_there = batch.commit == batch.measured_commit and coverage and coverage.written
    return bool(was_written_there) and batch.timed_by != INFERRED


def _shallow_error(commit: Commit, versions: list[FileVersion]) -> str:
    files = some([str(version.path) for version in versions])
    text = (
        f"The clone is shallow and ends at {commit.sha[:7]}, so kbetl cannot tell which commit "
        f"wrote {files}. Run in the clone"
    )
    return Advised(text, shell("git", "fetch", "--unshallow"))
