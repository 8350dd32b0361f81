"""Whether a kernel's results and a baseline timed the same thing."""

from collections.abc import Mapping, Sequence
from statistics import median

from etl.core.models import Entry, Problem, Result
from etl.core.rows import Row
from etl.core.text import problem_number, three_digits
from etl.transform.evidence import is_impossible

# One kernel that cheats is suspect. This many, and this share of all, ran on other sizes.
_FEWEST_RESULTS = 3
_TOO_FAST_SHARE = 0.2
# A median speedup or slowdown beyond this factor points to other sizes.
_TELLING_FACTOR = 10
# The times of whole models say too little about their sizes.
_TELLING_LEVELS = "level1", "level2"


def is_same_gpu(a: str | None, b: str | None) -> bool:
    """Tell whether two GPU names are both known, and equal but for case and spacing."""
    if not (a and b):
        return False
    return a.casefold().split() == b.casefold().split()


def too_fast(results: Mapping[int, Result], rows: Sequence[Row]) -> set[int]:
    """Find the problem numbers whose results break the memory bound of the baseline's problem."""
    numbers = set()
    for row in rows:
        number = problem_number(row.entry.problem)
        if number is None or number not in results or row.timed_facts is None:
            continue
        if _breaks_memory_bound(results[number], row.entry, row.timed_facts):
            numbers.add(number)
    return numbers


def describe_size_mismatch(
    results: Mapping[int, Result],
    rows: Sequence[Row],
    speedups: Sequence[float],
    broken: int,
    later: Mapping[str, Problem],
) -> str | None:
    """Word the evidence that results ran on other sizes than the baseline, if there is any.

    `broken` counts the results that are `too_fast`. `later` has the problems of a later generation.
    """
    if len(speedups) < _FEWEST_RESULTS:
        return None
    median_speedup = median(speedups)
    if broken >= _FEWEST_RESULTS and (
        broken >= _TOO_FAST_SHARE * len(speedups) or median_speedup > _TELLING_FACTOR
    ):
        return (
            f"the results ran on smaller sizes: {broken} of {len(speedups)} finished "
            "before their inputs could have been read"
        )
    if not later or median_speedup >= 1 / _TELLING_FACTOR:
        return None
    level = rows[0].entry.level
    if level not in _TELLING_LEVELS:
        return None
    later_rows = _with_problems(rows, level, later)
    if len(too_fast(results, later_rows)) >= _FEWEST_RESULTS:
        return None
    slowdown = three_digits(1 / median_speedup)
    return (
        f"the results ran on larger sizes: they are {slowdown} times slower at the "
        "median, and would be possible on the later problems"
    )


def _with_problems(rows: Sequence[Row], level: str, problems: Mapping[str, Problem]) -> list[Row]:
    """Give each row the facts of the problem that has its number in another generation."""
    facts_by_number = {}
    for path, facts in problems.items():
        problem_level, _, problem = path.partition("/")
        if problem_level == level:
            facts_by_number[problem_number(problem)] = facts
    changed = []
    for row in rows:
        number = problem_number(row.entry.problem)
        changed.append(row._replace(timed_facts=facts_by_number.get(number)))
    return changed


def _breaks_memory_bound(result: Result, entry: Entry, facts: Problem) -> bool:
    """Tell whether a correct result is impossibly fast, at the baseline entry's precision."""
    timed = entry._replace(mean=result.runtime, hardware=result.hardware or entry.hardware)
    return result.correct and is_impossible(timed, facts)
