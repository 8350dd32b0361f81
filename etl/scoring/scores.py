"""Runs' results over their baselines: the table, and which results to look at twice."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NotRequired, TypedDict

import polars as pl

from etl.baselines.cautions import describe_twin, name_kinds
from etl.core.models import Json, Result
from etl.core.problem_path import path_order
from etl.core.summaries import TodaySummary, Trust
from etl.core.text import some
from etl.scoring.lines import Baseline, ScoreLine
from etl.scoring.table import RangeEnd, Settings, TableLine, Tally, range_of, table_line, tally
from etl.transform.gpu_names import is_same_chip, is_same_gpu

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
    "run": pl.String,
    "level": pl.String,
    "firm": pl.Boolean,
    "least_ms": pl.Float64,
    "not_firm": pl.String,
    "attempted": pl.Boolean,
    "cautions": pl.String,
}


class FlaggedResult(TypedDict):
    """A result to look at twice. A near tie has no `reason`, and an unscored one no `speedup`."""

    problem: str | None
    number: int
    speedup: NotRequired[float]
    reason: NotRequired[str]
    sample: NotRequired[int]
    """Only for a suspect among several samples."""


class BaselineScore(Trust):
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
    ran_on_by: str | None
    precision: str | None
    digest: str | None
    claimed: bool
    """Whether only the file itself says where it comes from."""
    median: float | None
    pass_at: dict[str, float | None]
    fast_p_at: dict[str, dict[str, float] | None]
    source: str
    own: bool
    twin: str | None
    """A sentence, if it timed the twin of the results' GPU."""
    firm: int | None
    firm_reason: str | None
    firm_at: dict[str, float | None]
    not_firm: list[FlaggedResult]


class RunScore(TypedDict):
    """One level of one run against each of its baselines. `results` is its file."""

    name: str
    results: str
    level: int | str
    attempted: int
    correct: int
    sample: int
    samples: int
    baselines: list[BaselineScore]
    also_fit: list[str]
    forced: list[str]
    warnings: list[str]
    rows: list[ScoreLine]
    skipped_problems: list[str]


class Refusal(TypedDict):
    """A run that got no score, and why."""

    name: str
    results: str
    error: str


def refusals_by_cause(refused: Sequence[Refusal]) -> list[tuple[str, str]]:
    """Give each cause once, after the files that it holds for. The cause then names no file."""
    files_by_cause = defaultdict(list)
    for refusal in refused:
        place = refusal["results"]
        cause = refusal["error"].removeprefix(f"{place}: ")
        if cause.startswith(f"{place} "):
            cause = f"The file{cause.removeprefix(place)}"
        files_by_cause[cause].append(place)
    return [(", ".join(dict.fromkeys(files)), cause) for cause, files in files_by_cause.items()]


class RunToScore(NamedTuple):
    """One level of one run, with the baselines that it may be divided by."""

    name: str
    label: str
    level: str
    sample: int
    samples: Mapping[int, Mapping[int, Result]]
    """Each sample's results, by its id."""
    baselines: Sequence[Baseline]
    in_table: int
    """How many of the first baselines get a line of the table."""
    also_fit: list[str]
    """What --baseline takes for the others."""
    forced: list[str]
    warnings: list[str]
    in_range: Sequence[Baseline] = ()
    """The files that `fast_1_range` is over."""
    half_precision: str | None = None
    """Why its results look as if they had 16 bits, though they are scored as fp32."""


class TableEntry(NamedTuple):
    """A line of the table, with its speedups and, unless it is pooled, what it sums up."""

    line: TableLine
    speedups: list[float]
    run: RunScore | None = None
    baseline: BaselineScore | None = None
    range: tuple[RangeEnd, RangeEnd] | None = None


class Score:
    """The `runs` with their scores, the `table`, and `rows` for each run, baseline and problem."""

    def __init__(
        self,
        runs: Sequence[RunToScore],
        settings: Settings,
        refused: list[Refusal],
        skipped: list[str],
        advice: Sequence[str] = (),
    ) -> None:
        self.advice = advice
        """What to do about the refused runs."""
        self.settings = settings
        self.refused = refused
        self.skipped = skipped
        self.runs: list[RunScore] = []
        self.entries: list[TableEntry] = []
        self.speedups: list[list[float]] = []
        by_name = defaultdict(list)
        for run in runs:
            by_name[run.name].append(run)
        levels_of_runs = [{run.level for run in levels} for levels in by_name.values()]
        self.shared_levels = sorted(set.intersection(*levels_of_runs))
        self.has_same_levels = all(len(each) == len(self.shared_levels) for each in levels_of_runs)
        self.on_shared_levels: list[TableEntry] = []
        """Each run against each of its baselines, over the levels that every run has."""
        for levels in by_name.values():
            self._add_run(sorted(levels, key=lambda run: (len(run.level), run.level)))
        self.table = [entry.line for entry in self.entries]
        self.label, self.level = runs[0].label, runs[0].level
        self.baselines = [baseline for run in self.runs for baseline in run["baselines"]]
        self.forced = [cause for run in self.runs for cause in run["forced"]]
        self.warnings = list(dict.fromkeys(w for run in self.runs for w in run["warnings"]))
        if skipped:
            self.warnings.append(
                f"Skipped, since there are no results in them: {some(skipped, 20)}."
            )
        self.counts = {
            "attempted": sum(run["attempted"] for run in self.runs),
            "correct": sum(run["correct"] for run in self.runs),
        }
        skipped_problems = {path for run in self.runs for path in run["skipped_problems"]}
        self.skipped_problems = sorted(skipped_problems, key=path_order)
        self.rows = pl.DataFrame([row for run in self.runs for row in _flat_rows(run)], _SCHEMA)

    @property
    def is_single(self) -> bool:
        """Whether one level of one run was asked for."""
        return len(self.runs) == 1 and not self.refused

    def to_dict(self) -> Json:
        """Return what `--format json` prints."""
        return {
            "runs": self.runs,
            "table": self.table,
            "out_of": self.settings.out_of,
            "refused": self.refused,
            "skipped": self.skipped,
            "warnings": self.warnings,
            "skipped_problems": self.skipped_problems,
        }

    def _add_run(self, levels: list[RunToScore]) -> None:
        """Score a run's levels, and pool those that are against its first baseline, and so on."""
        pools: dict[int, dict[str, tuple[TableEntry, Tally]]] = defaultdict(dict)
        for run in levels:
            for place, scored in enumerate(self._score_level(run)[: run.in_table]):
                pools[place][run.level] = scored
        for pool in pools.values():
            self.entries += [entry for entry, _ in pool.values()]
            if len(pool) > 1:
                self.entries.append(self._pooled(list(pool.values())))
            if self.shared_levels and pool.keys() >= set(self.shared_levels):
                self.on_shared_levels.append(
                    self._pooled([pool[each] for each in self.shared_levels])
                )

    def _pooled(self, levels: list[tuple[TableEntry, Tally]]) -> TableEntry:
        first, _ = levels[0]
        labels = " and ".join(dict.fromkeys(entry.line["baseline"] for entry, _ in levels))
        tallies = [each for _, each in levels]
        line = table_line(first.line["name"], None, labels, tallies, self.settings)
        return TableEntry(line, [speedup for each in tallies for speedup in each.speedups])

    def _score_level(self, run: RunToScore) -> list[tuple[TableEntry, Tally]]:
        number, skipped = run.level.removeprefix("level"), run.baselines[0].skipped
        results = {n: result for n, result in run.samples[run.sample].items() if n not in skipped}
        ends = range_of(results, run.in_range)
        warnings = [*(f"Forced. {cause}" for cause in run.forced), *run.warnings]
        warnings += _warn_of_samples(run, self.settings.ks)
        summary: RunScore = {
            "name": run.name,
            "results": run.label,
            "level": int(number) if number.isdecimal() else run.level,
            "attempted": len(results),
            "correct": sum(result.correct for result in results.values()),
            "sample": run.sample,
            "samples": len(run.samples),
            "baselines": [],
            "also_fit": run.also_fit,
            "forced": run.forced,
            "warnings": list(dict.fromkeys(warnings)),
            "rows": [],
            "skipped_problems": list(skipped.values()),
        }
        scored = []
        for baseline in run.baselines:
            counted = tally(run.samples, run.sample, baseline, self.settings)._replace(range=ends)
            label = baseline.citation.label
            line = table_line(run.name, summary["level"], label, [counted], self.settings)
            against = _summarize_baseline(counted, line)
            summary["baselines"].append(against)
            summary["rows"] += counted.lines
            self.speedups.append(counted.speedups)
            scored.append((TableEntry(line, counted.speedups, summary, against, ends), counted))
        self.runs.append(summary)
        return scored


def _warn_of_samples(run: RunToScore, ks: Sequence[int]) -> list[str]:
    """Say where pass@k has too few samples to go by."""
    counts = Counter(number for results in run.samples.values() for number in results).values()
    fewest, most = min(counts), max(counts)
    warnings = []
    if too_many := [k for k in ks if k > most]:
        k = min(too_many)
        warnings.append(f"{run.label} has fewer than {k} samples, so pass@{k} cannot be estimated.")
    if ks and fewest < most:
        warnings.append(
            f"The counts of samples in {run.label} differ, from {fewest:,} to {most:,} a problem. "
            "Each problem counts by its own samples, with k at most that many."
        )
    return warnings


def _summarize_baseline(counted: Tally, total: TableLine) -> BaselineScore:
    baseline, lines = counted.baseline, counted.lines
    citation, gpu = baseline.citation, baseline.results_gpu
    is_twin = is_same_chip(citation.hardware, gpu) and not is_same_gpu(citation.hardware, gpu)
    return {
        "label": citation.label,
        "host": citation.host,
        "mode": citation.mode,
        "hardware": citation.hardware,
        "origin": citation.origin,
        "repository": citation.repository,
        "commit": citation.commit,
        "timing_blob": citation.timing_blob,
        "problems": total["problems"],
        "scored": total["scored"],
        "wins": total["wins"],
        "fast_p": total["fast_p"],
        "geomean": total["geomean"],
        "near_ties": [_flag(line) for line in lines if line["near_tie"]],
        "suspect": [
            _flag(line, line["suspect"], sample if counted.most_samples > 1 else None)
            for by_sample in counted.by_problem.values()
            for sample, line in by_sample.items()
            if line["suspect"]
        ],
        "unscored": [_flag(line, line["unscored"]) for line in lines if line["unscored"]],
        "ran_on": baseline.ran_on,
        "ran_on_by": baseline.ran_on_by,
        "precision": citation.precision,
        "digest": citation.digest,
        "claimed": citation.is_claimed,
        "median": total["median"],
        "pass_at": total["pass_at"],
        "fast_p_at": total["fast_p_at"],
        "source": baseline.source or citation.origin,
        "own": baseline.is_own,
        "twin": describe_twin(citation.hardware, gpu) if is_twin else None,
        "firm": total["firm"],
        "firm_reason": total["firm_reason"],
        "firm_at": total["firm_at"],
        "not_firm": [_flag(line, line["not_firm"]) for line in lines if line["not_firm"]],
        **baseline.trust,
    }


def _flat_rows(run: RunScore) -> list[Json]:
    kinds = {each["label"]: name_kinds(each["cautions"]) for each in run["baselines"]}
    own = {"run": run["name"], "level": str(run["level"])}
    return [{**line, **own, "cautions": kinds[line["baseline"]]} for line in run["rows"]]


def _flag(line: ScoreLine, reason: str | None = None, sample: int | None = None) -> FlaggedResult:
    flagged = FlaggedResult(problem=line["problem"], number=line["number"])
    if sample is not None:
        flagged["sample"] = sample
    if line["speedup"] is not None:
        flagged["speedup"] = line["speedup"]
    if reason:
        flagged["reason"] = reason
    return flagged
