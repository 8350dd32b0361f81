"""Backfill: loads the history of some hosts."""

from functools import partial
from typing import Unpack

from etl.core.dates import When, parse_bound
from etl.core.models import Names
from etl.core.text import as_list
from etl.errors import UsageError
from etl.load.backfill import plan_backfill
from etl.load.loader import LoadRequest, run_load
from etl.resolve.resolver import stated_options
from etl.resolve.session import Where, open_session
from etl.results import LoadReport


def backfill(
    hosts: Names = (),
    *,
    all_hosts: bool = False,
    ref: str | None = None,
    since: When | None = None,
    until: When | None = None,
    hardware: str | None = None,
    precision: str | None = None,
    dry_run: bool = False,
    strict: bool = False,
    **where: Unpack[Where],
) -> LoadReport:
    """Load every version of the hosts' timing files, each with the modules that it timed."""
    if hosts and all_hosts:
        raise UsageError("Name the hosts to backfill, or pass --all, but not both.")
    if not (hosts or all_hosts):
        raise UsageError("Name the hosts to backfill, or pass --all. `kbetl hosts` lists them.")
    first = parse_bound("--since", since) if since else None
    last = parse_bound("--until", until, end=True) if until else None
    if first and last and first > last:
        raise UsageError("--since is later than --until.")
    options = stated_options(precision, None, hardware=hardware)
    request = LoadRequest(ref, as_list(hosts), (), options, since=first, until=last)
    with open_session(**where) as session:
        plan = partial(plan_backfill, session, request)
        return run_load(session, plan, dry_run=dry_run, strict=strict)
