"""Remove: takes batches out of a store."""

from collections.abc import Callable
from typing import Unpack

from etl.core import defaults
from etl.core.models import AnyPath
from etl.core.summaries import BatchSummary
from etl.errors import UnknownNameError, UsageError
from etl.results import Removed
from etl.store.selection import KINDS, FilterOptions, Filters, select
from etl.store.store import Store
from etl.store.writer import Writer


def remove(
    store: AnyPath = defaults.STORE,
    *,
    confirm: Callable[[list[BatchSummary]], bool] | None = None,
    **filters: Unpack[FilterOptions],
) -> Removed:
    """Take batches out, and list them. `confirm` sees the list first, and may say no."""
    wanted = Filters.of(**filters)
    if not any(wanted):
        raise UsageError(f"Say what to remove, with --{' or --'.join(KINDS)}.")
    batches = select(Store.existing(store).batches.values(), wanted)
    if not batches:
        raise UnknownNameError("No stored batch fits all of the filters.")
    summaries = [batch.summary() for batch in batches]
    if confirm and not confirm(summaries):
        return Removed([], [])
    with Writer(store) as writer:
        writer.store.require_index()
        writer.commit(remove=batches)
        if not writer.store.damaged_source_records():
            writer.write_withdrawn(writer.store.withdrawn())
    return Removed(summaries, writer.notices)
