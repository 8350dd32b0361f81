"""Sync: follows a list of sources."""

import os
from pathlib import Path

from etl.analysis.changes import find_changes
from etl.core import defaults
from etl.core.models import AnyPath
from etl.core.packaged import packaged
from etl.core.progress import Progress
from etl.fetch.locate import Location
from etl.load.sync.run import sync_sources
from etl.load.sync.source_list import read_source_list
from etl.results import SyncReport
from etl.store.before import Before


def sync(
    file: AnyPath | None = None,
    *,
    store: AnyPath = defaults.STORE,
    dry_run: bool = False,
    progress: Progress | None = None,
    api_url: str = defaults.API_URL,
    max_wait: float = defaults.MAX_WAIT,
    timeout: float = defaults.TIMEOUT,
) -> SyncReport:
    """Follow a list of sources into one store. Failed sources are reported, and not raised."""
    progress = progress or Progress()
    if file is None and not os.path.lexists(defaults.SOURCES):
        file = packaged(defaults.SOURCES)
        progress.say(
            f"There is no {defaults.SOURCES} here, so kbetl follows the list that it comes with: "
            f"{file}"
        )
    network = Location(api_url=api_url, max_wait=max_wait, timeout=timeout)
    sources = read_source_list(Path(os.path.expanduser(defaults.SOURCES if file is None else file)))
    before = Before(store)
    report = sync_sources(sources, store, network, progress, dry_run=dry_run)
    report.changes = find_changes(before)
    return report
