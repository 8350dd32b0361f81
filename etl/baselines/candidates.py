"""The timing files that might be a baseline, each judged for one GPU without reading a problem."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from etl import transform
from etl.core.batch import Batch
from etl.core.binding import Provenance
from etl.core.defaults import UNVERIFIED, USABLE
from etl.core.licence import licence_name
from etl.core.models import PASSED
from etl.core.modes import usual_mode
from etl.core.rows import Row, StoredRow, TimingSet, row_counts
from etl.core.text import commonest
from etl.core.today import Today
from etl.provenance.standing import standing
from etl.provenance.verdict import Assessment, assess
from etl.resolve.labels import Label, shortest_label
from etl.results import BaselineSummary
from etl.store.selection import best_binding
from etl.store.table import Part, Table
from etl.transform.findings import stored_faults
from etl.transform.gpu_names import gpu_key
from etl.transform.names import family

Measurement = frozenset[tuple[str, str]]
"""Each level of a file, with the key of its values."""


class BaselineFile(NamedTuple):
    """One measurement, from the store, a source or the disk. Only a stored batch has `files`."""

    label: Label
    batch: Batch
    provenance: Provenance
    rows: list[StoredRow]
    measurement: Measurement
    faults: list[str]
    """The kinds of finding that make the file unreliable."""
    licence: str | None = None

    @property
    def gpus(self) -> set[str]:
        """The names of the GPUs that it has timings of."""
        return {row.hardware for row in self.rows if row.status == PASSED and row.hardware}


class Candidate(NamedTuple):
    """A file as the baseline of one GPU, for the problems of one today."""

    file: BaselineFile
    today: Today
    hardware: str | None
    precision: str | None
    """The one that most of the file's timings state, if any state one."""
    assessment: Assessment
    """Of the whole file."""
    timings: int
    """How many timings it has of the GPU."""
    usable: list[StoredRow]
    """Those that a speedup may divide by."""

    @property
    def batch(self) -> Batch:
        """The file with the problems that it is bound to."""
        return self.file.batch

    @property
    def mode(self) -> str:
        """How PyTorch was run."""
        return usual_mode(self.batch.mode)

    @property
    def current(self) -> int:
        """How many timings are usable."""
        return len(self.usable)

    @property
    def assumed(self) -> int:
        """How many of the usable timings rest on an assumption."""
        return len({row.path for row in self.usable}.intersection(self.assessment.assumed))

    @property
    def serves(self) -> bool:
        """Whether it may be recommended."""
        return self.current > 0 and self.assessment.verdict in (USABLE, UNVERIFIED)

    def summary(self) -> BaselineSummary:
        """Describe it as `baseline --json` does."""
        file, batch = self.file, self.batch
        return {
            "label": str(file.label),
            "origin": batch.origin,
            "host": batch.host,
            "mode": batch.mode,
            "hardware": self.hardware,
            "precision": self.precision,
            "verdict": self.assessment.verdict,
            "current": self.current,
            "assumed": self.assumed,
            "timings": self.timings,
            "serves": self.serves,
            "faults": file.faults,
            "date": batch.measured_at,
            "licence": file.licence,
            "batch": batch.id,
            "root": file.label.root,
        }


class StoredFiles(NamedTuple):
    """Each measurement once, and the replaced batches that no label can name."""

    files: list[BaselineFile]
    unnamed: list[Batch]


def stored_files(table: Table, batches: Iterable[Batch]) -> StoredFiles:
    """Read each measurement among the batches, under the best binding that has a label."""
    by_host = defaultdict(list)
    for batch in table.store.batches.values():
        by_host[batch.origin, batch.host].append(batch)
    bindings: dict[Measurement, list[Batch]] = defaultdict(list)
    for batch in sorted(batches, key=best_binding):
        bindings[frozenset(table.keys(batch).items())].append(batch)
    found = StoredFiles([], [])
    for same_values in bindings.values():
        for batch in same_values:
            label = shortest_label(batch, by_host[batch.origin, batch.host])
            if label:
                found.files.append(_read_stored(table, batch, label))
                break
        else:
            found.unnamed.append(same_values[0])
    return found


def unstored_file(label: Label, timings: TimingSet) -> BaselineFile:
    """Take a file of a source or of the disk as it would be stored."""
    rows = [_as_stored(row) for row in timings.rows]
    batch = Batch(binding=timings.binding, transform=transform.VERSION, counts=row_counts(rows))
    measurement = frozenset(timings.measurements.items())
    return BaselineFile(label, batch, batch.provenance, rows, measurement, stored_faults(rows))


def judge_file(file: BaselineFile, today: Today, gpus: Collection[str]) -> Candidate:
    """Judge a file for the one of these GPUs that it has the most usable timings of."""
    keys = set(map(gpu_key, gpus))
    by_gpu: dict[str, list[StoredRow]] = defaultdict(list)
    for row in file.rows:
        if row.status == PASSED and gpu_key(row.hardware) in keys:
            by_gpu[gpu_key(row.hardware)].append(row)

    def usable(rows: list[StoredRow]) -> list[StoredRow]:
        return [row for row in rows if standing(row, file.provenance, today).is_usable]

    rows = max(by_gpu.values(), key=lambda rows: (len(usable(rows)), len(rows)), default=[])
    return Candidate(
        file=file,
        today=today,
        hardware=commonest(row.hardware for row in rows),
        precision=commonest(row.precision for row in file.rows),
        assessment=assess(file.rows, file.provenance, today, file.faults),
        timings=len(rows),
        usable=usable(rows),
    )


def _read_stored(table: Table, batch: Batch, label: Label) -> BaselineFile:
    rows = table.stored(Part(batch))
    return BaselineFile(
        label=label,
        batch=batch,
        provenance=table.provenance(batch),
        rows=rows,
        measurement=frozenset(table.keys(batch).items()),
        faults=stored_faults(rows),
        licence=licence_name(table.store.timings_licence(batch)),
    )


def _as_stored(row: Row) -> StoredRow:
    entry = row.entry
    return StoredRow(
        level=entry.level,
        problem=entry.problem,
        status=entry.status,
        reason=entry.reason,
        family=family(entry.level, entry.problem),
        stale=row.stale,
        problem_version=row.problem_version,
        hardware=entry.hardware,
        precision=entry.precision,
        doubt=row.doubt,
    )
