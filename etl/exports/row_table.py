"""The row table: each stored row with its standing, its file's judgement and its rank."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from etl.baselines.pool import Pool
from etl.baselines.ranking import is_shard
from etl.core.batch import Batch
from etl.core.models import SAMPLE
from etl.core.rows import StoredRow
from etl.exports.columns import TableRow
from etl.store.table import Part, Table

_Cohort = tuple[str | None, ...]


class RowTable:
    """Makes the lines of the table, a batch at a time."""

    def __init__(self, table: Table, only: list[Batch] | None = None) -> None:
        """Read nothing yet. With `only`, no other batch has a say in any line."""
        self.table = table
        self.pool = Pool(table, only=only)
        self._modes: dict[tuple[str, str, str], dict[str, list[Batch]]] = defaultdict(dict)
        batches = table.store.batches.values() if only is None else only
        self._sample_pool = Pool(table, only=[each for each in batches if each.origin == SAMPLE])
        for batch in sorted(batches, key=lambda batch: (batch.age, batch.id)):
            modes = self._modes[batch.origin, batch.root, batch.host]
            modes.setdefault(batch.mode, []).append(batch)

    def rows(self, part: Part) -> list[TableRow]:
        """Return a part's lines."""
        judged = self._pool_of(part.batch).judge_batch(part.batch)
        batch, rivals = judged.batch, self._rivals(part)
        recommended_gpus = self._pool_of(batch).recommended_gpus(batch)
        lines = []
        for row, standing in judged.rows:
            if not part.has(row):
                continue
            rank = ranked_among = None
            if row.mean_ns and not row.doubt:
                means = rivals[_cohort(row, batch)].values()
                rank = 1 + len({mean for mean in means if mean < row.mean_ns})
                ranked_among = 1 + len(means)
            measurement = f"{batch.measurements[row.level]}:{row.path}"
            is_recommended = standing.holds and row.hardware in recommended_gpus
            lines.append(
                TableRow(judged, row, standing, rank, ranked_among, measurement, is_recommended)
            )
        return lines

    def parts(
        self, batches: Sequence[Batch], *, distinct: bool, current: bool = False
    ) -> list[Part]:
        """Make parts of batches. `current` keeps the rows that hold, and `distinct` no repeat."""
        parts = [Part(batch) for batch in batches]
        if current:
            parts = [part for part in map(self._holding, batches) if part.paths]
        return self._without_repeats(parts) if distinct else parts

    def binding_order(self, batch: Batch) -> tuple[object, ...]:
        """Order the batches that have one measurement, the one to keep first."""
        pool = self._pool_of(batch)
        file = pool.judge_batch(batch).file
        is_best = bool(pool.recommended_gpus(batch))
        order = self.table.binding_order(batch)
        return file.is_withdrawn, is_shard(file, pool.stored()), not is_best, order

    def _pool_of(self, batch: Batch) -> Pool:
        """Keep the sample's made-up timings in a world of their own."""
        return self._sample_pool if batch.origin == SAMPLE else self.pool

    def _holding(self, batch: Batch) -> Part:
        rows = self._pool_of(batch).judge_batch(batch).rows
        return Part(batch, paths=_shared(frozenset(row.path for row, its in rows if its.holds)))

    def _without_repeats(self, parts: list[Part]) -> list[Part]:
        keepers: dict[tuple[str, str], str] = {}
        for batch in sorted((part.batch for part in parts), key=self.binding_order):
            for level, key in self.table.keys(batch).items():
                keepers.setdefault((level, key), batch.id)
        levels = defaultdict(set)
        for (level, _), keeper in keepers.items():
            levels[keeper].add(level)
        return [
            part._replace(levels=frozenset(levels[part.batch.id]))
            for part in parts
            if part.batch.id in levels
        ]

    def _rivals(self, part: Part) -> dict[_Cohort, dict[str, int]]:
        """Collect the other modes' means, each measurement once and never the batch's own."""
        rivals: dict[_Cohort, dict[str, int]] = defaultdict(dict)
        own = set(self.table.keys(part.batch).values())
        for other in map(self.table.completed, self._other_modes(part.batch)):
            for row in self.table.stored(part._replace(batch=other)):
                key = other.measurements[row.level]
                if row.mean_ns and not row.doubt and key not in own:
                    rivals[_cohort(row, other)][key] = row.mean_ns
        return rivals

    def _other_modes(self, batch: Batch) -> Iterator[Batch]:
        """Yield, for each other mode of the host, its newest batch up to this one's commit."""
        file = batch.timing_file

        def likeness(other: Batch) -> tuple[object, ...]:
            return (
                other.commit == batch.commit,
                other.tree.modules_id == batch.tree.modules_id,
                other.timing_file.options == file.options,
                other.timing_file.observed_at == file.observed_at,
                other.age,
            )

        for mode, batches in self._modes[batch.origin, batch.root, batch.host].items():
            end = bisect_right(batches, batch.tree.release, key=_release)
            if end and mode != batch.mode:
                start = bisect_left(batches, batches[end - 1].tree.release, key=_release)
                yield max(batches[start:end], key=likeness)


def _release(batch: Batch) -> tuple[str, int]:
    return batch.tree.release


def _cohort(row: StoredRow, batch: Batch) -> _Cohort:
    """Name the rows that are ranked together. Where a version is unknown, its commit stands in."""
    code = row.problem_version or batch.provenance.timed_of(row.path).commit
    return row.path, code, row.environment_digest, row.protocol_digest, row.precision


@cache
def _shared(paths: frozenset[str]) -> frozenset[str]:
    """Keep one object for all batches that hold the same problems, which saves memory."""
    return paths
