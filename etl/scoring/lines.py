"""Judges each kernel's result against one baseline: its speedup, or why it has none."""

import math
from collections.abc import Mapping
from typing import NamedTuple, TypedDict

from etl.baselines.agreement import MACHINES_DIFFER_BY, is_beyond_machines
from etl.core.defaults import IN_RUN
from etl.core.models import Blob, Problem, Result
from etl.core.setup import may_be_fp32
from etl.core.summaries import TodaySummary, Trust
from etl.core.text import duration
from etl.scoring.citation import Citation
from etl.transform.evidence import is_below_bound
from etl.transform.gpu_names import is_same_chip, is_same_gpu
from etl.transform.matrix_products import beyond_fp32_peak
from etl.transform.outputs import is_constant, least_ms, outputs_of

NO_SUCH_PROBLEM = "The baseline has no such problem."
_NEAR_TIE = 1.05
_SUSPECT_SPEEDUP = 10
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
    return [
        _judge_result(results.get(number), each, baseline) for number, each in references.items()
    ]


def _judge_result(
    attempt: Result | None, reference: BaselineTiming, baseline: Baseline
) -> ScoreLine:
    result = attempt or Result()
    if baseline.citation.origin == IN_RUN:
        reference = reference._replace(mean=result.ref_runtime, obstacle=None)
    gpu = result.hardware or baseline.results_gpu or reference.hardware
    least = None
    if reference.facts:
        least = least_ms(reference.facts, reference.version, gpu, baseline.results_precision)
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
        "least_ms": least,
        "not_firm": None,
        "attempted": attempt is not None,
    }
    if line["unscored"] or not (result.correct and result.runtime and reference.mean):
        return line
    speedup = reference.mean / result.runtime
    noise = math.hypot(result.std, reference.std)
    is_close = round(speedup, 12) <= _NEAR_TIE or reference.mean - result.runtime <= noise
    line["speedup"] = speedup
    line["near_tie"] = speedup > 1 and is_close
    line["suspect"] = _why_suspect(line, gpu, reference, baseline)
    if speedup > 1:
        line["not_firm"] = _why_not_firm(line, reference, baseline)
        line["firm"] = None if baseline.why_not_firm else line["not_firm"] is None
    return line


def _why_not_firm(line: ScoreLine, reference: BaselineTiming, baseline: Baseline) -> str | None:
    """Give the first thing that speaks against a win."""
    if line["suspect"] or reference.weakness:
        return line["suspect"] or reference.weakness
    if line["near_tie"]:
        return "It is a near tie: within 5%, or within what the trials vary by."
    if not (baseline.is_own or is_beyond_machines(line["speedup"] or 0)):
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
        return "The kernel beats the GPU's FP32 peak: it used tensor cores, unlike the baseline."
    if speedup > _SUSPECT_SPEEDUP:
        return f"The kernel is over {_SUSPECT_SPEEDUP} times as fast."
    return None


def _is_beyond_peak(reference: BaselineTiming, gpu: str | None, milliseconds: float | None) -> bool:
    if not (reference.module and reference.facts and milliseconds):
        return False
    return beyond_fp32_peak(reference.module, reference.facts, gpu, milliseconds) is not None
