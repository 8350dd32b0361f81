"""Writes the name under which `check`, `score` and `compare` find one stored batch."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from etl.core.batch import Batch
from etl.errors import UnknownNameError
from etl.store.selection import at_commit, last_measurement


class Label(NamedTuple):
    """`ORIGIN:HOST/MODE[@REF]`, and the --root to pass if the host lies in several trees."""

    text: str
    root: str | None


class Labels:
    """The shortest label of each of a store's batches, by the resolver's own rules."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self._by_host: dict[tuple[str, str], list[Batch]] = defaultdict(list)
        for batch in batches:
            self._by_host[batch.origin, batch.host].append(batch)

    def of(self, batch: Batch) -> Label | None:
        """Name a batch. Return None if a later file of the same commit takes every name."""
        of_host = self._by_host[batch.origin, batch.host]
        of_tree = [other for other in of_host if other.root == batch.root]
        root = batch.root if batch.root and len(of_tree) < len(of_host) else None
        name = f"{batch.origin}:{batch.host}/{batch.mode}"
        if _is_chosen(batch, of_tree):
            return Label(name, root)
        commits = [commit for commit in (batch.measured_commit, batch.commit) if commit]
        for ref in [commit[:7] for commit in commits] + commits:
            try:
                there = at_commit(of_tree, ref)
            except UnknownNameError:
                continue  # Two commits start with these digits.
            if _is_chosen(batch, there):
                return Label(f"{name}@{ref}", root)
        return None


def _is_chosen(batch: Batch, batches: list[Batch]) -> bool:
    """Tell whether `resolve_stored` takes this batch from among those of its mode."""
    of_mode = [other for other in batches if other.mode == batch.mode]
    return bool(of_mode) and last_measurement(of_mode).id == batch.id
