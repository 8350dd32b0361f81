"""A store's batches and rows in today's form, whichever format they were written in.

Format 1 lacks `measurement` keys and the doubt `impossible`, which the stored bytes give, and a
traced provenance, for which the stale entries that paths and bytes gave stand in.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from etl.core.batch import Batch
from etl.core.binding import Job, Modules
from etl.core.rows import StoredRow, TimingSet
from etl.core.summaries import BatchSummary
from etl.errors import StoreError
from etl.store.batch_records import format_of
from etl.store.completion import Completion
from etl.store.selection import best_binding
from etl.store.store import Store
from etl.store.sync_record import Histories
from etl.store.todays import Todays
from etl.transform.findings import has_tf32
from etl.transform.parsers import Parsers
from etl.transform.rows import timing_set, with_levels, with_stated

_REMEMBERED_BATCHES = 48


class Part(NamedTuple):
    """A batch, or only those of its rows that are of some `levels` or `paths`."""

    batch: Batch
    levels: frozenset[str] | None = None
    paths: frozenset[str] | None = None

    def has(self, row: StoredRow) -> bool:
        """Tell whether one of the batch's rows belongs to this part."""
        has_level = self.levels is None or row.level in self.levels
        return has_level and (self.paths is None or row.path in self.paths)


class Table:
    """Reads a store's batches, and works out what an older format lacks."""

    def __init__(self, store: Store, parsers: Parsers | None = None) -> None:
        self.store = store
        self.parsers = parsers or Parsers()
        self._completion = Completion(store, self.parsers)
        self._completed = cache(self._complete)
        self._rows = lru_cache(maxsize=_REMEMBERED_BATCHES)(self._read_rows)

    @cached_property
    def todays(self) -> Todays:
        """The todays that judge the batches."""
        return Todays(self.store, self.parsers)

    def remember_all_rows(self) -> None:
        """Read no batch twice from here on, for a caller that goes through them all many times."""
        self._rows = cache(self._read_rows)

    def completed(self, batch: Batch) -> Batch:
        """Return a batch with all that today's format records."""
        return self._completed(batch.id)

    def summary(self, batch: Batch) -> BatchSummary:
        """Describe a batch. Format 1 did not count its doubts."""
        return (self.completed(batch) if format_of(batch) == 1 else batch).summary()

    def keys(self, batch: Batch) -> dict[str, str]:
        """Return the key of each level's measurement."""
        return batch.measurements or self.completed(batch).measurements

    def job(self, batch: Batch) -> Job:
        """Return all that a batch was derived from."""
        return self._completion.job(self.store.batches[batch.id])

    def rows(self, batch: Batch) -> list[StoredRow]:
        """Return a batch's rows."""
        return self._rows(batch.id)

    def stored(self, part: Part) -> list[StoredRow]:
        """Return a part's rows."""
        return [row for row in self.rows(part.batch) if part.has(row)]

    def binding_order(self, batch: Batch) -> tuple[object, ...]:
        """Order a measurement's batches. Those that a fresh sync would not store come last."""
        return self.histories.is_superseded(batch), *best_binding(batch)

    @cached_property
    def histories(self) -> Histories:
        """What the last sync found in the listed sources."""
        return Histories(self.store.sync_record())

    def timed_modules(self, batch: Batch) -> Modules:
        """Return the module that each of a batch's entries timed, where the store has it."""
        job = self.job(batch)
        stale, modules = set(job.binding.stale), job.inputs.modules or {}
        unchanged = {path: module for path, module in modules.items() if path not in stale}
        return {**unchanged, **job.inputs.timed_modules}

    def _derive(self, batch: Batch) -> TimingSet:
        return timing_set(self.job(batch), self.parsers)

    def _complete(self, batch_id: str) -> Batch:
        batch = self.store.batches[batch_id]
        if format_of(batch) >= 4:
            return batch
        timings = self._derive(batch)
        batch = replace(batch, tf32=has_tf32(timings))
        if format_of(batch) == 3:
            return batch
        return replace(
            batch,
            binding=replace(batch.binding, provenance=timings.binding.provenance),
            measurements=batch.measurements or timings.measurements,
            doubted=sum(1 for row in self.rows(batch) if row.doubt),
        )

    def _read_rows(self, batch_id: str) -> list[StoredRow]:
        batch = self.store.batches[batch_id]
        rows = self.store.rows(batch)
        if format_of(batch) < 5:
            rows = self._with_setups(batch, rows)
        if format_of(batch) >= 3:
            return rows
        derived = {row.path: row for row in self._derive(batch).rows}
        completed = []
        for row in rows:
            if row.path in derived:
                known = derived[row.path]
                doubt = known.doubt if row.mean_ns else None
                version = known.problem_version
                row = row._replace(problem_version=version, stale=known.stale, doubt=doubt)
            completed.append(row)
        return completed

    def _with_setups(self, batch: Batch, rows: list[StoredRow]) -> list[StoredRow]:
        """Take from the timing file and the options what rows before format 5 lack."""
        entries = []
        with suppress(StoreError):  # The rows are still whole, and `verify` names the damage.
            entries = self.parsers.timings(self.store.timing(batch), batch.label).entries
        placed = with_levels(entries, [row.path for row in rows])
        setups = {each.path: with_stated(each, batch.timing_file.options).setup for each in placed}
        return [
            row._replace(setup=row.setup.filled_from(setups[row.path].known()))
            if row.mean_ns and row.path in setups
            else row
            for row in rows
        ]
