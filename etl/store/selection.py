"""Chooses batches: by the filters that commands share, and among those of one measurement."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, Self, TypedDict

from etl.core.batch import Batch
from etl.core.defaults import UPSTREAM
from etl.core.models import FILE, FOLDER, OTHER_SIZES, PASSED, SAMPLE, STATED, Names, TimingPath
from etl.core.modes import modes_named
from etl.core.text import as_list, match_name, some
from etl.errors import UnknownNameError


class FilterOptions(TypedDict, total=False):
    """The filters as the Python API takes them."""

    origins: Names
    hosts: Names
    modes: Names
    commits: Names
    batches: Names
    roots: Names


class Filters(NamedTuple):
    """A batch must fit every filter that is given, and any one of its values."""

    origins: Collection[str] = ()
    hosts: Sequence[str] = ()
    modes: Sequence[str] = ()
    commits: Sequence[str] = ()
    batches: Sequence[str] = ()
    roots: Sequence[str] = ()

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Make the filters of `FilterOptions`."""
        return cls(**{kind: as_list(names) for kind, names in given.items()})


KINDS = "origin", "host", "mode", "commit", "batch", "root"
"""The option that sets each of the filters."""


def select(batches: Iterable[Batch], filters: Filters) -> list[Batch]:
    """Apply the filters. Beside real timings, the sample's are chosen only when asked for."""
    stored = list(batches)
    chosen = stored
    for kind, wanted in zip(KINDS, filters, strict=True):
        if wanted:
            attribute = "id" if kind == "batch" else kind
            known = {getattr(batch, attribute) for batch in stored} - {None}
            names = {each for name in wanted for each in _match(kind, name, known)}
            chosen = [batch for batch in chosen if getattr(batch, attribute) in names]
    real = [batch for batch in chosen if batch.origin != SAMPLE]
    fits_only_sample = not real and (filters.hosts or filters.commits)
    asks_for_sample = filters.origins or filters.batches or fits_only_sample
    if not asks_for_sample and any(batch.origin != SAMPLE for batch in stored):
        chosen = real
    return sorted(chosen, key=lambda batch: (batch.origin, batch.host, batch.mode, batch.age))


def select_to_publish(
    batches: Collection[Batch], filters: Filters, *, own: bool
) -> tuple[list[Batch], list[str]]:
    """Apply the filters, and leave out a user's own timings unless they are asked for.

    Return the batches, and a warning if any was left out.
    """
    chosen = select(batches, filters)
    private = [batch for batch in chosen if batch.origin in (FILE, FOLDER)]
    if own or filters.origins or not private:
        return chosen, []
    public = [batch for batch in chosen if batch.origin not in (FILE, FOLDER)]
    if not (public or any(filters)):
        public = select([batch for batch in batches if batch.origin == SAMPLE], filters)
    hosts = some(sorted({batch.host for batch in private}))
    return public, [f"Left out your own timings, of {hosts}. To publish those too, pass --own."]


def best_binding(batch: Batch) -> tuple[object, ...]:
    """Order the batches of one measurement, the one that knows best what it timed first.

    Nothing here depends on when a batch was loaded, and the id settles every tie.
    """
    is_contradicted = batch.timed_by == STATED and batch.binding.doubt == OTHER_SIZES
    is_unknown = batch.timed_by is None or is_contradicted
    is_from_format_1 = batch.provenance.rules == 1
    # A later appearance of the same values is a copy, whose history tells nothing.
    first_published = (0, batch.measured_at) if batch.measured_commit else (1, "")
    is_bound_elsewhere = batch.timed_commit not in (None, batch.commit)
    believed = batch.counts[PASSED] - batch.doubted - batch.counts["stale"]
    is_renamed = batch.binding.coverage is None
    return (
        is_unknown,
        is_from_format_1,
        first_published,
        is_bound_elsewhere,
        -believed,
        -batch.provenance.rules,
        batch.timed_by != STATED,
        batch.tree.release,
        is_renamed,
        batch.origin != UPSTREAM,
        batch.timing_file.observed_at,
        batch.file,
        batch.origin,
        batch.host,
        batch.id,
    )


def last_measurement(batches: Sequence[Batch]) -> Batch:
    """Take the last measurement among the batches of one host and mode, as it is best bound."""
    last = max(batches, key=_recency)
    same_values = [batch for batch in batches if _values_of(batch) == _values_of(last)]
    return min(same_values, key=best_binding)


def at_commit(batches: list[Batch], ref: str) -> list[Batch]:
    """Narrow a host's batches to those measured at a commit, or else to those stored with it.

    A batch's whole id names that batch.
    """
    measured_there = [
        b for b in batches if b.id == ref or (b.measured_commit or "").startswith(ref)
    ]
    return measured_there or select(batches, Filters([batches[0].origin], commits=[ref]))


def _values_of(batch: Batch) -> object:
    return batch.measurements or batch.timing_file.blob


def _recency(batch: Batch) -> tuple[str, int, int]:
    """Order a host's batches. A commit may bring back older values, and a file has its date."""
    measured_at, rerun = batch.measured_at or "", batch.timing_file.rerun
    if batch.origin == FILE or not batch.tree.committed_at:
        return measured_at, 0, rerun
    return max(batch.tree.committed_at, measured_at), batch.tree.sequence, rerun


def _match(kind: str, name: str, known: set[str]) -> list[str]:
    if kind in ("commit", "batch"):
        return [_match_prefix(kind, name, known)]
    if kind == "mode":
        return modes_named(name, known)
    if kind == "root":
        name = "/".join(part for part in name.split("/") if part not in ("", "."))
    return [match_name(kind, name, known)]


def _match_prefix(kind: str, prefix: str, known: Iterable[str]) -> str:
    names = sorted(known)
    found = [name for name in names if prefix and name.startswith(prefix.lower())]
    if len(found) == 1:
        return found[0]
    listed = some([name[:16] for name in found or names], 12) or "none"
    if found:
        raise UnknownNameError(f"The {kind} '{prefix}' is ambiguous. Write one of {listed}.")
    raise UnknownNameError(f"The store has no {kind} '{prefix}'. The store has {listed}.")


def complete_batches(stored: list[Batch], commit: str | None) -> dict[TimingPath, Batch]:
    """Return the batches of a commit's own files, if none is missing."""
    batches = {}
    files_present = set()
    for batch in stored:
        if batch.commit == commit and batch.binding.coverage:
            batches[batch.path] = batch
            files_present.add(batch.binding.coverage.present)
    return batches if files_present == {len(batches)} else {}


def ingested_commits(batches: Sequence[Batch]) -> list[str]:
    """List the commits that an ingest loaded, in the batches' order.

    A backfill of some hosts leaves neither all of a commit's files nor one that an older commit
    wrote.
    """
    files = {(batch.commit, batch.path) for batch in batches if batch.binding.coverage}
    files_stored = Counter(commit for commit, _ in files)
    commits = []
    for batch in batches:
        coverage = batch.binding.coverage
        if batch.commit and coverage:
            is_inherited = batch.commit != batch.measured_commit
            if is_inherited or files_stored[batch.commit] == coverage.present:
                commits.append(batch.commit)
    return list(dict.fromkeys(commits))
