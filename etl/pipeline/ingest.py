"""Ingest: every timing file at one commit."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from etl.errors import InputError, UsageError
from etl.fetch.history import History
from etl.load.store import Store
from etl.models import FOLDER, Batch, Commit, Job, Plan, Snapshot, TimingPath
from etl.modes import file_mode, match_mode
from etl.pipeline import plans
from etl.pipeline.loading import Load, Note, Steps, intact
from etl.pipeline.older_names import advice_on_names
from etl.pipeline.own_file import stored_copy
from etl.pipeline.passed_over import passed_over
from etl.pipeline.session import Session
from etl.text import count, match_name, some

_SHALLOW = (
    "the clone is shallow, so the date and staleness of {} are unknown; "
    "run `git fetch --unshallow`, then `kbetl remove` these batches and ingest again"
)


class Wanted(NamedTuple):
    ref: str | None
    hosts: Sequence[str]
    modes: Sequence[str]
    options: plans.Options


def plan_ingest(session: Session, wanted: Wanted, store: Store) -> Load:
    releases, source = session.releases, session.releases.source
    if "observed_at" in wanted.options and source.repository:
        raise UsageError("--observed-at is for --file or a folder; a commit has its own date")
    pinned = source.resolve(wanted.ref) if wanted.ref else None
    history = History(releases, pinned.sha if pinned else None)
    commit = pinned or history.commit(0)
    if commit is None:
        raise releases.no_timings(source.resolve(None))
    return Load(source.origin, commit.sha or None, _steps(session, store, history, commit, wanted))


def commit_steps(session: Session, store: Store, snapshot: Snapshot, planned: list[Plan]) -> Steps:
    """Fetches the files of these plans, except those that the store has."""
    stored = store.batches
    new = [p for p in planned if not (p.id in stored and intact(store, [stored[p.id]]))]
    yield Note(existing=len(planned) - len(new))
    session.releases.prefetch(snapshot, (plan.path for plan in new), modules=bool(new))
    for plan in new:
        try:
            job = plans.fetched(session.releases, snapshot, plan)
            if not plan.commit:
                entries = session.parsers.timings(job.inputs.timing, job.place).entries
                time = session.releases.source.modified_at(session.releases.timing_path(plan.path))
                plan = plans.local(plan, FOLDER, time, entries)
                job = job._replace(plan=stored_copy(session, store, plan, entries) or plan)
            yield job
        except InputError as error:
            yield Note(errors=[str(error)])


def skipped(paths: Collection[str]) -> Note:
    folders = sorted({path.rpartition("/")[0] + "/" for path in paths})
    warning = (
        f"skipped {count(len(paths), 'file')} belonging to no host, "
        f"or not named baseline_time*.json: {some(sorted(paths) if len(paths) <= 3 else folders)}"
    )
    return Note(warnings=[warning] * bool(paths))


def _steps(
    session: Session, store: Store, history: History, commit: Commit, wanted: Wanted
) -> Steps:
    releases = session.releases
    earlier = session.stored(store)
    stored = [batch for batch in earlier if batch.options == wanted.options]
    here = {batch.path: batch for batch in stored if batch.commit == commit.sha}
    # A store that has all of the commit's files can stand in for its tree.
    whole = here and all(batch.files_present == len(here) for batch in here.values())
    if whole and intact(store, kept := [here[path] for path in _choose(here, wanted)]):
        yield Note(existing=len(kept))
        return

    snapshot = releases.snapshot(commit)
    if not snapshot.timings:
        raise releases.no_timings(commit)
    if not snapshot.modules:
        raise releases.no_modules(commit)
    paths = _choose(snapshot.timings, wanted)
    yield skipped(snapshot.skipped)
    yield Note(warnings=_shared_modes(paths))
    template = plans.template(releases, snapshot, wanted.options, history.sequence(commit))
    if not commit.sha:
        planned = [plans.named(template, path, snapshot.timings[path]) for path in paths]
        yield from commit_steps(session, store, snapshot, planned)
        return

    unchanged = _unchanged(stored, snapshot, paths, template)
    if wanted.ref or len(unchanged) < len(paths) or not intact(store, unchanged):
        planned = _plans(history, snapshot, paths, template)
        if undated := [str(plan.path) for plan in planned if not plan.measured_commit]:
            yield Note(warnings=[_SHALLOW.format(some(undated))])
        for step in commit_steps(session, store, snapshot, planned):
            yield step
            if isinstance(step, Job):
                yield advice_on_names(session, history, snapshot, step)
    else:
        yield Note(existing=len(unchanged))
    if earlier and not wanted.ref:
        yield passed_over(history, earlier, paths if wanted.hosts or wanted.modes else None)


def _plans(history: History, snapshot: Snapshot, paths: list[TimingPath], base: Plan) -> list[Plan]:
    writers = {path: step.snapshot for path, step in history.writers(snapshot, paths).items()}
    latest = history.step(0)
    written = len(latest.written) if latest.snapshot.commit == snapshot.commit else 0
    return [plans.committed(base, snapshot, path, writers.get(path), written) for path in paths]


def _unchanged(
    stored: list[Batch], snapshot: Snapshot, paths: list[TimingPath], template: Plan
) -> list[Batch]:
    newest = {batch.path: batch for batch in stored}
    return [
        batch
        for batch in filter(None, map(newest.get, paths))
        if (batch.timing_blob, batch.modules) == (snapshot.timings[batch.path], template.modules)
    ]


def _choose(available: Iterable[TimingPath], wanted: Wanted) -> list[TimingPath]:
    paths = sorted(available)
    if wanted.hosts:
        known = [path.host for path in paths]
        hint = " (`kbetl hosts` also lists deleted ones, which `kbetl backfill` loads)"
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
