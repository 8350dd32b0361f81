"""Reads the results of generated kernels: upstream's layouts, its paper's, forks', and records."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

from etl.core.models import Result
from etl.core.setup import Setup
from etl.core.text import some, well_formed
from etl.errors import InputError
from etl.transform.json_text import (
    describe,
    fields_of,
    parse_all,
    plausible_number,
    truth,
    whole_number,
)
from etl.transform.stated import read_stated
from etl.transform.timings import PRECISIONS, precision_name

_LAYOUT = '{"1": [{"sample_id": 0, "correctness": true, "runtime": <milliseconds>}]}'
_KEY = re.compile(
    r"(?:(?P<level>level[ _-]?\d{1,9})/)?"
    r"(?P<number>\d{1,15})(?:_(?P<sample>\d{1,9})|(?P<name>_.*[a-z].*))?",
    re.IGNORECASE,
)
_SHORTEST_RUNTIME_MS = 1e-6

Samples = dict[int, list[Result]]
"""All results of each problem, by its number."""


class ResultFile(NamedTuple):
    """A file's results by level, which is None where they state none."""

    levels: dict[str | None, Samples]
    warnings: list[str]


class _Listed(NamedTuple):
    level: str | None
    number: int
    sample: Any
    sample_id: int | None = None
    name: str | None = None
    """These two are set if its key gives them."""


def read_results(data: bytes, place: str) -> ResultFile:
    """Read every sample of every problem."""
    values = parse_all(data, place)
    ignored: list[str] = []
    meta: dict[str, Any] = {}
    if len(values) > 1 or "problem_id" in fields_of(values[0]):
        listed = _list_records(values, place)
    elif type(values[0]) is list:
        listed = _list_records(values[0], place)
    else:
        listed, ignored = _list_by_key(values[0])
        meta = fields_of(fields_of(values[0]).get("meta"))
    if not any(fields_of(each.sample).keys() & {"correctness", "correct"} for each in listed):
        raise InputError(
            f"{place} is not a file of KernelBench results. kbetl expected {_LAYOUT}, with keys "
            'such as "1", "1_0" (problem and sample) or "level1/19_ReLU", or a list of such '
            "results that each have a problem_id."
        )
    levels: dict[str | None, Samples] = defaultdict(dict)
    ignored_values: dict[str, str] = {}
    for level, number, sample, sample_id, name in listed:
        setup = _read_setup(meta | fields_of(sample), place, ignored_values)
        result = _read_result(sample)._replace(setup=setup, name=name)
        if sample_id is not None:
            result = result._replace(sample=sample_id)
        levels[level].setdefault(number, []).append(result)
    if None in levels and len(levels) > 1:
        raise InputError(f"{place}: Some results state their level and others do not.")
    warnings = [f"{place}: {warning}" for warning in ignored_values.values()]
    if ignored:
        warnings.append(f"{place}: Ignored keys that name no problem: {some(ignored)}.")
    return ResultFile(dict(levels), warnings)


def level_name(written: object) -> str | None:
    """Read 1, "1", "level1" or "Level 1" as `level1`, and anything else as None."""
    text = f"{written:g}" if isinstance(written, float) else str(written)
    found = re.fullmatch(r"(?:level[ _-]?)?0*([0-9]{1,9})", text.strip().lower())
    return f"level{found[1]}" if found else None


def read_precision(written: object, place: str) -> str | None:
    """Read the precision that a run's results or its configuration state, if they state one."""
    if written in (None, "", "null", "None", "~"):
        return None
    precision = precision_name(str(written))
    if precision is None:
        known = ", ".join(PRECISIONS)
        raise InputError(f"{place}: The precision {describe(written)} is none of {known}.")
    return precision


def by_sample(samples: Samples) -> dict[int, dict[int, Result]]:
    """Give the results under each sample id, by problem. One without an id may be any sample."""
    ids = {result.sample for results in samples.values() for result in results}
    known_ids = sorted(each for each in ids if each is not None) or [0]
    grouped: dict[int, dict[int, Result]] = {sample: {} for sample in known_ids}
    for number in sorted(samples):
        candidates = defaultdict(list)
        for result in samples[number]:
            for sample in known_ids if result.sample is None else [result.sample]:
                candidates[sample].append(result)
        for sample, results in candidates.items():
            fault = f"A problem has {len(results)} results with one sample_id. Give each its own."
            is_single = len(results) == 1
            grouped[sample][number] = (
                results[0] if is_single else Result(fault=fault, sample=sample)
            )
    return grouped


def _list_by_key(document: Any) -> tuple[list[_Listed], list[str]]:
    """List the samples under each key, and the keys that name no problem."""
    listed, ignored = [], []
    for key, value in document if type(document) is tuple else ():
        if key == "meta" and fields_of(value):
            continue
        parts = _KEY.fullmatch(key.strip())
        samples = value if type(value) is list else [value]
        if parts is None or (parts["name"] and not all(map(fields_of, samples))):
            ignored.append(well_formed(key))
        elif value is not None:
            level, number = level_name(parts["level"]), int(parts["number"])
            sample_id = int(parts["sample"]) if parts["sample"] else None
            name = well_formed(f"{number}{parts['name']}") if parts["name"] else None
            listed += [_Listed(level, number, sample, sample_id, name) for sample in samples]
    stated = {level_name(fields_of(each.sample).get("level")) for each in listed} - {None}
    if len(stated) == 1:
        listed = [each._replace(level=each.level or next(iter(stated))) for each in listed]
    return listed, ignored


def _list_records(records: list[Any], place: str) -> list[_Listed]:
    listed = []
    for position, record in enumerate(records, 1):
        fields = fields_of(record)
        number = whole_number(fields.get("problem_id"))
        if number is None:
            raise InputError(f"{place}: Record {position} has no problem_id that is a number.")
        level = None
        if fields.get("level") is not None:
            level = level_name(fields["level"])
            if level is None:
                raise InputError(f"{place}: The level of record {position} is no number.")
        listed.append(_Listed(level, number, record))
    return listed


def _read_result(sample: Any) -> Result:
    fields = fields_of(sample)
    sample_id = whole_number(fields.get("sample_id", 0.0))
    if fields and len(fields) < len(sample):
        return Result(fault="The result has a key twice. Keep one.", sample=sample_id)
    correct = truth(fields.get("correctness", fields.get("correct")))
    if correct is None or sample_id is None:
        fault = "The result does not say whether it is correct, or which sample it is."
        return Result(fault=fault, sample=sample_id)
    statistics = fields_of(fields.get("runtime_stats"))
    of_reference = fields_of(fields.get("ref_runtime_stats"))
    return Result(
        correct=correct,
        runtime=_time(fields.get("runtime", fields.get("avg_runtime"))),
        std=_deviation(statistics),
        hardware=_first_gpu(fields_of(fields.get("metadata")), fields, statistics),
        sample=sample_id,
        compiled=truth(fields.get("compiled")),
        ref_runtime=_time(fields.get("ref_runtime")),
        ref_std=_deviation(of_reference),
        ref_trials=whole_number(of_reference.get("num_trials")),
        trials=whole_number(statistics.get("num_trials")),
    )


def _read_setup(fields: dict[str, Any], place: str, warnings: dict[str, str]) -> Setup:
    metadata = fields | fields_of(fields.get("runtime_stats")) | fields_of(fields.get("metadata"))
    stated = read_stated(metadata, warnings)
    return Setup(read_precision(metadata.get("precision"), place)).filled_from(stated)


def _time(value: Any) -> float | None:
    """Read milliseconds. Upstream writes -1 for a kernel that was not timed."""
    time = plausible_number(value)
    return time if time is not None and time >= _SHORTEST_RUNTIME_MS else None


def _deviation(statistics: dict[str, Any]) -> float:
    return max(plausible_number(statistics.get("std")) or 0, 0)


def _first_gpu(*sections: dict[str, Any]) -> str | None:
    """Return the first `hardware` that one of these parts of a result states."""
    for section in sections:
        gpu = section.get("hardware")
        if type(gpu) is str and gpu.strip():
            return well_formed(gpu.strip())
    return None
