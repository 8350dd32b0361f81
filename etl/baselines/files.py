"""A timing file as it is judged: in stored form, whether it is stored, in a source or on disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from etl.core.batch import Batch
from etl.core.binding import TreeKey
from etl.core.licence import licence_name
from etl.core.models import FILE
from etl.core.modes import EAGER, usual_mode
from etl.core.problem_path import level_and_number
from etl.core.rows import StoredRow, TimingSet
from etl.core.summaries import Written
from etl.core.today import Today, name_origin
from etl.resolve.labels import Label
from etl.resolve.resolver import ResolvedTimings
from etl.store.table import Table
from etl.transform.gpu_names import is_same_chip

Measurement = frozenset[str]
"""The key of the values of each level of a file."""


@dataclass(frozen=True, kw_only=True, eq=False)
class BaselineFile:
    """One measurement, and what is known of where it comes from."""

    label: Label
    batch: Batch
    read_rows: Callable[[], list[StoredRow]]
    today: Today
    """What judges it, unless other versions are wanted."""
    owner: TreeKey
    """The source that it belongs to, which may be another than the one that stored it."""
    host: str
    mode: str
    """A file whose name does not tell is taken to be eager."""
    claim: Written | None
    """What it says of itself, if `baseline -o` wrote it."""
    licence: str | None = None
    resolved: ResolvedTimings | None = None
    """Set unless it is the store's."""
    is_lead: bool = False
    is_own: bool = False
    is_withdrawn: bool = False
    is_superseded: bool = False
    """Whether a force-push took it from its source's history."""
    caveats: Sequence[str] = ()
    original: "BaselineFile | None" = None
    """Set if it is a copy, which has the owner, the host and the mode of this file."""

    @property
    def rows(self) -> list[StoredRow]:
        """Its rows, which a stored file reads only when they are needed."""
        return self.read_rows()

    @cached_property
    def measurement(self) -> Measurement:
        """What is equal in two files of equal values."""
        return frozenset(self.batch.measurements.values())

    @property
    def name(self) -> str:
        """The host and its source, for a sentence."""
        return f"{self.host} from {name_origin(self.owner.origin)}"

    @cached_property
    def gpus(self) -> set[str]:
        """The names of the GPUs that it has timings of."""
        return {row.hardware for row in self.rows if row.hardware}

    @cached_property
    def fingerprints(self) -> frozenset[int]:
        """The fingerprint of each of its timings."""
        return frozenset(fingerprint(row) for row in self.rows if row.mean_ns)

    def timed_chip_of(self, gpu: str | None) -> bool:
        """Tell whether it has timings of a GPU or of that GPU's twin."""
        return any(is_same_chip(name, gpu) for name in self.gpus)


def stored_file(table: Table, batch: Batch, label: Label) -> BaselineFile:
    """Take a batch of the store."""
    claim = None
    if batch.origin == FILE:
        claim = table.parsers.timings(table.store.timing(batch), batch.label).written
    return BaselineFile(
        label=label,
        batch=table.completed(batch),
        read_rows=partial(table.rows, batch),
        today=table.todays.of_batch(batch),
        owner=batch.source,
        host=batch.host,
        mode=usual_mode(batch.mode),
        claim=claim,
        licence=licence_name(table.store.timings_licence(batch)),
    )


def unstored_file(
    label: Label, resolved: ResolvedTimings, timings: TimingSet, today: Today
) -> BaselineFile:
    """Take a file of a source or of the disk as a load would store it."""
    from etl.transform.runs import Deriver  # Loads pydantic, which a store alone can spare.

    batch, _, rows, _ = Deriver().derive(timings)
    return BaselineFile(
        label=label,
        batch=batch,
        read_rows=lambda: rows,
        today=today,
        owner=batch.source,
        host=batch.host,
        mode=usual_mode(batch.mode) or EAGER,
        claim=timings.written if batch.origin == FILE else None,
        resolved=resolved,
    )


def fingerprint(row: StoredRow) -> int:
    """Hash what two timings have in common only if one is a copy, under any name of the problem."""
    return hash((level_and_number(row.path) or row.path, row.mean_ns, row.std_ns, row.max_ns))
