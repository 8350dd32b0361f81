"""The stored timing files that might serve as a baseline, judged without reading a problem."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from etl.core.batch import Batch
from etl.core.defaults import FILE_VERDICTS, UNVERIFIED, USABLE
from etl.core.licence import licence_name
from etl.core.models import PASSED, may_be_fp32
from etl.core.modes import usual_mode
from etl.core.rows import StoredRow
from etl.core.text import commonest
from etl.provenance.standing import standing
from etl.provenance.verdict import Assessment, assess
from etl.resolve.labels import Label, shortest_label
from etl.results import BaselineSummary
from etl.store.selection import best_binding
from etl.store.table import Part, Table
from etl.transform.findings import stored_faults

_Measurement = frozenset[tuple[str, str]]
"""Each level of a file, with its key."""


class Candidate(NamedTuple):
    """A stored timing file as the baseline of one GPU. The assessment is of the whole file."""

    batch: Batch
    label: Label
    hardware: str | None
    precision: str | None
    """The one that most of the file's timings state, if any state one."""
    assessment: Assessment
    faults: list[str]
    """The kinds of finding that make the file unreliable."""
    licence: str | None
    timings_by_gpu: Counter[str | None]
    current_by_gpu: Counter[str | None]
    assumed_by_gpu: Counter[str | None]
    """Those of the current timings that rest on an assumption."""

    @property
    def origin(self) -> str:
        """The repository that the file came from, or `file`, `folder` or `sample`."""
        return self.batch.origin

    @property
    def host(self) -> str:
        """The name of the file's folder."""
        return self.batch.host

    @property
    def mode(self) -> str:
        """How PyTorch was run."""
        return usual_mode(self.batch.mode)

    @property
    def date(self) -> str | None:
        """When the file's values first appeared."""
        return self.batch.measured_at

    @property
    def current(self) -> int:
        """How many of this GPU's timings are for today's problems, and not doubted."""
        return self.current_by_gpu[self.hardware]

    @property
    def serves(self) -> bool:
        """Whether it may be recommended."""
        return self.current > 0 and self.assessment.verdict in (USABLE, UNVERIFIED)

    def summary(self) -> BaselineSummary:
        """Describe it as `baseline --json` does."""
        return {
            "label": str(self.label),
            "origin": self.origin,
            "host": self.host,
            "mode": self.batch.mode,
            "hardware": self.hardware,
            "precision": self.precision,
            "verdict": self.assessment.verdict,
            "current": self.current,
            "assumed": self.assumed_by_gpu[self.hardware],
            "timings": self.timings_by_gpu[self.hardware],
            "serves": self.serves,
            "faults": self.faults,
            "date": self.date,
            "licence": self.licence,
            "batch": self.batch.id,
            "root": self.label.root,
        }


class Candidates(NamedTuple):
    """The candidates, best first, and the replaced batches that no label can name."""

    ranked: list[Candidate]
    unnamed: list[Batch]


def find_candidates(table: Table, batches: Iterable[Batch]) -> Candidates:
    """Judge each measurement among the batches once, under its best binding and its main GPU."""
    bindings: dict[_Measurement, list[Batch]] = defaultdict(list)
    for batch in sorted(batches, key=best_binding):
        bindings[_measurement(table, batch)].append(batch)
    by_host = defaultdict(list)
    for batch in table.store.batches.values():
        by_host[batch.origin, batch.host].append(batch)
    found, unnamed = [], []
    for same_values in bindings.values():
        for batch in same_values:
            label = shortest_label(batch, by_host[batch.origin, batch.host])
            if label:
                found.append(_judge(table, batch, label))
                break
        else:
            unnamed.append(same_values[0])
    return Candidates(_without_shards(table, _best_first(found)), unnamed)


def for_gpus(candidates: Iterable[Candidate], gpus: Collection[str]) -> list[Candidate]:
    """Keep the candidates that timed one of these GPUs, and rank them by that GPU's timings."""
    fitting = []
    for candidate in candidates:
        own = [gpu for gpu in candidate.timings_by_gpu if gpu in gpus]
        if own:
            hardware = _main_gpu(own, candidate.current_by_gpu, candidate.timings_by_gpu)
            fitting.append(candidate._replace(hardware=hardware))
    return _best_first(fitting)


def _judge(table: Table, batch: Batch, label: Label) -> Candidate:
    rows = table.stored(Part(batch))
    faults = stored_faults(rows)
    timings = Counter(row.hardware for row in rows if row.status == PASSED)
    usable = usable_rows(table, batch, rows)
    current = Counter(row.hardware for row in usable)
    assessment = assess(rows, table.provenance(batch), table.todays.of_batch(batch), faults)
    assumed = set(assessment.assumed)
    return Candidate(
        batch=batch,
        label=label,
        hardware=_main_gpu(timings, current, timings),
        precision=commonest(row.precision for row in rows),
        assessment=assessment,
        faults=faults,
        licence=licence_name(table.store.timings_licence(batch)),
        timings_by_gpu=timings,
        current_by_gpu=current,
        assumed_by_gpu=Counter(row.hardware for row in usable if row.path in assumed),
    )


def usable_rows(table: Table, batch: Batch, rows: Sequence[StoredRow]) -> list[StoredRow]:
    """List the rows that a speedup on today's problems may divide by."""
    provenance, today = table.provenance(batch), table.todays.of_batch(batch)
    return [row for row in rows if standing(row, provenance, today).is_usable]


def _main_gpu(
    gpus: Iterable[str | None], current: Counter[str | None], timings: Counter[str | None]
) -> str | None:
    return max(gpus, key=lambda gpu: (current[gpu], timings[gpu]), default=None)


def _best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    def merit(candidate: Candidate) -> tuple[bool, int, int, str]:
        verdict = FILE_VERDICTS.index(candidate.assessment.verdict)
        is_preferred = candidate.serves and may_be_fp32(candidate.precision)
        return is_preferred, -verdict, candidate.current, candidate.date or ""

    by_label = sorted(candidates, key=lambda candidate: str(candidate.label))
    return sorted(by_label, key=merit, reverse=True)


def _without_shards(table: Table, ranked: list[Candidate]) -> list[Candidate]:
    """Drop each file whose levels are all in one better file."""
    kept: dict[_Measurement, Candidate] = {}
    for candidate in ranked:
        own = _measurement(table, candidate.batch)
        if not any(own <= better for better in kept):
            kept[own] = candidate
    return list(kept.values())


def _measurement(table: Table, batch: Batch) -> _Measurement:
    return frozenset(table.keys(batch).items())
