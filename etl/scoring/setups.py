"""Sets a run's setup against its baseline's: what forbids a score, and what a firm win."""

from collections.abc import Iterator
from dataclasses import replace

from etl.baselines.cautions import kinds_of
from etl.baselines.files import BaselineFile, unstored_file
from etl.baselines.judgement import Judgement
from etl.core.defaults import UNRELIABLE, UNVERIFIED
from etl.core.setup import HALF, USUAL_PRECISION, may_be_fp32
from etl.resolve.resolver import ResolvedTimings
from etl.resolve.session import Session
from etl.scoring.runs import CONFIG, OPTION, KernelRun, stated_setup
from etl.transform.findings import HALF_PRECISION, stored_faults


def cover_with_option(
    session: Session, run: KernelRun, file: BaselineFile, resolved: ResolvedTimings
) -> tuple[BaselineFile, ResolvedTimings, str | None]:
    """Let --precision cover a file that states none, if it is the user's or shows 16 bits.

    Also return a doubt, if nothing but the option speaks for 16 bits.
    """
    precision = run.precision if run.precision_by == OPTION else None
    if precision is None or any(row.precision for row in file.rows):
        return file, resolved, None
    is_shown = precision in HALF and HALF_PRECISION in stored_faults(file.rows)
    if not (file.is_own or is_shown):
        return file, resolved, None
    resolved = resolved._replace(job=resolved.job.with_options(precision=precision))
    stated = unstored_file(file.label, resolved, resolved.timings(session), file.today)
    doubt = None
    if precision in HALF and not is_shown:
        doubt = f"The baseline is taken to be {precision}, but neither says nor shows that."
    return replace(file, batch=stated.batch, read_rows=stated.read_rows), resolved, doubt


def check_precision(run: KernelRun, precision: str | None) -> Iterator[str]:
    """Say so if a baseline of this precision has another than the run."""
    if run.precision in (None, precision or USUAL_PRECISION):
        return
    theirs = f"was timed in {precision}" if precision else "timed fp32 inputs"
    yield f"The kernels ran in {run.precision}, and the baseline {theirs}."
    if run.precision_by == CONFIG:
        yield (
            f"The run's {CONFIG} has only the precision that the prompt asked for. "
            "If the kernels ran in another, --precision corrects it."
        )


def doubt_of_precision(run: KernelRun, precision: str | None) -> str | None:
    """Say so if the baseline's precision is not fp32, and the run's is unknown."""
    if run.precision is None and not may_be_fp32(precision):
        return f"The baseline was timed in {precision}, and the run states no precision."
    return None


def why_baseline_is_not_firm(run: KernelRun, judged: Judgement) -> str | None:
    """Say why a baseline cannot show any of a run's wins to be firm."""
    if judged.verdict in (UNVERIFIED, UNRELIABLE):
        return f"The baseline is {judged.verdict}."
    for kind in kinds_of(judged):
        if kind.why_not_firm:
            return kind.why_not_firm
    if doubt := doubt_of_precision(run, judged.precision):
        return doubt
    ours, theirs = run.setup.conditions, judged.conditions
    if ours.tf32_matmul and not theirs.tf32_matmul:
        return "The kernels ran with TF32 on for matrix products, and the baseline did not."
    if ours.timing_method != theirs.timing_method:
        return f"The timers differ: {ours.timing_method} and {theirs.timing_method}."
    return None


def why_run_is_not_firm(run: KernelRun, causes: list[str]) -> str | None:
    """Say why no win is firm, given the causes for which only --force can score the run."""
    if causes or run.conflicts:
        return "The results and the baseline do not match."
    stated = stated_setup(run.samples).precision
    if stated not in (None, run.precision):
        return f"The results state {stated}, and are scored as {run.precision}."
    return None
