"""The row table: stored rows with their batch's columns, and what is derived as they are read."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from etl.core.models import FOLDER, OTHER_SIZES, SAMPLE, Batch, Blob, Json, StoredRow
from etl.load.selection import best_binding
from etl.load.store import Store
from etl.transform.parsers import Parsers
from etl.transform.rows import timing_set

COLUMNS = (
    *("origin", "batch", "external_id", "host", "mode", "level", "problem", "status", "reason"),
    *("mean_ns", "min_ns", "max_ns", "std_ns", "ci_low_ns", "ci_high_ns", "samples", "hardware"),
    *("precision", "commit", "measured_commit", "measured_at", "stale", "run_digest"),
    *("comparison_key", "rank", "ranked_among", "median_ns", "family", "shapes", "run_name"),
    *("module_digest", "environment_digest", "protocol_digest", "observed_at", "root"),
    *("timed_commit", "timed_by", "doubt", "current", "measurement"),
)


class TableRow(NamedTuple):
    batch: Batch
    stored: StoredRow
    rank: int | None
    ranked_among: int | None
    current: bool
    measurement: str

    def to_dict(self) -> Json:
        batch, stored = self.batch, self.stored
        named = {"batch": batch.id, "external_id": f"{batch.host}/{batch.mode}/{stored.path}"}
        values = vars(batch) | stored._asdict() | self._asdict() | named
        return {name: values[name] for name in COLUMNS}


class Part(NamedTuple):
    """A batch, or with `levels` only those of its levels."""

    batch: Batch
    levels: frozenset[str] | None = None

    def has(self, row: StoredRow) -> bool:
        return self.levels is None or row.level in self.levels


class Table:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.parsers = Parsers()
        self._rows = lru_cache(maxsize=16)(self._read_rows)
        self._keys: dict[str, dict[str, str]] = {}
        self._modes: dict[tuple[str, str, str], dict[str, list[Batch]]] = defaultdict(dict)
        self._newest: dict[tuple[str, str], Batch] = {}
        self._at_commit: dict[tuple[str, str, str | None], Batch] = {}
        for batch in sorted(store.batches.values(), key=lambda batch: batch.age):
            modes = self._modes[batch.origin, batch.root, batch.host]
            modes.setdefault(batch.mode, []).append(batch)
            if not batch.uncommitted:
                self._newest[_tree(batch)] = batch
            self._at_commit[batch.origin, batch.root, batch.commit] = batch

    def parts(self, batches: Sequence[Batch], *, distinct: bool) -> list[Part]:
        """With `distinct`, each measurement is taken from the batch that binds it best."""
        if not distinct:
            return list(map(Part, batches))
        owners: dict[tuple[str, str], str] = {}
        for batch in sorted(batches, key=best_binding):
            for level_and_key in self.keys(batch).items():
                owners.setdefault(level_and_key, batch.id)
        levels = defaultdict(set)
        for (level, _), owner in owners.items():
            levels[owner].add(level)
        return [Part(batch, frozenset(levels[batch.id])) for batch in batches if batch.id in levels]

    def keys(self, batch: Batch) -> dict[str, str]:
        """The key of each level's measurement."""
        if batch.measurements is not None:
            return batch.measurements
        if batch.id not in self._keys:
            self._keys[batch.id] = timing_set(self.store.job(batch), self.parsers).measurements
        return self._keys[batch.id]

    def stored(self, part: Part) -> list[StoredRow]:
        return list(filter(part.has, self._rows(part.batch.id)))

    def rows(self, part: Part, paths: Container[str] | None = None) -> list[TableRow]:
        batch, keys = part.batch, self.keys(part.batch)
        rivals = self._rivals(batch)
        timed, newest = self.timed_modules(batch), self.newest_modules(batch)
        outdated = set(timed if batch.doubt == OTHER_SIZES else batch.outdated)
        rows = []
        for row in self.stored(part):
            if paths is not None and row.path not in paths:
                continue
            rank = among = None
            if row.mean_ns and not row.doubt:
                means = rivals[_cohort(row)].values()
                rank = 1 + len({mean for mean in means if mean < row.mean_ns})
                among = 1 + len(means)
            module = None if row.path in outdated else timed.get(row.path)
            current = bool(module) and self.parsers.same(module, newest.get(row.path))
            rows.append(TableRow(batch, row, rank, among, current, f"{keys[row.level]}:{row.path}"))
        return rows

    def timed_modules(self, batch: Batch) -> Mapping[str, Blob]:
        """Those of stale rows are known only if the timed commit is stored too."""
        modules = self.store.modules(batch)
        if not batch.stale:
            return modules
        then = batch.timed_commit and self._at_commit.get(
            (batch.origin, batch.root, batch.timed_commit)
        )
        if then:
            return self.store.modules(then)
        stale = set(batch.stale)
        return {path: module for path, module in modules.items() if path not in stale}

    def newest_modules(self, batch: Batch) -> Mapping[str, Blob]:
        """Those of the newest stored commit of the tree that it is bound to."""
        newest = self._newest.get(_tree(batch), batch)
        return self.store.modules(newest if newest.release >= batch.release else batch)

    def _read_rows(self, batch_id: str) -> list[StoredRow]:
        batch = self.store.batches[batch_id]
        rows = self.store.rows(batch)
        if batch.measurements is not None:
            return rows
        doubts = {r.path: r.doubt for r in timing_set(self.store.job(batch), self.parsers).rows}
        return [row._replace(doubt=doubts.get(row.path)) if row.mean_ns else row for row in rows]

    def _rivals(self, batch: Batch) -> dict[tuple[object, ...], dict[str, int]]:
        """The other modes' means for the same modules, each measurement once and never its own."""
        rivals: dict[tuple[object, ...], dict[str, int]] = defaultdict(dict)
        own = set(self.keys(batch).values())
        for peer in self._peers(batch):
            keys, other_code = self.keys(peer), self._differing(batch, peer)
            for row in self._rows(peer.id):
                is_rival = keys[row.level] not in own and row.path not in other_code
                if row.mean_ns and not row.doubt and is_rival:
                    rivals[_cohort(row)][keys[row.level]] = row.mean_ns
        return rivals

    def _differing(self, batch: Batch, peer: Batch) -> set[str]:
        """The problems of which the two timed other modules, or may have."""
        same_commit = batch.timed_commit == peer.timed_commit
        if (batch.modules, batch.stale or None) == (peer.modules, peer.stale or None) and (
            same_commit or not batch.stale
        ):
            return set()
        own = self.timed_modules(batch)
        unknown = set() if same_commit else set(batch.stale or ()) - own.keys()
        return unknown.union(self.parsers.changed(own, self.timed_modules(peer)))

    def _peers(self, batch: Batch) -> Iterator[Batch]:
        """For each other mode of the host, its newest batch up to this one's commit."""

        def preference(peer: Batch) -> tuple[object, ...]:
            alike = peer.commit == batch.commit, peer.modules == batch.modules
            together = peer.observed_at == batch.observed_at
            return alike, peer.options == batch.options, together, peer.age

        for mode, batches in self._modes[batch.origin, batch.root, batch.host].items():
            end = bisect_right(batches, batch.release, key=lambda peer: peer.release)
            if end and mode != batch.mode:
                start = bisect_left(batches, batches[end - 1].release, key=lambda p: p.release)
                yield max(batches[start:end], key=preference)


def _tree(batch: Batch) -> tuple[str, str]:
    """A user's file is of the tree that it was bound to."""
    return batch.repository or (SAMPLE if batch.commit else FOLDER), batch.root


def _cohort(row: StoredRow) -> tuple[object, ...]:
    return row.path, row.environment_digest, row.protocol_digest, row.precision
