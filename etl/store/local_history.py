"""A file or a folder has no history but the store, which tells a rerun from a copy."""

from collections.abc import Iterator
from dataclasses import replace

from etl.core.batch import Batch
from etl.core.binding import Binding, Job, TimingFile
from etl.core.models import FOLDER, Entry
from etl.core.modes import usual_mode
from etl.core.rows import TimingSet
from etl.core.setup import Setup, common_setup
from etl.core.text import commonest
from etl.provenance import identity
from etl.provenance.bind import bind_again
from etl.provenance.kept import correct_for_kept, kept_from
from etl.store.completion import is_traced, knows_kept_entries
from etl.store.selection import best_binding
from etl.store.table import Table
from etl.transform.rows import timing_set


class LocalHistory:
    """What a store holds under one local file's origin, host and mode."""

    def __init__(self, table: Table, file: TimingFile, root: str, entries: list[Entry]) -> None:
        self._table = table
        self._file = file
        self._namesakes = _namesakes(table, file, root)
        content = identity.local_content(entries)
        self.copies = [batch for batch in self._namesakes if self._has_content(batch, content)]
        """The batches that have the file's values, oldest first."""

    def earlier_runs(self) -> list[TimingSet]:
        """Return the last file before this one that had other values, if there is one."""
        earlier = [
            batch
            for batch in self._namesakes
            if batch not in self.copies and _time_of(batch.timing_file) <= _time_of(self._file)
        ]
        if not earlier:
            return []
        last = max(earlier, key=lambda b: (b.measured_at or "", b.timing_file.rerun))
        same_values = [batch for batch in earlier if batch.measurements == last.measurements]
        return self.timings_of(min(same_values, key=best_binding))

    def correct_later_runs(self, job: Job) -> Iterator[Job]:
        """Yield the stored files of later dates that prove to have kept this new file's entries."""
        table, parsers = self._table, self._table.parsers
        later = [
            batch
            for batch in self._namesakes
            if batch not in self.copies and _time_of(batch.timing_file) > _time_of(self._file)
        ]
        for batch in sorted(later, key=lambda b: (b.measured_at or "", b.timing_file.rerun)):
            # A batch of older rules finds its kept entries whenever it is read.
            if not knows_kept_entries(batch) or table.store.damaged_inputs(batch):
                return
            stored = table.store.job(batch)
            entries = [row.entry for row in timing_set(stored, parsers).rows]
            kept = kept_from(entries, [timing_set(job, parsers)])
            timed = table.timed_modules(batch)
            provenance, timed = correct_for_kept(batch.provenance, timed, kept, parsers)
            if not provenance.improves_on(batch.provenance):
                return
            job = bind_again(stored, provenance, timed, parsers)
            yield job

    def timings_of(self, batch: Batch) -> list[TimingSet]:
        """Return a stored file's rows, or nothing if its inputs are damaged."""
        if self._table.store.damaged_inputs(batch):
            return []
        return [timing_set(self._table.job(batch), self._table.parsers)]

    def next_rerun(self) -> int:
        """Give the file a number after those of its date, which are ordered as they were loaded."""
        files = [batch.timing_file for batch in self._namesakes]
        reruns = [file.rerun for file in files if file.observed_at == self._file.observed_at]
        return max(reruns, default=-1) + 1

    def stored_as(self, binding: Binding, *, is_pinned: bool) -> Batch | None:
        """Find the copy that this binding adds nothing to. A pinned one stands for its commit."""
        same = [batch for batch in self.copies if _is_same_batch(batch.binding, binding)]
        if same:
            return same[0]
        if is_pinned:
            return None
        return min(
            (batch for batch in self.copies if _stays_bound(batch, binding)),
            key=best_binding,
            default=None,
        )

    def has_come_back(self, stored: Batch) -> bool:
        """Tell whether the file has a stored one's values again, after another replaced those."""
        if self._table.store.damaged_inputs(*self._namesakes):
            return False
        last = max((batch.timing_file for batch in self._namesakes), key=_time_of)
        is_overwritten = self._file.name == last.name and _time_of(self._file) >= _time_of(last)
        return is_overwritten and is_replaced(self._table, stored)

    def as_stored(self, job: Job, batch: Batch) -> Job:
        """Make a job that stands for a stored copy, with what has been learnt of it since."""
        store = self._table.store
        if not _is_same_batch(batch.binding, job.binding) or store.damaged_inputs(batch):
            return job._replace(binding=batch.binding)
        binding = replace(
            job.binding,
            id=batch.id,
            timing_file=batch.timing_file,
            tree=batch.tree,
            provenance=replace(job.binding.provenance, measured_at=batch.measured_at),
        )
        return job._replace(binding=binding, inputs=job.inputs._replace(timing=store.timing(batch)))

    def _has_content(self, batch: Batch, content: str) -> bool:
        if batch.timing_file.blob == self._file.blob:
            return True
        if batch.id == identity.batch_id(batch.timing_file, batch.tree, content):
            return True
        # An id of format 1 may digest other things too.
        store = self._table.store
        if is_traced(batch) or store.damaged_inputs(batch):
            return False
        entries = self._table.parsers.timings(store.timing(batch), batch.label).entries
        return identity.local_content(entries) == content


def is_replaced(table: Table, batch: Batch) -> bool:
    """Tell whether a later load of its host, mode and setup has replaced a user's file."""
    if _is_restated(table, batch):
        return True
    same_setup = of_same_setup(table, batch)
    # The record has the files that the user has left again for an earlier one.
    left = table.store.withdrawn().get(batch.source, set())
    standing = [each for each in same_setup if left.isdisjoint(table.keys(each).values())]
    last = max(standing or same_setup, key=lambda each: (each.measured_at, each.timing_file.rerun))
    return table.keys(last) != table.keys(batch)


def of_same_setup(table: Table, batch: Batch) -> list[Batch]:
    """List a user's files of this one's host, mode and setup that have any of its levels."""
    levels, setup = table.keys(batch).keys(), _setup_of(table, batch)
    others = [
        other
        for other in _namesakes(table, batch.timing_file, batch.root)
        if not levels.isdisjoint(table.keys(other)) and _setup_of(table, other) == setup
    ]
    return others or [batch]


def _is_restated(table: Table, batch: Batch) -> bool:
    """Tell whether the user has loaded the same figures in a file that says more of its setup."""

    def figures(each: Batch) -> list[tuple[int | None, ...]]:
        return [(row.mean_ns, row.std_ns) for row in table.rows(each)]

    return any(
        table.keys(other) != table.keys(batch)
        and len(_common_setup(table, other).known()) > len(_common_setup(table, batch).known())
        and figures(other) == figures(batch)
        for other in _namesakes(table, batch.timing_file, batch.root)
    )


def _common_setup(table: Table, batch: Batch) -> Setup:
    return common_setup(row.setup for row in table.rows(batch) if row.mean_ns)


def _setup_of(table: Table, batch: Batch) -> tuple[Setup, str | None]:
    """Give a file's conditions, and its GPU and software."""
    rows = table.rows(batch)
    conditions = _common_setup(table, batch).conditions
    return conditions, commonest(row.environment_digest for row in rows)


def _namesakes(table: Table, file: TimingFile, root: str) -> list[Batch]:
    """List the stored files of this one's origin, host and mode."""
    batches = table.store.of_origin(file.origin, root)
    return [batch for batch in batches if _name_of(batch.timing_file) == _name_of(file)]


def _name_of(file: TimingFile) -> tuple[str, str]:
    return file.host, usual_mode(file.mode)


def _time_of(file: TimingFile) -> str:
    """Order a user's files by date. A folder's replace each other, whatever their dates."""
    return "" if file.origin == FOLDER else file.observed_at


def _is_same_batch(a: Binding, b: Binding) -> bool:
    """Tell whether two bindings of the same values have the same name, options and tree."""
    file_a = replace(a.timing_file, mode=usual_mode(a.timing_file.mode))
    file_b = replace(b.timing_file, mode=usual_mode(b.timing_file.mode))
    return identity.batch_id(file_a, a.tree, "") == identity.batch_id(file_b, b.tree, "")


def _stays_bound(stored: Batch, binding: Binding) -> bool:
    """Tell whether a file keeps its binding. That the source has moved on says nothing of it."""
    if stored.tree.repository != binding.tree.repository:
        return False
    if stored.timing_file.options != binding.timing_file.options:
        return False
    if stored.tree.modules_id == binding.tree.modules_id:
        return True
    is_sound = is_traced(stored) and not (stored.doubted or stored.counts["rejected"])
    return is_sound and not binding.tree.uncommitted
