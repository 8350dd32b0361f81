"""The row table, with each run's rank derived as it is read."""

from collections import defaultdict
from functools import lru_cache

from etl.load.store import Store
from etl.models import PASSED, Batch, Json

COLUMNS = {
    "origin": "text",
    "batch": "text",
    "external_id": "text",
    "host": "text",
    "mode": "text",
    "level": "text",
    "problem": "text",
    "status": "text",
    "reason": "text",
    "mean_ns": "integer",
    "min_ns": "integer",
    "max_ns": "integer",
    "std_ns": "integer",
    "ci_low_ns": "integer",
    "ci_high_ns": "integer",
    "samples": "integer",
    "hardware": "text",
    "precision": "text",
    "commit": "text",
    "measured_commit": "text",
    "measured_at": "instant",
    "stale": "flag",
    "run_digest": "text",
    "comparison_key": "text",
    "rank": "integer",
    "ranked_among": "integer",
    "median_ns": "integer",
    "family": "text",
    "shapes": "text",
    "run_name": "text",
    "module_digest": "text",
    "environment_digest": "text",
    "protocol_digest": "text",
    "observed_at": "instant",
}
_COHORT = (
    "level",
    "problem",
    "environment_digest",
    "protocol_digest",
    "precision",
    "module_digest",
)


class RowReader:
    def __init__(self, store: Store) -> None:
        self._stored = lru_cache(maxsize=16)(lambda batch: store.rows(store.batches[batch]))
        self._by_host: dict[tuple[str, str, str], list[Batch]] = defaultdict(list)
        for batch in store.batches.values():
            self._by_host[batch.origin, batch.root, batch.host].append(batch)

    def rows(self, batch: Batch) -> list[Json]:
        rivals: dict[tuple[object, ...], list[int]] = defaultdict(list)
        for peer in self._peers(batch):
            for row in self._stored(peer.id):
                if row["status"] == PASSED:
                    rivals[_cohort(row)].append(row["mean_ns"])
        shared = dict.fromkeys(COLUMNS) | {
            "origin": batch.origin,
            "batch": batch.id,
            "host": batch.host,
            "mode": batch.mode,
            "commit": batch.commit,
            "measured_commit": batch.measured_commit,
            "measured_at": batch.measured_at,
            "observed_at": batch.observed_at,
        }
        rows = [shared | row for row in self._stored(batch.id)]
        for row in rows:
            row["external_id"] = f"{batch.host}/{batch.mode}/{row['level']}/{row['problem']}"
            if row["status"] == PASSED:
                means = rivals[_cohort(row)]
                row["rank"] = 1 + len({mean for mean in means if mean < row["mean_ns"]})
                row["ranked_among"] = 1 + len(means)
        return rows

    def _peers(self, batch: Batch) -> list[Batch]:
        """For each other mode of the host, its newest batch up to this one's commit."""

        def preference(peer: Batch) -> tuple[object, ...]:
            alike = peer.commit == batch.commit, peer.modules == batch.modules
            return peer.release, alike, peer.options == batch.options, peer.age

        candidates = sorted(self._by_host[batch.origin, batch.root, batch.host], key=preference)
        newest = {peer.mode: peer for peer in candidates if peer.release <= batch.release}
        return [peer for mode, peer in newest.items() if mode != batch.mode]


def _cohort(row: Json) -> tuple[object, ...]:
    return tuple(row[name] for name in _COHORT)
