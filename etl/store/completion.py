"""Completes the batches of formats 1 and 2 from what else the store holds.

They name the commit that stale rows timed but not its modules, and know nothing of kept entries.
"""

from collections import defaultdict

from etl.core.batch import Batch
from etl.core.binding import Job, Modules, TreeKey
from etl.core.models import FILE, FOLDER
from etl.provenance.bind import bind_again
from etl.provenance.kept import Kept, correct_for_kept, kept_from
from etl.store.selection import best_binding
from etl.store.store import Store
from etl.transform.parsers import Parsers
from etl.transform.rows import timing_set, with_levels


class Completion:
    """Hands out stored batches as jobs that know as much as the store's bytes allow."""

    def __init__(self, store: Store, parsers: Parsers) -> None:
        self._store = store
        self._parsers = parsers
        self._kept: dict[str, Kept] = {}
        self._at_commit: dict[tuple[TreeKey, str | None], Batch] = {}
        self._namesakes: dict[tuple[str, ...], list[Batch]] = defaultdict(list)
        for batch in store.batches.values():
            self._namesakes[_name(batch)].append(batch)
            if batch.commit and not batch.tree.uncommitted:
                self._at_commit[batch.tree.key, batch.commit] = batch

    def job(self, batch: Batch) -> Job:
        """Read a batch's job, and complete it if it was traced by older rules."""
        job = self._store.job(batch)
        if knows_kept_entries(batch):
            return job
        self._find_kept_entries(batch)
        provenance, timed = correct_for_kept(
            batch.provenance, self._timed_modules(batch, job), self._kept[batch.id], self._parsers
        )
        return bind_again(job, provenance, timed, self._parsers)

    def _timed_modules(self, batch: Batch, job: Job) -> Modules:
        """Take the stale entries' modules from a batch of the commit that they timed."""
        modules, stale = job.inputs.modules or {}, set(batch.binding.stale)
        timed = {path: module for path, module in modules.items() if path not in stale}
        then = self._at_commit.get((batch.tree.key, batch.timed_commit or batch.measured_commit))
        if stale and then and not self._store.damaged_inputs(then):
            earlier = self._store.modules(then)
            timed |= {path: earlier[path] for path in stale if path in earlier}
        return {**timed, **job.inputs.timed_modules}

    def _find_kept_entries(self, batch: Batch) -> None:
        # Oldest first, so that each batch finds the one before it done.
        chain = []
        link: Batch | None = batch
        while link and link.id not in self._kept and not knows_kept_entries(link):
            previous = self._previous(link)
            chain.append((link, previous))
            link = previous
        for link, previous in reversed(chain):
            self._kept[link.id] = self._kept_from(link, previous) if previous else {}

    def _kept_from(self, batch: Batch, previous: Batch) -> Kept:
        if self._store.damaged_inputs(batch, previous):
            return {}
        entries = self._parsers.timings(self._store.timing(batch), batch.label).entries
        earlier = timing_set(self.job(previous), self._parsers)
        return kept_from(with_levels(entries, self._store.modules(batch)), [earlier])

    def _previous(self, batch: Batch) -> Batch | None:
        """Find the batch that best binds the file's previous version."""
        earlier = [b for b in self._namesakes[_name(batch)] if _when(b) < _when(batch)]
        if batch.origin == FILE:
            # The same values under another --ref are a correction, and no earlier version.
            earlier = [other for other in earlier if not _has_same_values(other, batch)]
        if not earlier:
            return None
        last = max(map(_when, earlier))
        return min((other for other in earlier if _when(other) == last), key=best_binding)


def knows_kept_entries(batch: Batch) -> bool:
    """Tell whether the rules that traced a batch looked for the entries that it kept."""
    return batch.provenance.rules >= 3


def is_traced(batch: Batch) -> bool:
    """Tell whether a batch was traced at all. Format 1 went by paths and bytes."""
    return batch.provenance.rules > 1


def _name(batch: Batch) -> tuple[str, ...]:
    return batch.origin, batch.root, batch.host, batch.mode


def _when(batch: Batch) -> tuple[str, int, int]:
    """Order a file's versions. A folder has no dates of its own, but counts its edits."""
    sequence = batch.tree.sequence if batch.origin == FOLDER else 0
    return batch.measured_at or "", sequence, batch.timing_file.rerun


def _has_same_values(a: Batch, b: Batch) -> bool:
    if a.measurements and b.measurements:
        return a.measurements == b.measurements
    return a.timing_file.blob == b.timing_file.blob
