"""Which baseline is best? `baseline`, `score` and the site all ask here."""

from collections import defaultdict
from collections.abc import Iterable

from etl.baselines.cautions import kinds_of
from etl.baselines.files import BaselineFile, Measurement
from etl.baselines.judgement import Judgement
from etl.core.defaults import FILE_VERDICTS
from etl.core.setup import UNKNOWN_SETUP, Setup


def best_first(candidates: Iterable[Judgement], setup: Setup = UNKNOWN_SETUP) -> list[Judgement]:
    """Rank the candidates for kernels of a setup, which is PyTorch's default unless it is stated.

    A copy of another candidate is left out, and so is a file whose levels are all in a better one.
    """
    by_label = sorted(candidates, key=lambda candidate: str(candidate.file.label))
    originals = {each.file.measurement for each in by_label if not each.file.original}
    ranked = []
    files_with_key: dict[str, list[Measurement]] = defaultdict(list)
    for candidate in sorted(
        by_label, key=lambda each: _merit(each, setup.conditions), reverse=True
    ):
        own, original = candidate.file.measurement, candidate.file.original
        if original and original.measurement in originals:
            continue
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


def _merit(candidate: Judgement, wanted: Setup) -> tuple[object, ...]:
    """Give the tests of the ranking. The first on which two files differ decides."""
    file = candidate.file
    has_precision = candidate.conditions.precision == wanted.precision
    return (
        candidate.serves and has_precision,
        candidate.serves,
        not file.is_withdrawn,
        -FILE_VERDICTS.index(candidate.verdict),
        candidate.conditions.departures == wanted.departures,
        not any(kind.lowers_rank for kind in kinds_of(candidate)),
        file.is_own,
        file.is_lead,
        len(candidate.agreeing_repositories),
        -len(candidate.slower_than),  # A slow baseline flatters.
        not candidate.is_twin,
        candidate.known,
        candidate.batch.measured_at or "",
        candidate.batch.timing_file.rerun,
    )
