"""What the figures themselves tell: the memory bound, and the profile of slow and fast problems.

docs/provenance.md says where each threshold comes from.
"""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from statistics import median
from typing import NamedTuple

from etl.core.models import PASSED, Entry, Input, Problem
from etl.core.text import problem_number
from etl.transform import hardware

FEWEST_TIMINGS = 20
WIDEST_SPREAD = 0.6
OTHER_UNIT = 200
_TOLERANCE = 0.05
_DTYPE_BYTES = {"bool": 1, "fp16": 2, "bf16": 2, "fp32": 4, "int32": 4, "fp64": 8, "int64": 8}

Profile = dict[tuple[str, int], float]
"""A logarithm for each level and problem number, since names change between generations."""


class Distance(NamedTuple):
    """How one profile differs from another: in its shape, and by what factor at the median."""

    spread: float
    factor: float

    @property
    def fits(self) -> bool:
        return self.spread <= WIDEST_SPREAD

    @property
    def offset(self) -> float:
        return max(self.factor, 1 / self.factor)


@lru_cache(maxsize=4096)
def input_bytes(inputs: tuple[Input, ...], precision: str | None = None) -> int:
    return sum(math.prod(t.shape) * _DTYPE_BYTES[t.dtype_at(precision)] for t in inputs)


def least_time(facts: Problem, gpu: str | None, precision: str | None) -> float:
    """In milliseconds: a GPU cannot finish before it has read what its cache does not hold."""
    memory = hardware.memory(gpu)
    return max(0, input_bytes(facts.inputs, precision) - memory.cache_bytes) / memory.bytes_per_ms


def is_impossible(entry: Entry, facts: Problem) -> bool:
    least = least_time(facts, entry.hardware, entry.precision)
    return entry.mean is not None and entry.mean < least * (1 - _TOLERANCE)


def time_profile(entries: Iterable[Entry]) -> Profile:
    return _profile({e.path: e.mean for e in entries if e.status == PASSED and e.mean})


def size_profile(problems: Mapping[str, Problem]) -> Profile:
    return _profile({path: max(input_bytes(facts.inputs), 1) for path, facts in problems.items()})


def distance(own: Profile, other: Profile) -> Distance | None:
    """None when they share too few problems to tell."""
    ratios = _log_ratios(own, other)
    if len(ratios) < FEWEST_TIMINGS:
        return None
    middle = median(ratios)
    return Distance(median([abs(ratio - middle) for ratio in ratios]), math.exp(middle))


def same_generation(sizes: Profile, other: Profile) -> bool:
    """Whether most problems kept their size, within a factor of two."""
    ratios = _log_ratios(sizes, other)
    return bool(ratios) and median(map(abs, ratios)) < math.log(1.99)


def _profile(values: Mapping[str, float]) -> Profile:
    profile = {}
    for path, value in values.items():
        level, _, problem = path.partition("/")
        if (number := problem_number(problem)) is not None:
            profile[level, number] = math.log(value)
    return profile


def _log_ratios(own: Profile, other: Profile) -> list[float]:
    return [value - other[key] for key, value in own.items() if key in other]
