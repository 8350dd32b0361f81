"""Judges each kernel's result against one baseline: its speedup, or why it has none."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict

from etl.baselines.agreement import (
    ENOUGH_TRIALS,
    MACHINES_DIFFER_BY,
    is_beyond_machines,
    is_over_a_tenth,
)
from etl.core.defaults import IN_RUN, SIGMA
from etl.core.models import Blob, Problem, Result
from etl.core.problem_path import name_of
from etl.core.setup import may_be_fp32
from etl.core.summaries import TodaySummary, Trust
from etl.core.text import count, duration
from etl.scoring.citation import Citation
from etl.transform.evidence import is_below_bound
from etl.transform.gpu_names import is_same_chip, is_same_gpu
from etl.transform.matrix_products import beyond_fp32_peak
from etl.transform.names import are_unrelated
from etl.transform.outputs import is_constant, least_ms, outputs_of

NO_SUCH_PROBLEM = "The baseline has no such problem."
_NEAR_TIE = 1.05
_SUSPECT_SPEEDUP = 10
# Fewer kernels that are too fast are each suspect, and say nothing of their run.
_FEWEST_TELLING = 5
_NO_PEERS = Trust(
    cautions=[],
    agreement="",
    agrees_with=[],
    slower_than=[],
    faster_than=[],
    stalled=[],
    copy_of=None,
    setup={},
)


class BaselineTiming(NamedTuple):
    """A baseline's timing of one problem, and the problem that the kernel ran on."""

    path: str | None
    number: int
    mean: float | None = None
    std: float = 0
    trials: int | None = None
    hardware: str | None = None
    obstacle: str | None = None
    """Why no result may be divided by it."""
    module: Blob | None = None
    facts: Problem | None = None
    version: str | None = None
    weakness: str | None = None
    """Why no win against it is firm."""


class Baseline(NamedTuple):
    """One level of a baseline, as paired with one run."""

    citation: Citation
    references: list[BaselineTiming]
    results_gpu: str | None
    results_precision: str | None
    ran_on: TodaySummary | None
    ran_on_by: str | None
    skipped: Mapping[int, str] = {}
    """The problems that --skip leaves out, by their numbers."""
    is_own: bool = False
    source: str = ""
    """The origin that it belongs to."""
    trust: Trust = _NO_PEERS
    why_not_firm: str | None = None
    """Why it cannot show any win to be firm."""


class ScoreLine(TypedDict):
    """One problem against one baseline. `suspect`, `unscored` and `not_firm` hold reasons."""

    baseline: str
    problem: str | None
    number: int
    correct: bool | None
    baseline_ms: float | None
    runtime_ms: float | None
    speedup: float | None
    near_tie: bool
    suspect: str | None
    unscored: str | None
    firm: bool | None
    least_ms: float | None
    not_firm: str | None
    attempted: bool


def score_lines(results: Mapping[int, Result], baseline: Baseline) -> list[ScoreLine]:
    """Make a line for each problem of the level, then for each result that the level lacks."""
    references = {reference.number: reference for reference in baseline.references}
    for number in results:
        references.setdefault(number, BaselineTiming(None, number, obstacle=NO_SUCH_PROBLEM))
    lines = [_judge_result(results.get(n), each, baseline) for n, each in references.items()]
    if not baseline.why_not_firm and (doubt := why_in_doubt(lines)):
        return score_lines(results, baseline._replace(why_not_firm=doubt))
    return lines


def why_in_doubt(lines: Sequence[ScoreLine]) -> str | None:
    """Say so if too many kernels are implausibly fast for the others' times to be trusted."""
    correct = [line for line in lines if line["correct"]]
    too_fast = sum(
        is_below_bound(line["runtime_ms"], line["least_ms"] or 0)
        or (line["speedup"] or 0) > _SUSPECT_SPEEDUP
        for line in correct
    )
    if too_fast < _FEWEST_TELLING or too_fast * 5 <= len(correct):
        return None
    return (
        f"The timer or the setup is in question: {too_fast} of {len(correct)} correct kernels are "
        f"impossibly fast, or over {_SUSPECT_SPEEDUP} times as fast."
    )


def why_16_bits(results: Mapping[int, Result], baseline: Baseline) -> str | None:
    """Say so if many results are too fast for fp32 inputs, and none is for 16-bit ones."""
    timed = [(results.get(each.number, Result()), each) for each in baseline.references]
    timed = [(result, each) for result, each in timed if result.correct and result.runtime]

    def count_too_fast(precision: str | None) -> int:
        return sum(
            is_below_bound(result.runtime, _least_ms(result, each, baseline, precision) or 0)
            for result, each in timed
        )

    too_fast = count_too_fast(baseline.results_precision)
    if too_fast < _FEWEST_TELLING or not is_over_a_tenth(too_fast, len(timed)):
        return None
    if count_too_fast("bf16"):
        return None
    return (
        f"The results look like 16-bit ones: {too_fast} of {len(timed)} kernels are faster than "
        "the GPU's memory allows in fp32. With 16-bit inputs, every time would be possible."
    )


def _gpu_of(result: Result, reference: BaselineTiming, baseline: Baseline) -> str | None:
    return result.hardware or baseline.results_gpu or reference.hardware


def _least_ms(
    result: Result, reference: BaselineTiming, baseline: Baseline, precision: str | None
) -> float | None:
    gpu = _gpu_of(result, reference, baseline)
    return least_ms(reference.facts, reference.version, gpu, precision) if reference.facts else None


def _judge_result(
    attempt: Result | None, reference: BaselineTiming, baseline: Baseline
) -> ScoreLine:
    result = attempt or Result()
    if baseline.citation.origin == IN_RUN:
        reference = reference._replace(
            mean=result.ref_runtime, std=result.ref_std, trials=result.ref_trials, obstacle=None
        )
    line: ScoreLine = {
        "baseline": baseline.citation.label,
        "problem": reference.path,
        "number": reference.number,
        "correct": result.correct,
        "baseline_ms": reference.mean,
        "runtime_ms": result.runtime,
        "speedup": None,
        "near_tie": False,
        "suspect": None,
        "unscored": result.fault or _why_unscored(result, reference, baseline),
        "firm": None if baseline.why_not_firm else False,
        "least_ms": _least_ms(result, reference, baseline, baseline.results_precision),
        "not_firm": None,
        "attempted": attempt is not None,
    }
    if line["unscored"] or not (result.correct and result.runtime and reference.mean):
        return line
    speedup = reference.mean / result.runtime
    noise = SIGMA * math.hypot(result.std, reference.std)
    is_close = round(speedup, 12) <= _NEAR_TIE or reference.mean - result.runtime <= noise
    line["speedup"] = speedup
    line["near_tie"] = speedup > 1 and is_close
    line["suspect"] = _why_suspect(line, _gpu_of(result, reference, baseline), reference, baseline)
    if speedup > 1:
        line["not_firm"] = _why_not_firm(line, result, reference, baseline)
        line["firm"] = None if baseline.why_not_firm else line["not_firm"] is None
    return line


def _why_not_firm(
    line: ScoreLine, result: Result, reference: BaselineTiming, baseline: Baseline
) -> str | None:
    """Give the first thing that speaks against a win."""
    if line["suspect"] or reference.weakness:
        return line["suspect"] or reference.weakness
    if line["near_tie"]:
        return "It is a near tie: within 5%, or within twice what the trials vary by."
    is_narrow = not is_beyond_machines(line["speedup"] or 0)
    for side, trials in ("kernel", result.trials), ("baseline", reference.trials):
        if is_narrow and trials and trials < ENOUGH_TRIALS:
            has = f"The {side} has only {count(trials, 'trial')}"
            return f"{has}, so a win must be over {MACHINES_DIFFER_BY} times."
    if is_narrow and not baseline.is_own:
        return f"Two machines of one GPU differ by up to {MACHINES_DIFFER_BY} times."
    return baseline.why_not_firm


def _why_unscored(result: Result, reference: BaselineTiming, baseline: Baseline) -> str | None:
    """Say why a correct result has no speedup."""
    if not result.correct:
        return None
    if not result.runtime:
        return "The result has no time."
    if reference.obstacle:
        return reference.obstacle
    if result.name and reference.path and are_unrelated(result.name, name_of(reference.path)):
        return f"The result is for {result.name}, which is another problem of this number."
    if not reference.mean:
        return "The result has no ref_runtime."
    if not reference.hardware or is_same_chip(result.hardware, reference.hardware):
        return None
    if result.hardware and not is_same_gpu(result.hardware, baseline.results_gpu):
        return f"This kernel ran on {result.hardware}, and the baseline on {reference.hardware}."
    if not is_same_gpu(reference.hardware, baseline.citation.hardware):
        return f"The baseline timed this problem on {reference.hardware}."
    return None


def _why_suspect(
    line: ScoreLine, gpu: str | None, reference: BaselineTiming, baseline: Baseline
) -> str | None:
    runtime, least, speedup = line["runtime_ms"], line["least_ms"] or 0, line["speedup"] or 0
    if is_below_bound(runtime, least):
        moving = (
            "read its inputs and write its outputs"
            if outputs_of(reference.version)
            else "read its inputs"
        )
        return (
            f"The kernel is faster than the GPU can {moving}, which takes {duration(least * 1e6)}."
        )
    if speedup > 1 and is_constant(reference.version):
        return "The problem always returns zeros, so a kernel need compute nothing."
    is_fp32 = may_be_fp32(baseline.results_precision)
    used_tensor_cores = is_fp32 and _is_beyond_peak(reference, gpu, runtime)
    if used_tensor_cores and not _is_beyond_peak(reference, gpu, reference.mean):
        return (
            "The kernel beats the GPU's FP32 peak, so it used tensor cores or skipped arithmetic."
        )
    if speedup > _SUSPECT_SPEEDUP:
        return f"The kernel is over {_SUSPECT_SPEEDUP} times as fast."
    return None


def _is_beyond_peak(reference: BaselineTiming, gpu: str | None, milliseconds: float | None) -> bool:
    if not (reference.module and reference.facts and milliseconds):
        return False
    problem = reference.module, reference.facts, reference.version
    return beyond_fp32_peak(*problem, gpu, milliseconds) is not None
