"""The kinds of finding: what can speak against a timing file, how much, and how it is detected."""

from collections import Counter
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from etl.core.models import (
    FAILED,
    IMPOSSIBLE,
    OTHER_SIZES,
    PASSED,
    PRECISION,
    UNIT,
    Entry,
    Finding,
    Problem,
)
from etl.core.modes import contradicts, stated_mode, strip_names_from_mode
from etl.core.rows import Row, StoredRow, TimingSet
from etl.core.setup import CUDA_EVENT, may_be_fp32
from etl.core.text import count, duration, some, three_digits
from etl.transform import hardware
from etl.transform.evidence import memory_bound_ms, suggests_16_bits
from etl.transform.gpu_names import gpu_key, gpu_models
from etl.transform.matrix_products import beyond_fp32_peak
from etl.transform.rows import impossible_timings

REPEATS, HALF_PRECISION, TF32 = "repeats", "half_precision", "tf32"
MIXED_GPUS, MOSTLY_FAILED = "mixed_gpus", "mostly_failed"

IF_HALF_PRECISION = "If the file was timed at half precision, pass bf16 or fp16 as --precision"

_FEWEST_BEYOND_PEAK = 5
_NOISY = 0.2
TOO_SHORT_MS = 0.05


class Severity(Enum):
    """How much a finding counts against its file."""

    NOTE = auto()
    """Only `check` and `diff` mention it."""
    ALARM = auto()
    """Every command that reads the file warns of it."""
    UNRELIABLE = auto()
    """An alarm that also gives its file the verdict `unreliable`."""


class Detected(NamedTuple):
    """The problems that a finding touches, and its message."""

    problems: list[str]
    message: str


class FindingKind(NamedTuple):
    """One line of `KINDS`. `wording` follows a file's name in a report's opening."""

    name: str
    severity: Severity
    wording: str
    detect: Callable[[TimingSet], Detected | None]
    shows_in: Callable[[Sequence[StoredRow]], bool] | None = None
    """Tells the same from stored rows, five times as fast. Every unreliable kind has one."""


def findings(timings: TimingSet) -> list[Finding]:
    """Run every kind's detector on a file."""
    found = []
    for kind in KINDS.values():
        detected = kind.detect(timings)
        if detected:
            found.append(Finding(kind.name, detected.problems, detected.message))
    return found


def stored_faults(rows: Sequence[StoredRow]) -> list[str]:
    """List the kinds of finding that make a stored file unreliable."""
    return [kind.name for kind in KINDS.values() if kind.shows_in and kind.shows_in(rows)]


def has_tf32(timings: TimingSet) -> bool:
    """Tell whether a file has the finding `tf32`."""
    return _tf32(timings) is not None


def is_alarm(kind: str) -> bool:
    """Tell whether a kind of finding is more than a note."""
    return KINDS[kind].severity != Severity.NOTE


def alarms(timings: TimingSet) -> list[Finding]:
    """List the findings that are more than notes."""
    return [finding for finding in findings(timings) if is_alarm(finding.kind)]


def repetition(of: str) -> Finding:
    """Make the finding for a file whose timings another file has too."""
    message = f"This file repeats the values of {of}. Count them as one measurement."
    return Finding(REPEATS, [], message)


def record_warnings(timings: TimingSet) -> list[str]:
    """Warn of GPUs that the format describes wrongly, and of a mode that is really a name."""
    file = timings.binding.timing_file
    devices = {(row.entry.hardware, row.entry.device) for row in timings.rows}
    gpus = sorted({gpu for gpu, _ in devices if gpu})
    unknown = [gpu for gpu in gpus if hardware.profile(gpu)["architecture"] == hardware.UNKNOWN]
    foreign = {gpu or device or "" for gpu, device in devices if hardware.lacks_cuda(gpu, device)}
    on_devices = []
    unbounded = [f"'{gpu}'" for gpu in gpus if not hardware.is_known(gpu)]
    if unbounded:
        on_devices.append(
            f"kbetl knows no GPU named {some(unbounded)}, so impossibly fast timings may go "
            "unnoticed. The records for KernelIndex give the architecture as 'unknown'."
        )
    elif unknown:
        on_devices.append(
            f"The records for KernelIndex give the architecture of {some(unknown)} as 'unknown', "
            "since PyTorch spells that GPU's name otherwise."
        )
    if foreign and timings.stated.conditions.timing_method == CUDA_EVENT:
        on_devices.append(
            f"CUDA events cannot time {some(sorted(foreign))}. The exported records still say "
            "that CUDA events were used, as in KernelBench's own script."
        )
    found = [" ".join(on_devices)] if on_devices else []
    for name, value in timings.stated.known().items():
        if file.options.get(name, value) != value:
            found.append(f"The file states the {name} {value}, so {file.options[name]} is ignored.")
    stated = stated_mode(timings.stated)
    if contradicts(file.mode, stated):
        found.append(
            f"The file is named as mode '{file.mode}', but states the mode '{stated}'. "
            f"If the file is right, rename it, or load it with --file and --mode {stated}."
        )
    meant = strip_names_from_mode(file.mode, [file.host, *gpus])
    if meant:
        found.append(
            f"The file's name gives the mode '{file.mode}', which includes the name of the host "
            f"or GPU. So these timings are not compared with other hosts' '{meant}' timings. "
            f"If the mode is '{meant}', load the file with --file and --mode {meant}."
        )
    return found


def _from_trace(kind: str, if_only_stored: str, timings: TimingSet) -> Detected | None:
    """Pass on what tracing found. A store keeps a file's doubt, but not the evidence for it."""
    for finding in timings.findings:
        if finding.kind == kind:
            return Detected(finding.problems, finding.message)
    return Detected([], if_only_stored) if timings.binding.doubt == kind else None


_other_sizes = partial(
    _from_trace,
    OTHER_SIZES,
    "The timings fit other input sizes than those of the problems that they were stored with. "
    "Backfill the host, or load the file again without --ref.",
)
_other_unit = partial(
    _from_trace,
    UNIT,
    "The timings are hundreds of times larger or smaller than the most similar published ones. "
    "Convert the timings to milliseconds, and load the file again.",
)
_repeats = partial(_from_trace, REPEATS, "")


def _has_unit_doubt(rows: Sequence[StoredRow]) -> bool:
    return any(row.doubt == UNIT for row in rows)


def _impossible(timings: TimingSet) -> Detected | None:
    too_fast = impossible_timings(timings.rows)
    if not too_fast or suggests_16_bits(too_fast):
        return None
    return Detected(
        [entry.path for entry, _ in too_fast],
        f"{_describe_too_fast(too_fast)} "
        "Check which input sizes were timed, and that the timer waits for the GPU.",
    )


def _has_impossible_doubt(rows: Sequence[StoredRow]) -> bool:
    return any(row.doubt == IMPOSSIBLE for row in rows) and not _has_precision_doubt(rows)


def _half_precision(timings: TimingSet) -> Detected | None:
    too_fast = impossible_timings(timings.rows)
    if not suggests_16_bits(too_fast):
        return None
    sentences = [
        "This file was probably timed in bf16 or fp16, and does not say so.",
        _describe_too_fast(too_fast),
        "With 16-bit inputs, every timing is possible.",
        "No timing of this file enters a ratio, rank or score until the precision is stated.",
    ]
    if timings.binding.provenance.timed.by is None:
        sentences.append(
            "Smaller problems would explain the speed too, and nothing shows which were timed."
        )
    return Detected([entry.path for entry, _ in too_fast], " ".join(sentences))


def _has_precision_doubt(rows: Sequence[StoredRow]) -> bool:
    return any(row.doubt == PRECISION for row in rows)


def _describe_too_fast(too_fast: list[tuple[Entry, Problem]]) -> str:
    example, facts = too_fast[0]
    took = duration((example.mean or 0) * 1e6)
    least = duration(memory_bound_ms(facts, example.hardware, example.precision) * 1e6)
    return (
        f"{count(len(too_fast), 'timing is', 'timings are')} faster than the GPU's memory allows. "
        f"{example.path} took {took}, but just reading its inputs takes at least {least}."
    )


def _tf32(timings: TimingSet) -> Detected | None:
    too_fast = []
    for row in timings.rows:
        # A doubt, such as that of a 16-bit file, or unknown sizes explain the speed already.
        if row.status != PASSED or row.doubt or row.problem_version is None:
            continue
        entry = row.entry
        if may_be_fp32(entry.precision) and entry.mean and row.timed_module and row.timed_facts:
            problem = row.timed_module, row.timed_facts, row.problem_version
            excess = beyond_fp32_peak(*problem, entry.hardware, entry.mean)
            if excess:
                too_fast.append((entry, excess))
    # By default, attention runs on tensor cores too. So among the others, a few prove nothing.
    if len(too_fast) < _FEWEST_BEYOND_PEAK and not any(excess.is_plain for _, excess in too_fast):
        return None
    example, excess = too_fast[0]
    denial = "The file denies that. " if timings.stated.tf32_matmul is False else ""
    return Detected(
        [entry.path for entry, _ in too_fast],
        f"{count(len(too_fast), 'matrix product')} ran on tensor cores, probably with TF32 on. "
        f"{denial}{example.path} ran at {three_digits(excess.tflops)} TFLOPS, "
        f"but {example.hardware} does at most {three_digits(excess.peak)} TFLOPS in fp32. "
        "Compare these timings only with timings that had the same TF32 setting.",
    )


def _mixed_gpus(timings: TimingSet) -> Detected | None:
    gpu_by_path = {row.path: row.entry.hardware for row in timings.rows if row.entry.hardware}
    names = {gpu_key(gpu): gpu for gpu in gpu_models(gpu_by_path.values())}
    if len(names) < 2:
        return None
    uses = Counter(map(gpu_key, gpu_by_path.values())).most_common()
    usual, _ = uses[0]
    shares = [f"{entries:,} on {names[key]}" for key, entries in uses]
    return Detected(
        [path for path, gpu in gpu_by_path.items() if gpu_key(gpu) != usual],
        f"Timed on several GPUs: {some(shares)}.",
    )


def _mostly_failed(timings: TimingSet) -> Detected | None:
    if not _is_mostly_failed(timings.rows):
        return None
    entries = len(timings.rows)
    failed = [row.path for row in timings.rows if row.status == FAILED]
    if not entries:
        return Detected([], "This file lists no problems.")
    message = (
        f"This file has no timing for {len(failed):,} of its {count(entries, 'problem')}. "
        "Look for the cause in the log of the timing run."
    )
    return Detected(failed, message)


def _is_mostly_failed(rows: Sequence[Row | StoredRow]) -> bool:
    return not rows or sum(row.status == FAILED for row in rows) * 2 > len(rows)


def is_noisy(mean: float | None, std: float | None) -> bool:
    """Tell whether a timing's trials scatter too widely for a small speedup to show."""
    return bool(std and mean and std > _NOISY * mean)


def _noisy(timings: TimingSet) -> Detected | None:
    paths = [e.path for e in _passed(timings) if is_noisy(e.mean, e.std)]
    if not paths:
        return None
    return Detected(
        paths,
        f"{count(len(paths), 'timing has', 'timings have')} a standard deviation over "
        f"{_NOISY:.0%} of the mean. A small speedup over such a timing may be noise.",
    )


def _too_short(timings: TimingSet) -> Detected | None:
    paths = [entry.path for entry in _passed(timings) if entry.mean and entry.mean < TOO_SHORT_MS]
    if not paths:
        return None
    return Detected(
        paths,
        f"{count(len(paths), 'timing is', 'timings are')} under {TOO_SHORT_MS * 1000:g} µs. "
        "So short a timing mostly measures the kernel's launch.",
    )


def _passed(timings: TimingSet) -> list[Entry]:
    return [row.entry for row in timings.rows if row.status == PASSED]


_TABLE = (
    FindingKind(OTHER_SIZES, Severity.ALARM, "timed other problem sizes", _other_sizes),
    FindingKind(
        UNIT, Severity.UNRELIABLE, "is probably not in milliseconds", _other_unit, _has_unit_doubt
    ),
    FindingKind(REPEATS, Severity.ALARM, "repeats the values of another file", _repeats),
    FindingKind(
        IMPOSSIBLE,
        Severity.UNRELIABLE,
        "has impossible timings",
        _impossible,
        _has_impossible_doubt,
    ),
    FindingKind(
        HALF_PRECISION,
        Severity.UNRELIABLE,
        "was probably timed at half precision",
        _half_precision,
        _has_precision_doubt,
    ),
    FindingKind(TF32, Severity.ALARM, "was probably timed with TF32 on", _tf32),
    FindingKind(MIXED_GPUS, Severity.ALARM, "mixes several GPUs", _mixed_gpus),
    FindingKind(
        MOSTLY_FAILED,
        Severity.UNRELIABLE,
        "lacks most of its timings",
        _mostly_failed,
        _is_mostly_failed,
    ),
    FindingKind("noisy", Severity.NOTE, "has noisy timings", _noisy),
    FindingKind("too_short", Severity.NOTE, "has very short timings", _too_short),
)
KINDS = {kind.name: kind for kind in _TABLE}
"""Every kind of finding. Reports, counts, warnings and --fail-on all read this table."""
