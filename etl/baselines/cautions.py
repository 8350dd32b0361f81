"""Says how far a baseline can be trusted: the reasons to think twice, and who agrees with it."""

from collections.abc import Iterable, Sequence
from statistics import median, mode

from etl.baselines.agreement import MACHINES_DIFFER_BY, is_over_a_tenth
from etl.baselines.files import BaselineFile
from etl.baselines.judgement import Candidate, Peer
from etl.core.defaults import CAUTIONS
from etl.core.summaries import Caution
from etl.core.text import count, some, three_digits
from etl.core.today import name_origin
from etl.transform.gpu_names import is_same_gpu, short_gpu

CAVEAT, WITHDRAWN, PARTIAL, STALLED, FEW_TRIALS, TF32, SLOWER = CAUTIONS
_ENOUGH_TRIALS = 20


def cautions(candidate: Candidate) -> list[Caution]:
    """List the cautions of a candidate, in the order of their kinds."""
    file = candidate.file
    messages = {
        CAVEAT: " ".join(file.caveats),
        WITHDRAWN: _withdrawn(file),
        PARTIAL: _partial(candidate),
        STALLED: _stalled(candidate),
        FEW_TRIALS: _few_trials(candidate),
        TF32: "The file was probably timed with TF32 on for matrix products."
        if file.is_tf32
        else "",
        SLOWER: _slower(candidate),
    }
    for carried in file.carried:
        if carried["kind"] in (CAVEAT, WITHDRAWN, TF32, SLOWER):
            messages[carried["kind"]] = messages[carried["kind"]] or carried["message"]
    return [Caution(kind=kind, message=message) for kind, message in messages.items() if message]


def name_kinds(found: Iterable[Caution]) -> str | None:
    """List some cautions' kinds for a cell of a CSV."""
    return " ".join(dict.fromkeys(caution["kind"] for caution in found)) or None


def is_stalled(mean: float | None, longest: float | None, trials: int | None) -> bool:
    """Tell whether the longest trial alone raises a mean by more than machines differ."""
    if not (mean and longest and trials and trials > 1):
        return False
    return mean > MACHINES_DIFFER_BY * (trials * mean - longest) / (trials - 1)


def stalled_paths(candidate: Candidate) -> list[str]:
    """List the problems whose timing is stalled."""
    return [
        row.path for row in candidate.timings if is_stalled(row.mean_ns, row.max_ns, row.samples)
    ]


def describe_agreement(candidate: Candidate) -> str:
    """Say which machines confirm a file, and which are slower."""
    others = candidate.agreeing_repositories
    confirming = [peer for peer in candidate.agreeing if peer.file.owner.origin in others]
    if confirming:
        repositories = count(len(others), "other repository", "other repositories")
        sentences = [f"Machines of {repositories} agree with it: {_names(candidate, confirming)}."]
    elif candidate.agreeing:
        hosts = some([peer.file.host for peer in candidate.agreeing], 3)
        sentences = [f"Only machines of the same source agree with it: {hosts}."]
    else:
        sentences = ["No other machine confirms it."]
    if candidate.faster_than:
        verb = "is" if len(candidate.faster_than) == 1 else "are"
        sentences.append(f"{_names(candidate, candidate.faster_than)} {verb} slower.")
    return " ".join(sentences)


def describe_twin(hardware: str | None, gpu: str | None) -> str:
    """Say that a baseline crosses over to a twin."""
    timed_on, wanted = short_gpu(hardware or ""), short_gpu(gpu or "")
    return f"The baseline was timed on an {timed_on}, which is the same chip as the {wanted}."


def _withdrawn(file: BaselineFile) -> str:
    if not file.is_withdrawn:
        return ""
    return (
        f"The timings are withdrawn: the default branch of {name_origin(file.owner.origin)} "
        "no longer has them."
    )


def _partial(candidate: Candidate) -> str:
    wanted = len(candidate.wanted.problems)
    if not (candidate.serves and is_over_a_tenth(len(candidate.missing), wanted)):
        return ""
    share = candidate.covered / wanted
    return f"The file covers only {share:.0%} of the problems, {candidate.covered:,} of {wanted:,}."


def _stalled(candidate: Candidate) -> str:
    stalled, timings = stalled_paths(candidate), len(candidate.timings)
    if not is_over_a_tenth(len(stalled), timings):
        return ""
    return (
        f"On {len(stalled):,} of {count(timings, 'problem')}, one stalled trial raises the mean "
        f"by over a quarter: {some(stalled, 3)}."
    )


def _few_trials(candidate: Candidate) -> str:
    few = [row.samples for row in candidate.timings if row.samples and row.samples < _ENOUGH_TRIALS]
    if len(few) * 2 <= len(candidate.timings):
        return ""
    return f"Most timings are the mean of only {count(mode(few), 'trial')}. KernelBench takes 100."


def _slower(candidate: Candidate) -> str:
    if not candidate.slower_than:
        return ""
    worst, *others = sorted(candidate.slower_than, key=lambda peer: -len(peer.agreement.slow))
    agreement = worst.agreement
    ratios = [pair.ratio for pair in agreement.slow]
    sentences = [
        f"The file is over {MACHINES_DIFFER_BY} times slower than {_names(candidate, [worst])} "
        f"on {agreement.describe(agreement.slow)}.",
        f"On those, {worst.file.host} is {three_digits(median(ratios))} times as fast at the "
        f"median, and up to {three_digits(max(ratios))} times.",
    ]
    if others:
        sentences.append(f"The file is also slower than {_names(candidate, others)}.")
    return " ".join(sentences)


def _names(candidate: Candidate, peers: Sequence[Peer]) -> str:
    """Name some peers, and say of each that is on the candidate's twin that it is."""
    names = []
    for peer in peers:
        is_twin = not is_same_gpu(peer.hardware, candidate.hardware)
        twin = f" (an {short_gpu(peer.hardware or '')}, the same chip)" if is_twin else ""
        names.append(peer.file.name + twin)
    return some(names, 3)
