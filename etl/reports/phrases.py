"""Ratios, spreads and findings as people say them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from etl.core.text import count, duration, three_digits

ALARMS = {
    "impossible": "has impossible timings",
    "other_sizes": "timed other problem sizes",
    "unit": "is probably not in milliseconds",
    "half_precision": "was probably timed at half precision",
    "mixed_gpus": "mixes several GPUs",
    "mostly_failed": "mostly failed",
    "repeats": "repeats the values of another file",
}


def change(ratio: float) -> str:
    factor = max(ratio, 1 / ratio)
    if factor < 1.005:
        return "as fast"
    return f"{three_digits(factor)}x {'slower' if ratio > 1 else 'faster'}"


def movement(ratio: float, before: int, after: int) -> str:
    return f"{change(ratio)}, {duration(before)} to {duration(after)}"


def times(ratio: float) -> str:
    return f"{three_digits(ratio)}x"


def spread(p05: float, p95: float) -> str:
    if times(p05) == times(p95):
        return "nearly all are alike"
    width = "a wide spread: " if p95 > 2 * p05 else ""
    return f"{width}{times(p05)} to {times(p95)} from the 5th to the 95th percentile"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def by_medians(of_means: float, of_medians: float | None, threshold: float) -> str:
    """A clause for when outliers, which move a mean and not a median, make the ratio."""
    if of_medians is None or max(of_means / of_medians, of_medians / of_means) <= 1 + threshold:
        return ""
    if max(of_medians, 1 / of_medians) <= 1 + threshold:
        return f", but only by the means of the trials: their medians agree ({times(of_medians)})"
    return f", by the means of the trials: by their medians it is {change(of_medians)}"


def alarms(found: Iterable[tuple[str, str]]) -> str:
    """Findings, each as its kind and its file's name, in one clause. Notes are left out."""
    files = defaultdict(list)
    for kind, name in found:
        if kind in ALARMS:
            files[kind].append(name)
    return listed(
        [
            f"{first} {ALARMS[kind]}" + f" (and {count(len(others), 'more file')})" * bool(others)
            for kind, (first, *others) in files.items()
        ]
    )
