"""The public functions. Each imports its machinery when called, so that the others stay quick."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from etl import defaults
from etl.dates import When, parse_bound
from etl.errors import UsageError
from etl.fetch.locate import Location
from etl.models import LoadReport
from etl.pipeline.progress import Progress

if TYPE_CHECKING:
    import polars as pl

    from etl.changes.comparison import Comparison
    from etl.changes.difference import Diff

AnyPath = str | os.PathLike[str]
Names = str | Sequence[str]


class SourceOptions(TypedDict, total=False):
    """As the command's options of the same names."""

    source: str | os.PathLike[str]
    repo: str
    root: str
    api_url: str
    max_wait: float
    timeout: float


def ingest(
    *,
    store: AnyPath = defaults.STORE,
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
    progress: Progress | None = None,
    **where: Unpack[SourceOptions],
) -> LoadReport:
    """Load the timing files of one commit, or with `file` and one host, your own."""
    from etl.pipeline.loader import loading
    from etl.pipeline.plans import stated_options

    hosts, modes = _names(hosts), _names(modes)
    options = stated_options(hardware, precision, torch_version, cuda_version, observed_at)
    load = loading(Location(**where), store, progress or Progress(), dry_run=dry_run, strict=strict)
    if file is None:
        from etl.pipeline.ingestion import ingest_release

        with load as loader:
            ingest_release(loader, ref, hosts, modes, options)
    else:
        from etl.pipeline.own_file import ingest_file, read_own_file

        if len(hosts) != 1 or len(modes) > 1:
            raise UsageError("--file takes exactly one --host and at most one --mode")
        own = read_own_file(Path(file), hosts[0], modes[0] if modes else None)
        with load as loader:
            ingest_file(loader, own, ref, options)
    return loader.report


def backfill(
    hosts: Names = (),
    *,
    all_hosts: bool = False,
    store: AnyPath = defaults.STORE,
    ref: str | None = None,
    since: When | None = None,
    until: When | None = None,
    hardware: str | None = None,
    precision: str | None = None,
    dry_run: bool = False,
    strict: bool = False,
    progress: Progress | None = None,
    **where: Unpack[SourceOptions],
) -> LoadReport:
    """Load every version of the hosts' timing files, each at the commit that wrote it."""
    from etl.pipeline.backfilling import backfill_history
    from etl.pipeline.loader import loading
    from etl.pipeline.plans import stated_options

    if bool(hosts) == all_hosts:
        raise UsageError("name the hosts to backfill or pass --all, but not both")
    period = (
        parse_bound("--since", since or "0001"),
        parse_bound("--until", until or "9999", end=True),
    )
    if period[0] > period[1]:
        raise UsageError("--since is later than --until")
    options = stated_options(hardware, precision, None, None)
    load = loading(Location(**where), store, progress or Progress(), dry_run=dry_run, strict=strict)
    with load as loader:
        backfill_history(loader, None if all_hosts else _names(hosts), ref, period, options)
    return loader.report


def table(
    store: AnyPath = defaults.STORE,
    *,
    origins: Names = (),
    hosts: Names = (),
    modes: Names = (),
    commits: Names = (),
    batches: Names = (),
    distinct: bool = False,
) -> pl.DataFrame:
    """The row table, as `kbetl export --format parquet` writes it."""
    from etl.load.table import frame
    from etl.pipeline.stored import chosen

    filters = map(_names, (origins, hosts, modes, commits, batches))
    return frame(*chosen(store, *filters, distinct=distinct))


def diff(
    old: AnyPath | None = None,
    new: AnyPath | None = None,
    *,
    store: AnyPath = defaults.STORE,
    threshold: float = defaults.THRESHOLD,
    sigma: float = defaults.SIGMA,
    progress: Progress | None = None,
    **where: Unpack[SourceOptions],
) -> Diff:
    """What changed between two refs or folders; by default, since the last ingest."""
    from etl.pipeline.diffing import diff_releases

    return diff_releases(
        old, new, Location(**where), store, threshold, sigma, progress or Progress()
    )


def compare(
    a: AnyPath,
    b: AnyPath,
    *,
    ref: str | None = None,
    threshold: float = defaults.THRESHOLD,
    progress: Progress | None = None,
    **where: Unpack[SourceOptions],
) -> Comparison:
    """B's times over A's. Each is a timing file or `HOST[/MODE][@REF]`."""
    from etl.pipeline.comparing import compare_sides

    return compare_sides(a, b, Location(**where), ref, threshold, progress or Progress())


def _names(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
