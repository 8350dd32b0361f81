"""Ingest of a user's own timing file, or of a host's folder of them."""

from pathlib import Path

from etl.core.advice import Advised
from etl.core.binding import Job
from etl.core.models import FILE
from etl.core.modes import file_mode, full_mode, modes_named
from etl.core.text import some
from etl.errors import InputError, UsageError
from etl.load.account import Note, warn_of_skipped
from etl.load.loader import Load, LoadRequest, Steps
from etl.load.recording import warn_if_today_is_behind
from etl.provenance.module_digests import all_have_digests
from etl.provenance.older_names import find_older_commit
from etl.resolve.own_files import (
    BoundFile,
    OwnFile,
    bind_own_files,
    ingest_command,
    read_own_file,
    timing_files,
)
from etl.resolve.session import Session
from etl.store.store import Store
from etl.transform import values
from etl.transform.findings import REPEATS, repetition
from etl.transform.rows import with_levels

OwnFiles = tuple[list[OwnFile], Note]
"""The files that could be read, and what is to be said of the others."""


def read_own_files(session: Session, path: Path, request: LoadRequest) -> OwnFiles:
    """Read the files, and check all that can be checked before a source is asked for anything."""
    implies_host = path.is_dir() or path.resolve().match("results/timing/*/*")
    if len(request.hosts) > 1 or not (request.hosts or implies_host):
        raise UsageError("Name the file's host, with exactly one --host.")
    host = request.hosts[0] if request.hosts else None
    if host is not None and (not host.strip() or "/" in host or not host.isprintable()):
        raise UsageError(f"--host '{host}' must be a name without '/' or control characters.")
    read = _read_folder if path.is_dir() else _read_file
    files, unread = read(session, path, request)
    return [file._replace(host=host or file.host) for file in files], unread


def plan_own_files(session: Session, own: OwnFiles, request: LoadRequest) -> Load:
    """Plan the load of files that have been read."""
    files, unread = own
    bound_files = bind_own_files(session, session.table, files, request.ref, request.options)
    steps: list[Job | Note] = [unread]
    for file, bound in zip(files, bound_files, strict=True):
        steps += _file_steps(session, file, bound)
    steps.append(Note(warnings=warn_if_today_is_behind(session)))
    commits = {step.binding.tree.commit for step in steps if isinstance(step, Job)}
    return Load(FILE, commits.pop() if len(commits) == 1 else None, steps)


def _read_file(session: Session, path: Path, request: LoadRequest) -> OwnFiles:
    if len(request.modes) > 1:
        raise UsageError("One timing file takes at most one --mode.")
    file = read_own_file(session, path)
    mode = full_mode(request.modes[0]) if request.modes else file.mode
    if not mode:
        raise UsageError(
            f"The name of {path} does not tell its mode. Pass --mode, such as --mode torch."
        )
    return [file._replace(mode=mode)], Note()


def _read_folder(session: Session, folder: Path, request: LoadRequest) -> OwnFiles:
    paths = timing_files(folder)
    others = [str(path) for path in folder.glob("*.json") if path not in paths]
    if request.modes:
        known = [file_mode(path.name) for path in paths]
        modes = {key for mode in request.modes for key in modes_named(mode, known)}
        paths = [path for path in paths if file_mode(path.name) in modes]
    files, errors = [], []
    for path in paths:
        try:
            files.append(read_own_file(session, path))
        except InputError as error:
            errors.append(error.message)
    return files, Note(warnings=warn_of_skipped(others), errors=errors)


def _file_steps(session: Session, file: OwnFile, bound: BoundFile) -> Steps:
    job, history, stored, store = bound.job, bound.history, bound.stored, session.store
    assert history is not None
    if stored:
        yield history.as_stored(job, stored)
        if history.has_come_back(stored):
            yield Note(come_back=stored)
        return
    warnings: list[str] = [
        Advised(
            f"{file.place} is now stored twice, with another --ref or other options. "
            f"To take out the earlier {twin.label}, run",
            store.advice.command("remove", batch=twin.id),
        )
        for twin in history.copies
    ]
    yield Note(warnings=warnings + _warn_if_stored_elsewhere(store, file, job))
    advice = _advise_older_ref(session, file, bound)
    yield job.with_notes(advice) if advice else job
    yield from history.correct_later_runs(job)


def _advise_older_ref(session: Session, file: OwnFile, bound: BoundFile) -> str | None:
    tree, modules = bound.job.binding.tree, bound.job.inputs.modules
    if bound.trace.inference.fits or all_have_digests(file.entries) or not modules:
        return None
    paths = [entry.path for entry in with_levels(file.entries, modules)]
    committed = [path for path in paths if path not in tree.uncommitted]
    history = session.lineage(tree.commit).history
    older, message = find_older_commit(history, bound.trace.snapshot, committed)
    if older is None:
        return message
    ingest = ingest_command(session, file, bound.job.binding.timing_file.options, older)
    return Advised(f"{message} To load it with those, run", ingest)


def _warn_if_stored_elsewhere(store: Store, file: OwnFile, job: Job) -> list[str]:
    """Warn of the same values under another name, where the source and the folder do not."""
    is_warned = any(finding.kind == REPEATS for finding in job.findings)
    if is_warned or not values.has_timings(file.entries):
        return []
    keys = values.measurements(file.entries).items()
    others = [
        f"{batch.origin}:{batch.label}"
        for batch in store.batches.values()
        if (batch.host, batch.mode) != (file.host, file.mode) and keys <= batch.measurements.items()
    ]
    return [f"{file.place}: {repetition(some(others, 3)).message}"] if others else []
