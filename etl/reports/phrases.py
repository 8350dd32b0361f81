"""Ratios, spreads and findings as people say them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from etl.core.text import count, duration, three_digits
from etl.transform.findings import KINDS, is_alarm


def change(ratio: float) -> str:
    """Word a new time over an old one, as in "1.50x slower"."""
    factor = _factor(ratio)
    if factor < 1.005:
        return "as fast"
    direction = "slower" if ratio > 1 else "faster"
    return f"{times(factor)} {direction}"


def movement(ratio: float, before: int, after: int) -> str:
    """Word a ratio with its two times in nanoseconds: "2.00x slower, 1.00 ms to 2.00 ms"."""
    return f"{change(ratio)}, {duration(before)} to {duration(after)}"


def times(ratio: float) -> str:
    """Write a ratio to three digits, as in "1.50x"."""
    return f"{three_digits(ratio)}x"


def spread(p05: float, p95: float) -> str:
    """Say how far apart the 5th and the 95th percentile of some ratios lie."""
    if times(p05) == times(p95):
        return "nearly all are alike"
    width = "a wide spread: " if p95 > 2 * p05 else ""
    return f"{width}{times(p05)} to {times(p95)} from the 5th to the 95th percentile"


def listed(parts: Sequence[str]) -> str:
    """Join the parts as in "a, b and c"."""
    if len(parts) < 2:
        return "".join(parts)
    return f"{', '.join(parts[:-1])} and {parts[-1]}"


def file_name(row: Mapping[str, object]) -> str:
    """Name the timing file of anything that has a `host` and a `mode`."""
    return f"{row['host']}/{row['mode']}"


def problem_path(row: Mapping[str, object]) -> str:
    """Name the problem of a row, as in `level1/1_Name.py`."""
    return f"{row['level']}/{row['problem']}"


def by_medians(of_means: float, of_medians: float | None, threshold: float) -> str:
    """Word a clause for when outliers, which move a mean and not a median, make the ratio."""
    if of_medians is None or max(of_means / of_medians, of_medians / of_means) <= 1 + threshold:
        return ""
    if _factor(of_medians) <= 1 + threshold:
        return f", but only by the means of the trials: their medians agree ({times(of_medians)})"
    return f", by the means of the trials: by their medians it is {change(of_medians)}"


def alarms(found: Iterable[tuple[str, str]]) -> str:
    """Word findings, each a kind and its file's name, as one clause. Notes are left out."""
    files = defaultdict(list)
    for kind, name in found:
        if is_alarm(kind):
            files[kind].append(name)
    clauses = []
    for kind, (first, *others) in files.items():
        clause = f"{first} {KINDS[kind].wording}"
        if others:
            clause += f" (and {count(len(others), 'more file')})"
        clauses.append(clause)
    return listed(clauses)


def _factor(ratio: float) -> float:
    """Turn a ratio around if it is below 1."""
    return max(ratio, 1 / ratio)
