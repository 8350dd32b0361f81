"""Tells whether two machines' timings of the same problems agree, or one is slower."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from etl.core.text import count
from etl.transform.evidence import distance_of

# Both were chosen on the public timings. docs/baselines.md has the figures.
MACHINES_DIFFER_BY = 1.25
ENOUGH_TRIALS = 20
_FEW = 10
_FAMILIES = {
    "conv": "convolutions",
    "gemm": "matrix products",
    "model": "whole models",
    "activation": "activations",
    "reduction": "reductions",
    "scan": "scans",
    "loss": "losses",
    "other": "of no usual family",
}


class Pair(NamedTuple):
    """One problem on two machines. `ratio` is the first's time over the second's."""

    family: str
    ratio: float
    is_identical: bool = False


class Lag(NamedTuple):
    """The problems on which one of two files takes much longer."""

    problems: int
    families: list[tuple[str, int]]
    """The two commonest among them, with their counts."""
    median: float
    most: float

    @classmethod
    def of(cls, pairs: Iterable[Pair]) -> "Lag":
        """Sum up the pairs whose ratio is more than machines differ by."""
        beyond = [pair for pair in pairs if is_beyond_machines(pair.ratio)]
        ratios = [pair.ratio for pair in beyond] or [1]
        families = Counter(pair.family for pair in beyond).most_common(2)
        return cls(len(beyond), families, median(ratios), max(ratios))


class Agreement:
    """How the first of two files stands to the second. It keeps no pair, which saves memory."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.shared = len(pairs)
        self.slow = Lag.of(pair for pair in pairs if pair.ratio > 1)
        self.fast = Lag.of(Pair(pair.family, 1 / pair.ratio) for pair in pairs if pair.ratio < 1)
        self.distance = distance_of([math.log(pair.ratio) for pair in pairs])
        """The median ratio, and how far the others lie from it."""
        self._identical = sum(pair.is_identical for pair in pairs)

    @property
    def differs(self) -> bool:
        """Whether either takes much longer on over a tenth of the problems."""
        return is_over_a_tenth(max(self.slow.problems, self.fast.problems), self.shared)

    @property
    def agrees(self) -> bool:
        """Whether each confirms the other, which a near copy does not."""
        return not self.differs and self._identical * 2 <= self.shared

    @property
    def is_slower(self) -> bool:
        """Whether the first takes much longer often, and at least twice as often as the second."""
        return self.differs and self.slow.problems >= 2 * self.fast.problems

    @property
    def is_faster(self) -> bool:
        """Whether the second is slower in that sense."""
        return self.differs and self.fast.problems >= 2 * self.slow.problems

    def describe(self, lag: Lag) -> str:
        """Count the `slow` or the `fast` problems, and name their commonest families."""
        problems = f"{lag.problems:,} of {count(self.shared, 'problem')}"
        first, most = lag.families[0]
        if most * 2 > lag.problems:
            return (
                problems if first == "other" else f"{problems}, most of them {_name_family(first)}"
            )
        listed = " and ".join(f"{number} are {_name_family(name)}" for name, number in lag.families)
        return f"{problems}, of which {listed}"


def is_beyond_machines(ratio: float) -> bool:
    """Tell whether a ratio of times is more than two machines of one model differ by."""
    # Rounded, so that exactly 1.25 is never over it by an error of the last bit.
    return round(ratio, 12) > MACHINES_DIFFER_BY


def is_over_a_tenth(part: int, whole: int) -> bool:
    """Tell whether some problems are too many to be exceptions."""
    return part * _FEW > whole


def _name_family(family: str) -> str:
    return _FAMILIES.get(family, f"{family} problems")
