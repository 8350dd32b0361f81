"""Status: what a store holds."""

from etl.results import Status
from etl.store.notices import guess_notices, store_notices
from etl.store.selection import Filters, select
from etl.store.store import Store
from etl.store.table import Part, Table


def status(store: Store, filters: Filters) -> Status:
    """List the batches that fit the filters, the sample's too, and the todays that judge them."""
    origins = filters.origins or {batch.origin for batch in store.batches.values()}
    batches = select(store.batches.values(), filters._replace(origins=origins))
    table = Table(store)
    summaries = []
    for batch in batches:
        summary = batch.summary()
        if batch.format == 1:
            summary["doubted"] = sum(1 for row in table.stored(Part(batch)) if row.doubt)
        summaries.append(summary)
    todays = table.todays.judging(batches)
    warnings = store_notices(store, batches) + guess_notices(store, todays)
    result = Status(store.index.format, summaries, warnings)
    return result.judged_against([today.summary() for today in todays])
