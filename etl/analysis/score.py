"""Kernels' results over baselines: fast_p, and which results to look at twice."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import geometric_mean
from typing import NamedTuple

import polars as pl

from etl.core.models import PASSED, Json, Plan, Result, Row
from etl.core.text import problem_number

_NEAR_TIE = 1.05
_SUSPECT = 10
_SCHEMA = {
    **dict.fromkeys(("baseline", "problem"), pl.String),
    **{"number": pl.Int64, "correct": pl.Boolean},
    **dict.fromkeys(("baseline_ms", "runtime_ms", "speedup"), pl.Float64),
    **{"near_tie": pl.Boolean, "suspect": pl.String, "unscored": pl.String},
}


class Baseline(NamedTuple):
    """The rows of one level. `too_fast` numbers the results that break their memory bound."""

    label: str
    plan: Plan
    gpu: str | None
    rows: list[Row]
    too_fast: set[int]


class Score:
    """`baselines` as JSON has them, and `rows` as a frame, one for each baseline and problem."""

    def __init__(
        self,
        label: str,
        level: str,
        results: Mapping[int, Result],
        baselines: Sequence[Baseline],
        thresholds: Sequence[float],
        forced: list[str],
        warnings: list[str],
    ) -> None:
        self.label = label
        self.level = level
        self.forced = forced
        self.warnings = [*(f"Forced. {cause}." for cause in forced), *warnings]
        self.counts = {
            "attempted": len(results),
            "correct": sum(r.correct for r in results.values()),
        }
        judged = [_judged(results, baseline) for baseline in baselines]
        self.rows = pl.DataFrame([line for lines in judged for line in lines], _SCHEMA)
        self.speedups = [[line["speedup"] for line in lines if line["speedup"]] for lines in judged]
        self.baselines = [
            _summary(*each, thresholds)
            for each in zip(baselines, judged, self.speedups, strict=True)
        ]

    def to_dict(self) -> Json:
        number = self.level.removeprefix("level")
        return {
            "level": int(number) if number.isdecimal() else self.level,
            **self.counts,
            "baselines": self.baselines,
            "warnings": self.warnings,
            "rows": self.rows.to_dicts(),
        }


def speedups(results: Mapping[int, Result], rows: Sequence[Row]) -> dict[str, float]:
    """Of every correct result that has a time, whatever else is known of the baseline."""
    paired = ((row, results.get(_number(row), Result())) for row in rows)
    return {
        row.path: row.entry.mean / result.runtime
        for row, result in paired
        if row.entry.mean and result.correct and result.runtime
    }


def _number(row: Row) -> int:
    number = problem_number(row.entry.problem)
    return -1 if number is None else number


def _judged(results: Mapping[int, Result], baseline: Baseline) -> list[Json]:
    ratios, numbers = speedups(results, baseline.rows), Counter(map(_number, baseline.rows))
    blank, lines = dict.fromkeys(_SCHEMA) | {"baseline": baseline.label, "near_tie": False}, []
    for row in baseline.rows:
        number, mean = _number(row), row.entry.mean
        result = results.get(number, Result())
        line = blank | {"problem": row.path, "number": number, "correct": result.correct}
        line |= {"baseline_ms": mean, "runtime_ms": result.runtime}
        line["unscored"] = result.fault or _hindrance(result, row, baseline, numbers[number])
        if row.path in ratios and not line["unscored"] and mean and result.runtime:
            speedup = line["speedup"] = ratios[row.path]
            noise = math.hypot(result.std, row.entry.std or 0)
            is_close = round(speedup, 12) <= _NEAR_TIE or mean - result.runtime <= noise
            line["near_tie"] = speedup > 1 and is_close
            if number in baseline.too_fast:
                line["suspect"] = "it finished before its inputs could have been read"
            elif speedup > _SUSPECT:
                line["suspect"] = f"it is over {_SUSPECT} times faster"
        lines.append(line)
    lacking = {"unscored": "the baseline has no such problem"}
    return lines + [
        blank
        | {"number": number, "correct": result.correct, "runtime_ms": result.runtime}
        | lacking
        for number, result in results.items()
        if number not in numbers and result.correct
    ]


def _hindrance(result: Result, row: Row, baseline: Baseline, namesakes: int) -> str | None:
    """Why a correct result has no speedup."""
    if not result.correct:
        return None
    if not result.runtime:
        return "it has no time"
    if namesakes > 1:
        return "the baseline has several problems of this number"
    if row.status != PASSED:
        return f"the baseline is {row.status}: {row.entry.reason}"
    if row.doubt:
        return f"the baseline is doubted: {row.doubt}"
    if row.stale:
        return "the baseline is stale: the problem was edited after it was timed"
    if row.entry.hardware and row.entry.hardware not in (baseline.gpu, result.hardware):
        return f"the baseline timed this one on {row.entry.hardware}"
    return None


def _summary(
    baseline: Baseline, lines: list[Json], ratios: list[float], thresholds: Sequence[float]
) -> Json:
    def listed(kind: str, *keys: str) -> list[Json]:
        reason = {"reason": kind} if kind != "near_tie" else {}
        named = {key: key for key in ("problem", "number", *keys)} | reason
        return [{name: line[key] for name, key in named.items()} for line in lines if line[kind]]

    plan, problems = baseline.plan, len(baseline.rows)
    wins = {str(float(p)): sum(ratio > p for ratio in ratios) for p in thresholds}
    return {
        "label": baseline.label,
        "host": plan.host,
        "mode": plan.mode or None,
        "hardware": baseline.gpu,
        "origin": plan.origin,
        "repository": plan.repository,
        "commit": plan.commit,
        "timing_blob": plan.timing_blob or None,
        "problems": problems,
        "scored": len(ratios),
        "wins": wins,
        "fast_p": {p: won / problems for p, won in wins.items()},
        "geomean": geometric_mean(ratios) if ratios else None,
        "near_ties": listed("near_tie", "speedup"),
        "suspect": listed("suspect", "speedup"),
        "unscored": listed("unscored"),
    }
