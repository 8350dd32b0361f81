"""Lists the hosts in a source's history."""

from collections import defaultdict

from etl.errors import InputError
from etl.fetch.sample import NOTICE
from etl.models import SAMPLE, Json
from etl.modes import file_mode
from etl.pipeline.session import Session
from etl.results import Hosts


def list_hosts(session: Session, ref: str | None) -> Hosts:
    releases, source = session.releases, session.releases.source
    stored = {(b.path, b.timing_blob, b.measured_commit) for b in session.stored(session.store)}
    versions: dict[str, list[Json]] = defaultdict(list)
    errors: list[str] = []
    newest = None
    for snapshot, written, cut_off in session.history(ref).steps():
        newest, commit = newest or snapshot, snapshot.commit
        releases.prefetch(snapshot, written, modules=False)
        for path, blob in written.items():
            try:
                data = releases.timing(commit, path, blob)
                entries = session.parsers.timings(data, releases.place(path, commit)).entries
            except InputError as error:
                errors.append(str(error))
                entries = []
            date = commit.date or source.modified_at(releases.timing_path(path))
            version = {
                "mode": file_mode(path.file),
                "date": None if cut_off else date,
                "gpus": {entry.hardware for entry in entries if entry.hardware},
                "stored": (path, blob, None if cut_off else commit.sha or None) in stored,
            }
            versions[path.host].append(version)
    if newest is None or not versions:
        raise releases.no_timings(source.resolve(ref))
    present = {path.host for path in newest.timings}
    hosts = [_host(name, versions[name], name in present) for name in sorted(versions)]
    return Hosts(hosts, [NOTICE] * (source.origin == SAMPLE), errors)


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
