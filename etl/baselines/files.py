"""A timing file as the ranking reads it, whether it is stored, in a source or on the disk."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from etl import transform
from etl.core.batch import Batch
from etl.core.binding import Provenance, TreeKey
from etl.core.licence import licence_name
from etl.core.models import PASSED
from etl.core.modes import EAGER, usual_mode
from etl.core.rows import Row, StoredRow, TimingSet, row_counts
from etl.core.summaries import Caution, Written
from etl.core.today import Today, name_origin
from etl.resolve.labels import Label
from etl.resolve.resolver import ResolvedTimings
from etl.store.table import Part, Table
from etl.transform.findings import has_tf32
from etl.transform.gpu_names import is_same_chip
from etl.transform.names import family
from etl.transform.timings import nanoseconds

Measurement = frozenset[str]
"""The key of the values of each level of a file."""


class BaselineFile(NamedTuple):
    """One measurement, and what is known of where it comes from."""

    label: Label
    batch: Batch
    provenance: Provenance
    rows: list[StoredRow]
    keys: Mapping[str, str]
    """The key of each level's measurement."""
    today: Today
    """What judges it, unless other versions are wanted."""
    is_tf32: bool
    owner: TreeKey
    """The source that it belongs to, which may be another than the one that stored it."""
    host: str
    """The machine. A copy has that of its original."""
    licence: str | None = None
    resolved: ResolvedTimings | None = None
    """Set unless it is the store's."""
    is_lead: bool = False
    is_own: bool = False
    is_withdrawn: bool = False
    caveats: Sequence[str] = ()
    carried: Sequence[Caution] = ()
    """The cautions in a file that `baseline -o` wrote, which only its store could work out."""

    @property
    def measurement(self) -> Measurement:
        """What is equal in two files of equal values."""
        return frozenset(self.keys.values())

    @property
    def mode(self) -> str:
        """How PyTorch was run. A file whose name does not tell is taken to be eager."""
        return usual_mode(self.batch.mode) or EAGER

    @property
    def name(self) -> str:
        """The host and its source, for a sentence."""
        return f"{self.host} from {name_origin(self.owner.origin)}"

    @property
    def gpus(self) -> set[str]:
        """The names of the GPUs that it has timings of."""
        return {row.hardware for row in self.rows if row.status == PASSED and row.hardware}

    def timed_chip_of(self, gpu: str | None) -> bool:
        """Tell whether it has timings of a GPU or of that GPU's twin."""
        return any(is_same_chip(name, gpu) for name in self.gpus)


def stored_file(table: Table, batch: Batch, label: Label) -> BaselineFile:
    """Read a batch's rows."""
    return BaselineFile(
        label=label,
        batch=batch,
        provenance=table.provenance(batch),
        rows=table.stored(Part(batch)),
        keys=table.keys(batch),
        today=table.todays.of_batch(batch),
        is_tf32=table.has_tf32(batch),
        owner=batch.source,
        host=batch.host,
        licence=licence_name(table.store.timings_licence(batch)),
    )


def unstored_file(
    label: Label, resolved: ResolvedTimings, timings: TimingSet, today: Today
) -> BaselineFile:
    """Take a file of a source or of the disk as it would be stored."""
    rows = [_as_stored(row) for row in timings.rows]
    batch = Batch(binding=timings.binding, transform=transform.VERSION, counts=row_counts(rows))
    return BaselineFile(
        label=label,
        batch=batch,
        provenance=batch.provenance,
        rows=rows,
        keys=timings.measurements,
        today=today,
        is_tf32=has_tf32(timings),
        owner=batch.source,
        host=batch.host,
        resolved=resolved,
    )


def as_written(file: BaselineFile, written: Written | None) -> BaselineFile:
    """Give a file that `baseline -o` wrote to the machine that it names."""
    if written is None:
        return file
    owner = TreeKey(written.repository, "")
    return file._replace(owner=owner, host=written.host, is_own=False, carried=written.cautions)


def _as_stored(row: Row) -> StoredRow:
    entry = row.entry
    is_passed = entry.status == PASSED
    return StoredRow(
        level=entry.level,
        problem=entry.problem,
        status=entry.status,
        reason=entry.reason,
        family=family(entry.level, entry.problem),
        stale=row.stale,
        problem_version=row.problem_version,
        mean_ns=_nanoseconds(entry.mean) if is_passed else None,
        max_ns=_nanoseconds(entry.max),
        std_ns=_nanoseconds(entry.std),
        samples=entry.trials,
        hardware=entry.hardware,
        precision=entry.precision,
        doubt=row.doubt,
    )


def _nanoseconds(milliseconds: float | None) -> int | None:
    return None if milliseconds is None else nanoseconds(milliseconds)


def figures_of(row: StoredRow) -> tuple[int | None, ...]:
    """Give what two timings have in common only if one is a copy."""
    return row.mean_ns, row.std_ns, row.max_ns
