"""Sync: follows a list of sources."""

from pathlib import Path

from etl.core import defaults
from etl.core.models import AnyPath
from etl.core.progress import Progress
from etl.fetch.locate import Location
from etl.load.sync.run import sync_sources
from etl.load.sync.source_list import read_source_list
from etl.results import SyncReport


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

    network = Location(api_url=api_url, max_wait=max_wait, timeout=timeout)
    sources = read_source_list(Path(file).expanduser())
    return sync_sources(sources, store, network, progress, dry_run=dry_run)
