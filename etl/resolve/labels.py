"""A timing file's name, `[ORIGIN:]HOST[/MODE][@REF]`: how it is read, and how it is written."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple, Self

from etl.core.batch import Batch
from etl.errors import UnknownNameError
from etl.store.selection import at_commit, last_measurement
from etl.store.sync_record import Histories, Withdrawn

_SHORT = 7


class Label(NamedTuple):
    """The parts of a name. All but the host may be left out."""

    host: str
    mode: str = ""
    ref: str | None = None
    origin: str | None = None
    root: str | None = None
    """The --root to pass with it, if the host lies in several trees."""

    @classmethod
    def readings(cls, text: str) -> Iterator[Self]:
        """Yield the ways to split `HOST[/MODE][@REF]`, the whole first: a host may hold an @."""
        splits = [(text, "")]
        splits += [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == "@"]
        for file, ref in splits:
            host, _, mode = file.partition("/")
            if "@" not in mode:
                yield cls(host, mode, ref or None)

    def __str__(self) -> str:
        origin = f"{self.origin}:" if self.origin else ""
        mode = f"/{self.mode}" if self.mode else ""
        ref = f"@{self.ref}" if self.ref else ""
        return f"{origin}{self.host}{mode}{ref}"

    def last_measurements(
        self, of_host: list[Batch], withdrawn: Withdrawn, histories: Histories
    ) -> dict[str, Batch]:
        """Find, for each mode, the batch that it stands for among those of its host and tree.

        A rerun that was reverted is not the last.
        """
        by_mode = defaultdict(list)
        for batch in at_commit(of_host, self.ref) if self.ref else of_host:
            by_mode[batch.mode].append(batch)
        gone = withdrawn.get(of_host[0].source, set())
        found = {}
        for mode, of_mode in by_mode.items():
            batches = [batch for batch in of_mode if not histories.is_ruled_out(batch)] or of_mode
            standing = [batch for batch in batches if gone.isdisjoint(batch.measurements.values())]
            found[mode] = last_measurement(batches if self.ref else standing or batches)
        return found


def shortest_labels(
    of_host: list[Batch], withdrawn: Withdrawn, histories: Histories
) -> dict[str, Label]:
    """Name a host's batches, by their ids. A later file of a commit may leave one no name."""
    has_several_trees = len({batch.root for batch in of_host}) > 1
    in_question: dict[tuple[str, str], list[Batch]] = defaultdict(list)
    for batch in of_host:
        for start in {"", *(commit[:_SHORT] for commit in _commits(batch))}:
            in_question[batch.root, start].append(batch)

    @cache
    def meant(label: Label, root: str) -> Batch | None:
        batches = in_question[root, (label.ref or "")[:_SHORT]]
        with suppress(UnknownNameError):  # Two commits may start with these digits.
            return label.last_measurements(batches, withdrawn, histories).get(label.mode)
        return None

    labels = {}
    for batch in of_host:
        root, commits = batch.root if has_several_trees else None, _commits(batch)
        for ref in (None, *(commit[:_SHORT] for commit in commits), *commits):
            label = Label(batch.host, batch.mode, ref, batch.origin, root or None)
            if meant(label, batch.root) is batch:
                labels[batch.id] = label
                break
    return labels


def _commits(batch: Batch) -> list[str]:
    return [commit for commit in (batch.measured_commit, batch.commit) if commit]
