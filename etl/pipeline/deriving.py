"""Runs the transform over a group of batches."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from etl.models import COUNTS, Batch, Derived, Inputs
from etl.pipeline.background import reading
from etl.transform.problems import ProblemReader
from etl.transform.timings import TimingFile

if TYPE_CHECKING:
    from etl.transform.batches import Transformer


class Job(NamedTuple):
    batch: Batch
    inputs: Inputs
    timings: TimingFile
    place: str


class Deriver:
    def __init__(self) -> None:
        self._reader = ProblemReader()

    def derive(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Derived]]:
        """Each job, its batch now counted, with what it derives to."""
        timed = (
            module
            for job in jobs
            for entry in job.timings.entries
            if (module := job.inputs.modules.get(entry.path))
        )
        with reading(self._reader, timed):
            transformer = self._transformer
        for job in jobs:
            derived = transformer.derive(job.batch, job.timings, job.inputs.modules)
            yield job._replace(batch=_counted(job.batch, derived)), derived

    @cached_property
    def _transformer(self) -> "Transformer":
        from etl.transform.batches import Transformer

        return Transformer(self._reader)


def _counted(batch: Batch, derived: Derived) -> Batch:
    counts = Counter(row["status"] for row in derived.rows)
    counts["stale"] = sum(bool(row["stale"]) for row in derived.rows)
    return batch._replace(counts={name: counts[name] for name in COUNTS})
