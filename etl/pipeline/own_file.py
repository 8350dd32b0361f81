"""Ingest of a user's own timing file, against a source's modules."""

from pathlib import Path
from typing import NamedTuple

from etl import limits
from etl.canonical import blob_id
from etl.errors import UsageError
from etl.fetch.folder import file_time, read_file
from etl.fetch.history import History
from etl.models import FILE, Batch, TimingPath
from etl.pipeline.fit import better_fit
from etl.pipeline.loader import Loader
from etl.pipeline.plans import Planner, content_digest, identified
from etl.text import well_formed
from etl.transform.modes import file_mode, mode_key
from etl.transform.timings import read_timings


class OwnFile(NamedTuple):
    path: Path
    host: str
    mode: str
    data: bytes
    content: str


def read_own_file(path: Path, host: str, mode: str | None) -> OwnFile:
    """Checks all that can be checked before a source is asked for anything."""
    if not host.strip() or "/" in host or not host.isprintable():
        raise UsageError(f"--host '{host}' must be a name without '/' or control characters")
    data = read_file(path, limits.TIMING_FILE_BYTES)
    entries = read_timings(data, well_formed(str(path))).entries
    key = file_mode(path.name) if mode is None else mode_key(mode)
    if not key:
        raise UsageError(f"cannot tell the mode of {path}: pass --mode, such as --mode torch")
    return OwnFile(path, host, key, data or b"", content_digest(entries))


def ingest_file(loader: Loader, file: OwnFile, ref: str | None, options: dict[str, str]) -> None:
    releases = loader.releases
    commit = releases.source.resolve(ref)
    snapshot = releases.snapshot(commit)
    if not snapshot.modules:
        raise releases.no_modules(commit)
    loader.report.origin = FILE
    history = History(releases, commit.sha)
    planner = Planner(releases, snapshot, options, history.sequence(commit))
    path = TimingPath(file.host, well_formed(file.path.name))
    plan = planner.without_history(FILE, path, blob_id(file.data), file_time(file.path))
    plan = plan._replace(mode=file.mode)
    if not ref:
        plan = _earlier_copy(loader, plan, file.content) or plan
    loader.report.commit = plan.commit

    place = well_formed(str(file.path))
    modules, licence, _ = releases.read(snapshot, {})
    twins = [
        stored
        for stored in loader.store.of_origin(FILE, plan.root)
        if (stored.host, stored.mode, stored.timing_blob)
        == (plan.host, plan.mode, plan.timing_blob)
    ]
    loader.load_files([(plan, file.data, place)], modules, licence)
    if not loader.report.loaded:
        return
    problems = loader.unmatched.get(place)
    if problems and (advice := better_fit(history, snapshot, problems)):
        loader.report.warn(f"{place}: {advice}")
    for twin in twins:
        loader.report.warn(
            f"{place} is now stored twice, with another ref or other options; "
            f"`kbetl remove --batch {twin.id}` takes out the earlier {twin.label}"
        )


def _earlier_copy(loader: Loader, plan: Batch, content: str) -> Batch | None:
    """The default branch moves on, but with the same modules the file is no new measurement."""
    for stored in loader.store.of_origin(FILE, plan.root):
        if identified(plan._replace(commit=stored.commit), content).id == stored.id:
            return plan._replace(commit=stored.commit)
    return None
