"""The paper's table: a line for each run and level, and a pooled line for each run."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import itemgetter
from statistics import geometric_mean, median
from typing import NamedTuple, TypedDict

from etl.core.models import Result
from etl.core.summaries import Caution
from etl.scoring.lines import Baseline, ScoreLine, score_lines, why_in_doubt


class Settings(NamedTuple):
    """Which figures are wanted."""

    thresholds: Sequence[float]
    ks: Sequence[int]
    out_of: str
    """`all` of the level's problems, or the `attempted` ones."""


_WINS_ALONE = Settings(thresholds=[1], ks=[], out_of="all")


class TableLine(TypedDict):
    """One line of the table. `problems` is the denominator, and `level` is None when pooled."""

    name: str
    level: int | str | None
    baseline: str
    problems: int
    attempted: int
    compiled: int | None
    correct: int
    scored: int
    wins: dict[str, int]
    fast_p: dict[str, float]
    geomean: float | None
    median: float | None
    pass_at: dict[str, float | None]
    fast_p_at: dict[str, dict[str, float] | None]
    firm: int | None
    """How many wins nothing speaks against, or None for the `firm_reason`."""
    firm_reason: str | None
    fast_1_range: list[float] | None
    cautions: list[Caution]
    firm_at: dict[str, float | None]
    """For each k, the chance that one of k samples is a firm win."""


class RangeEnd(NamedTuple):
    """How many kernels win against one of the files that fit a run."""

    wins: int
    baseline: Baseline


class Tally(NamedTuple):
    """All that the figures of one level of one run come from."""

    problems: int
    results: list[Result]
    """Those of the sample that is scored."""
    speedups: list[float]
    by_problem: dict[int, dict[int, ScoreLine]]
    """Each attempted problem's lines, by sample. Without --k, only the scored sample counts."""
    lines: list[ScoreLine]
    """Those of the sample that is scored."""
    baseline: Baseline
    range: tuple[RangeEnd, RangeEnd] | None = None
    """The least and the most wins among the files that fit."""

    @property
    def wins(self) -> int:
        """How many kernels beat the baseline."""
        return sum(speedup > 1 for speedup in self.speedups)

    @property
    def most_samples(self) -> int:
        """How many samples the problem with the most has."""
        return max(map(len, self.by_problem.values()), default=0)

    @property
    def can_tell_firm(self) -> bool:
        """Whether neither the baseline nor any sample is in doubt."""
        lines = (line for of_problem in self.by_problem.values() for line in of_problem.values())
        return all(line["firm"] is not None for line in lines)


def pass_at_k(samples: int, good: int, k: int) -> float:
    """Give the chance that k samples, drawn without replacement, include a good one."""
    return 1 - math.comb(samples - good, k) / math.comb(samples, k)


def tally(
    samples: Mapping[int, Mapping[int, Result]], scored: int, baseline: Baseline, settings: Settings
) -> Tally:
    """Count one level of a run."""
    samples = {sample: _unskipped(results, baseline) for sample, results in samples.items()}
    lines = {
        sample: score_lines(samples[sample], baseline)
        for sample in (samples if settings.ks else [scored])
    }
    by_problem: dict[int, dict[int, ScoreLine]] = defaultdict(dict)
    for sample, of_sample in lines.items():
        for line in of_sample:
            if line["attempted"]:
                by_problem[line["number"]][sample] = line
    attempted = {number for results in samples.values() for number in results}
    counted = attempted | {reference.number for reference in baseline.references}
    if settings.out_of == "attempted":
        counted = attempted
        for line in lines[scored]:
            if line["number"] not in attempted:
                line["correct"] = None
    return Tally(
        problems=len(counted),
        results=list(samples[scored].values()),
        speedups=[line["speedup"] for line in lines[scored] if line["speedup"]],
        by_problem=by_problem,
        lines=lines[scored],
        baseline=baseline._replace(
            why_not_firm=baseline.why_not_firm or why_in_doubt(lines[scored])
        ),
    )


def table_line(
    name: str, level: int | str | None, baseline: str, tallies: Sequence[Tally], settings: Settings
) -> TableLine:
    """Work out a line's figures, from one level's tally or from several that are pooled."""
    problems = sum(each.problems for each in tallies)
    results = [result for each in tallies for result in each.results]
    speedups = [speedup for each in tallies for speedup in each.speedups]
    wins = {_key(p): sum(speedup > p for speedup in speedups) for p in settings.thresholds}
    firm_reason = next(filter(None, (each.baseline.why_not_firm for each in tallies)), None)
    pass_at: dict[str, float | None] = dict.fromkeys(map(str, settings.ks))
    fast_p_at: dict[str, dict[str, float] | None] = dict.fromkeys(pass_at)
    firm_at = dict(pass_at)
    for k in (k for k in settings.ks if all(k <= each.most_samples for each in tallies)):
        share = partial(_expected_share, tallies, k)
        pass_at[str(k)] = share(itemgetter("correct"))
        fast_p_at[str(k)] = {_key(p): share(partial(_beats, p)) for p in settings.thresholds}
        if all(each.can_tell_firm for each in tallies):
            firm_at[str(k)] = share(itemgetter("firm"))
    firm = sum(1 for each in tallies for line in each.lines if line["firm"])
    cautions = {c["message"]: c for each in tallies for c in each.baseline.trust["cautions"]}
    return {
        "name": name,
        "level": level,
        "baseline": baseline,
        "problems": problems,
        "attempted": len(results),
        "compiled": _count_compiled(results),
        "correct": sum(result.correct for result in results),
        "scored": len(speedups),
        "wins": wins,
        "fast_p": {p: won / problems for p, won in wins.items()},
        "geomean": geometric_mean(speedups) if speedups else None,
        "median": median(speedups) if speedups else None,
        "pass_at": pass_at,
        "fast_p_at": fast_p_at,
        "firm": None if firm_reason else firm,
        "firm_reason": firm_reason,
        "fast_1_range": _pooled_range(tallies, problems),
        "cautions": list(cautions.values()),
        "firm_at": firm_at,
    }


def range_of(
    results: Mapping[int, Result], fitting: Sequence[Baseline]
) -> tuple[RangeEnd, RangeEnd] | None:
    """Find the files that give the least and the most wins, if there are two or more."""
    ends = [RangeEnd(tally({0: results}, 0, each, _WINS_ALONE).wins, each) for each in fitting]
    if len(ends) < 2:
        return None
    return min(ends, key=lambda end: end.wins), max(ends, key=lambda end: end.wins)


def _pooled_range(tallies: Sequence[Tally], problems: int) -> list[float] | None:
    """Add up the ends of the levels' ranges. A level without a range adds its own wins."""
    if not any(each.range for each in tallies):
        return None
    least = sum(each.range[0].wins if each.range else each.wins for each in tallies)
    most = sum(each.range[1].wins if each.range else each.wins for each in tallies)
    return [least / problems, most / problems]


def _unskipped(results: Mapping[int, Result], baseline: Baseline) -> dict[int, Result]:
    return {number: result for number, result in results.items() if number not in baseline.skipped}


def _expected_share(
    tallies: Sequence[Tally], k: int, is_good: Callable[[ScoreLine], object]
) -> float:
    """Give the share of problems that can expect a good one among k of their own samples."""
    total = 0.0
    for each in tallies:
        for lines in each.by_problem.values():
            good = sum(1 for line in lines.values() if is_good(line))
            total += pass_at_k(len(lines), good, min(k, len(lines)))
    return total / sum(each.problems for each in tallies)


def _beats(p: float, line: ScoreLine) -> bool:
    return line["speedup"] is not None and line["speedup"] > p


def _count_compiled(results: list[Result]) -> int | None:
    """Count the kernels that compiled, or give None if the results do not say."""
    if all(result.compiled is None for result in results):
        return None
    return sum(1 for result in results if result.compiled or result.correct)


def _key(p: float) -> str:
    return str(float(p))
