"""Which today each stored batch is judged against."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from etl.core.batch import Batch
from etl.core.binding import Modules, TreeKey
from etl.core.defaults import UPSTREAM
from etl.core.models import FILE, SAMPLE
from etl.core.summaries import TodaySummary
from etl.core.today import Today
from etl.store.store import Store
from etl.transform.parsers import Parsers


class Todays:
    """A store's todays. Where a tree has none on record, its newest stored commit stands in."""

    def __init__(self, store: Store, parsers: Parsers) -> None:
        self._store = store
        self._parsers = parsers
        self.of_tree = cache(self._read)
        """Gives the today of one of the store's trees."""
        self._newest = {b.tree.key: b for b in sorted(store.batches.values(), key=_recency)}
        leads = store.sync_record().lead, TreeKey(UPSTREAM, "")
        self.lead = next((key for key in leads if key in self._newest), None)
        """The tree whose today judges all but the sample: the last sync's first, else upstream."""

    def judge_of(self, batch: Batch) -> TreeKey:
        """Name the tree whose today judges this batch."""
        own = batch.tree.key
        return own if own.origin == SAMPLE else self.lead or own

    def of_batch(self, batch: Batch) -> Today:
        """Return the today that judges this batch."""
        today = self.of_tree(self.judge_of(batch))
        if today.is_guess and batch.binding.outdated:
            # When it was loaded, the source showed that these were not today's.
            outdated = set(batch.binding.outdated)
            versions = {path: v for path, v in today.versions.items() if path not in outdated}
            return replace(today, versions=versions)
        return today

    def judging(self, batches: Iterable[Batch]) -> list[Today]:
        """List the todays that judge these batches, the lead's first and the sample's last."""
        keys = {self.judge_of(batch) for batch in batches}
        return [self.of_tree(key) for key in sorted(keys, key=lambda k: (k.origin == SAMPLE, k))]

    def summaries(self, batches: Iterable[Batch]) -> list[TodaySummary]:
        """Name for JSON the todays that judge these batches."""
        return [today.summary() for today in self.judging(batches)]

    def modules(self, key: TreeKey) -> Modules:
        """Return the modules of a tree's today."""
        if key in self._store.todays:
            return self._store.todays_modules(self._store.todays[key])
        newest = self._newest[key]
        modules = self._store.modules(newest)
        return {path: m for path, m in modules.items() if path not in newest.tree.uncommitted}

    def _read(self, key: TreeKey) -> Today:
        if key in self._store.todays:
            return self._store.today(self._store.todays[key])
        versions = self._parsers.versions(self.modules(key))
        return replace(Today.of_tree(self._newest[key].tree, versions), is_guess=True)


def _recency(batch: Batch) -> tuple[object, ...]:
    """Order a tree's batches by age. A user's file may be of any branch, so it counts as older."""
    return batch.origin != FILE, not batch.tree.uncommitted, batch.age, batch.id
