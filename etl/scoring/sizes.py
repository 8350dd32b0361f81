"""What a run's figures tell of whether its kernels ran on the sizes that they are taken to have."""

from collections.abc import Iterable, Iterator, Mapping
from statistics import median
from typing import NamedTuple

from etl.core.binding import Modules
from etl.core.models import Result
from etl.core.problem_path import paths_by_number
from etl.core.text import three_digits
from etl.transform.evidence import is_below_bound, memory_bound_ms
from etl.transform.parsers import Parsers

# Fewer timed results tell nothing of sizes: one kernel that cheats is merely suspect.
_FEWEST_RESULTS = 3
_TOO_FAST_SHARE = 0.2
# A median speedup or slowdown beyond this factor points to other sizes.
_TELLING_FACTOR = 10
# The times of whole models say too little about their sizes.
_TELLING_LEVELS = "level1", "level2"
_MICROSECONDS = 1 / 200


class SizeEvidence(NamedTuple):
    """The timed results of one level, and their speedups over a baseline if there is one."""

    parsers: Parsers
    level: str
    timed: Mapping[int, Result]
    gpu: str | None
    """For a result that names none."""
    precision: str | None
    speedups: list[float]

    def why_smaller(self, modules: Modules) -> Iterator[str]:
        """Say so if so many results are impossible that the sizes or the timer must be wrong."""
        too_fast = self._count_too_fast(modules)
        is_far_faster = bool(self.speedups) and median(self.speedups) > _TELLING_FACTOR
        is_many = too_fast >= _TOO_FAST_SHARE * len(self.timed)
        if too_fast >= _FEWEST_RESULTS and (is_many or is_far_faster):
            yield (
                f"{too_fast} of {len(self.timed)} kernels finished before their inputs could have "
                "been read. Either they ran on smaller sizes, or the timer missed their work, as "
                "on another CUDA stream. If they ran on older problems, name those with --ran-on."
            )

    def why_larger(self, assumed: Modules, later: Iterable[Modules]) -> Iterator[str]:
        """Deny an assumption of old sizes, if the results are slow and would fit later problems."""
        is_telling = self.level in _TELLING_LEVELS and len(self.speedups) >= _FEWEST_RESULTS
        if not (is_telling and median(self.speedups) < 1 / _TELLING_FACTOR):
            return
        others = (each for each in later if not self.parsers.same_generation(assumed, each))
        if any(self._count_too_fast(each) < _FEWEST_RESULTS for each in others):
            yield (
                f"The kernels ran on larger sizes: they take {self._slowdown()} times as long "
                "at the median, which would fit today's problems. "
                "If they are merely slow, name their commit with --ran-on."
            )

    def caveats(self, *, are_sizes_known: bool) -> Iterator[str]:
        """Say what the figures cannot show, and what looks wrong without being proven so."""
        if not are_sizes_known and len(self.speedups) < _FEWEST_RESULTS:
            yield "Too few kernels are correct for their times to show which sizes they ran on."
        if self.speedups and median(self.speedups) < _MICROSECONDS:
            yield (
                f"The kernels take {self._slowdown()} times as long at the median. "
                "If their times are microseconds, convert them to milliseconds."
            )

    def _slowdown(self) -> str:
        return three_digits(1 / median(self.speedups))

    def _count_too_fast(self, modules: Modules) -> int:
        """Count the results that break the memory bound of the problem with their number."""
        too_fast = 0
        for number, path in paths_by_number(modules, self.level).items():
            result, facts = self.timed.get(number), self.parsers.known_facts(modules[path])
            if result and facts:
                least = memory_bound_ms(facts, result.hardware or self.gpu, self.precision)
                too_fast += is_below_bound(result.runtime, least)
        return too_fast
