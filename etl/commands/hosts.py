"""Hosts: lists the hosts in a source's history."""

from collections import defaultdict
from typing import NamedTuple, Unpack

from etl.baselines.standing import standing
from etl.core.models import FILE, FOLDER, PASSED, SAMPLE, SAMPLE_NOTICE
from etl.core.modes import file_mode
from etl.core.today import Today
from etl.errors import InputError
from etl.fetch.history import FileVersion
from etl.provenance.lineage import Lineage
from etl.resolve.resolver import ResolveOptions, resolve_published
from etl.resolve.session import Session, Where, open_session
from etl.results import Hosts, HostSummary
from etl.transform.rows import stored_form


class _ReadVersion(NamedTuple):
    mode: str
    date: str | None
    gpus: set[str]
    is_stored: bool
    are_current: list[bool]
    """An item for each timing, if this is the file's last version."""


def hosts(*, ref: str | None = None, **where: Unpack[Where]) -> Hosts:
    """List every host behind a ref, against the problems there, or else today's."""
    with open_session(**where) as session:
        return _list_hosts(session, ref)


def _list_hosts(session: Session, ref: str | None) -> Hosts:
    releases, lineage = session.releases, session.lineage(ref, frugal=False)
    history, source = lineage.history, releases.source
    last = set(history.last_versions().values())
    head = source.resolve(ref)
    if not last:
        raise releases.no_timings_error(head)
    today = session.problems_at(head).today if ref else session.todays_problems.today
    stored = {(b.host, b.mode, b.timing_file.blob) for b in session.stored_batches()}
    oldest_first = list(history.versions())[::-1]
    lineage.prefetch(oldest_first)
    by_host = defaultdict(list)
    errors = []
    for version in oldest_first:
        are_current = []
        try:
            place = releases.place(version.path, version.commit)
            session.parsers.timings(lineage.data(version), place)
            if version in last:
                are_current = _are_current(session, lineage, version, today)
        except InputError as error:
            errors.append(error.message)
        host, mode = version.path.host, file_mode(version.path.file)
        blobs = version.blob, lineage.original(version).blob
        is_stored = any((host, mode, blob) in stored for blob in blobs)
        gpus = {entry.hardware for entry in lineage.entries(version) if entry.hardware}
        date = _date(lineage, version)
        by_host[host].append(_ReadVersion(mode, date, gpus, is_stored, are_current))
    tip = releases.snapshot(head)
    present = {path.host for path in tip.timings}
    summaries = [_summarize(name, by_host[name], name in present) for name in sorted(by_host)]
    warnings = [SAMPLE_NOTICE, *tip.unread] if source.origin == SAMPLE else tip.unread
    entries = (entry for version in last for entry in lineage.entries(version))
    warnings = warnings + tip.warn_of_ambiguous(entries)
    origins = {batch.origin for batch in session.store.batches.values()}
    return Hosts(
        hosts=summaries,
        errors=errors,
        other_origins=sorted(origins - {source.origin, FILE, FOLDER, SAMPLE}),
        store=str(session.store.path),
        todays=[today.summary()],
        warnings=warnings,
    )


def _are_current(
    session: Session, lineage: Lineage, version: FileVersion, today: Today
) -> list[bool]:
    timings = resolve_published(session, lineage, version, ResolveOptions()).timings(session)
    passed = [stored_form(row) for row in timings.rows if row.status == PASSED]
    return [standing(row, timings.binding.provenance, today).is_usable for row in passed]


def _date(lineage: Lineage, version: FileVersion) -> str | None:
    commit, source = lineage.original(version).commit, lineage.releases.source
    if source.is_shallow_boundary(commit):
        return None
    return commit.date or source.modified_at(lineage.releases.timing_path(version.path))


def _summarize(name: str, versions: list[_ReadVersion], is_present: bool) -> HostSummary:
    dates = [version.date for version in versions if version.date]
    stored = sum(version.is_stored for version in versions)
    return {
        "host": name,
        "gpus": sorted({gpu for version in versions for gpu in version.gpus}),
        "modes": sorted({version.mode for version in versions}),
        "first": min(dates) if len(dates) == len(versions) else None,
        "last": max(dates, default=None),
        "upstream": is_present,
        "stored": stored > 0,
        "versions": len(versions),
        "versions_stored": stored,
        "timings": sum(len(version.are_current) for version in versions),
        "current": sum(sum(version.are_current) for version in versions),
    }
