"""One function for each command. Those on polars import it when called, to spare the others."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypedDict, Unpack

from etl.commands import exports, queries
from etl.commands.backfill import plan_backfill
from etl.commands.hosts import list_hosts
from etl.commands.ingest import Wanted, plan_ingest
from etl.commands.ingest_files import plan_own_files, read_own_files
from etl.commands.loading import run_load
from etl.commands.rebuild import rebuild_store
from etl.commands.resolve import Asked
from etl.commands.session import Session
from etl.commands.show import show as find
from etl.core import defaults
from etl.core.dates import When, parse_bound
from etl.core.files import output_file
from etl.core.progress import Progress
from etl.core.summaries import BatchSummary
from etl.errors import UsageError
from etl.fetch.locate import Location, around
from etl.load.selection import Filters, select
from etl.load.store import Store
from etl.load.table import Part, Table
from etl.provenance.plans import stated_options
from etl.results import (
    Exported,
    Hosts,
    LoadReport,
    ProblemHistory,
    Rebuilt,
    Removed,
    Run,
    Status,
    Verification,
)

if TYPE_CHECKING:
    import polars as pl

    from etl.reports.check import CheckReport
    from etl.reports.compare import ComparisonReport
    from etl.reports.diff import DiffReport
    from etl.reports.score import ScoreReport

AnyPath = str | os.PathLike[str]
Names = str | Sequence[str]


class Where(TypedDict, total=False):
    """As the command's options of the same names, and who hears of progress."""

    store: AnyPath
    progress: Progress | None
    source: AnyPath | None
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
    """Load the timing files of one commit, or with `file` your own: a file or a host's folder."""
    versions = {"torch_version": torch_version, "cuda_version": cuda_version}
    options = stated_options(precision, observed_at, hardware=hardware, **versions)
    wanted = Wanted(ref, _names(hosts), _names(modes), options)
    with _session([] if file is None else [file], **where) as session:
        if file is None:
            plan = partial(plan_ingest, session, wanted)
        else:
            own = read_own_files(session, Path(file).expanduser(), wanted)
            plan = partial(plan_own_files, session, own, wanted)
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
    """What changed between two refs or folders, or in `A...B`; else since the last ingest."""
    from etl.commands.diff import diff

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
    from etl.commands.compare import compare

    _check_amount("--threshold", threshold)
    with _session([a, b], **where) as session:
        return compare(session, a, b, ref, threshold)


def check(
    *targets: AnyPath,
    ref: str | None = None,
    hardware: str | None = None,
    precision: str | None = None,
    **where: Unpack[Where],
) -> CheckReport:
    """Whether these timing files, hosts' folders or hosts can be trusted as baselines."""
    from etl.commands.check import check

    if not targets:
        raise UsageError("name a timing file, a host's folder or a host to check")
    options = stated_options(precision, None, hardware=hardware)
    with _session(targets, **where) as session:
        return check(session, targets, Asked(ref, options, every_mode=True, searching=True))


def score(
    results: AnyPath,
    level: int | str,
    baselines: AnyPath | Sequence[AnyPath] = (),
    *,
    p: Sequence[float] = defaults.FAST_P,
    sample: int = 0,
    force: bool = False,
    ref: str | None = None,
    hardware: str | None = None,
    precision: str | None = None,
    **where: Unpack[Where],
) -> ScoreReport:
    """fast_p of an eval_results.json. With no baselines, against all of its GPU and sizes."""
    from etl.commands.score import Scoring, score

    for threshold in p:
        _check_amount("--p", threshold)
    names = [baselines] if isinstance(baselines, str | os.PathLike) else list(baselines)
    level = f"level{str(level).strip().lower().removeprefix('level')}"
    how = Scoring(level, sorted(set(p or defaults.FAST_P)), sample, force)
    asked = Asked(ref, stated_options(precision, None, hardware=hardware))
    with _session([*names, results], **where) as session:
        return score(session, Path(results).expanduser(), names, asked, how)


def show(
    name: str,
    *,
    store: AnyPath = defaults.STORE,
    commit: str | None = None,
    origin: str | None = None,
) -> Run | ProblemHistory:
    """One run, by external id, name or digest prefix, or every measurement of a problem."""
    return find(Store.existing(store), name, commit, origin)


def status(store: AnyPath = defaults.STORE, **filters: Unpack[FilterOptions]) -> Status:
    """What the store holds."""
    return queries.status(Store.existing(store), _filters(**filters))


def table(
    store: AnyPath = defaults.STORE, *, distinct: bool = False, **filters: Unpack[FilterOptions]
) -> pl.DataFrame:
    """The row table, as `kbetl export --format parquet` writes it."""
    from etl.load.frames import frame

    return frame(*_chosen(store, distinct, _filters(**filters)))


def export(
    output: AnyPath | BinaryIO,
    format: str = "jsonl",
    *,
    store: AnyPath = defaults.STORE,
    distinct: bool = False,
    **filters: Unpack[FilterOptions],
) -> Exported:
    """Write the chosen batches to a path or an open binary file; for `kernelindex`, to a folder."""
    if format not in defaults.EXPORT_FORMATS:
        raise UsageError(f"the format '{format}' is none of {', '.join(defaults.EXPORT_FORMATS)}")
    is_path = isinstance(output, str | os.PathLike)
    if format == "kernelindex" and not is_path:
        raise UsageError("--format kernelindex writes several files: pass -o DIR")
    chosen = _chosen(store, distinct, _filters(**filters))
    if not isinstance(output, str | os.PathLike):
        return exports.to_stream(*chosen, format, output)
    if format == "kernelindex":
        return exports.to_kernelindex(*chosen, Path(output))
    with output_file(Path(output)) as file:
        return exports.to_stream(*chosen, format, file)


def verify(store: AnyPath = defaults.STORE) -> Verification:
    """Check every digest, reference and stored upstream file. `problems` lists the faults."""
    return queries.verify(store)


def rebuild(store: AnyPath = defaults.STORE) -> Rebuilt:
    """Repair or update the store from its own upstream bytes."""
    return rebuild_store(store)


def remove(
    store: AnyPath = defaults.STORE,
    *,
    confirm: Callable[[list[BatchSummary]], bool] | None = None,
    **filters: Unpack[FilterOptions],
) -> Removed:
    """Take batches out, and list them. `confirm` sees the list first, and may say no."""
    return queries.remove(store, _filters(**filters), confirm)


def _session(
    timings: Sequence[AnyPath] = (),
    /,
    store: AnyPath = defaults.STORE,
    progress: Progress | None = None,
    **location: Any,
) -> Session:
    return Session(around(Location(**location), timings), store, progress)


def _chosen(store: AnyPath, distinct: bool, filters: Filters) -> tuple[Table, list[Part]]:
    table = Table(Store.existing(store))
    return table, table.parts(select(table.store.batches.values(), filters), distinct=distinct)


def _filters(**given: Any) -> Filters:
    return Filters(**{kind: _names(names) for kind, names in given.items()})


def _names(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _check_amount(option: str, value: float) -> None:
    if not (math.isfinite(value) and value >= 0):
        raise UsageError(f"{option} must be a number of 0 or more, not {value}")
