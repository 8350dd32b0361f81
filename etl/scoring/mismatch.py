"""What figures tell of whether kernels ran on the same GPU and sizes as their baseline."""

from collections.abc import Sequence
from statistics import median

from etl.core.models import Problem, Result
from etl.transform.evidence import is_below_bound, memory_bound_ms

FEWEST_RESULTS = 3
"""Fewer timed results tell nothing of sizes: one kernel that cheats is merely suspect."""

_TOO_FAST_SHARE = 0.2
# A median speedup or slowdown beyond this factor points to other sizes.
_TELLING_FACTOR = 10
# The times of whole models say too little about their sizes.
_TELLING_LEVELS = "level1", "level2"
_MICROSECONDS = 1 / 200


def is_too_fast(
    result: Result, facts: Problem | None, gpu: str | None, precision: str | None
) -> bool:
    """Tell whether a correct result breaks a problem's memory bound. `gpu` is for one without."""
    if facts is None or not result.correct:
        return False
    return is_below_bound(result.runtime, memory_bound_ms(facts, result.hardware or gpu, precision))


def ran_on_smaller_sizes(too_fast: int, timed: int, speedups: Sequence[float] = ()) -> bool:
    """Tell whether so many results are impossible that the sizes, and no kernel, must be wrong."""
    if too_fast < FEWEST_RESULTS:
        return False
    is_far_faster = bool(speedups) and median(speedups) > _TELLING_FACTOR
    return too_fast >= _TOO_FAST_SHARE * timed or is_far_faster


def is_slow_as_larger_sizes(level: str, speedups: Sequence[float]) -> bool:
    """Tell whether the results are so much slower that they may be of larger problems."""
    is_telling = level in _TELLING_LEVELS and len(speedups) >= FEWEST_RESULTS
    return is_telling and median(speedups) < 1 / _TELLING_FACTOR


def looks_like_microseconds(speedups: Sequence[float]) -> bool:
    """Tell whether the results are hundreds of times slower, as they are in the wrong unit."""
    return bool(speedups) and median(speedups) < _MICROSECONDS
