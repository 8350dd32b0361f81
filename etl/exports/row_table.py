"""The row table: each stored row with its standing, its file's judgement and its rank."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from etl.baselines.pool import Pool
from etl.core.batch import Batch
from etl.core.models import AnyPath
from etl.core.rows import StoredRow
from etl.exports.columns import TableRow
from etl.store.selection import Filters, select
from etl.store.store import Store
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
        for batch in sorted(batches, key=lambda batch: (batch.age, batch.id)):
            modes = self._modes[batch.origin, batch.root, batch.host]
            modes.setdefault(batch.mode, []).append(batch)

    def rows(self, part: Part) -> list[TableRow]:
        """Return a part's lines."""
        judged = self.pool.judge_batch(part.batch)
        batch, rivals = judged.batch, self._rivals(part)
        lines = []
        for row, standing in judged.rows:
            if not part.has(row.path):
                continue
            rank = ranked_among = None
            if row.mean_ns and not row.doubt:
                means = rivals[_cohort(row, batch)].values()
                rank = 1 + len({mean for mean in means if mean < row.mean_ns})
                ranked_among = 1 + len(means)
            measurement = f"{batch.measurements[row.level]}:{row.path}"
            lines.append(TableRow(judged, row, standing, rank, ranked_among, measurement))
        return lines

    def current_part(self, part: Part) -> Part:
        """Narrow a part to the rows that timed today's version of their problem."""
        rows = self.pool.judge_batch(part.batch).rows
        current = (row.path for row, its in rows if its.current and part.has(row.path))
        return part._replace(paths=frozenset(current))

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


def open_parts(
    store: AnyPath, filters: Filters, *, distinct: bool, current: bool = False
) -> tuple[RowTable, list[Part]]:
    """Open a store's row table, and choose the parts that fit the filters."""
    table = Table(Store.existing(store))
    row_table = RowTable(table)
    parts = table.parts(select(table.store.batches.values(), filters), distinct=distinct)
    if current:
        parts = [part for part in map(row_table.current_part, parts) if part.paths]
    return row_table, parts


def _release(batch: Batch) -> tuple[str, int]:
    return batch.tree.release


def _cohort(row: StoredRow, batch: Batch) -> _Cohort:
    """Name the rows that are ranked together. Where a version is unknown, its commit stands in."""
    code = row.problem_version or batch.provenance.timed_of(row.path).commit
    return row.path, code, row.environment_digest, row.protocol_digest, row.precision
