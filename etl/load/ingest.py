"""Ingest: every timing file at one commit."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile

from etl.core.advice import Advised, joined, shell
from etl.core.batch import Batch
from etl.core.binding import Binding
from etl.core.models import Commit, Entry, Snapshot, TimingPath
from etl.core.modes import file_mode, modes_named
from etl.core.text import match_name, some
from etl.errors import InputError, SourceError, UsageError
from etl.fetch.history import FileVersion
from etl.load.account import Note, warn_of_skipped, warn_of_undated_commit
from etl.load.loader import Load, LoadRequest, Steps, is_settled
from etl.load.missing_problems import no_problems_to_ingest
from etl.load.passed_over import passed_over
from etl.provenance import identity
from etl.provenance.lineage import Lineage
from etl.resolve.checkouts import warn_of_uncommitted
from etl.resolve.committed_jobs import batch_ids, is_stored_as_timed, job_at
from etl.resolve.local_batches import folder_job
from etl.resolve.session import Session
from etl.store.selection import complete_batches
from etl.store.table import Table


def plan_ingest(session: Session, request: LoadRequest) -> Load:
    """Plan the load of a ref, a folder, or the newest commit that changed anything."""
    releases, source, store = session.releases, session.releases.source, session.store
    if "observed_at" in request.options and source.repository:
        raise UsageError("--observed-at is for --file or a folder. A commit has its own date.")
    head = source.resolve(request.ref)
    pinned = head.sha if request.ref else None
    undated = []
    while head.parents and not head.date:
        undated.append(warn_of_undated_commit(head.sha))
        head = source.resolve(head.parents[0])
    left_out = undated if request.ref or undated else warn_of_uncommitted(session, head)
    earlier = session.stored_batches()
    # What is newer than the head was pinned on another branch, or dropped by a force-push.
    stored = [
        batch
        for batch in earlier
        if batch.timing_file.options == request.options and _date(batch) <= head.date
    ]
    # A store that has all of the commit's files can stand in for its tree.
    complete = complete_batches(stored, head.sha)
    if complete:
        chosen = [complete[path] for path in _choose_files(session, complete, request)]
        if is_settled(store, chosen):
            return Load(source.origin, head.sha, [Note(len(chosen), left_out)], pinned)

    tip, lineage = releases.snapshot(head), session.lineage(head.sha)
    if not tip.timings:
        error = _no_timings_error(session, lineage, head, request.ref, left_out)
        if request.ref or not earlier:
            raise error
        # The load has no steps, but records that everything is withdrawn.
        return Load(source.origin, head.sha or None, [Note(errors=[error.message])])
    if not tip.modules:
        raise no_problems_to_ingest(session, head, request)
    paths = _choose_files(session, tip.timings, request)
    if request.ref or not head.sha:
        opening = _opening(lineage, tip, paths, left_out)
        steps = commit_steps(session, lineage, tip, paths, request)
        return Load(source.origin, head.sha or None, chain([opening], steps), pinned)

    only = paths if request.is_filtered else None
    unchanged = _batches_like_tip(stored, tip, paths, request)
    is_idle = unchanged and is_settled(store, unchanged)
    if is_idle and not _changed_in_between(lineage, tip, unchanged, only):
        return Load(source.origin, unchanged[0].commit, [Note(len(unchanged), left_out)])
    snapshot = _newest_change(lineage, tip, stored)

    def steps_and_gaps() -> Steps:
        yield _opening(lineage, tip, paths, left_out)
        yield from commit_steps(session, lineage, snapshot, paths, request)
        if earlier and not request.follows_backfill:
            yield passed_over(session, lineage.history, tip, earlier, only)

    return Load(source.origin, snapshot.commit.sha, steps_and_gaps())


def _opening(lineage: Lineage, tip: Snapshot, paths: list[TimingPath], left_out: list[str]) -> Note:
    """Warn of what lies among the files and is not loaded."""
    warnings = [*left_out, *warn_of_skipped(tip.skipped), *tip.unread, *_warn_of_twins(paths)]
    return Note(warnings=warnings + tip.warn_of_ambiguous(_entries(lineage, tip, paths)))


def _entries(lineage: Lineage, tip: Snapshot, paths: list[TimingPath]) -> Iterator[Entry]:
    """Yield the entries of these timing files at the tip."""
    lineage.releases.prefetch(tip.commit, paths, modules=False)
    for path in paths:
        yield from lineage.entries(FileVersion(0, tip.commit, path, tip.timings[path]))


def _date(batch: Batch) -> str:
    return batch.tree.committed_at or ""


def _batches_like_tip(
    stored: list[Batch], tip: Snapshot, paths: list[TimingPath], request: LoadRequest
) -> list[Batch]:
    """Return the newest stored batches of these files, if they have the tip's bytes and modules."""
    newest = {batch.path: batch for batch in stored if batch.binding.coverage}
    if stored and not request.is_filtered:
        newest = complete_batches(stored, stored[-1].commit)
        if newest.keys() != tip.timings.keys():
            return []
    modules_id = identity.modules_id(tip.placed_modules())
    for path in paths:
        batch = newest.get(path)
        if batch is None or batch.timing_file.blob != tip.timings[path]:
            return []
        if batch.tree.modules_id != modules_id:
            return []
    return [newest[path] for path in paths]


def _changed_in_between(
    lineage: Lineage, tip: Snapshot, stored: list[Batch], only: list[TimingPath] | None
) -> bool:
    """Tell whether other versions of the files came and went since these batches."""
    since = min(map(_date, stored))
    before_tip = lineage.history.commits[1:]
    for commit in before_tip:
        if commit.date > since:
            differing = lineage.history.timings(commit).items() ^ tip.timings.items()
            if any(only is None or path in only for path, _ in differing):
                return True
    return False


def _newest_change(lineage: Lineage, tip: Snapshot, stored: list[Batch]) -> Snapshot:
    """Find the newest commit that touched the timings or the problems."""
    releases, history = lineage.releases, lineage.history

    def is_like_tip(commit: Commit) -> bool:
        snapshot = releases.snapshot(commit)
        return snapshot.timings == tip.timings and snapshot.placed_modules() == tip.placed_modules()

    alike = list(takewhile(is_like_tip, history.commits))
    if alike:
        # A backfill takes a commit that wrote every file, so the two agree on it in either order.
        oldest_wrote_all = len(history.written(len(alike) - 1)) == len(tip.timings)
        commit = alike[-1] if oldest_wrote_all else alike[0]
    else:
        last_edit = next(releases.source.log(tip.commit.sha, releases.module_folder))
        commit = last_edit if is_like_tip(last_edit) else tip.commit
    # A merge or a revert may have brought back what is older than the newest stored batches.
    is_older = stored and stored[-1].tree.release > (commit.date, releases.sequence(commit))
    if is_older or not commit.date:
        return tip
    return releases.snapshot(commit)


def _no_timings_error(
    session: Session, lineage: Lineage, head: Commit, ref: str | None, left_out: list[str]
) -> SourceError:
    causes = [lineage.releases.no_timings_error(head).message, *left_out]
    if next(lineage.history.versions(), None):
        backfill = session.advice.command("backfill", all=True, ref=ref)
        causes.append(Advised("The timings were deleted. To load them from history, run", backfill))
    return SourceError(joined(causes))


def _choose_files(
    session: Session, available: Iterable[TimingPath], request: LoadRequest
) -> list[TimingPath]:
    paths = sorted(available)
    if request.hosts:
        known = [path.host for path in paths]
        listing = session.advice.command("hosts")
        hint = f" ({listing} also lists deleted ones, which a backfill loads)"
        hosts = {match_name("host", host, known, hint) for host in request.hosts}
        paths = [path for path in paths if path.host in hosts]
    if request.modes:
        known = [file_mode(path.file) for path in paths]
        modes = {key for mode in request.modes for key in modes_named(mode, known)}
        paths = [path for path in paths if file_mode(path.file) in modes]
    return [path for path in paths if path not in request.skipped]


def _warn_of_twins(paths: list[TimingPath]) -> list[str]:
    files_by_mode = Counter((path.host, file_mode(path.file)) for path in paths)
    return [
        f"{host} has {files} timing files of mode {mode}. Each is loaded on its own."
        for (host, mode), files in files_by_mode.items()
        if files > 1
    ]


def commit_steps(
    session: Session,
    lineage: Lineage,
    snapshot: Snapshot,
    paths: list[TimingPath],
    request: LoadRequest,
) -> Steps:
    """Yield the job of each of these files that the store lacks, and what is to be said."""
    releases, store, commit = lineage.releases, session.store, snapshot.commit
    wanted = []
    for path, batch_id in batch_ids(releases, snapshot, paths, request.options).items():
        if batch_id not in store.batches or not is_settled(store, [store.batches[batch_id]]):
            wanted.append(path)
    yield Note(existing=len(paths) - len(wanted))
    releases.prefetch(commit, wanted, modules=bool(wanted))
    versions = lineage.history.find_writers({path: snapshot.timings[path] for path in wanted})
    # An older commit's archive often has all that a newer one would be fetched for.
    for version in sorted(versions.values(), reverse=True):
        releases.prefetch(version.commit, (), modules=True)
    files = session.committed_files(lineage, request.options)
    folder_table = None if commit.sha else Table(store, session.parsers)
    bindings = []
    for path in wanted:
        try:
            if folder_table:
                yield folder_job(folder_table, files, snapshot, versions[path])
            else:
                job = job_at(session, files, snapshot, versions[path], store)
                bindings.append(job.binding)
                yield job
        except InputError as error:
            yield Note(errors=[error.message], file=(path, snapshot.timings[path]))
    advice = _advise_backfill(session, bindings, request)
    yield Note(warnings=_warn_of_undated(bindings), advice=advice)


def _warn_of_undated(bindings: list[Binding]) -> list[str]:
    undated = [str(b.timing_file.path) for b in bindings if not b.provenance.measured_commit]
    if not undated:
        return []
    text = (
        f"The clone is shallow, so kbetl cannot tell when {some(undated)} was committed, or what "
        "it timed. Before you remove these batches and ingest again, run in the clone"
    )
    return [Advised(text, shell("git", "fetch", "--unshallow"))]


def _advise_backfill(session: Session, bindings: list[Binding], request: LoadRequest) -> list[str]:
    """Advise a backfill for the hosts with stale rows that it would bind to their own modules."""
    hosts = set()
    for binding in bindings:
        provenance, store = binding.provenance, session.store
        would_help = any(path not in provenance.exceptions for path in binding.stale)
        if provenance.measured_commit and would_help and not is_stored_as_timed(store, binding):
            hosts.add(binding.timing_file.host)
    if not hosts:
        return []
    backfill = session.advice.command(
        "backfill", *sorted(hosts), **request.options, ref=request.ref
    )
    return [Advised("To load these timings with the code that they timed, run", backfill)]
