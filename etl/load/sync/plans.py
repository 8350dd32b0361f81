"""The loads that sync one listed source, and the commits that tell when it has news."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from etl.core.binding import Options
from etl.core.text import match_name
from etl.errors import UnknownNameError
from etl.load.account import Note
from etl.load.backfill import plan_backfill
from etl.load.ingest import plan_ingest
from etl.load.loader import Load, LoadRequest
from etl.load.sync.source_list import ListedSource
from etl.resolve.resolver import stated_options
from etl.resolve.session import Session

# As many as one request lists.
_COMMITS_IN_A_STATE = 100


def plans(
    session: Session, source: ListedSource, every_host: LoadRequest
) -> Iterator[Callable[[], Load]]:
    """Plan a backfill of what a fork adds or, for the lead, a whole backfill and an ingest."""
    for hosts, options in _host_groups(session, source):
        request = every_host._replace(hosts=hosts, options=options)
        yield partial(_plan_backfill, session, request)
        if request.is_inherited is None:
            present = {path.host for path in session.tip.timings if path not in request.skipped}
            wanted = sorted(present.intersection(hosts))
            if wanted or (present and not hosts):
                request = request._replace(hosts=wanted, follows_backfill=True)
                yield partial(plan_ingest, session, request)


def _plan_backfill(session: Session, request: LoadRequest) -> Load:
    has_timings = session.lineage(None, frugal=False).history.commits
    if has_timings or not session.stored_batches():
        return plan_backfill(session, request)
    # The load has no steps, but records that everything is withdrawn.
    note = Note(warnings=["The history has no timing file any more. What was stored stays."])
    return Load(session.releases.source.origin, None, [note])


def newest_commits(session: Session) -> list[str]:
    """List the last commits to the timings and to the problems, at two requests in all."""
    releases, source = session.releases, session.releases.source
    to_timings = islice(source.log(None, releases.timing_folder), _COMMITS_IN_A_STATE)
    to_problems = list(islice(source.log(None, releases.module_folder), 1))
    if not source.is_metered:
        # A clone's default branch may be another than the one that it has checked out.
        for folder in (releases.module_folder, releases.timing_folder):
            to_problems += islice(source.log(source.default_head().sha, folder), 1)
    # Without repeats, a clone and GitHub give the same list.
    return list(dict.fromkeys(commit.sha for commit in (*to_timings, *to_problems)))


def options_by_host(session: Session, source: ListedSource) -> dict[str, Options]:
    """Give what the list states about hosts, under the names that the history has."""
    by_host = {}
    for written, stated in source.hosts.items():
        try:
            host = match_name("host", written, _known_hosts(session))
        except UnknownNameError as error:
            raise UnknownNameError(f"The list has the key 'hosts.{written}'. {error}") from None
        if options := stated_options(stated.precision, None, hardware=stated.hardware):
            by_host[host] = options
    return by_host


def _host_groups(session: Session, source: ListedSource) -> list[tuple[list[str], Options]]:
    """Group the hosts by what the list states about them. No hosts means all."""
    by_host = options_by_host(session, source)
    if not by_host:
        return [([], {})]
    groups = [([host], options) for host, options in by_host.items()]
    others = _known_hosts(session).difference(by_host)
    return [(sorted(others), {}), *groups] if others else groups


def _known_hosts(session: Session) -> set[str]:
    return {version.path.host for version in session.lineage(None).history.versions()}
