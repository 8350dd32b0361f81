"""The kinds of finding: what can speak against a timing file, how much, and how it is detected."""

from collections import Counter
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from etl.core.models import FAILED, IMPOSSIBLE, OTHER_SIZES, PASSED, UNIT, Entry, Finding, Problem
from etl.core.rows import TimingSet
from etl.core.text import count, duration, some
from etl.transform.evidence import is_impossible, memory_bound_ms

REPEATS, HALF_PRECISION = "repeats", "half_precision"

_NOISY = 0.2
_TOO_SHORT_MS = 0.05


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


def findings(timings: TimingSet) -> list[Finding]:
    """Run every kind's detector on a file."""
    found = []
    for kind in KINDS.values():
        detected = kind.detect(timings)
        if detected:
            found.append(Finding(kind.name, detected.problems, detected.message))
    return found


def is_alarm(kind: str) -> bool:
    """Tell whether a kind of finding is more than a note."""
    return KINDS[kind].severity != Severity.NOTE


def alarms(timings: TimingSet) -> list[Finding]:
    """List the findings that are more than notes."""
    return [finding for finding in findings(timings) if is_alarm(finding.kind)]


def repetition(of: str) -> Finding:
    """Make the finding for a file whose timings another file has too."""
    return Finding(REPEATS, [], f"it repeats the values of {of}; count them once")


def _from_trace(kind: str, if_only_stored: str, timings: TimingSet) -> Detected | None:
    """Pass on what tracing found. A store keeps a file's doubt, but not the evidence for it."""
    for finding in timings.findings:
        if finding.kind == kind:
            return Detected(finding.problems, finding.message)
    return Detected([], if_only_stored) if timings.binding.doubt == kind else None


_other_sizes = partial(
    _from_trace,
    OTHER_SIZES,
    "it was found to fit other sizes than it is bound to; "
    "backfill its host, or load its file without --ref",
)
_other_unit = partial(
    _from_trace,
    UNIT,
    "it was found to be hundreds of times off its nearest reference; "
    "convert it to milliseconds, and load it again",
)
_repeats = partial(_from_trace, REPEATS, "")


def _impossible(timings: TimingSet) -> Detected | None:
    too_fast = _too_fast(timings)
    if not too_fast or _are_possible_at_16_bits(too_fast):
        return None
    remedy = "check the sizes that were timed, and that the timer waits for the GPU"
    return _describe_too_fast(too_fast, remedy)


def _half_precision(timings: TimingSet) -> Detected | None:
    too_fast = _too_fast(timings)
    if not too_fast or not _are_possible_at_16_bits(too_fast):
        return None
    remedy = (
        "all are possible at 16 bits, so if they were timed so, pass --precision bf16 (or fp16)"
    )
    return _describe_too_fast(too_fast, remedy)


def _too_fast(timings: TimingSet) -> list[tuple[Entry, Problem]]:
    doubted = (row for row in timings.rows if row.doubt == IMPOSSIBLE)
    return [(row.entry, row.timed_facts) for row in doubted if row.timed_facts]


def _are_possible_at_16_bits(too_fast: list[tuple[Entry, Problem]]) -> bool:
    for entry, facts in too_fast:
        if entry.precision or is_impossible(entry._replace(precision="bf16"), facts):
            return False
    return True


def _describe_too_fast(too_fast: list[tuple[Entry, Problem]], remedy: str) -> Detected:
    example, facts = too_fast[0]
    took = duration((example.mean or 0) * 1e6)
    least = duration(memory_bound_ms(facts, example.hardware, example.precision) * 1e6)
    message = (
        f"{count(len(too_fast), 'timing is', 'timings are')} impossible: {example.path} took "
        f"{took}, and reading its inputs takes {least}; {remedy}"
    )
    return Detected([entry.path for entry, _ in too_fast], message)


def _mixed_gpus(timings: TimingSet) -> Detected | None:
    gpus = Counter(row.entry.hardware for row in timings.rows if row.entry.hardware)
    if len(gpus) < 2:
        return None
    usual, _ = gpus.most_common(1)[0]
    shares = [f"{gpu} ({count(entries, 'entry', 'entries')})" for gpu, entries in gpus.items()]
    return Detected(
        [row.path for row in timings.rows if row.entry.hardware not in (usual, None)],
        f"mixed GPUs in one file, kept as separate environments: {some(shares)}; "
        "time them again on one",
    )


def _mostly_failed(timings: TimingSet) -> Detected | None:
    entries = len(timings.rows)
    failed = [row.path for row in timings.rows if row.status == FAILED]
    if entries and len(failed) * 2 <= entries:
        return None
    message = f"{len(failed):,} of {entries:,} entries hold no timing; the run's log says why"
    return Detected(failed, message)


def _noisy(timings: TimingSet) -> Detected | None:
    paths = [e.path for e in _passed(timings) if e.std and e.mean and e.std > _NOISY * e.mean]
    if not paths:
        return None
    return Detected(
        paths,
        f"{count(len(paths), 'timing has', 'timings have')} a standard deviation over "
        f"{_NOISY:.0%} of the mean; take a small speedup on these for noise",
    )


def _too_short(timings: TimingSet) -> Detected | None:
    paths = [entry.path for entry in _passed(timings) if entry.mean and entry.mean < _TOO_SHORT_MS]
    if not paths:
        return None
    return Detected(
        paths,
        f"{count(len(paths), 'timing is', 'timings are')} under {_TOO_SHORT_MS * 1000:g} µs; "
        "a speedup on these mostly measures the launch",
    )


def _passed(timings: TimingSet) -> list[Entry]:
    return [row.entry for row in timings.rows if row.status == PASSED]


_TABLE = (
    FindingKind(OTHER_SIZES, Severity.ALARM, "timed other problem sizes", _other_sizes),
    FindingKind(UNIT, Severity.UNRELIABLE, "is probably not in milliseconds", _other_unit),
    FindingKind(REPEATS, Severity.ALARM, "repeats the values of another file", _repeats),
    FindingKind(IMPOSSIBLE, Severity.UNRELIABLE, "has impossible timings", _impossible),
    FindingKind(
        HALF_PRECISION, Severity.UNRELIABLE, "was probably timed at half precision", _half_precision
    ),
    FindingKind("mixed_gpus", Severity.ALARM, "mixes several GPUs", _mixed_gpus),
    FindingKind("mostly_failed", Severity.UNRELIABLE, "mostly failed", _mostly_failed),
    FindingKind("noisy", Severity.NOTE, "has noisy timings", _noisy),
    FindingKind("too_short", Severity.NOTE, "has very short timings", _too_short),
)
KINDS = {kind.name: kind for kind in _TABLE}
"""Every kind of finding. Reports, counts, warnings and --fail-on all read this table."""
