"""Reads a timing file into entries. One bad entry costs one row, never the file."""

import math
import re
from collections import Counter
from typing import Any, NamedTuple

from etl.core import limits
from etl.core.models import FAILED, PASSED, REJECTED, Entry
from etl.core.text import problem_order, shorten, some, well_formed
from etl.errors import InputError
from etl.transform.json_text import Pairs, parse

PRECISIONS = {
    "fp16": ("float16", "half"),
    "bf16": ("bfloat16",),
    "fp32": ("float32", "float"),
    "fp64": ("float64", "double"),
}
_LAYOUT = '{"level1": {"1_Name.py": {"mean": <milliseconds>, ...}}}'
_USUAL_KEYS = {"mean", "std", "min", "max", "num_trials", "hardware", "device"}
_DECIMAL = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_LONGEST_MS = limits.EXACT_INTEGER // 1_000_000


class ParsedTimings(NamedTuple):
    entries: list[Entry]
    warnings: list[str]


class _Rejected(Exception):
    pass


def nanoseconds(milliseconds: float) -> int:
    return math.floor(milliseconds * 1e6 + 0.5)


def interval(entry: Entry) -> tuple[int, int] | None:
    """The mean's 95% interval. The format clamps its lower end, and only that."""
    if entry.mean is None or entry.std is None or entry.trials is None:
        return None
    half = 1.96 * entry.std / math.sqrt(entry.trials)
    return nanoseconds(max(entry.mean - half, entry.min or 0)), nanoseconds(entry.mean + half)


def precision_name(written: str) -> str | None:
    name = written.strip().lower().removeprefix("torch.")
    return next((key for key, others in PRECISIONS.items() if name in (key, *others)), None)


def read_timings(data: bytes, place: str) -> ParsedTimings:
    """The entries come back sorted, so that the order in the file changes nothing."""
    document = parse(data, place)
    sections: Pairs = document if type(document) is tuple else ()
    levels = [(_level(key), value) for key, value in sections if _is_level(key, value)]
    ignored = [key for key, value in sections if not _is_level(key, value) and not _is_meta(key)]
    if flat := () if levels else tuple(pair for pair in sections if _is_problem(pair[0])):
        # Without level keys the level stays empty, until the modules tell it.
        levels, ignored = [("", flat)], [key for key in ignored if not _is_problem(key)]
    elif not any(level.startswith("level") and type(value) is tuple for level, value in levels):
        raise InputError(f"{place} is not a KernelBench timing file: expected {_LAYOUT}")

    warnings = []
    if ignored:
        warnings.append(f"ignored top-level keys that are no level: {well_formed(some(ignored))}")
    stated = [
        value
        for key, meta in sections
        if _is_meta(key) and type(meta) is tuple
        for name, value in meta
        if name.strip().lower() == "precision"
    ]

    entries = []
    found: dict[tuple[str, str], list[Any]] = {}
    for level, problems in levels:
        if type(problems) is not tuple:
            reason = f"the level is {_describe(problems)}, not an object of problems"
            entries.append(Entry(level, "", REJECTED, reason))
            continue
        for problem, value in problems:
            found.setdefault((level, well_formed(problem.strip())), []).append(value)
    for (level, problem), values in found.items():
        try:
            entries.append(_entry(level, problem, values, stated))
        except _Rejected as cause:
            entries.append(Entry(level, problem, REJECTED, str(cause)))
    if not entries:
        warnings.append("the file holds no entries")
    entries.sort(key=lambda entry: problem_order(entry.level, entry.problem))
    return ParsedTimings(entries, warnings)


def _is_meta(key: str) -> bool:
    return key.strip("_ ").lower() in ("meta", "metadata")


def _is_problem(key: str) -> bool:
    return key.strip().endswith(".py")


def _is_level(key: str, value: Any) -> bool:
    """Numbered, or holding problems."""
    problems = type(value) is tuple and any(_is_problem(name) for name, _ in value)
    return bool(re.fullmatch(r"level\d+", _level(key))) or (problems and not _is_meta(key))


def _level(key: str) -> str:
    key = well_formed(key.strip())
    return key if key.startswith("level") else key.lower()


def _entry(level: str, problem: str, values: list[Any], stated: list[Any]) -> Entry:
    if len(values) > 1:
        raise _Rejected(f"duplicate key: the file has this problem {len(values)} times; keep one")
    value = values[0]
    if value is None:
        return Entry(level, problem, FAILED, "the file has null: the problem was not timed")
    if type(value) is not tuple:
        raise _Rejected(f"the entry is {_describe(value)}, not an object with a mean")
    fields = dict(value)
    if not fields.keys() <= _USUAL_KEYS:
        fields = {key.strip().lower(): item for key, item in value}
    if len(fields) < len(value):
        twice = Counter(key.strip().lower() for key, _ in value).most_common(1)[0][0]
        raise _Rejected(f"duplicate key {_describe(twice)} in the entry; keep one")
    if "error" in fields and (fields["error"] or fields.get("mean") is None):
        error = fields["error"]
        said = well_formed(" ".join(error.split())) if type(error) is str else _describe(error)
        return Entry(level, problem, FAILED, shorten(f"error: {said}", 500))

    mean, std = _time(fields, "mean"), _time(fields, "std")
    low, high, median = _time(fields, "min"), _time(fields, "max"), _time(fields, "median")
    if mean is None:
        raise _Rejected("no mean")
    if nanoseconds(mean) == 0:
        raise _Rejected(f"mean is {mean:g} ms, and must be at least a nanosecond")
    for name, middle in (("mean", mean), ("median", median)):
        if middle is not None and low is not None and low > middle:
            raise _Rejected(f"min {low!r} is above {name} {middle!r}")
        if middle is not None and high is not None and middle > high:
            raise _Rejected(f"{name} {middle!r} is above max {high!r}")
    trials, hardware = _trials(fields), _text(fields.get("hardware"), "hardware")
    precision = _precision([fields["precision"]] if fields.get("precision") is not None else stated)
    device = well_formed(fields["device"]) if type(fields.get("device")) is str else None
    figures = mean, std, low, high, median, trials
    return Entry(level, problem, PASSED, None, *figures, hardware, precision, device)


def _number(value: Any, name: str) -> float:
    if type(value) is str and re.fullmatch(_DECIMAL, value.strip(), re.ASCII):
        value = float(value)
    if type(value) is not float or not math.isfinite(value):
        raise _Rejected(f"{name} is {_describe(value)}, not a finite number")
    return value


def _time(fields: dict[str, Any], name: str) -> float | None:
    value = fields.get(name)
    if value is None or (type(value) is float and 0 <= value <= _LONGEST_MS):
        return value
    value = _number(value, name)
    if 0 <= value <= _LONGEST_MS:
        return value
    cause = "negative" if value < 0 else "more nanoseconds than JSON holds exactly"
    raise _Rejected(f"{name} is {value:g} ms, which is {cause}")


def _trials(fields: dict[str, Any]) -> int | None:
    if fields.get("num_trials") is None:
        return None
    value = _number(fields["num_trials"], "num_trials")
    if value > limits.EXACT_INTEGER:
        raise _Rejected(f"num_trials is {value:g}, more than JSON holds exactly")
    if value < 1 or not value.is_integer():
        raise _Rejected(f"num_trials is {value:g}, not a whole number above 0")
    return int(value)


def _text(value: Any, name: str) -> str | None:
    if value is not None and type(value) is not str:
        raise _Rejected(f"{name} is {_describe(value)}, not a string")
    return well_formed(value.strip()) or None if value else None


def _precision(stated: list[Any]) -> str | None:
    if len(stated) > 1:
        raise _Rejected("duplicate key: meta states the precision twice; keep one")
    written = _text(stated[0], "precision") if stated else None
    if written is None:
        return None
    if name := precision_name(written):
        return name
    raise _Rejected(f"precision {_describe(written)} is none of {', '.join(PRECISIONS)}")


def _describe(value: Any) -> str:
    if type(value) is str:
        return f"'{well_formed(shorten(value, 60))}'"
    if type(value) is float:
        return f"{value:g}".replace("nan", "NaN").replace("inf", "Infinity")
    if type(value) is bool:
        return str(value).lower()
    return "null" if value is None else "an object" if type(value) is tuple else "a list"
