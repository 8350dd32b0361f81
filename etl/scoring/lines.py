"""Judges each kernel's result against one baseline: its speedup, or why it has none."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, TypedDict

from etl.core.defaults import IN_RUN
from etl.core.models import Blob, Problem, Result, may_be_fp32
from etl.core.summaries import TodaySummary
from etl.scoring.mismatch import is_too_fast
from etl.transform.gpu_names import is_same_chip, is_same_gpu
from etl.transform.matrix_products import beyond_fp32_peak

_NEAR_TIE = 1.05
_SUSPECT_SPEEDUP = 10


class Citation(NamedTuple):
    """What names a baseline in a paper."""

    label: str
    host: str
    mode: str | None
    hardware: str | None
    precision: str | None
    origin: str
    repository: str | None = None
    commit: str | None = None
    timing_blob: str | None = None
    digest: str | None = None
    """The SHA-256 of a user's own file, which no commit names."""


class BaselineTiming(NamedTuple):
    """A baseline's timing of one problem, and the problem that the kernel ran on."""

    path: str | None
    number: int
    mean: float | None = None
    std: float = 0
    hardware: str | None = None
    obstacle: str | None = None
    """Why no result may be divided by it."""
    module: Blob | None = None
    facts: Problem | None = None


class Baseline(NamedTuple):
    """One level of a baseline, as paired with one run."""

    citation: Citation
    references: list[BaselineTiming]
    results_gpu: str | None
    results_precision: str | None
    ran_on: TodaySummary | None
    ran_on_by: str | None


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


def score_lines(results: Mapping[int, Result], baseline: Baseline) -> list[ScoreLine]:
    """Make a line for each of the baseline's problems, then for each correct result it lacks."""
    namesakes = Counter(reference.number for reference in baseline.references)
    lines = []
    for reference in baseline.references:
        result = results.get(reference.number, Result())
        if baseline.citation.origin == IN_RUN:
            reference = reference._replace(mean=result.ref_runtime)
        elif namesakes[reference.number] > 1:
            reference = reference._replace(
                obstacle="The baseline has several problems of this number."
            )
        lines.append(_judge_result(result, reference, baseline))
    for number, result in results.items():
        if result.correct and number not in namesakes:
            lacking = BaselineTiming(None, number, obstacle="The baseline has no such problem.")
            lines.append(_judge_result(result, lacking, baseline))
    return lines


def _judge_result(result: Result, reference: BaselineTiming, baseline: Baseline) -> ScoreLine:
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
    }
    if line["unscored"] or not (result.correct and result.runtime and reference.mean):
        return line
    speedup = reference.mean / result.runtime
    noise = math.hypot(result.std, reference.std)
    is_close = round(speedup, 12) <= _NEAR_TIE or reference.mean - result.runtime <= noise
    line["speedup"] = speedup
    line["near_tie"] = speedup > 1 and is_close
    line["suspect"] = _why_suspect(result, reference, baseline, speedup)
    return line


def _why_unscored(result: Result, reference: BaselineTiming, baseline: Baseline) -> str | None:
    """Say why a correct result has no speedup."""
    if not result.correct:
        return None
    if not result.runtime:
        return "The result has no time."
    if reference.obstacle:
        return reference.obstacle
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
    result: Result, reference: BaselineTiming, baseline: Baseline, speedup: float
) -> str | None:
    gpu = result.hardware or reference.hardware
    if is_too_fast(result, reference.facts, gpu, baseline.results_precision):
        return "The kernel finished before its inputs could have been read."
    is_fp32 = may_be_fp32(baseline.results_precision)
    used_tensor_cores = is_fp32 and _is_beyond_peak(reference, gpu, result.runtime)
    if used_tensor_cores and not _is_beyond_peak(reference, gpu, reference.mean):
        return "The kernel beats the GPU's FP32 peak: it used tensor cores, unlike the baseline."
    if speedup > _SUSPECT_SPEEDUP:
        return f"The kernel is over {_SUSPECT_SPEEDUP} times as fast."
    return None


def _is_beyond_peak(reference: BaselineTiming, gpu: str | None, milliseconds: float | None) -> bool:
    if not (reference.module and reference.facts and milliseconds):
        return False
    return beyond_fp32_peak(reference.module, reference.facts, gpu, milliseconds) is not None
