"""Tells from a file's figures that TF32 was off for convolutions, which PyTorch has on.

docs/baselines.md says how the thresholds were chosen.
"""

from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from etl.baselines.agreement import is_over_a_tenth
from etl.core.problem_path import level_and_number
from etl.core.rows import StoredRow
from etl.transform.findings import TOO_SHORT_MS

_BOUND_BY_MEMORY = {("level1", number) for number in range(19, 54)}
_FEWEST_ON_EACH_SIDE = 20
_TELLING_FACTOR = 2


class SlowConvolutions(NamedTuple):
    """How many of the shared convolutions are too slow beside the `reference` host's."""

    slow: int
    shared: int
    reference: str


def has_enough_convolutions(rows: Iterable[StoredRow]) -> bool:
    """Tell whether a reference is worth looking for."""
    return sum(map(_is_convolution, rows)) >= _FEWEST_ON_EACH_SIDE


def find_slow_convolutions(
    own: Iterable[StoredRow], theirs: Iterable[StoredRow], reference: str
) -> SlowConvolutions | None:
    """Set the convolutions' ratios against those of the problems that only memory bounds."""
    means = {_version(row): row.mean_ns for row in theirs}
    ratios = {
        row: row.mean_ns / their_mean
        for row in own
        if row.mean_ns and (their_mean := means.get(_version(row)))
    }
    convolutions = [ratios[row] for row in ratios if _is_convolution(row)]
    others = [ratios[row] for row in ratios if _is_bound_by_memory(row, ratios[row])]
    if min(len(convolutions), len(others)) < _FEWEST_ON_EACH_SIDE:
        return None
    limit = _TELLING_FACTOR * median(others)
    slow = sum(ratio > limit for ratio in convolutions)
    found = SlowConvolutions(slow, len(convolutions), reference)
    return found if is_over_a_tenth(slow, len(convolutions)) else None


def _is_convolution(row: StoredRow) -> bool:
    # cuDNN runs depthwise convolutions without tensor cores.
    name = row.problem.lower()
    return row.level in ("level1", "level2") and "conv" in name and "depthwise" not in name


def _is_bound_by_memory(row: StoredRow, ratio: float) -> bool:
    # Before the problems grew, most of these took only as long as a kernel's launch.
    shorter_ms = (row.mean_ns or 0) / max(ratio, 1) / 1e6
    return level_and_number(row.path) in _BOUND_BY_MEMORY and shorter_ms >= TOO_SHORT_MS


def _version(row: StoredRow) -> tuple[object, ...]:
    return level_and_number(row.path), row.problem_version
