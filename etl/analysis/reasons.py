"""Why a timing file has its verdict, and what to do next."""

from collections.abc import Sequence

from etl.baselines.verdict import Assessment
from etl.core.binding import Binding
from etl.core.defaults import OUTDATED, UNRELIABLE, UNVERIFIED
from etl.core.models import FILE, INFERRED, OTHER_SIZES, STATED, Finding
from etl.core.summaries import Caution
from etl.core.text import count
from etl.transform.findings import KINDS, MIXED_GPUS, TF32, Severity

_REMEDIES = {
    "caveat": "Read the caveat before you divide by this file.",
    "withdrawn": "Prefer timings that their source still stands by.",
    "partial": "Time the missing problems too, or score only those that the file has.",
    "stalled": "Time the stalled problems again, on an idle GPU.",
    "few_trials": "Time the problems again, with 100 trials.",
    TF32: "Divide by this file only kernels that also ran with TF32 on.",
    "slower": "Find out why it is slower, such as TF32 off for convolutions or a busy GPU.",
}


def reason(
    assessment: Assessment, binding: Binding, findings: Sequence[Finding], sizes: str | None
) -> str:
    """Give the one real cause of a verdict. `sizes` compares the timed problems with today's."""
    if assessment.verdict == UNRELIABLE:
        kinds = [KINDS[finding.kind] for finding in findings]
        wordings = [kind.wording for kind in kinds if kind.severity == Severity.UNRELIABLE]
        return f"The file {' and '.join(wordings)}."
    if assessment.verdict == OUTDATED:
        return _why_outdated(assessment, binding, sizes)
    if assessment.verdict == UNVERIFIED:
        return _why_unverified(assessment, binding)
    return _describe_coverage(assessment)


def next_step(
    assessment: Assessment, findings: Sequence[Finding], cautions: Sequence[Caution]
) -> str:
    """Say what the file's user should do."""
    kinds = {finding.kind for finding in findings}
    if assessment.verdict == UNRELIABLE:
        return "Do not use this file as a baseline until the finding below is resolved."
    if assessment.verdict == OUTDATED:
        return "Divide by this file only kernels that ran on the same old problems."
    if assessment.verdict == UNVERIFIED:
        if len(assessment.rejected) > assessment.timings:
            return "Correct the rejected entries, and check the file again."
        return "Find out which problems were timed before you rely on this baseline."
    sentences = [_REMEDIES[each["kind"]] for each in cautions] or ["Use this file as a baseline."]
    if MIXED_GPUS in kinds:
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
    if assessment.usable > assessment.known:
        more = count(assessment.usable - assessment.known, "more is", "more are")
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


def _why_unverified(assessment: Assessment, binding: Binding) -> str:
    timed = binding.provenance.timed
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
