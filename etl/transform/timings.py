"""Reads a timing file into entries. One bad entry costs one row, never the file."""

import math
import re
from collections import Counter
from typing import Any, NamedTuple

from etl.core import limits
from etl.core.models import FAILED, PASSED, REJECTED, SAMPLE_NOTICE, Entry
from etl.core.problem_path import problem_order
from etl.core.setup import Setup
from etl.core.summaries import Written
from etl.core.text import shorten, some, well_formed
from etl.errors import InputError
from etl.transform.json_text import Pairs, describe, fields_of, parse
from etl.transform.stated import read_stated
from etl.transform.written import KEY, read_written

PRECISIONS = {
    "fp16": ("float16", "half"),
    "bf16": ("bfloat16",),
    "fp32": ("float32", "float"),
    "fp64": ("float64", "double"),
}
_LAYOUT = '{"level1": {"1_Name.py": {"mean": <milliseconds>, ...}}}'
_SUCCESS_STATUSES = ("ok", "pass", "passed", "success", "successful", "succeeded", "correct")
_SUCCESS_FLAGS = ("success", "passed", "compiled", "correct", "correctness")
_USUAL_KEYS = {"mean", "std", "min", "max", "num_trials", "hardware", "device"}
_DECIMAL = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_LONGEST_MS = limits.EXACT_INTEGER // 1_000_000


class ParsedTimings(NamedTuple):
    """The entries of one timing file, and warnings about the file as a whole."""

    entries: list[Entry]
    warnings: list[str]
    written: Written | None = None
    """Set for a file that `baseline -o` wrote."""


class _Rejected(Exception):
    """An entry that cannot be read. The message becomes its row's reason."""


class _Meta:
    """What a file states for all of its entries."""

    def __init__(self, sections: Pairs) -> None:
        self.precisions = _file_precisions(sections)
        self.warnings: dict[str, str] = {}
        self._stated: dict[str, Any] = {}
        self.failed: list[Entry] = []
        for fields in (fields_of(section) for key, section in sections if _is_meta(key)):
            self._stated |= read_stated(fields, self.warnings)
            self.failed += _listed_failures(fields.get("failed"))
        # One digest cannot be that of every module.
        self._stated.pop("module_sha256", None)

    def stated_of(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Add what an entry states itself, which wins."""
        if fields.keys() <= _USUAL_KEYS:
            return self._stated
        return self._stated | read_stated(fields, self.warnings)


def nanoseconds(milliseconds: float) -> int:
    """Convert milliseconds to whole nanoseconds. Halves round up, as in JavaScript."""
    return math.floor(milliseconds * 1e6 + 0.5)


def interval(entry: Entry) -> tuple[int, int] | None:
    """Compute the mean's 95% interval in nanoseconds. The format clamps only the lower end."""
    if entry.mean is None or entry.std is None or entry.trials is None:
        return None
    margin = 1.96 * entry.std / math.sqrt(entry.trials)
    low = max(entry.mean - margin, entry.min or 0)
    high = entry.mean + margin
    return nanoseconds(low), nanoseconds(high)


def precision_name(written: str) -> str | None:
    """Normalise a precision, such as `torch.float16` to `fp16`. Return None if it is unknown."""
    spelling = written.strip().lower().removeprefix("torch.")
    for name, aliases in PRECISIONS.items():
        if spelling == name or spelling in aliases:
            return name
    return None


def read_timings(data: bytes, place: str) -> ParsedTimings:
    """Read a timing file's entries, sorted so that their order in the file changes nothing."""
    document = parse(data, place)
    if type(document) is not tuple:
        raise _layout_error(place, f"The file holds {describe(document)}, not an object of levels.")
    sections: Pairs = tuple(pair for pair in document if pair[0] != KEY)
    levels, ignored_keys = _find_levels(sections, place)
    meta = _Meta(sections)
    entries = _read_entries(levels, meta)
    paths = {entry.path for entry in entries}
    entries += [entry for entry in meta.failed if entry.path not in paths]
    entries.sort(key=lambda entry: problem_order(entry.level, entry.problem))

    warnings = list(meta.warnings.values())
    if ignored_keys:
        listed = well_formed(some(ignored_keys))
        warnings.append(f"These top-level keys are not levels, and were ignored: {listed}.")
    if not entries:
        warnings.append("The file holds no timings.")
    if fields_of(dict(document).get(KEY)).get("notice") == SAMPLE_NOTICE:
        warnings.append(SAMPLE_NOTICE)
    written = read_written(dict(document).get(KEY), entries)
    if written is None and len(sections) < len(document):
        warnings.append(
            f"The key '{KEY}' was ignored, since the file has changed since kbetl wrote it. "
            "The timings are taken as those of an unknown file."
        )
    return ParsedTimings(entries, warnings, written)


def _find_levels(sections: Pairs, place: str) -> tuple[list[tuple[str, Any]], list[str]]:
    """Return each level's name with its problems, and the top-level keys that are ignored."""
    levels = []
    ignored_keys = []
    for key, value in sections:
        if _is_level(key, value):
            levels.append((_level_name(key), value))
        elif not (_is_meta(key) or _is_precision(key, value)):
            ignored_keys.append(key)

    if not levels:
        top_level_problems = _top_level_problems(sections)
        if top_level_problems:
            # Without level keys the level stays empty, until the modules tell it.
            names = {key for key, _ in top_level_problems}
            ignored_keys = [key for key in ignored_keys if key not in names]
            return [("", top_level_problems)], ignored_keys
    if not any(level.startswith("level") and type(value) is tuple for level, value in levels):
        raise _layout_error(place, _describe_layout(sections))
    return levels, ignored_keys


def _top_level_problems(sections: Pairs) -> Pairs:
    """Pick the problems of a file without level keys: those with `.py`, or else the numbered."""
    problems = tuple((key, value) for key, value in sections if _is_problem(key))
    if problems:
        return problems
    return tuple((key, value) for key, value in sections if _is_problem(_problem_name(key)))


def _layout_error(place: str, difference: str) -> InputError:
    return InputError(
        f"{place} is not a KernelBench timing file. {difference} The expected layout is {_LAYOUT}."
    )


def _describe_layout(sections: Pairs) -> str:
    """Say how an object without a usable level differs from a timing file."""
    if not sections:
        return "The file holds an empty object."
    for key, value in sections:
        if _is_numbered_level(key):
            return f"{describe(key)} holds {describe(value)}, not an object of problems."
    keys = some([describe(key) for key, _ in sections])
    difference = f"No top-level key is a level such as 'level1': the file has {keys}."
    for key, value in sections:
        if type(value) is list:
            return f"{difference} {describe(key)} holds a list, not an object keyed by problem."
        if type(value) is tuple and any(_is_numbered_level(name) for name, _ in value):
            return f"{difference} The levels are inside {describe(key)}, and belong at the top."
    return difference


def _file_precisions(sections: Pairs) -> list[Any]:
    """Collect every `precision` that the file states, in a meta section or at its top."""
    precisions = []
    for key, section in sections:
        if _is_meta(key) and type(section) is tuple:
            for name, value in section:
                if name.strip().lower() == "precision":
                    precisions.append(value)
    for key, value in sections:
        if _is_precision(key, value) and not _repeats_precision(value, precisions):
            precisions.append(value)
    return precisions


def _repeats_precision(written: str, earlier: list[Any]) -> bool:
    """Tell whether a precision is blank, or another spelling of one that is already stated."""
    if not written.strip():
        return True
    names = [precision_name(each) for each in earlier if type(each) is str]
    return precision_name(written) in names


def _read_entries(levels: list[tuple[str, Any]], meta: _Meta) -> list[Entry]:
    """Make an entry for each problem, and a rejected one for a level that is no object."""
    entries = []
    values_by_problem: dict[tuple[str, str], list[Any]] = {}
    for level, problems in levels:
        if type(problems) is not tuple:
            reason = f"The level is {describe(problems)}, not an object of problems."
            entries.append(Entry(level, "", REJECTED, reason))
            continue
        for key, value in problems:
            problem = _problem_name(key)
            values_by_problem.setdefault((level, problem), []).append(value)
    for (level, problem), values in values_by_problem.items():
        try:
            entries.append(_read_entry(level, problem, values, meta))
        except _Rejected as cause:
            entries.append(Entry(level, problem, REJECTED, str(cause)))
    return entries


def _is_meta(key: str) -> bool:
    return key.strip("_ ").lower() in ("meta", "metadata")


def _is_precision(key: str, value: Any) -> bool:
    return key.strip().lower() == "precision" and type(value) is str


def _problem_name(key: str) -> str:
    """Return a problem's file name, adding the `.py` that a name such as `1_Name` lacks."""
    name = well_formed(key.strip())
    if re.fullmatch(r"[0-9]+_[^.]+", name):
        return f"{name}.py"
    return name


def _is_numbered_level(key: str) -> bool:
    return re.fullmatch(r"level\d+", _level_name(key)) is not None


def _is_problem(key: str) -> bool:
    return key.strip().endswith(".py")


def _is_level(key: str, value: Any) -> bool:
    """Tell whether a top-level key is named like `level1`, or else holds problems."""
    if _is_numbered_level(key):
        return True
    if _is_meta(key) or type(value) is not tuple:
        return False
    return any(_is_problem(name) for name, _ in value)


def _level_name(key: str) -> str:
    """Return a level's folder name: `level1` for `level_1`, `Level 1` or `level-1`."""
    key = well_formed(key.strip())
    numbered = re.fullmatch(r"level[ _-]([0-9]+)", key.lower())
    if numbered:
        return f"level{numbered[1]}"
    return key if key.startswith("level") else key.lower()


def _read_entry(level: str, problem: str, values: list[Any], meta: _Meta) -> Entry:
    """Make a passed or failed entry from all that the file has for a problem, or reject it."""
    if len(values) > 1:
        raise _Rejected(f"The file has this problem {len(values)} times. Keep only one entry.")
    value = values[0]
    if value is None:
        # The reason of a failed entry is part of a batch's id, so its words must stay.
        return Entry(level, problem, FAILED, "the file has null: the problem was not timed")
    fields = _read_fields(value)
    # An empty `error` beside a mean says that nothing went wrong.
    if "error" in fields and (fields["error"] or fields.get("mean") is None):
        return Entry(level, problem, FAILED, _failure_reason(fields["error"]))
    failure = _stated_failure(fields)
    if failure:
        return Entry(level, problem, FAILED, failure)
    return _read_passed_entry(level, problem, fields, meta)


def _stated_failure(fields: dict[str, Any]) -> str | None:
    """Quote a status that is not known to mean success, or a flag that denies success."""
    status = _read_text(fields.get("status"), "status")
    if status and status.lower() not in _SUCCESS_STATUSES:
        return shorten(f"status: {' '.join(status.split())}", 500)
    for flag in _SUCCESS_FLAGS:
        if fields.get(flag) is False:
            return f"{flag}: false"
    return None


def _read_fields(value: Any) -> dict[str, Any]:
    """Turn an entry's JSON object into a dict with lower-case keys, none of them repeated."""
    if type(value) is not tuple:
        raise _Rejected(f"The entry is {describe(value)}, not an object with a mean.")
    fields = dict(value)
    if not fields.keys() <= _USUAL_KEYS:
        fields = fields_of(value)
    if len(fields) < len(value):
        key_counts = Counter(key.strip().lower() for key, _ in value)
        repeated, _ = key_counts.most_common(1)[0]
        raise _Rejected(
            f"The entry has the key {describe(repeated)} more than once. Keep only one."
        )
    return fields


def _failure_reason(error: Any) -> str:
    message = well_formed(" ".join(error.split())) if type(error) is str else describe(error)
    return shorten(f"error: {message}", 500)


def _listed_failures(failed: Any) -> list[Entry]:
    """Read `meta.failed`, in which `measure` gives the cause for each problem's path."""
    entries = []
    for path, cause in dict(failed).items() if type(failed) is tuple else ():
        level, _, problem = path.partition("/")
        if _is_numbered_level(level) and _is_problem(problem):
            reason = _failure_reason(cause)
            entries.append(Entry(_level_name(level), _problem_name(problem), FAILED, reason))
    return entries


def _read_passed_entry(level: str, problem: str, fields: dict[str, Any], meta: _Meta) -> Entry:
    mean = _read_milliseconds(fields, "mean")
    std = _read_milliseconds(fields, "std")
    low = _read_milliseconds(fields, "min")
    high = _read_milliseconds(fields, "max")
    median = _read_milliseconds(fields, "median")
    if mean is None:
        raise _Rejected("The entry has no mean.")
    if nanoseconds(mean) == 0:
        raise _Rejected(f"The mean is {mean:g} ms, and must be at least a nanosecond.")
    _check_between("mean", mean, low, high)
    if median is not None:
        _check_between("median", median, low, high)
    trials = _read_trials(fields)
    hardware = _read_text(fields.get("hardware"), "hardware")
    device, stated = fields.get("device"), meta.stated_of(fields)
    setup = Setup(_read_precision(fields, meta.precisions))
    figures = mean, std, low, high, median, trials
    return Entry(
        level,
        problem,
        PASSED,
        None,
        *figures,
        hardware=hardware,
        setup=setup.filled_from(stated) if stated else setup,
        device=well_formed(device) if type(device) is str else None,
        measured_at=stated.get("measured_at"),
        module_sha256=stated.get("module_sha256"),
    )


def _check_between(name: str, value: float, low: float | None, high: float | None) -> None:
    if low is not None and low > value:
        raise _Rejected(f"The min {low!r} is above the {name} {value!r}.")
    if high is not None and value > high:
        raise _Rejected(f"The {name} {value!r} is above the max {high!r}.")


def _read_number(value: Any, name: str) -> float:
    """Read a finite number, from a JSON number or a string of decimal digits."""
    if type(value) is str and re.fullmatch(_DECIMAL, value.strip(), re.ASCII):
        value = float(value)
    if type(value) is not float or not math.isfinite(value):
        raise _Rejected(f"The {name} is {describe(value)}, not a finite number.")
    return value


def _read_milliseconds(fields: dict[str, Any], name: str) -> float | None:
    value = fields.get(name)
    if value is None:
        return None
    if type(value) is float and 0 <= value <= _LONGEST_MS:
        return value
    number = _read_number(value, name)
    if number < 0:
        raise _Rejected(f"The {name} is {number:g} ms, which is negative.")
    if number > _LONGEST_MS:
        raise _Rejected(
            f"The {name} is {number:g} ms, which is more nanoseconds than JSON holds exactly."
        )
    return number


def _read_trials(fields: dict[str, Any]) -> int | None:
    if fields.get("num_trials") is None:
        return None
    value = _read_number(fields["num_trials"], "num_trials")
    if value > limits.EXACT_INTEGER:
        raise _Rejected(f"The num_trials is {value:g}, more than JSON holds exactly.")
    if value < 1 or not value.is_integer():
        raise _Rejected(f"The num_trials is {value:g}, not a whole number above 0.")
    return int(value)


def _read_text(value: Any, name: str) -> str | None:
    """Read an optional string. A blank one counts as absent."""
    if value is None:
        return None
    if type(value) is not str:
        raise _Rejected(f"The {name} is {describe(value)}, not a string.")
    return well_formed(value.strip()) or None


def _read_precision(fields: dict[str, Any], file_precisions: list[Any]) -> str | None:
    """Read the entry's own precision, or else the one that the file states for all entries."""
    stated = fields.get("precision")
    if stated is None:
        if not file_precisions:
            return None
        if len(file_precisions) > 1:
            raise _Rejected("The file states its precision more than once. Keep only one.")
        stated = file_precisions[0]
    written = _read_text(stated, "precision")
    if written is None:
        return None
    name = precision_name(written)
    if name is None:
        raise _Rejected(f"The precision {describe(written)} is none of {', '.join(PRECISIONS)}.")
    return name
