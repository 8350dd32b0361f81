"""One function for each command. Those on polars import it when called, to spare the others."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypedDict, Unpack

from etl.commands import baseline as baseline_command
from etl.commands import export as export_command
from etl.commands import rebuild as rebuild_command
from etl.commands import remove as remove_command
from etl.commands import show as show_command
from etl.commands import status as status_command
from etl.commands import verify as verify_command
from etl.commands.hosts import list_hosts
from etl.core import defaults
from etl.core.dates import When, parse_bound
from etl.core.files import output_file
from etl.core.progress import Progress
from etl.core.summaries import BatchSummary
from etl.errors import UsageError
from etl.fetch.locate import Location, with_checkout_as_source
from etl.load.backfill import Period, plan_backfill
from etl.load.ingest import plan_ingest
from etl.load.ingest_files import plan_own_files, read_own_files
from etl.load.loader import run_load
from etl.load.options import LoadRequest, stated_options
from etl.resolve.resolver import ResolveOptions
from etl.resolve.session import Session
from etl.results import (
    Baselines,
    Exported,
    Hosts,
    LoadReport,
    ProblemHistory,
    Rebuilt,
    Removed,
    Run,
    Site,
    Status,
    SyncReport,
    Verification,
)
from etl.store.problem_history import TimingFilters
from etl.store.selection import Filters, select
from etl.store.store import Store
from etl.store.table import Part, Table

if TYPE_CHECKING:
    import polars as pl

    from etl.reports.check import CheckReport
    from etl.reports.compare import ComparisonReport
    from etl.reports.diff import DiffReport
    from etl.reports.score import ScoreReport

AnyPath = str | os.PathLike[str]
Names = str | Sequence[str]


class Where(TypedDict, total=False):
    """The store and the source, as the command's options name them, and who hears of progress."""

    store: AnyPath
    progress: Progress | None
    source: AnyPath | None
    repo: str
    root: str
    problems: str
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
    request = LoadRequest(ref, _as_list(hosts), _as_list(modes), options)
    with _open_session([] if file is None else [file], **where) as session:
        if file is None:
            plan = partial(plan_ingest, session, request)
        else:
            own = read_own_files(session, Path(file).expanduser(), request)
            plan = partial(plan_own_files, session, own, request)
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
    if hosts and all_hosts:
        raise UsageError("Name the hosts to backfill, or pass --all, but not both.")
    if not (hosts or all_hosts):
        raise UsageError("Name the hosts to backfill, or pass --all. `kbetl hosts` lists them.")
    period = Period(
        parse_bound("--since", since or "0001"),
        parse_bound("--until", until or "9999", end=True),
    )
    if period.since > period.until:
        raise UsageError("--since is later than --until.")
    options = stated_options(precision, None, hardware=hardware)
    request = LoadRequest(ref, _as_list(hosts), (), options)
    with _open_session(**where) as session:
        plan = partial(plan_backfill, session, request, period)
        return run_load(session, plan, dry_run=dry_run, strict=strict)


def sync(
    file: AnyPath = defaults.SOURCES,
    *,
    store: AnyPath = defaults.STORE,
    dry_run: bool = False,
    progress: Progress | None = None,
    api_url: str = defaults.API_URL,
    max_wait: float = defaults.MAX_WAIT,
    timeout: float = defaults.TIMEOUT,
) -> SyncReport:
    """Follow a list of sources into one store. Failed sources are reported, and not raised."""
    from etl.load.sync.run import sync  # Loads pydantic.

    network = Location(api_url=api_url, max_wait=max_wait, timeout=timeout)
    return sync(Path(file).expanduser(), store, network, progress, dry_run=dry_run)


def hosts(
    *,
    ref: str | None = None,
    **where: Unpack[Where],
) -> Hosts:
    """List every host in the source's history."""
    with _open_session(**where) as session:
        return list_hosts(session, ref)


def diff(
    old: AnyPath | None = None,
    new: AnyPath | None = None,
    *,
    threshold: float = defaults.THRESHOLD,
    sigma: float = defaults.SIGMA,
    **where: Unpack[Where],
) -> DiffReport:
    """Report what changed between two refs or folders, or in `A...B`, or since the last ingest."""
    from etl.commands.diff import diff

    _require_amount("--threshold", threshold)
    _require_amount("--sigma", sigma)
    with _open_session(**where) as session:
        return diff(session, old, new, threshold, sigma)


def compare(
    a: AnyPath,
    b: AnyPath,
    *,
    ref: str | None = None,
    threshold: float = defaults.THRESHOLD,
    **where: Unpack[Where],
) -> ComparisonReport:
    """Compare b's times with a's. Each is a timing file or `[ORIGIN:]HOST[/MODE][@REF]`."""
    from etl.commands.compare import compare

    _require_amount("--threshold", threshold)
    with _open_session([a, b], **where) as session:
        return compare(session, a, b, ref, threshold)


def check(
    *targets: AnyPath,
    ref: str | None = None,
    hardware: str | None = None,
    precision: str | None = None,
    **where: Unpack[Where],
) -> CheckReport:
    """Say whether these timing files, hosts' folders or hosts can be trusted as baselines."""
    from etl.commands.check import check

    if not targets:
        raise UsageError("Name a timing file, a host's folder or a host to check.")
    stated = stated_options(precision, None, hardware=hardware)
    options = ResolveOptions(ref, stated, every_mode=True, searching=True)
    with _open_session(targets, **where) as session:
        return check(session, targets, options)


def score(
    results: AnyPath | Sequence[AnyPath],
    level: int | str | None = None,
    baselines: AnyPath | Sequence[AnyPath] = (),
    *,
    p: Sequence[float] = defaults.FAST_P,
    k: Sequence[int] = (),
    out_of: str = "all",
    sample: int = 0,
    ran_on: str | None = None,
    force: bool = False,
    ref: str | None = None,
    hardware: str | None = None,
    precision: str | None = None,
    **where: Unpack[Where],
) -> ScoreReport:
    """Score runs, each a folder or a file of results. Refused ones raise only if all are."""
    from etl.commands.score import ScoreOptions, score
    from etl.scoring.results import level_name
    from etl.scoring.runs import split_name
    from etl.scoring.table import Settings

    for threshold in p:
        _require_amount("--p", threshold)
    if any(size < 1 for size in k):
        raise UsageError("--k takes numbers of samples, such as 1,5.")
    if out_of not in defaults.DENOMINATORS:
        raise UsageError(f"--out-of is {' or '.join(defaults.DENOMINATORS)}, not '{out_of}'.")
    runs, names = _as_paths(results), _as_paths(baselines)
    if not runs:
        raise UsageError("Name a run's folder, or a file of results.")
    if level is not None:
        level = level_name(level) or f"level{str(level).strip().lower().removeprefix('level')}"
    settings = Settings(sorted(set(p or defaults.FAST_P)), sorted(set(k)), out_of)
    how = ScoreOptions(level, names, sample, ran_on, force, settings)
    options = ResolveOptions(ref, stated_options(precision, None, hardware=hardware))
    paths = [path for _, path in map(split_name, runs)]
    with _open_session([*names, *paths], **where) as session:
        return score(session, runs, options, how)


def baseline(
    gpu: str | None = None,
    *,
    mode: str | None = None,
    output: AnyPath | BinaryIO | None = None,
    store: AnyPath = defaults.STORE,
) -> Baselines:
    """Rank the stored baselines of a GPU, or of every GPU. The mode is eager unless named.

    `output` gets the best one's current timings. With none to write, `MismatchError` is raised.
    """
    return baseline_command.baseline(Store.existing(store), gpu, mode, output)


def show(
    name: str,
    *,
    store: AnyPath = defaults.STORE,
    commit: str | None = None,
    origin: str | None = None,
    gpu: str | None = None,
    mode: str | None = None,
    current: bool = False,
) -> Run | ProblemHistory:
    """Find one run, by external id, name or digest prefix, or every measurement of a problem."""
    wanted = TimingFilters(gpu, mode, current)
    return show_command.show(Store.existing(store), name, commit, origin, wanted)


def status(store: AnyPath = defaults.STORE, **filters: Unpack[FilterOptions]) -> Status:
    """List what the store holds."""
    return status_command.status(Store.existing(store), _filters(**filters))


def table(
    store: AnyPath = defaults.STORE, *, distinct: bool = False, **filters: Unpack[FilterOptions]
) -> pl.DataFrame:
    """Return the row table, as `kbetl export --format parquet` writes it."""
    from etl.store.frames import frame

    return frame(*_choose_parts(store, distinct, _filters(**filters)))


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
        raise UsageError(f"The format '{format}' is none of {', '.join(defaults.EXPORT_FORMATS)}.")
    is_path = isinstance(output, str | os.PathLike)
    if format == "kernelindex" and not is_path:
        raise UsageError("--format kernelindex writes several files. Pass -o DIR.")
    chosen = _choose_parts(store, distinct, _filters(**filters))
    if not isinstance(output, str | os.PathLike):
        return export_command.to_stream(*chosen, format, output)
    if format == "kernelindex":
        return export_command.to_kernelindex(*chosen, Path(output))
    with output_file(Path(output)) as file:
        return export_command.to_stream(*chosen, format, file)


def site(
    output: AnyPath,
    *,
    store: AnyPath = defaults.STORE,
    distinct: bool = False,
    progress: Progress | None = None,
    **filters: Unpack[FilterOptions],
) -> Site:
    """Build a static web site of the chosen batches in a folder, in place of an earlier build."""
    from etl.pages.build import build_site

    if not os.fspath(output):
        raise UsageError("Name the site's folder.")
    table, parts = _choose_parts(store, distinct, _filters(**filters))
    return build_site(table, parts, Path(output), progress or Progress())


def verify(store: AnyPath = defaults.STORE) -> Verification:
    """Check every digest, reference and stored upstream file. `problems` lists the faults."""
    return verify_command.verify(store)


def rebuild(store: AnyPath = defaults.STORE) -> Rebuilt:
    """Repair or update the store from its own upstream bytes."""
    return rebuild_command.rebuild(store)


def remove(
    store: AnyPath = defaults.STORE,
    *,
    confirm: Callable[[list[BatchSummary]], bool] | None = None,
    **filters: Unpack[FilterOptions],
) -> Removed:
    """Take batches out, and list them. `confirm` sees the list first, and may say no."""
    return remove_command.remove(store, _filters(**filters), confirm)


def _open_session(
    timings: Sequence[AnyPath] = (),
    /,
    store: AnyPath = defaults.STORE,
    progress: Progress | None = None,
    **location: Any,
) -> Session:
    return Session(with_checkout_as_source(Location(**location), timings), store, progress)


def _choose_parts(store: AnyPath, distinct: bool, filters: Filters) -> tuple[Table, list[Part]]:
    table = Table(Store.existing(store))
    return table, table.parts(select(table.store.batches.values(), filters), distinct=distinct)


def _filters(**given: Any) -> Filters:
    return Filters(**{kind: _as_list(names) for kind, names in given.items()})


def _as_list(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _as_paths(given: AnyPath | Sequence[AnyPath]) -> list[AnyPath]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def _require_amount(option: str, value: float) -> None:
    if not (math.isfinite(value) and value >= 0):
        raise UsageError(f"{option} must be a number of 0 or more, not {value}.")
