"""Site: builds a web site of the store."""

import os
from pathlib import Path
from typing import Unpack

from etl.core import defaults
from etl.core.models import AnyPath
from etl.core.progress import Progress
from etl.errors import UsageError
from etl.exports.row_table import RowTable
from etl.pages.build import build_site
from etl.results import Site
from etl.store.selection import FilterOptions, Filters, select
from etl.store.store import Store
from etl.store.table import Table


def site(
    output: AnyPath,
    *,
    store: AnyPath = defaults.STORE,
    distinct: bool = False,
    progress: Progress | None = None,
    **filters: Unpack[FilterOptions],
) -> Site:
    """Build a static web site of the chosen batches in a folder, in place of an earlier build."""

    if not os.fspath(output):
        raise UsageError("Name the site's folder.")
    table = Table(Store.existing(store))
    chosen = select(table.store.batches.values(), Filters.of(**filters))
    parts = table.parts(chosen, distinct=distinct)
    shown = RowTable(table, only=[part.batch for part in parts])
    return build_site(shown, parts, Path(output), progress or Progress())
