"""The row table: stored rows with their batch's columns, and what is derived as they are read."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from etl.load.store import Store
from etl.models import Batch, Json, StoredRow

COLUMNS = (
    *("origin", "batch", "external_id", "host", "mode", "level", "problem", "status", "reason"),
    *("mean_ns", "min_ns", "max_ns", "std_ns", "ci_low_ns", "ci_high_ns", "samples", "hardware"),
    *("precision", "commit", "measured_commit", "measured_at", "stale", "run_digest"),
    *("comparison_key", "rank", "ranked_among", "median_ns", "family", "shapes", "run_name"),
    *("module_digest", "environment_digest", "protocol_digest", "observed_at", "root"),
)


class TableRow(NamedTuple):
    batch: Batch
    stored: StoredRow
    rank: int | None
    ranked_among: int | None

    def to_dict(self) -> Json:
        batch, stored = self.batch, self.stored
        named = {"batch": batch.id, "external_id": f"{batch.host}/{batch.mode}/{stored.path}"}
        values = vars(batch) | stored._asdict() | self._asdict() | named
        return {name: values[name] for name in COLUMNS}


class Table:
    def __init__(self, store: Store) -> None:
        self._stored = lru_cache(maxsize=16)(lambda batch: store.rows(store.batches[batch]))
        self._by_host: dict[tuple[str, str, str], list[Batch]] = defaultdict(list)
        for batch in store.batches.values():
            self._by_host[batch.origin, batch.root, batch.host].append(batch)

    def rows(self, batch: Batch) -> list[TableRow]:
        rivals: dict[tuple[object, ...], list[int]] = defaultdict(list)
        for peer in self._peers(batch):
            for row in self._stored(peer.id):
                if row.mean_ns:
                    rivals[_cohort(row)].append(row.mean_ns)
        rows = []
        for row in self._stored(batch.id):
            means = rivals[_cohort(row)]
            rank = row.mean_ns and 1 + len({mean for mean in means if mean < row.mean_ns})
            rows.append(TableRow(batch, row, rank, rank and 1 + len(means)))
        return rows

    def _peers(self, batch: Batch) -> list[Batch]:
        """For each other mode of the host, its newest batch up to this one's commit."""

        def preference(peer: Batch) -> tuple[object, ...]:
            alike = peer.commit == batch.commit, peer.modules == batch.modules
            return peer.release, alike, peer.options == batch.options, peer.age

        candidates = sorted(self._by_host[batch.origin, batch.root, batch.host], key=preference)
        newest = {peer.mode: peer for peer in candidates if peer.release <= batch.release}
        return [peer for mode, peer in newest.items() if mode != batch.mode]


def _cohort(row: StoredRow) -> tuple[object, ...]:
    return row.path, row.environment_digest, row.protocol_digest, row.precision, row.module_digest
