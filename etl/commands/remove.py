"""Remove: takes batches out of a store."""

from collections.abc import Callable

from etl.core.summaries import BatchSummary
from etl.errors import UnknownNameError, UsageError
from etl.results import Removed
from etl.store.selection import KINDS, Filters, select
from etl.store.store import Store, StorePath
from etl.store.writer import Writer


def remove(
    path: StorePath, filters: Filters, confirm: Callable[[list[BatchSummary]], bool] | None
) -> Removed:
    """Remove the batches that fit the filters, unless `confirm` sees them and says no."""
    if not any(filters):
        raise UsageError(f"Say what to remove, with --{' or --'.join(KINDS)}.")
    batches = select(Store.existing(path).batches.values(), filters)
    if not batches:
        raise UnknownNameError("No stored batch fits all of the filters.")
    summaries = [batch.summary() for batch in batches]
    if confirm and not confirm(summaries):
        return Removed([], [])
    with Writer(path) as writer:
        writer.store.require_index()
        writer.commit(remove=batches)
    return Removed(summaries, writer.notices)
