"""What a source's history holds."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing

from etl.errors import InputError, SourceError
from etl.fetch.history import History, Step
from etl.fetch.locate import Location, open_releases
from etl.fetch.release import Releases
from etl.fetch.sample import NOTICE
from etl.load.store import Store, StorePath
from etl.models import SAMPLE, Json, TimingPath
from etl.pipeline.stored import adopt_spelling
from etl.transform.modes import file_mode


def open_history(releases: Releases, ref: str | None) -> History:
    source = releases.source
    history = History.behind(releases, ref)
    newest = history.commit(0)
    if newest is None:
        raise releases.no_timings(source.resolve(ref))
    if not newest.sha:
        raise SourceError(f"{source.name} is a plain folder with no history; use `kbetl ingest`")
    return history


def list_hosts(
    location: Location, store: StorePath, ref: str | None, say: Callable[[str], None]
) -> tuple[list[Json], list[str], list[str]]:
    """The hosts, warnings, and the errors of files that could not be read."""
    with closing(open_releases(location, say)) as releases:
        source, opened = releases.source, Store(store)
        opened.require_index()
        batches = opened.of_origin(adopt_spelling(releases, opened), releases.root)
        stored = {(batch.path, batch.timing_blob, batch.measured_commit) for batch in batches}
        history = History.behind(releases, ref)
        versions: dict[str, list[Json]] = defaultdict(list)
        errors: list[str] = []
        newest = None
        for step in history.steps():
            newest = newest or step.snapshot
            for path, version in _versions(releases, step, errors):
                writer = None if step.cut_off else step.snapshot.commit.sha or None
                version["stored"] = (path, step.written[path], writer) in stored
                versions[path.host].append(version)
        if newest is None or not versions:
            raise releases.no_timings(source.resolve(ref))
    present = {path.host for path in newest.timings}
    hosts = [_host(name, versions[name], name in present) for name in sorted(versions)]
    return hosts, [NOTICE] * (source.origin == SAMPLE), errors


def _versions(
    releases: Releases, step: Step, errors: list[str]
) -> Iterator[tuple[TimingPath, Json]]:
    from etl.transform.timings import read_timings

    source, commit = releases.source, step.snapshot.commit
    files = {releases.timing_path(path): blob for path, blob in step.written.items()}
    for path, (name, data) in zip(step.written, source.blobs(commit, files), strict=True):
        try:
            entries = read_timings(data, releases.place(path, commit)).entries
        except InputError as error:
            errors.append(str(error))
            entries = []
        date = None if step.cut_off else commit.date or source.modified_at(name)
        gpus = {entry.hardware for entry in entries if entry.hardware}
        yield path, {"mode": file_mode(path.file), "date": date, "gpus": gpus}


def _host(name: str, versions: list[Json], upstream: bool) -> Json:
    dates = [version["date"] for version in versions if version["date"]]
    stored = sum(version["stored"] for version in versions)
    return {
        "host": name,
        "gpus": sorted(set().union(*(version["gpus"] for version in versions))),
        "modes": sorted({version["mode"] for version in versions}),
        "first": min(dates) if len(dates) == len(versions) else None,
        "last": max(dates, default=None),
        "upstream": upstream,
        "stored": stored > 0,
        "versions": len(versions),
        "versions_stored": stored,
    }
