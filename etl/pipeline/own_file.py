"""A user's own timing file, against a source's modules."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from etl.canonical import blob_id
from etl.errors import UsageError
from etl.fetch.folder import file_time, read_json_file
from etl.fetch.history import History
from etl.load.store import Store
from etl.models import FILE, Batch, Entry, Inputs, Job, Plan, TimingPath
from etl.modes import file_mode, full_mode
from etl.pipeline import plans
from etl.pipeline.loading import Load, Note
from etl.pipeline.older_names import advice_on_names
from etl.pipeline.session import Session
from etl.text import well_formed


class OwnFile(NamedTuple):
    path: Path
    host: str
    mode: str
    data: bytes
    entries: list[Entry]

    @property
    def place(self) -> str:
        return well_formed(str(self.path))


def read_own_file(session: Session, path: Path, host: str = "", mode: str | None = None) -> OwnFile:
    """Checks all that can be checked before a source is asked for anything."""
    data = read_json_file(path)
    entries = session.parsers.timings(data, well_formed(str(path))).entries
    return OwnFile(path, host, full_mode(mode) if mode else file_mode(path.name), data, entries)


def loadable(file: OwnFile) -> OwnFile:
    if not file.host.strip() or "/" in file.host or not file.host.isprintable():
        raise UsageError(f"--host '{file.host}' must be a name without '/' or control characters")
    if not file.mode:
        raise UsageError(f"cannot tell the mode of {file.path}: pass --mode, such as --mode torch")
    return file


def plain_job(file: OwnFile) -> Job:
    """Without a source, so its modules are not known."""
    plan = Plan(origin=FILE, host=file.host, mode=file.mode, file=well_formed(file.path.name))
    return Job(plan, Inputs(file.data, None), file.place)


def bound_job(session: Session, file: OwnFile, ref: str | None, options: plans.Options) -> Job:
    releases = session.releases
    commit = releases.source.resolve(ref)
    snapshot = releases.snapshot(commit)
    if not snapshot.modules:
        raise releases.no_modules(commit)
    plan = plans.template(
        releases, snapshot, options, History(releases, commit.sha).sequence(commit)
    )
    plan = plans.named(plan, TimingPath(file.host, well_formed(file.path.name)), blob_id(file.data))
    plan = plans.local(replace(plan, mode=file.mode), FILE, file_time(file.path), file.entries)
    inputs = Inputs(file.data, releases.modules(snapshot), releases.licence(snapshot))
    return Job(plan, inputs, file.place)


def plan_own_file(
    session: Session, file: OwnFile, ref: str | None, options: plans.Options, store: Store
) -> Load:
    job = bound_job(session, file, ref, options)
    plan = job.plan
    # The default branch moves on, but with the same modules the file is no new measurement.
    if copy := stored_copy(session, store, plan, file.entries, any_commit=not ref):
        return Load(FILE, copy.commit, [job._replace(plan=copy)])
    commit = session.releases.source.resolve(plan.commit)
    history, snapshot = History(session.releases, commit.sha), session.releases.snapshot(commit)
    twins = [
        f"{file.place} is now stored twice, with another ref or other options; "
        f"`kbetl remove --batch {twin.id}` takes out the earlier {twin.label}"
        for twin in store.of_origin(FILE, plan.root)
        if (twin.host, twin.mode, twin.timing_blob) == (plan.host, plan.mode, plan.timing_blob)
    ]
    steps = job, advice_on_names(session, history, snapshot, job), Note(warnings=twins)
    return Load(FILE, plan.commit, steps)


def stored_copy(
    session: Session, store: Store, plan: Plan, entries: list[Entry], *, any_commit: bool = False
) -> Batch | None:
    """Found by its values, since an id that a release gave may hash other things too."""
    for batch in store.of_origin(plan.origin, plan.root):
        its = replace(batch, commit=plan.commit) if any_commit else batch
        if plans.identified(its, "").id == plans.identified(plan, "").id:
            if batch.id == plan.id or batch.timing_blob == plan.timing_blob:
                return batch
            if not store.damaged_inputs(batch):
                stored = session.parsers.timings(store.timing(batch), batch.label).entries
                if plans.content_digest(stored) == plans.content_digest(entries):
                    return batch
    return None
