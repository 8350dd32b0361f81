"""Says how far a baseline can be trusted: the reasons to think twice, and who agrees with it."""

from collections.abc import Callable, Iterable, Sequence
from statistics import mode
from typing import NamedTuple

from etl.baselines.agreement import ENOUGH_TRIALS, MACHINES_DIFFER_BY, is_over_a_tenth
from etl.baselines.judgement import Judgement, Peer
from etl.core.models import FILE, SAMPLE, SAMPLE_NOTICE
from etl.core.modes import stated_mode
from etl.core.problem_path import level_of
from etl.core.setup import CUDA_EVENT
from etl.core.summaries import Caution
from etl.core.text import count, some, three_digits
from etl.core.today import name_origin
from etl.transform.gpu_names import is_same_gpu, short_gpu

PARTIAL, _MADE_UP = "partial", "made_up"


class CautionKind(NamedTuple):
    """One line of `CAUTIONS`."""

    name: str
    test: Callable[[Judgement], str]
    """Gives the message for a file that has the caution, and "" for any other."""
    meaning: str
    next_step: str
    lowers_rank: bool = True
    why_not_firm: str | None = None
    """Set if no win against such a file can be firm."""
    is_carried: bool = False
    """Whether a written baseline's word for it counts, since its figures cannot show it."""


def find_cautions(judged: Judgement, original: Judgement | None = None) -> list[Caution]:
    """List a file's cautions in the table's order. A copy has those of its original too."""
    inherited = {}
    if original:
        inherited = {each["kind"]: each["message"] for each in original.cautions}
    elif judged.file.claim:
        claimed = {each["kind"]: each["message"] for each in judged.file.claim.cautions}
        inherited = {kind.name: claimed.get(kind.name, "") for kind in _TABLE if kind.is_carried}
    messages = {kind.name: kind.test(judged) or inherited.get(kind.name) for kind in _TABLE}
    return [Caution(kind=name, message=message) for name, message in messages.items() if message]


def kinds_of(judged: Judgement) -> list[CautionKind]:
    """Look up a file's cautions in the table."""
    return [CAUTIONS[kind] for kind in judged.caution_kinds]


def is_made_up(judged: Judgement) -> bool:
    """Tell whether a file is the sample's, or a baseline that was written from the sample."""
    return judged.batch.origin == SAMPLE or _MADE_UP in judged.caution_kinds


def name_kinds(found: Iterable[Caution]) -> str | None:
    """List some cautions' kinds for a cell of a CSV."""
    return " ".join(dict.fromkeys(caution["kind"] for caution in found)) or None


def describe_agreement(judged: Judgement) -> str:
    """Say whose copy a file is, which machines confirm it, and which are slower."""
    others, original = judged.agreeing_repositories, judged.file.original
    confirming = [peer for peer in judged.agreeing if peer.file.owner.origin in others]
    if confirming:
        repositories = count(len(others), "other repository", "other repositories")
        sentences = [f"Machines of {repositories} agree with it: {_names(judged, confirming)}."]
    elif judged.agreeing:
        hosts = some([peer.file.host for peer in judged.agreeing], 3)
        sentences = [f"Only machines of the same source agree with it: {hosts}."]
    else:
        sentences = ["No other machine confirms it."]
    if judged.faster_than:
        verb = "is" if len(judged.faster_than) == 1 else "are"
        sentences.append(f"{_names(judged, judged.faster_than)} {verb} slower.")
    if original:
        sentences.insert(0, f"The file is a copy of {original.name}.")
    return " ".join(sentences)


def describe_twin(hardware: str | None, gpu: str | None) -> str:
    """Say that a baseline crosses over to a twin."""
    timed_on, wanted = short_gpu(hardware or ""), short_gpu(gpu or "")
    return f"The baseline was timed on an {timed_on}, which is the same chip as the {wanted}."


def _caveat(judged: Judgement) -> str:
    return " ".join(judged.file.caveats)


def _made_up(judged: Judgement) -> str:
    claim = judged.file.claim
    return SAMPLE_NOTICE if claim and claim.repository == SAMPLE else ""


def _tf32(judged: Judgement) -> str:
    if not judged.conditions.tf32_matmul:
        return ""
    if judged.stated.tf32_matmul:
        return "The file states that TF32 was on for matrix products."
    return "The file was probably timed with TF32 on for matrix products."


def _tf32_off(judged: Judgement) -> str:
    if judged.conditions.tf32_convolution:
        return ""
    if not judged.slow_convolutions:
        return "The file states that TF32 was off for convolutions, which PyTorch has on."
    slow, shared, reference = judged.slow_convolutions
    return (
        "The file was probably timed with TF32 off for convolutions, which PyTorch has on. "
        f"Beside {reference}, {slow:,} of its {shared:,} convolutions take over twice as long as "
        "the speed of its memory would suggest."
    )


def _other_mode(judged: Judgement) -> str:
    if not judged.has_other_mode:
        return ""
    return f"The file states the mode {stated_mode(judged.stated)}, and not {judged.file.mode}."


def _other_timer(judged: Judgement) -> str:
    timer = judged.conditions.timing_method
    return "" if timer == CUDA_EVENT else f"The file's timer is {timer}, and not {CUDA_EVENT}."


def _mixed_setups(judged: Judgement) -> str:
    setups = {row.setup for row, _ in judged.timings}
    values: dict[str, set[str | None]] = {
        "precisions": {setup.conditions.precision for setup in setups},
        "timers": {setup.conditions.timing_method for setup in setups},
        "modes": {stated_mode(setup) or judged.file.mode for setup in setups},
    }
    mixed = [name for name, found in values.items() if len(found) > 1]
    return f"The file's timings have different {' and '.join(mixed)}." if mixed else ""


def _withdrawn(judged: Judgement) -> str:
    if not judged.file.is_withdrawn:
        return ""
    origin = judged.file.owner.origin
    if origin == FILE:
        return "The timings are withdrawn: a later file of the same host has replaced them."
    return (
        f"The timings are withdrawn: the default branch of {name_origin(origin)} no longer has "
        "them, or the list skips or restates them."
    )


def _partial(judged: Judgement) -> str:
    wanted = len(judged.wanted.problems)
    if not (judged.serves and is_over_a_tenth(len(judged.missing), wanted)):
        return ""
    timed = {judged.wanted.today.path_of(row.path) or row.path for row in judged.usable}
    levels = set(map(level_of, timed))
    if not levels.issuperset(map(level_of, judged.wanted.problems)):
        of_levels = [path for path in judged.wanted.today.versions if level_of(path) in levels]
        return (
            f"The file covers only {' and '.join(sorted(levels))}, "
            f"with {len(timed):,} of the {count(len(of_levels), 'problem')} there."
        )
    share = judged.covered / wanted
    return f"The file covers only {share:.0%} of the problems, {judged.covered:,} of {wanted:,}."


def _stalled(judged: Judgement) -> str:
    stalled, timings = judged.stalled, len(judged.timings)
    if not is_over_a_tenth(len(stalled), timings):
        return ""
    return (
        f"On {len(stalled):,} of {count(timings, 'problem')}, one stalled trial raises the mean "
        f"by over a quarter: {some(stalled, 3)}."
    )


def _few_trials(judged: Judgement) -> str:
    trials = [row.samples for row, _ in judged.timings]
    few = [number for number in trials if number and number < ENOUGH_TRIALS]
    if len(few) * 2 <= len(trials):
        return ""
    return f"Most timings are the mean of only {count(mode(few), 'trial')}. KernelBench takes 100."


def _slower(judged: Judgement) -> str:
    if not judged.slower_than:
        return ""
    worst, *others = sorted(judged.slower_than, key=lambda peer: -peer.agreement.slow.problems)
    agreement, lag = worst.agreement, worst.agreement.slow
    sentences = [
        f"The file is over {MACHINES_DIFFER_BY} times slower than {_names(judged, [worst])} "
        f"on {agreement.describe(lag)}.",
        f"On those, {worst.file.host} is {three_digits(lag.median)} times as fast at the "
        f"median, and up to {three_digits(lag.most)} times.",
    ]
    if others:
        sentences.append(f"The file is also slower than {_names(judged, others)}.")
    return " ".join(sentences)


def _names(judged: Judgement, peers: Sequence[Peer]) -> str:
    """Name some peers, and say of each that is on the candidate's twin that it is."""
    names = []
    for peer in peers:
        is_twin = not is_same_gpu(peer.hardware, judged.hardware)
        twin = f" (an {short_gpu(peer.hardware or '')}, the same chip)" if is_twin else ""
        names.append(peer.file.name + twin)
    return some(names, 3)


_TABLE = (
    CautionKind(
        _MADE_UP,
        _made_up,
        meaning="The file was written from kbetl's sample, whose figures are made up.",
        next_step="Use this file only to try kbetl out.",
        is_carried=True,
    ),
    CautionKind(
        "caveat",
        _caveat,
        meaning="The list of sources says something against the file.",
        next_step="Read the caveat before you divide by this file.",
        why_not_firm="The baseline has a caveat.",
        is_carried=True,
    ),
    CautionKind(
        "withdrawn",
        _withdrawn,
        meaning="The source has replaced, reverted or deleted these timings.",
        next_step="Prefer timings that their source still stands by.",
        is_carried=True,
    ),
    CautionKind(
        PARTIAL,
        _partial,
        meaning="The file lacks over a tenth of the problems.",
        next_step="Time the missing problems too, or score only those that the file has.",
    ),
    CautionKind(
        "stalled",
        _stalled,
        meaning="Single stalled trials raise over a tenth of the means.",
        next_step="Time the stalled problems again, on an idle GPU.",
    ),
    CautionKind(
        "few_trials",
        _few_trials,
        meaning="Most timings have under 20 trials.",
        next_step="Time the problems again, with 100 trials.",
    ),
    CautionKind(
        "tf32",
        _tf32,
        meaning="Matrix products ran with TF32 on, as the file states or its figures show.",
        next_step="Divide by this file only kernels that also ran with TF32 on.",
        is_carried=True,
    ),
    CautionKind(
        "tf32_off",
        _tf32_off,
        meaning="Convolutions ran with TF32 off, which is slow, so the file flatters a kernel.",
        next_step="Time the problems again, with PyTorch's default of TF32 on for convolutions.",
        why_not_firm="The baseline was timed with TF32 off for convolutions.",
        is_carried=True,
    ),
    CautionKind(
        "other_mode",
        _other_mode,
        meaning="The file's name gives another mode than the file states.",
        next_step="Rename the file, or correct its compile_backend.",
        why_not_firm="The baseline states another mode than its name gives.",
        is_carried=True,
    ),
    CautionKind(
        "other_timer",
        _other_timer,
        meaning="The file states another timer than KernelBench's usual one.",
        next_step="Divide by this file only kernels that had the same timer.",
    ),
    CautionKind(
        "mixed_setups",
        _mixed_setups,
        meaning="The file's timings differ in their precision, timer or mode.",
        next_step="Time every problem under one setup.",
        why_not_firm="The baseline mixes several setups.",
    ),
    CautionKind(
        "slower",
        _slower,
        meaning="Another machine of this GPU is clearly faster, so the file flatters a kernel.",
        next_step="Find out why it is slower, such as TF32 off for convolutions or a busy GPU.",
        # The ranking weighs the peers themselves, further down.
        lowers_rank=False,
        why_not_firm="The baseline is slower than another machine of its GPU.",
        is_carried=True,
    ),
)
CAUTIONS = {kind.name: kind for kind in _TABLE}
"""Every kind of caution. Reports, the ranking, firm wins and --fail-on all read this table."""
