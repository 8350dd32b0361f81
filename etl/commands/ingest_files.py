"""Ingest of a user's own timing file, or of a host's folder of them."""

from pathlib import Path
from typing import NamedTuple

from etl.commands.ingest import Wanted, skipped
from etl.commands.loading import Load, Note, Steps
from etl.commands.local_batches import after_reruns, copies, is_same_batch
from etl.commands.session import Session
from etl.core.models import FILE, STATED, Batch, Job, Plan
from etl.core.modes import file_mode, full_mode, match_mode
from etl.core.text import some
from etl.errors import InputError, UsageError
from etl.load.store import Store
from etl.provenance.older_names import advice_on_names
from etl.provenance.own_file import Bound, OwnFile, bind, read_own_file, timing_files
from etl.transform import values
from etl.transform.findings import repetition
from etl.transform.rows import with_levels


class OwnFiles(NamedTuple):
    files: list[OwnFile]
    unread: Note


def read_own_files(session: Session, path: Path, wanted: Wanted) -> OwnFiles:
    """Checks all that can be checked before a source is asked for anything."""
    is_hosts = path.is_dir() or path.resolve().parent.parent.parts[-2:] == ("results", "timing")
    if len(wanted.hosts) > 1 or not (wanted.hosts or is_hosts):
        raise UsageError("--file takes exactly one --host, which only a host's folder can imply")
    for host in wanted.hosts:
        if not host.strip() or "/" in host or not host.isprintable():
            raise UsageError(f"--host '{host}' must be a name without '/' or control characters")
    found = _folder(session, path, wanted) if path.is_dir() else _file(session, path, wanted)
    return found._replace(files=[f._replace(host=[*wanted.hosts, f.host][0]) for f in found.files])


def plan_own_files(session: Session, own: OwnFiles, wanted: Wanted, store: Store) -> Load:
    bound = bind(session, own.files, wanted.ref, wanted.options)
    steps = [
        step
        for file, binding in zip(own.files, bound, strict=True)
        for step in _steps(session, store, file, binding)
    ]
    commits = {step.plan.commit for step in steps if not isinstance(step, Note)}
    return Load(FILE, commits.pop() if len(commits) == 1 else None, [own.unread, *steps])


def _file(session: Session, path: Path, wanted: Wanted) -> OwnFiles:
    if len(wanted.modes) > 1:
        raise UsageError("a --file that is no folder takes at most one --mode")
    file = read_own_file(session, path)
    mode = full_mode(wanted.modes[0]) if wanted.modes else file.mode
    if not mode:
        raise UsageError(f"cannot tell the mode of {path}: pass --mode, such as --mode torch")
    return OwnFiles([file._replace(mode=mode)], Note())


def _folder(session: Session, folder: Path, wanted: Wanted) -> OwnFiles:
    paths = timing_files(folder)
    others = [str(path) for path in folder.glob("*.json") if path not in paths]
    modes = {match_mode(mode, [file_mode(path.name) for path in paths]) for mode in wanted.modes}
    files, errors = [], []
    for path in paths:
        try:
            if not modes or file_mode(path.name) in modes:
                files.append(read_own_file(session, path))
        except InputError as error:
            errors.append(str(error))
    return OwnFiles(files, Note(warnings=skipped(others), errors=errors))


def _steps(session: Session, store: Store, file: OwnFile, bound: Bound) -> Steps:
    job, plan = bound.job, bound.job.plan
    earlier = list(copies(session, store, plan, file.entries))
    if same := next((batch for batch in earlier if _is_no_news(batch, plan)), None):
        yield job._replace(plan=same)
        return
    twins = [
        f"{file.place} is now stored twice, with another ref or other options; "
        f"{store.command('remove', '--batch', twin.id)} takes out the earlier {twin.label}"
        for twin in earlier
    ]
    yield Note(warnings=twins + _repeated(store, file, job))
    if not bound.inference.fits and job.inputs.modules:
        paths = [entry.path for entry in with_levels(file.entries, job.inputs.modules)]
        named = [path for path in paths if path not in plan.uncommitted]
        history = session.lineage(plan.commit).history
        if advice := advice_on_names(history, bound.snapshot, named):
            job = job._replace(notes=(*job.notes, advice))
    yield job._replace(plan=after_reruns(store, plan))


def _repeated(store: Store, file: OwnFile, job: Job) -> list[str]:
    """The same values under another name, where the source and the folder do not show it."""
    if not values.has_timings(file.entries) or "repeats" in (f.kind for f in job.findings):
        return []
    keys = values.measurements(file.entries).items()
    others = [
        f"{batch.origin}:{batch.label}"
        for batch in store.batches.values()
        if (batch.host, batch.mode) != (file.host, file.mode)
        and keys <= (batch.measurements or {}).items()
    ]
    return [f"{file.place}: {repetition(some(others, 3)).message}"] if others else []


def _is_no_news(stored: Batch, plan: Plan) -> bool:
    """The default branch moves on, which tells nothing new about a file that was bound before."""
    if is_same_batch(stored, plan):
        return True
    if plan.timed_by == STATED or (stored.repository, stored.options) != (
        plan.repository,
        plan.options,
    ):
        return False
    is_sound = stored.traced and not (stored.doubted or stored.counts["rejected"])
    return stored.modules == plan.modules or (is_sound and not plan.uncommitted)
