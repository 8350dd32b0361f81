"""Lists the hosts in a source's history."""

from collections import defaultdict
from typing import NamedTuple

from etl.commands.resolve import Asked, published
from etl.commands.session import Session
from etl.core.models import PASSED, SAMPLE
from etl.core.modes import file_mode
from etl.errors import InputError
from etl.fetch.history import FileVersion
from etl.fetch.sample import NOTICE
from etl.provenance.lineage import Lineage
from etl.results import Hosts, HostSummary


class _Read(NamedTuple):
    mode: str
    date: str | None
    gpus: set[str]
    stored: bool
    timings: int
    current: int
    """These two count only in a file's last version."""


def list_hosts(session: Session, ref: str | None) -> Hosts:
    releases, lineage = session.releases, session.lineage(ref, frugal=False)
    history, source = lineage.history, releases.source
    last = set(history.last_versions().values())
    if not last:
        raise releases.no_timings(source.resolve(ref))
    stored = {(b.host, b.mode, b.timing_blob) for b in session.stored(session.store)}
    tip = releases.snapshot(source.resolve(ref))
    today = releases.modules(tip)
    versions = list(history.versions())[::-1]
    lineage.prefetch(versions)
    by_host, errors = defaultdict(list), []
    for version in versions:
        timings = current = 0
        try:
            session.parsers.timings(
                lineage.data(version), releases.place(version.path, version.commit)
            )
            if version in last:
                rows = published(session, lineage, version, Asked()).timings(session).rows
                timings = sum(row.status == PASSED for row in rows)
                current = sum(session.parsers.holds(row, today) for row in rows)
        except InputError as error:
            errors.append(str(error))
        host, mode = version.path.host, file_mode(version.path.file)
        is_stored = any(
            (host, mode, v.blob) in stored for v in (version, lineage.original(version))
        )
        gpus = {entry.hardware for entry in lineage.entries(version) if entry.hardware}
        by_host[host].append(
            _Read(mode, _date(lineage, version), gpus, is_stored, timings, current)
        )
    present = {path.host for path in tip.timings}
    hosts = [_host(name, by_host[name], name in present) for name in sorted(by_host)]
    return Hosts(hosts, [NOTICE] * (source.origin == SAMPLE) + tip.unread, errors)


def _date(lineage: Lineage, version: FileVersion) -> str | None:
    commit, source = lineage.original(version).commit, lineage.releases.source
    if source.is_cut_off(commit):
        return None
    return commit.date or source.modified_at(lineage.releases.timing_path(version.path))


def _host(name: str, versions: list[_Read], upstream: bool) -> HostSummary:
    dates = [version.date for version in versions if version.date]
    stored = sum(version.stored for version in versions)
    return {
        "host": name,
        "gpus": sorted(set().union(*(version.gpus for version in versions))),
        "modes": sorted({version.mode for version in versions}),
        "first": min(dates) if len(dates) == len(versions) else None,
        "last": max(dates, default=None),
        "upstream": upstream,
        "stored": stored > 0,
        "versions": len(versions),
        "versions_stored": stored,
        "timings": sum(version.timings for version in versions),
        "current": sum(version.current for version in versions),
    }
