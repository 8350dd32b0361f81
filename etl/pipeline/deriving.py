"""Runs the transform over a group of batches."""

from collections import Counter
from collections.abc import Sequence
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
        self._imported: Transformer | None = None

    def read_modules(self, jobs: Sequence[Job]) -> None:
        """Optional: reads on two cores what `derive` would read as it goes."""
        timed = (
            module
            for job in jobs
            for entry in job.timings.entries
            if (module := job.inputs.modules.get(entry.path))
        )
        with reading(self._reader, timed):
            self._transformer()

    def derive(self, job: Job) -> tuple[Job, Derived]:
        """The job, its batch now counted, and what it derives to."""
        derived = self._transformer().derive(job.batch, job.timings, job.inputs.modules)
        return job._replace(batch=_counted(job.batch, derived)), derived

    def _transformer(self) -> "Transformer":
        if self._imported is None:
            from etl.transform.batches import Transformer

            self._imported = Transformer(self._reader)
        return self._imported


def _counted(batch: Batch, derived: Derived) -> Batch:
    counts = Counter(row["status"] for row in derived.rows)
    counts["stale"] = sum(bool(row["stale"]) for row in derived.rows)
    return batch._replace(counts={name: counts[name] for name in COUNTS})
