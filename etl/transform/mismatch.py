"""Whether a kernel's results and a baseline timed the same thing."""

from collections.abc import Mapping, Sequence
from statistics import median

from etl.core.models import Entry, Problem, Result, Row
from etl.core.text import problem_number, three_digits
from etl.transform.evidence import is_impossible

# One kernel that cheats is suspect. This many, and this share of all, ran on other sizes.
_FEWEST = 3
_SHARE = 0.2
_FACTOR = 10
# The times of whole models say too little about their sizes.
_TELLING_LEVELS = "level1", "level2"


def is_same_gpu(a: str | None, b: str | None) -> bool:
    if not (a and b):
        return False
    return a.casefold().split() == b.casefold().split()


def too_fast(results: Mapping[int, Result], rows: Sequence[Row]) -> set[int]:
    """The results that break the memory bound of the baseline's problems."""
    return {
        number
        for row in rows
        if (number := problem_number(row.entry.problem)) is not None
        and number in results
        and row.facts
        and _breaks(results[number], row.entry, row.facts)
    }


def other_sizes(
    results: Mapping[int, Result],
    rows: Sequence[Row],
    speedups: Sequence[float],
    broken: int,
    later: Mapping[str, Problem],
) -> str | None:
    """The evidence, if there is any.

    `broken` counts the results that are `too_fast`. `later` has the problems of a later generation.
    """
    if len(speedups) < _FEWEST:
        return None
    middle = median(speedups)
    if broken >= _FEWEST and (broken >= _SHARE * len(speedups) or middle > _FACTOR):
        return (
            f"the results ran on smaller sizes: {broken} of {len(speedups)} finished "
            "before its inputs could have been read"
        )
    if not later or middle >= 1 / _FACTOR or rows[0].entry.level not in _TELLING_LEVELS:
        return None
    by_number = {
        problem_number(path.partition("/")[2]): facts
        for path, facts in later.items()
        if path.startswith(f"{rows[0].entry.level}/")
    }
    as_later = [
        row._replace(facts=by_number.get(problem_number(row.entry.problem))) for row in rows
    ]
    if len(too_fast(results, as_later)) >= _FEWEST:
        return None
    return (
        f"the results ran on larger sizes: they are {three_digits(1 / middle)} times slower at the "
        "median, and would be possible on the later problems"
    )


def _breaks(result: Result, entry: Entry, facts: Problem) -> bool:
    timed = entry._replace(mean=result.runtime, hardware=result.hardware or entry.hardware)
    return result.correct and is_impossible(timed, facts)
