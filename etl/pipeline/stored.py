"""Chooses stored batches by filters as a user writes them."""

from collections.abc import Sequence

from etl.load.selection import Filters, select
from etl.load.store import Store, StorePath
from etl.models import Batch
from etl.transform.modes import mode_key


def chosen(
    path: StorePath, *filters: Sequence[str], distinct: bool = False
) -> tuple[Store, list[Batch]]:
    """The filters are in the order of `Filters`."""
    store, wanted = Store.existing(path), Filters(*filters)
    wanted = wanted._replace(mode=[mode_key(mode) or mode for mode in wanted.mode])
    return store, select(store.batches.values(), wanted, distinct=distinct)
