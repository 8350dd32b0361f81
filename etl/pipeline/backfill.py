"""Backfill: every version of a host's files, each at the commit that wrote it."""

from collections import defaultdict
from collections.abc import Sequence

from etl.errors import SourceError
from etl.fetch.history import History
from etl.load.store import Store
from etl.models import Batch
from etl.pipeline import plans
from etl.pipeline.ingest import Wanted, commit_steps, skipped
from etl.pipeline.loading import Load, Note, Steps, intact
from etl.pipeline.session import Session
from etl.text import match_name, some


def plan_backfill(session: Session, wanted: Wanted, period: tuple[str, str], store: Store) -> Load:
    """No hosts means all of them."""
    source, history = session.releases.source, session.history(wanted.ref)
    commits = list(history.commits())
    if not commits:
        raise session.releases.no_timings(source.resolve(wanted.ref))
    if not commits[0].sha:
        raise SourceError(f"{source.name} is a plain folder with no history; use `kbetl ingest`")
    since, until = period
    positions = [at for at, commit in enumerate(commits) if since <= commit.date <= until][::-1]
    if wanted.hosts:
        writing = [{path.host for path in step.written} for step in history.steps()]
        names = {match_name("host", host, set().union(*writing)) for host in wanted.hosts}
        positions = [at for at in positions if names & writing[at]]
        wanted = wanted._replace(hosts=sorted(names))
    steps = _steps(session, store, history, positions, wanted)
    return Load(source.origin, commits[0].sha, steps, resumable=True)


def _steps(
    session: Session, store: Store, history: History, positions: Sequence[int], wanted: Wanted
) -> Steps:
    measured: dict[str | None, list[Batch]] = defaultdict(list)
    for batch in session.stored(store):
        if batch.commit == batch.measured_commit and batch.options == wanted.options:
            measured[batch.commit].append(batch)
    commits = list(history.commits())
    session.progress.start(len(positions))
    unread: set[str] = set()
    found = False
    for at in positions:
        stored = measured.get(commits[at].sha, [])
        # A finished commit costs no request, so a resumed backfill spends its limit on the rest.
        finished = not wanted.hosts and stored and stored[0].files_written == len(stored)
        if finished and intact(store, stored):
            found = True
            yield Note(existing=len(stored))
        else:
            step = history.step(at)
            found = found or bool(step.written)
            unread.update(step.snapshot.skipped)
            yield from _written_at(session, store, history, at, wanted)
        session.progress.advance()
    yield skipped(unread)
    if not found:
        yield Note(warnings=["no commit wrote such a timing file in that period"])


def _written_at(session: Session, store: Store, history: History, at: int, wanted: Wanted) -> Steps:
    snapshot, written, cut_off = history.step(at)
    paths = sorted(path for path in written if not wanted.hosts or path.host in wanted.hosts)
    if paths and cut_off:
        error = (
            f"the clone is shallow and ends at {snapshot.commit.sha[:7]}, so who wrote "
            f"{some([str(path) for path in paths])} is unknown; run `git fetch --unshallow`"
        )
        yield Note(errors=[error])
    elif paths:
        sequence = history.sequence(snapshot.commit, at)
        template = plans.template(session.releases, snapshot, wanted.options, sequence)
        planned = [plans.committed(template, snapshot, p, snapshot, len(written)) for p in paths]
        yield from commit_steps(session, store, snapshot, planned)
