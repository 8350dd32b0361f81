"""Chooses batches by the filters that `export`, `remove` and `etl.table` share."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from etl.core.models import PASSED, SAMPLE, Batch
from etl.core.modes import match_mode
from etl.core.text import match_name, some
from etl.errors import UnknownNameError


class Filters(NamedTuple):
    """A batch must fit every filter that is given, and any one of its values."""

    origins: Collection[str] = ()
    hosts: Sequence[str] = ()
    modes: Sequence[str] = ()
    commits: Sequence[str] = ()
    batches: Sequence[str] = ()
    roots: Sequence[str] = ()


KINDS = "origin", "host", "mode", "commit", "batch", "root"


def select(batches: Iterable[Batch], filters: Filters) -> list[Batch]:
    stored = chosen = list(batches)
    for kind, wanted in zip(KINDS, filters, strict=True):
        if wanted:
            field = "id" if kind == "batch" else kind
            known = {getattr(batch, field) for batch in stored} - {None}
            names = {_match(kind, name, known) for name in wanted}
            chosen = [batch for batch in chosen if getattr(batch, field) in names]
    real = [batch for batch in chosen if batch.origin != SAMPLE]
    asked_for_sample = (
        filters.origins or filters.batches or (not real and (filters.hosts or filters.commits))
    )
    if not asked_for_sample and any(batch.origin != SAMPLE for batch in stored):
        chosen = real
    return sorted(chosen, key=lambda batch: (batch.origin, batch.host, batch.mode, batch.age))


def _match(kind: str, name: str, known: set[str]) -> str:
    if kind in ("commit", "batch"):
        return _match_prefix(kind, name, known)
    if kind == "root":
        name = "/".join(part for part in name.split("/") if part not in ("", "."))
    return match_mode(name, known) if kind == "mode" else match_name(kind, name, known)


def _match_prefix(kind: str, prefix: str, known: Iterable[str]) -> str:
    names = sorted(known)
    found = [name for name in names if prefix and name.startswith(prefix.lower())]
    if len(found) == 1:
        return found[0]
    listed = some([name[:16] for name in found or names], 12) or "none"
    if found:
        raise UnknownNameError(f"{kind} '{prefix}' is ambiguous: {listed}")
    raise UnknownNameError(f"the store has no {kind} '{prefix}'; it has {listed}")


def best_binding(batch: Batch) -> tuple[object, ...]:
    """Orders the batches of one measurement, the one with the modules that it timed first."""
    elsewhere = batch.timed_commit not in (None, batch.commit)
    believed = batch.counts[PASSED] - batch.doubted - batch.counts["stale"]
    untraced, renamed = not batch.traced, batch.files_written is None
    return (
        elsewhere,
        -believed,
        untraced,
        batch.release,
        renamed,
        batch.age,
        batch.origin,
        batch.host,
    )
