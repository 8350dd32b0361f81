"""Judges each kernel's result against one baseline: its speedup, or why it has none."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict

from etl.core.binding import Binding
from etl.core.models import PASSED, Result
from etl.core.rows import Row
from etl.core.text import problem_number
from etl.core.today import Today

_NEAR_TIE = 1.05
_SUSPECT_SPEEDUP = 10
_NO_NUMBER = -1


class Baseline(NamedTuple):
    """The rows of one level. `too_fast` numbers the results that break their memory bound."""

    label: str
    binding: Binding
    gpu: str | None
    rows: list[Row]
    too_fast: set[int]
    outdated: set[str]
    """The problems of which it timed another version than the results ran on."""
    ran_on: Today | None


class ScoreLine(TypedDict):
    """One problem against one baseline. `suspect` and `unscored` each hold a reason, or None."""

    baseline: str
    problem: str | None
    number: int
    correct: bool
    baseline_ms: float | None
    runtime_ms: float | None
    speedup: float | None
    near_tie: bool
    suspect: str | None
    unscored: str | None


def speedups(results: Mapping[int, Result], rows: Sequence[Row]) -> dict[str, float]:
    """Work out the speedup of each correct result, whether or not its baseline may be used."""
    by_problem = {}
    for row in rows:
        result = results.get(_row_number(row))
        if result and result.correct and result.runtime and row.entry.mean:
            by_problem[row.path] = row.entry.mean / result.runtime
    return by_problem


def score_lines(results: Mapping[int, Result], baseline: Baseline) -> list[ScoreLine]:
    """Make a line for each of the baseline's problems, then for each correct result it lacks."""
    rows_by_number = Counter(_row_number(row) for row in baseline.rows)
    lines = []
    for row in baseline.rows:
        number = _row_number(row)
        result = results.get(number, Result())
        lines.append(_judge_result(result, row, baseline, rows_by_number[number]))
    for number, result in results.items():
        if result.correct and number not in rows_by_number:
            line = _bare_line(baseline, number, result)
            line["unscored"] = "the baseline has no such problem"
            lines.append(line)
    return lines


def _row_number(row: Row) -> int:
    number = problem_number(row.entry.problem)
    return _NO_NUMBER if number is None else number


def _bare_line(baseline: Baseline, number: int, result: Result) -> ScoreLine:
    return {
        "baseline": baseline.label,
        "problem": None,
        "number": number,
        "correct": result.correct,
        "baseline_ms": None,
        "runtime_ms": result.runtime,
        "speedup": None,
        "near_tie": False,
        "suspect": None,
        "unscored": None,
    }


def _judge_result(result: Result, row: Row, baseline: Baseline, namesakes: int) -> ScoreLine:
    number, mean = _row_number(row), row.entry.mean
    line = _bare_line(baseline, number, result)
    line["problem"] = row.path
    line["baseline_ms"] = mean
    line["unscored"] = result.fault or _why_unscored(result, row, baseline, namesakes)
    if line["unscored"] or not (result.correct and result.runtime and mean):
        return line

    speedup = mean / result.runtime
    noise = math.hypot(result.std, row.entry.std or 0)
    is_close = round(speedup, 12) <= _NEAR_TIE or mean - result.runtime <= noise
    line["speedup"] = speedup
    line["near_tie"] = speedup > 1 and is_close
    if number in baseline.too_fast:
        line["suspect"] = "it finished before its inputs could have been read"
    elif speedup > _SUSPECT_SPEEDUP:
        line["suspect"] = f"it is over {_SUSPECT_SPEEDUP} times faster"
    return line


def _why_unscored(result: Result, row: Row, baseline: Baseline, namesakes: int) -> str | None:
    """Say why a correct result has no speedup. `namesakes` counts the rows of its number."""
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
    if row.path in baseline.outdated:
        return "the baseline is stale: the problem was edited after it was timed"
    if row.entry.hardware and row.entry.hardware not in (baseline.gpu, result.hardware):
        return f"the baseline timed this one on {row.entry.hardware}"
    return None
