"""Which baseline is best? `baseline`, `score` and the site all ask here."""

from collections.abc import Collection, Iterable

from etl.baselines.candidates import BaselineFile, Candidate, Measurement, judge_file
from etl.core.defaults import FILE_VERDICTS
from etl.core.models import USUAL_PRECISION
from etl.store.table import Table


def best_first(candidates: Iterable[Candidate], precision: str | None = None) -> list[Candidate]:
    """Rank the candidates for kernels of a precision, which is fp32 unless it is stated.

    A file whose levels are all in one better file is a shard of it, and is left out.
    """

    def merit(candidate: Candidate) -> tuple[object, ...]:
        has_precision = (candidate.precision or USUAL_PRECISION) == (precision or USUAL_PRECISION)
        return (
            candidate.serves and has_precision,
            -FILE_VERDICTS.index(candidate.assessment.verdict),
            candidate.current,
            candidate.batch.measured_at or "",
        )

    by_label = sorted(candidates, key=lambda candidate: str(candidate.file.label))
    kept: dict[Measurement, Candidate] = {}
    for candidate in sorted(by_label, key=merit, reverse=True):
        own = candidate.file.measurement
        if not any(own <= better for better in kept):
            kept[own] = candidate
    return list(kept.values())


def rank_stored(
    table: Table, files: Iterable[BaselineFile], gpus: Collection[str] | None
) -> list[Candidate]:
    """Rank the stored files of some GPUs, or all files, for today's problems."""
    return best_first(
        judge_file(file, table.todays.of_batch(file.batch), gpus or file.gpus)
        for file in files
        if gpus is None or file.gpus.intersection(gpus)
    )
