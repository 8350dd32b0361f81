"""Which baseline is best? `baseline`, `score` and the site all ask here."""

from collections import defaultdict
from collections.abc import Iterable

from etl.baselines.cautions import SLOWER, cautions
from etl.baselines.files import BaselineFile, Measurement
from etl.baselines.judgement import Candidate
from etl.core.defaults import FILE_VERDICTS
from etl.core.models import USUAL_PRECISION


def best_first(candidates: Iterable[Candidate], precision: str | None = None) -> list[Candidate]:
    """Rank the candidates for kernels of a precision, which is fp32 unless it is stated.

    A file whose levels are all in one better file is a shard of it, and is left out.
    """

    def merit(candidate: Candidate) -> tuple[object, ...]:
        return (
            *_merit_alone(candidate, precision),
            len(candidate.agreeing_repositories),
            # A slow baseline flatters.
            -len(candidate.slower_than),
            not candidate.is_twin,
            candidate.known,
            candidate.batch.measured_at or "",
            candidate.batch.timing_file.rerun,
        )

    by_label = sorted(candidates, key=lambda candidate: str(candidate.file.label))
    ranked = []
    files_with_key: dict[str, list[Measurement]] = defaultdict(list)
    for candidate in sorted(by_label, key=merit, reverse=True):
        own = candidate.file.measurement
        if not any(own <= better for key in own for better in files_with_key[key]):
            ranked.append(candidate)
            for key in own:
                files_with_key[key].append(own)
    return ranked


def is_shard(file: BaselineFile, others: Iterable[BaselineFile]) -> bool:
    """Tell whether a file only repeats levels of another, under a mode such as `torch-level1`.

    Within one mode, `best_first` leaves such a file out.
    """
    return any(
        file.mode.startswith(f"{other.mode}-") and file.measurement <= other.measurement
        for other in others
    )


def _merit_alone(candidate: Candidate, precision: str | None) -> tuple[object, ...]:
    """Give the steps that need no peers."""
    file = candidate.file
    has_precision = (candidate.precision or USUAL_PRECISION) == (precision or USUAL_PRECISION)
    return (
        candidate.serves and has_precision,
        candidate.serves,
        not file.is_withdrawn,
        -FILE_VERDICTS.index(candidate.assessment.verdict),
        all(caution["kind"] == SLOWER for caution in cautions(candidate)),
        file.is_own,
        file.is_lead,
    )
