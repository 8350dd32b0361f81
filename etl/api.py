"""One function for each command. Those on polars import it when called, to spare the others."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypedDict, Unpack

from etl import defaults
from etl.dates import When, parse_bound
from etl.errors import UsageError
from etl.fetch.locate import Location
from etl.files import output_file
from etl.load.selection import Filters, select
from etl.load.store import Store
from etl.models import Json
from etl.pipeline import own_file, queries
from etl.pipeline.backfill import plan_backfill
from etl.pipeline.hosts import list_hosts
from etl.pipeline.ingest import Wanted, plan_ingest
from etl.pipeline.loading import run_load
from etl.pipeline.plans import stated_options
from etl.pipeline.rebuild import rebuild_store
from etl.pipeline.session import Session
from etl.pipeline.show import find_run
from etl.progress import Progress
from etl.results import Exported, Hosts, LoadReport, Rebuilt, Run, Verification

if TYPE_CHECKING:
    import polars as pl

    from etl.reports.compare import ComparisonReport
    from etl.reports.diff import DiffReport

AnyPath = str | os.PathLike[str]
Names = str | Sequence[str]


class Where(TypedDict, total=False):
    """As the command's options of the same names, and who hears of progress."""

    store: AnyPath
    progress: Progress | None
    source: AnyPath
    repo: str
    root: str
    api_url: str
    max_wait: float
    timeout: float


class FilterOptions(TypedDict, total=False):
    """A batch must fit every filter that is given, and any one of its values."""

    origins: Names
    hosts: Names
    modes: Names
    commits: Names
    batches: Names
    roots: Names


def ingest(
    *,
    ref: str | None = None,
    hosts: Names = (),
    modes: Names = (),
    file: AnyPath | None = None,
    hardware: str | None = None,
    precision: str | None = None,
    torch_version: str | None = None,
    cuda_version: str | None = None,
    observed_at: When | None = None,
    dry_run: bool = False,
    strict: bool = False,
    **where: Unpack[Where],
) -> LoadReport:
    """Load the timing files of one commit, or with `file` and one host, your own."""
    hosts, modes = _names(hosts), _names(modes)
    versions = {"torch_version": torch_version, "cuda_version": cuda_version}
    options = stated_options(precision, observed_at, hardware=hardware, **versions)
    with _session(**where) as session:
        if file is None:
            plan = partial(plan_ingest, session, Wanted(ref, hosts, modes, options))
        elif len(hosts) != 1 or len(modes) > 1:
            raise UsageError("--file takes exactly one --host and at most one --mode")
        else:
            own = own_file.loadable(own_file.read_own_file(session, Path(file), *hosts, *modes))
            plan = partial(own_file.plan_own_file, session, own, ref, options)
        return run_load(session, plan, dry_run=dry_run, strict=strict)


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
    if bool(hosts) == all_hosts:
        raise UsageError("name the hosts to backfill or pass --all, but not both")
    period = (
        parse_bound("--since", since or "0001"),
        parse_bound("--until", until or "9999", end=True),
    )
    if period[0] > period[1]:
        raise UsageError("--since is later than --until")
    wanted = Wanted(ref, _names(hosts), (), stated_options(precision, None, hardware=hardware))
    with _session(**where) as session:
        plan = partial(plan_backfill, session, wanted, period)
        return run_load(session, plan, dry_run=dry_run, strict=strict)


def hosts(
    *,
    ref: str | None = None,
    **where: Unpack[Where],
) -> Hosts:
    """Every host in the source's history."""
    with _session(**where) as session:
        return list_hosts(session, ref)


def diff(
    old: AnyPath | None = None,
    new: AnyPath | None = None,
    *,
    threshold: float = defaults.THRESHOLD,
    sigma: float = defaults.SIGMA,
    **where: Unpack[Where],
) -> DiffReport:
    """What changed between two refs or folders; by default, since the last ingest."""
    from etl.pipeline.diff import diff

    _check_amount("--threshold", threshold)
    _check_amount("--sigma", sigma)
    with _session(**where) as session:
        return diff(session, old, new, threshold, sigma)


def compare(
    a: AnyPath,
    b: AnyPath,
    *,
    ref: str | None = None,
    threshold: float = defaults.THRESHOLD,
    **where: Unpack[Where],
) -> ComparisonReport:
    """B's times over A's. Each is a timing file or `[ORIGIN:]HOST[/MODE][@REF]`."""
    from etl.pipeline.compare import compare

    _check_amount("--threshold", threshold)
    with _session(**where) as session:
        return compare(session, a, b, ref, threshold)


def show(
    name: str,
    *,
    store: AnyPath = defaults.STORE,
    commit: str | None = None,
    origin: str | None = None,
) -> Run:
    """One run, by external id, name or digest prefix."""
    return find_run(Store.existing(store), name, commit, origin)


def table(
    store: AnyPath = defaults.STORE, *, distinct: bool = False, **filters: Unpack[FilterOptions]
) -> pl.DataFrame:
    """The row table, as `kbetl export --format parquet` writes it."""
    from etl.pipeline.frames import frame

    opened = Store.existing(store)
    return frame(opened, select(opened.batches.values(), _filters(**filters), distinct=distinct))


def export(
    output: AnyPath | BinaryIO,
    format: str = "jsonl",
    *,
    store: AnyPath = defaults.STORE,
    distinct: bool = False,
    **filters: Unpack[FilterOptions],
) -> Exported:
    """Write the chosen batches to a path or to an open binary file."""
    if format not in defaults.EXPORT_FORMATS:
        raise UsageError(f"the format '{format}' is none of {', '.join(defaults.EXPORT_FORMATS)}")
    opened = Store.existing(store)
    batches = select(opened.batches.values(), _filters(**filters), distinct=distinct)
    target = (
        output_file(Path(output)) if isinstance(output, str | os.PathLike) else nullcontext(output)
    )
    with target as file:
        return queries.export(opened, batches, format, file)


def verify(store: AnyPath = defaults.STORE) -> Verification:
    """Check every digest, reference and stored upstream file. `problems` lists the faults."""
    return queries.verify(store)


def rebuild(store: AnyPath = defaults.STORE) -> Rebuilt:
    """Repair or update the store from its own upstream bytes."""
    return rebuild_store(store)


def remove(
    store: AnyPath = defaults.STORE,
    *,
    confirm: Callable[[list[Json]], bool] | None = None,
    **filters: Unpack[FilterOptions],
) -> list[Json]:
    """Take batches out, and list them. `confirm` sees the list first, and may say no."""
    return queries.remove(store, _filters(**filters), confirm)


def _session(
    store: AnyPath = defaults.STORE, progress: Progress | None = None, **at: Any
) -> Session:
    return Session(Location(**at), store, progress)


def _filters(**given: Any) -> Filters:
    return Filters(**{kind: _names(names) for kind, names in given.items()})


def _names(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _check_amount(option: str, value: float) -> None:
    if not (math.isfinite(value) and value >= 0):
        raise UsageError(f"{option} must be a number of 0 or more, not {value}")
