"""What a TimingSet's own rows say against it."""

from collections import Counter

from etl.core.models import FAILED, IMPOSSIBLE, OTHER_SIZES, PASSED, UNIT, Finding
from etl.core.modes import mode_without
from etl.core.rows import Row, TimingSet
from etl.core.text import count, duration, some
from etl.transform import hardware
from etl.transform.evidence import is_impossible, least_time

_NOISY = 0.2
_TOO_SHORT_MS = 0.05
# A store keeps a file's doubt, but not the evidence for it.
_RECORDED = {
    OTHER_SIZES: "it was found to fit other sizes than it is bound to; "
    "backfill its host, or load its file without --ref",
    UNIT: "it was found to be hundreds of times off its nearest reference; "
    "convert it to milliseconds, and load it again",
}


def findings(timings: TimingSet) -> list[Finding]:
    """Those that came with it from history, and then its own."""
    rows = timings.rows
    found = _impossible(rows), _mixed_gpus(rows), _mostly_failed(rows), _noisy(rows), _short(rows)
    doubt, known = timings.binding.doubt, {finding.kind for finding in timings.findings}
    recorded = [Finding(doubt, [], _RECORDED[doubt])] if doubt and doubt not in known else []
    return [*recorded, *timings.findings, *filter(None, found)]


def cautions(timings: TimingSet) -> list[str]:
    """What its manifests will say, though it is not so or not known."""
    file, entries = timings.binding.timing_file, [row.entry for row in timings.rows]
    gpus = sorted({entry.hardware for entry in entries if entry.hardware})
    unknown = [gpu for gpu in gpus if hardware.profile(gpu)["architecture"] == hardware.UNKNOWN]
    devices = {(entry.hardware, entry.device) for entry in entries}
    foreign = sorted(
        {gpu or device or "" for gpu, device in devices if hardware.lacks_cuda(gpu, device)}
    )
    on_devices = []
    if unknown:
        on_devices.append(f"unknown GPU, imported with architecture 'unknown': {some(unknown)}")
    if foreign:
        on_devices.append(f"the protocol says CUDA events, which {some(foreign)} cannot have used")
    found = ["; ".join(on_devices)] if on_devices else []
    if meant := mode_without(file.mode, [file.host, *gpus]):
        found.append(
            f"its mode '{file.mode}' holds the name of the host or GPU, so it is set against no "
            f"other host's '{meant}'; if that is what it is, load it as --file with --mode {meant}"
        )
    return found


def repetition(of: str) -> Finding:
    return Finding("repeats", [], f"it repeats the values of {of}; count them once")


def _impossible(rows: list[Row]) -> Finding | None:
    broken = [
        (row.entry, row.timed_facts) for row in rows if row.doubt == IMPOSSIBLE and row.timed_facts
    ]
    if not broken:
        return None
    paths = [entry.path for entry, _ in broken]
    entry, facts = broken[0]
    least = least_time(facts, entry.hardware, entry.precision)
    fact = (
        f"{count(len(broken), 'timing is', 'timings are')} impossible: {entry.path} took "
        f"{duration((entry.mean or 0) * 1e6)}, and reading its inputs takes {duration(least * 1e6)}"
    )
    if not any(e.precision or is_impossible(e._replace(precision="bf16"), f) for e, f in broken):
        remedy = (
            "all are possible at 16 bits, so if they were timed so, pass --precision bf16 (or fp16)"
        )
        return Finding("half_precision", paths, f"{fact}; {remedy}")
    remedy = "check the sizes that were timed, and that the timer waits for the GPU"
    return Finding(IMPOSSIBLE, paths, f"{fact}; {remedy}")


def _mixed_gpus(rows: list[Row]) -> Finding | None:
    gpus = Counter(row.entry.hardware for row in rows if row.entry.hardware)
    if len(gpus) < 2:
        return None
    ((usual, _),) = gpus.most_common(1)
    shares = [f"{gpu} ({count(n, 'entry', 'entries')})" for gpu, n in gpus.items()]
    return Finding(
        "mixed_gpus",
        [row.path for row in rows if row.entry.hardware not in (usual, None)],
        f"mixed GPUs in one file, kept as separate environments: {some(shares)}; "
        "time them again on one",
    )


def _mostly_failed(rows: list[Row]) -> Finding | None:
    failed = [row.path for row in rows if row.status == FAILED]
    if rows and len(failed) * 2 <= len(rows):
        return None
    message = f"{len(failed):,} of {len(rows):,} entries hold no timing; the run's log says why"
    return Finding("mostly_failed", failed, message)


def _noisy(rows: list[Row]) -> Finding | None:
    entries = (row.entry for row in rows if row.status == PASSED)
    paths = [e.path for e in entries if e.std and e.mean and e.std > _NOISY * e.mean]
    message = (
        f"{count(len(paths), 'timing has', 'timings have')} a standard deviation over "
        f"{_NOISY:.0%} of the mean; take a small speedup on these for noise"
    )
    return Finding("noisy", paths, message) if paths else None


def _short(rows: list[Row]) -> Finding | None:
    paths = [r.path for r in rows if r.status == PASSED and (r.entry.mean or 0) < _TOO_SHORT_MS]
    message = (
        f"{count(len(paths), 'timing is', 'timings are')} under {_TOO_SHORT_MS * 1000:g} µs; "
        "a speedup on these mostly measures the launch"
    )
    return Finding("too_short", paths, message) if paths else None
