"""Site: builds a web site of the store."""

import os
from pathlib import Path
from typing import Unpack

from etl.core import defaults
from etl.core.advice import joined
from etl.core.models import AnyPath
from etl.core.progress import Progress
from etl.errors import UnknownNameError, UsageError
from etl.exports.row_table import RowTable
from etl.pages.build import build_site
from etl.results import Site
from etl.store.selection import FilterOptions, Filters, select_to_publish
from etl.store.store import Store
from etl.store.table import Table


def site(
    output: AnyPath,
    *,
    store: AnyPath = defaults.STORE,
    distinct: bool = False,
    own: bool = False,
    kbetl_url: str | None = None,
    progress: Progress | None = None,
    **filters: Unpack[FilterOptions],
) -> Site:
    """Build a static web site of the chosen batches in a folder, in place of an earlier build.

    Your own files and folders are left out, unless `own` or `origins` asks for them.
    """
    if not os.fspath(output):
        raise UsageError("Name the site's folder.")
    if kbetl_url and not kbetl_url.startswith(("https://", "http://")):
        raise UsageError(f"--kbetl-url takes a web address, and '{kbetl_url}' is none.")
    table = Table(Store.existing(store))
    table.remember_all_rows()
    stored = table.store.batches.values()
    chosen, left_out = select_to_publish(stored, Filters.of(**filters), own=own)
    if not chosen:
        raise UnknownNameError(
            joined(["No stored timing file fits the filters, so there is no site.", *left_out])
        )
    rows = RowTable(table, only=chosen)
    parts = rows.parts(chosen, distinct=distinct)
    built = build_site(rows, parts, Path(output), progress or Progress(), kbetl_url)
    return built._replace(warnings=left_out + built.warnings)
