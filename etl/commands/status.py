"""Status: what a store holds."""

from typing import Unpack

from etl.core import defaults
from etl.core.models import AnyPath
from etl.results import Status
from etl.store.notices import table_notices
from etl.store.selection import FilterOptions, Filters, select
from etl.store.store import Store
from etl.store.table import Table


def status(store: AnyPath = defaults.STORE, **filters: Unpack[FilterOptions]) -> Status:
    """List the batches that fit the filters, the sample's too, and the todays that judge them."""
    table, wanted = Table(Store.existing(store)), Filters.of(**filters)
    stored = table.store.batches.values()
    origins = wanted.origins or {batch.origin for batch in stored}
    batches = select(stored, wanted._replace(origins=origins))
    return Status(
        format=table.store.index.format,
        batches=[table.summary(batch) for batch in batches],
        todays=table.todays.summaries(batches),
        warnings=table_notices(table, batches),
    )
