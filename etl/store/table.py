"""The row table: stored rows with their batch's columns, and what is derived as they are read."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import orjson

from etl.baselines.standing import standing
from etl.core.batch import Batch
from etl.core.binding import Modules, Provenance
from etl.core.canonical import sha256
from etl.core.models import AnyPath
from etl.core.problem_path import level_of
from etl.core.rows import StoredRow
from etl.exports.columns import TableRow
from etl.store import layout, records
from etl.store.completion import Completion
from etl.store.selection import Filters, best_binding, select
from etl.store.store import Store
from etl.store.sync_record import Histories
from etl.store.todays import Todays
from etl.transform.findings import has_tf32
from etl.transform.parsers import Parsers
from etl.transform.rows import timing_set

_REMEMBERED_BATCHES = 16

_Cohort = tuple[str | None, ...]


class Part(NamedTuple):
    """A batch, or only those of its rows that are of some `levels` or `paths`."""

    batch: Batch
    levels: frozenset[str] | None = None
    paths: frozenset[str] | None = None

    def has(self, path: str) -> bool:
        """Tell whether the batch's row of a problem belongs to this part."""
        has_level = self.levels is None or level_of(path) in self.levels
        return has_level and (self.paths is None or path in self.paths)


class _ReadBatch(NamedTuple):
    """A batch's rows as the current format has them."""

    rows: list[StoredRow]
    provenance: Provenance
    keys: dict[str, str]


class RowLines:
    """The lines of a batch's rows.jsonl, each of which becomes a row only when asked for."""

    def __init__(self, store: Store, batch: Batch) -> None:
        path = layout.file_of(batch, layout.ROWS)
        data = store.raw(path) or b""
        if sha256(data) != batch.files[layout.ROWS]:
            store.rows(batch)  # Raises the store's own error for the damage.
        self._place = str(store.path / path)
        self._format = batch.format
        self._lines = data.splitlines()
        self._paths: list[str] = []

    def paths(self) -> list[str]:
        """List each row's problem with its level."""
        if not self._paths:
            rows = map(orjson.loads, self._lines)
            self._paths = [f"{row.get('level')}/{row.get('problem')}" for row in rows]
        return self._paths

    def of_problems(self, paths: Container[str]) -> list[StoredRow]:
        """Build the rows of these problems."""
        lines = zip(self.paths(), self._lines, strict=True)
        return self._parse([line for path, line in lines if path in paths])

    def mentioning(self, text: str) -> list[StoredRow]:
        """Build the rows whose lines hold this text, such as a run's name or digest."""
        wanted = text.encode(errors="replace")
        return self._parse([line for line in self._lines if wanted in line])

    def _parse(self, lines: list[bytes]) -> list[StoredRow]:
        return records.parse_rows(b"\n".join(lines), self._format, self._place)


class Table:
    """A store's rows, with their rank and their standing."""

    def __init__(self, store: Store, parsers: Parsers | None = None) -> None:
        self.store = store
        self.parsers = parsers or Parsers()
        self.todays = Todays(store, self.parsers)
        self.completion = Completion(store, self.parsers)
        self._read = lru_cache(maxsize=_REMEMBERED_BATCHES)(self._read_batch)
        self._lines: dict[str, RowLines] = {}
        self._modes: dict[tuple[str, str, str], dict[str, list[Batch]]] = defaultdict(dict)
        for batch in sorted(store.batches.values(), key=lambda batch: (batch.age, batch.id)):
            modes = self._modes[batch.origin, batch.root, batch.host]
            modes.setdefault(batch.mode, []).append(batch)

    def remember_all_rows(self) -> None:
        """Read no batch twice from here on, for a caller that holds all rows anyway."""
        self._read = lru_cache(maxsize=None)(self._read_batch)

    def parts(self, batches: Sequence[Batch], *, distinct: bool) -> list[Part]:
        """Make parts of batches. With `distinct`, each measurement is in its best binding alone."""
        if not distinct:
            return [Part(batch) for batch in batches]
        owners: dict[tuple[str, str], str] = {}
        for batch in sorted(batches, key=self.binding_order):
            for level, key in self.keys(batch).items():
                owners.setdefault((level, key), batch.id)
        levels = defaultdict(set)
        for (level, _), owner in owners.items():
            levels[owner].add(level)
        return [Part(batch, frozenset(levels[batch.id])) for batch in batches if batch.id in levels]

    def current_part(self, part: Part) -> Part:
        """Narrow a part to the rows that timed today's version of their problem."""
        provenance, today = self.provenance(part.batch), self.todays.of_batch(part.batch)
        current = (row for row in self.stored(part) if standing(row, provenance, today).current)
        return part._replace(paths=frozenset(row.path for row in current))

    def binding_order(self, batch: Batch) -> tuple[object, ...]:
        """Order a measurement's batches. Those that a fresh sync would not store come last."""
        return self.histories.is_superseded(batch), *best_binding(batch)

    @cached_property
    def histories(self) -> Histories:
        """What the last sync found in the listed sources."""
        return Histories(self.store.sync_record())

    def keys(self, batch: Batch) -> dict[str, str]:
        """Return the key of each level's measurement, which format 1 did not store."""
        return batch.measurements if batch.format > 1 else self._read(batch.id).keys

    def stored(self, part: Part) -> list[StoredRow]:
        """Return a part's rows, without what depends on the rest of the store."""
        return [row for row in self._read(part.batch.id).rows if part.has(row.path)]

    def provenance(self, batch: Batch) -> Provenance:
        """Return what a batch timed, completed if an older format stored it."""
        return batch.provenance if batch.format >= 3 else self._read(batch.id).provenance

    def has_tf32(self, batch: Batch) -> bool:
        """Tell whether a batch has the finding `tf32`, which is slow to find before format 4."""
        if batch.tf32 is not None:
            return batch.tf32
        return has_tf32(timing_set(self.completion.job(batch), self.parsers))

    def lines(self, batch: Batch) -> RowLines:
        """Return a batch's stored lines, from which a few rows are quick to pick."""
        if batch.id not in self._lines:
            self._lines[batch.id] = RowLines(self.store, batch)
        return self._lines[batch.id]

    def paths(self, part: Part) -> list[str]:
        """List the problems of a part's rows."""
        return [path for path in self.lines(part.batch).paths() if part.has(path)]

    def rows(self, part: Part, paths: Container[str] | None = None) -> list[TableRow]:
        """Return a part's lines of the table, or only those of some problems."""
        batch = part.batch
        provenance, today = self.provenance(batch), self.todays.of_batch(batch)
        keys, rivals = self.keys(batch), self._rivals(batch, paths)
        lines = []
        for row in self._rows_of(batch, paths):
            if not part.has(row.path):
                continue
            rank = ranked_among = None
            if row.mean_ns and not row.doubt:
                means = rivals[_cohort(row, provenance)].values()
                rank = 1 + len({mean for mean in means if mean < row.mean_ns})
                ranked_among = 1 + len(means)
            line = TableRow(
                batch=batch,
                stored=row,
                timed=provenance.timed_of(row.path),
                standing=standing(row, provenance, today),
                rank=rank,
                ranked_among=ranked_among,
                measurement=f"{keys[row.level]}:{row.path}",
            )
            lines.append(line)
        return lines

    def timed_modules(self, batch: Batch) -> Modules:
        """Return the module that each of a batch's entries timed, where the store has it."""
        job = self.completion.job(batch)
        stale = set(job.binding.stale or ())
        modules = job.inputs.modules or {}
        unchanged = {path: module for path, module in modules.items() if path not in stale}
        return {**unchanged, **job.inputs.timed_modules}

    def _rows_of(self, batch: Batch, paths: Container[str] | None) -> list[StoredRow]:
        if paths is None:
            return self._read(batch.id).rows
        if batch.format >= 3:
            return self.lines(batch).of_problems(paths)
        return [row for row in self._read(batch.id).rows if row.path in paths]

    def _read_batch(self, batch_id: str) -> _ReadBatch:
        batch = self.store.batches[batch_id]
        rows = self.store.rows(batch)
        if batch.format >= 3:
            return _ReadBatch(rows, batch.provenance, batch.measurements)
        timings = timing_set(self.completion.job(batch), self.parsers)
        derived = {row.path: row for row in timings.rows}
        completed = []
        for row in rows:
            if row.path in derived:
                known = derived[row.path]
                doubt = known.doubt if row.mean_ns else None
                version = known.problem_version
                row = row._replace(problem_version=version, stale=known.stale, doubt=doubt)
            completed.append(row)
        return _ReadBatch(completed, timings.binding.provenance, timings.measurements)

    def _rivals(self, batch: Batch, paths: Container[str] | None) -> dict[_Cohort, dict[str, int]]:
        """Collect the other modes' means, each measurement once and never the batch's own."""
        rivals: dict[_Cohort, dict[str, int]] = defaultdict(dict)
        own = set(self.keys(batch).values())
        for peer in self._peers(batch):
            keys = self.keys(peer)
            provenance = self.provenance(peer)
            for row in self._rows_of(peer, paths):
                if row.mean_ns and not row.doubt and keys[row.level] not in own:
                    rivals[_cohort(row, provenance)][keys[row.level]] = row.mean_ns
        return rivals

    def _peers(self, batch: Batch) -> Iterator[Batch]:
        """Yield, for each other mode of the host, its newest batch up to this one's commit."""
        file = batch.timing_file

        def likeness(peer: Batch) -> tuple[object, ...]:
            return (
                peer.commit == batch.commit,
                peer.tree.modules_id == batch.tree.modules_id,
                peer.timing_file.options == file.options,
                peer.timing_file.observed_at == file.observed_at,
                peer.age,
            )

        for mode, batches in self._modes[batch.origin, batch.root, batch.host].items():
            end = bisect_right(batches, batch.tree.release, key=_release)
            if end and mode != batch.mode:
                start = bisect_left(batches, batches[end - 1].tree.release, key=_release)
                yield max(batches[start:end], key=likeness)


def _release(batch: Batch) -> tuple[str, int]:
    return batch.tree.release


def _cohort(row: StoredRow, provenance: Provenance) -> _Cohort:
    """Name the rows that are ranked together. Where a version is unknown, its commit stands in."""
    code = row.problem_version or provenance.timed_of(row.path).commit
    return row.path, code, row.environment_digest, row.protocol_digest, row.precision


def open_parts(
    store: AnyPath, filters: Filters, *, distinct: bool, current: bool = False
) -> tuple[Table, list[Part]]:
    """Open a store's table, and choose the parts that fit the filters."""
    table = Table(Store.existing(store))
    parts = table.parts(select(table.store.batches.values(), filters), distinct=distinct)
    if current:
        parts = [part for part in map(table.current_part, parts) if part.paths]
    return table, parts
