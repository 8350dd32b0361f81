"""Why a timing file has its verdict, and what to do next."""

from collections.abc import Sequence

from etl.baselines.cautions import kinds_of
from etl.baselines.judgement import Judgement
from etl.baselines.verdict import Assessment
from etl.core.binding import Binding
from etl.core.defaults import OUTDATED, UNRELIABLE, UNVERIFIED
from etl.core.models import FILE, INFERRED, OTHER_SIZES, STATED, Finding
from etl.core.rows import TimingSet
from etl.core.text import count
from etl.transform.findings import KINDS, MIXED_GPUS


def reason(judged: Judgement, timings: TimingSet, sizes: str | None) -> str:
    """Give the one real cause of a verdict. `sizes` compares the timed problems with today's."""
    if judged.verdict == UNRELIABLE:
        return f"The file {' and '.join(KINDS[kind].wording for kind in judged.faults)}."
    if judged.verdict == OUTDATED:
        return _why_outdated(judged.assessment, timings.binding, sizes)
    if judged.verdict == UNVERIFIED:
        return _why_unverified(judged.assessment, timings)
    return _describe_coverage(judged.assessment)


def next_step(judged: Judgement, findings: Sequence[Finding]) -> str:
    """Say what the file's user should do."""
    assessment = judged.assessment
    if judged.verdict == UNRELIABLE:
        return "Do not use this file as a baseline until the finding below is resolved."
    if judged.verdict == OUTDATED:
        return "Divide by this file only kernels that ran on the same old problems."
    if judged.verdict == UNVERIFIED:
        if len(assessment.rejected) > assessment.timings:
            return "Correct the rejected entries, and check the file again."
        return "Find out which problems were timed before you rely on this baseline."
    sentences = [kind.next_step for kind in kinds_of(judged)] or ["Use this file as a baseline."]
    if any(finding.kind == MIXED_GPUS for finding in findings):
        sentences.append("Leave out the timings of other GPUs than yours.")
    if assessment.outdated:
        sentences.append("Leave out the outdated problems, or time those again.")
    return " ".join(sentences)


def _describe_coverage(assessment: Assessment) -> str:
    timings = count(assessment.timings, "timing")
    if assessment.known == assessment.timings:
        text = f"All {timings} are" if assessment.timings > 1 else "Its 1 timing is"
    else:
        verb = "is" if assessment.known == 1 else "are"
        text = f"{assessment.known:,} of its {timings} {verb}"
    sentences = [f"{text} for today's problems."]
    if assessment.assumed:
        more = count(len(assessment.assumed), "more is", "more are")
        sentences.append(f"{more} unverified, since nothing shows which version was timed.")
    if assessment.outdated:
        problems = count(len(assessment.outdated), "problem was", "problems were")
        sentences.append(f"{problems} edited after being timed.")
    if assessment.failed:
        problems = count(len(assessment.failed), "problem has", "problems have")
        sentences.append(f"{problems} no timing in the file.")
    if assessment.rejected:
        sentences.append(f"{count(len(assessment.rejected), 'entry is', 'entries are')} rejected.")
    return " ".join(sentences)


def _why_outdated(assessment: Assessment, binding: Binding, sizes: str | None) -> str:
    if binding.doubt == OTHER_SIZES and binding.provenance.timed.by == STATED:
        return "Its times fit other problem sizes than the commit that --ref names."
    if sizes == "smaller":
        return "It timed smaller problems than today's: their sizes have been raised since."
    if sizes == "larger":
        return "It timed larger problems than today's."
    if len(assessment.rejected) > assessment.timings:
        return "Most of its entries name problems that do not exist today."
    outdated, timings = len(assessment.outdated), count(assessment.timings, "timing")
    return f"{outdated:,} of its {timings} are of other versions of the problems than today's."


def _why_unverified(assessment: Assessment, timings: TimingSet) -> str:
    binding = timings.binding
    timed = binding.provenance.timed
    if any(row.entry.module_sha256 and not row.problem_version for row in timings.rows):
        return "kbetl cannot tell what it timed: its module_sha256 digests fit no known module."
    if timed.fits_nothing:
        return "kbetl cannot tell what it timed: its times are like no published file's."
    if len(assessment.rejected) > assessment.timings:
        return "Most of its entries are rejected, so kbetl cannot tell whether they are right."
    if timed.by == INFERRED:
        return (
            "kbetl cannot tell what it timed: most of its problems have several versions "
            "of the same size."
        )
    if timed.by:
        return (
            "kbetl cannot tell what it timed: most entries were kept from a file without history."
        )
    if binding.timing_file.origin == FILE:
        return "kbetl cannot tell what it timed: no commit is named, and its times do not decide."
    return (
        "kbetl cannot tell what it timed: the file and the problems arrived together, "
        "and nothing shows that these problems were the ones timed."
    )
