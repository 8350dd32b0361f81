"""What the figures themselves tell: the memory bound, and the profile of slow and fast problems.

docs/provenance.md says where each threshold comes from.
"""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from statistics import median
from typing import NamedTuple

from etl.core.models import PASSED, Entry, Input, Problem
from etl.core.problem_path import level_and_number
from etl.transform import hardware

FEWEST_TIMINGS = 20
WIDEST_SPREAD = 0.6
OTHER_UNIT_FACTOR = 200
_TOLERANCE = 0.05
_DTYPE_BYTES = {"bool": 1, "fp16": 2, "bf16": 2, "fp32": 4, "int32": 4, "fp64": 8, "int64": 8}

Profile = dict[tuple[str, int], float]
"""A logarithm for each level and problem number, since names change between generations."""


class Distance(NamedTuple):
    """The difference between two profiles: in shape, and as a factor at the median."""

    spread: float
    factor: float

    @property
    def fits(self) -> bool:
        """Whether the shapes are close enough for both profiles to be of the same sizes."""
        return self.spread <= WIDEST_SPREAD

    @property
    def offset(self) -> float:
        """The factor between the profiles in whichever direction makes it at least 1."""
        return max(self.factor, 1 / self.factor)


@lru_cache(maxsize=4096)
def input_bytes(inputs: tuple[Input, ...], precision: str | None = None) -> int:
    """Add up the bytes of a problem's inputs, with its floats at `precision` if that is given."""
    total = 0
    for tensor in inputs:
        total += math.prod(tensor.shape) * _DTYPE_BYTES[tensor.dtype_at(precision)]
    return total


def memory_bound_ms(facts: Problem, gpu: str | None, precision: str | None) -> float:
    """Compute the memory bound: the milliseconds to read the inputs that no cache holds."""
    memory = hardware.memory(gpu)
    uncached_bytes = max(0, input_bytes(facts.inputs, precision) - memory.cache_bytes)
    return uncached_bytes / memory.bytes_per_ms


def is_impossible(entry: Entry, facts: Problem) -> bool:
    """Tell whether an entry's mean is below the memory bound by more than the tolerance."""
    least = memory_bound_ms(facts, entry.hardware, entry.precision)
    return is_below_bound(entry.mean, least)


def is_below_bound(milliseconds: float | None, least: float) -> bool:
    """Tell whether a time is below the least possible by more than the tolerance."""
    return milliseconds is not None and milliseconds < least * (1 - _TOLERANCE)


def suggests_16_bits(too_fast: list[tuple[Entry, Problem]]) -> bool:
    """Tell whether a file has impossible timings, and 16-bit inputs would explain them all."""
    for entry, facts in too_fast:
        if entry.precision or is_impossible(entry.at_precision("bf16"), facts):
            return False
    return bool(too_fast)


def time_profile(entries: Iterable[Entry]) -> Profile:
    """Build the profile of the means of the passed entries."""
    means = {entry.path: entry.mean for entry in entries if entry.status == PASSED and entry.mean}
    return _profile(means)


def size_profile(problems: Mapping[str, Problem]) -> Profile:
    """Build the profile of the problems' input bytes. Empty inputs count as one byte."""
    sizes = {path: max(input_bytes(facts.inputs), 1) for path, facts in problems.items()}
    return _profile(sizes)


def distance(own: Profile, other: Profile) -> Distance | None:
    """Measure how `own` differs from `other`. Return None if they share too few problems."""
    return distance_of(_log_ratios(own, other))


def distance_of(log_ratios: list[float]) -> Distance | None:
    """Sum up the logarithms of some ratios, unless they are too few."""
    if len(log_ratios) < FEWEST_TIMINGS:
        return None
    middle = median(log_ratios)
    deviations = [abs(ratio - middle) for ratio in log_ratios]
    return Distance(spread=median(deviations), factor=math.exp(middle))


def same_generation(sizes: Profile, other: Profile) -> bool:
    """Tell whether most problems kept their size, within a factor of two."""
    ratios = _log_ratios(sizes, other)
    if not ratios:
        return False
    return median(abs(ratio) for ratio in ratios) < math.log(1.99)


def _profile(values: Mapping[str, float]) -> Profile:
    profile = {}
    for path, value in values.items():
        key = level_and_number(path)
        if key:
            profile[key] = math.log(value)
    return profile


def _log_ratios(own: Profile, other: Profile) -> list[float]:
    return [value - other[key] for key, value in own.items() if key in other]
