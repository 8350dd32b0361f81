"""The steps that load some of one commit's files, against that commit's modules."""

from etl.core.advice import Advised, shell
from etl.core.binding import Binding
from etl.core.models import Snapshot, TimingPath
from etl.core.text import some
from etl.errors import InputError
from etl.load.account import Note
from etl.load.loader import Steps, is_settled
from etl.load.options import LoadRequest
from etl.provenance.lineage import Lineage
from etl.resolve.committed_jobs import batch_ids, is_stored_as_timed, job_at
from etl.resolve.local_batches import folder_job
from etl.resolve.session import Session
from etl.store.store import Store
from etl.store.table import Table


def commit_steps(
    session: Session,
    store: Store,
    lineage: Lineage,
    snapshot: Snapshot,
    paths: list[TimingPath],
    request: LoadRequest,
) -> Steps:
    """Yield the job of each of these files that the store lacks, and what is to be said."""
    releases, commit = lineage.releases, snapshot.commit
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
            yield Note(errors=[error.message])
    advice = _advise_backfill(session, store, bindings, request)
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


def _advise_backfill(
    session: Session, store: Store, bindings: list[Binding], request: LoadRequest
) -> list[str]:
    """Advise a backfill for the hosts with stale rows that it would bind to their own modules."""
    hosts = set()
    for binding in bindings:
        provenance, stale = binding.provenance, binding.stale or ()
        would_help = any(path not in provenance.exceptions for path in stale)
        if provenance.measured_commit and would_help and not is_stored_as_timed(store, binding):
            hosts.add(binding.timing_file.host)
    if not hosts:
        return []
    backfill = session.advice.command(
        "backfill", *sorted(hosts), **request.options, ref=request.ref
    )
    return [Advised("To load these timings with the code that they timed, run", backfill)]
