"""Kernels' results over baselines: fast_p, and which results to look at twice."""

from collections.abc import Mapping, Sequence
from statistics import geometric_mean
from typing import NotRequired, TypedDict

import polars as pl

from etl.analysis.score_lines import Baseline, ScoreLine, score_lines
from etl.core.models import Json, Result
from etl.core.summaries import TodaySummary

_SCHEMA = {
    "baseline": pl.String,
    "problem": pl.String,
    "number": pl.Int64,
    "correct": pl.Boolean,
    "baseline_ms": pl.Float64,
    "runtime_ms": pl.Float64,
    "speedup": pl.Float64,
    "near_tie": pl.Boolean,
    "suspect": pl.String,
    "unscored": pl.String,
}


class FlaggedResult(TypedDict):
    """A result to look at twice. A near tie has no `reason`, and an unscored one no `speedup`."""

    problem: str | None
    number: int
    speedup: NotRequired[float]
    reason: NotRequired[str]


class BaselineScore(TypedDict):
    """The score against one baseline. `wins` and `fast_p` are keyed by p, as in `"1.0"`."""

    label: str
    host: str
    mode: str | None
    hardware: str | None
    origin: str
    repository: str | None
    commit: str | None
    timing_blob: str | None
    problems: int
    scored: int
    wins: dict[str, int]
    fast_p: dict[str, float]
    geomean: float | None
    near_ties: list[FlaggedResult]
    suspect: list[FlaggedResult]
    unscored: list[FlaggedResult]
    ran_on: TodaySummary | None


class Score:
    """The score against each of the `baselines`, and `rows`, one for each baseline and problem."""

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
        self.warnings = [f"Forced. {cause}." for cause in forced] + warnings
        self.counts = {
            "attempted": len(results),
            "correct": sum(result.correct for result in results.values()),
        }
        self.speedups: list[list[float]] = []
        self.baselines: list[BaselineScore] = []
        all_lines = []
        for baseline in baselines:
            lines = score_lines(results, baseline)
            speedups = [line["speedup"] for line in lines if line["speedup"]]
            self.speedups.append(speedups)
            self.baselines.append(_summarize_baseline(baseline, lines, speedups, thresholds))
            all_lines += lines
        self.rows = pl.DataFrame(all_lines, _SCHEMA)

    def to_dict(self) -> Json:
        """Return what `--format json` prints."""
        number = self.level.removeprefix("level")
        return {
            "level": int(number) if number.isdecimal() else self.level,
            **self.counts,
            "baselines": self.baselines,
            "warnings": self.warnings,
            "rows": self.rows.to_dicts(),
        }


def _summarize_baseline(
    baseline: Baseline, lines: list[ScoreLine], speedups: list[float], thresholds: Sequence[float]
) -> BaselineScore:
    file, tree = baseline.binding.timing_file, baseline.binding.tree
    problems = len(baseline.rows)
    wins = {}
    for p in thresholds:
        wins[str(float(p))] = sum(speedup > p for speedup in speedups)
    return {
        "label": baseline.label,
        "host": file.host,
        "mode": file.mode or None,
        "hardware": baseline.gpu,
        "origin": file.origin,
        "repository": tree.repository,
        "commit": tree.commit,
        "timing_blob": file.blob or None,
        "problems": problems,
        "scored": len(speedups),
        "wins": wins,
        "fast_p": {p: won / problems for p, won in wins.items()},
        "geomean": geometric_mean(speedups) if speedups else None,
        "near_ties": [_flag(line) for line in lines if line["near_tie"]],
        "suspect": [_flag(line, line["suspect"]) for line in lines if line["suspect"]],
        "unscored": [_flag(line, line["unscored"]) for line in lines if line["unscored"]],
        "ran_on": baseline.ran_on.summary() if baseline.ran_on else None,
    }


def _flag(line: ScoreLine, reason: str | None = None) -> FlaggedResult:
    flagged = FlaggedResult(problem=line["problem"], number=line["number"])
    if line["speedup"] is not None:
        flagged["speedup"] = line["speedup"]
    if reason:
        flagged["reason"] = reason
    return flagged
