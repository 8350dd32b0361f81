"""Ratios and lists as people say them."""

from collections.abc import Mapping, Sequence

from etl.core.text import three_digits


def change(ratio: float) -> str:
    """Word a new time over an old one, as in "1.50x slower"."""
    if is_even(ratio):
        return "as fast"
    direction = "slower" if ratio > 1 else "faster"
    return f"{times(factor(ratio))} {direction}"


def times_as_fast(ratio: float) -> str:
    """Word the lead of the faster of two times, as in "1.50 times as fast"."""
    if is_even(ratio):
        return "as fast"
    return f"{three_digits(factor(ratio))} times as fast"


def times(ratio: float) -> str:
    """Write a ratio to three digits, as in "1.50x"."""
    return f"{three_digits(ratio)}x"


def listed(parts: Sequence[str]) -> str:
    """Join the parts as in "a, b and c"."""
    if len(parts) < 2:
        return "".join(parts)
    return f"{', '.join(parts[:-1])} and {parts[-1]}"


def problem_path(row: Mapping[str, object]) -> str:
    """Name the problem of a row, as in `level1/1_Name.py`."""
    return f"{row['level']}/{row['problem']}"


def medians_disagree(of_means: float, of_medians: float, threshold: float) -> bool:
    """Tell whether outliers, which move a mean and not a median, make much of a ratio."""
    return factor(of_means / of_medians) > 1 + threshold


def factor(ratio: float) -> float:
    """Turn a ratio around if it is below 1."""
    return max(ratio, 1 / ratio)


def is_even(ratio: float) -> bool:
    """Tell whether a ratio rounds to 1.00."""
    return factor(ratio) < 1.005
