"""Reads the results of generated kernels, in upstream's two layouts and that of its paper."""

import math
from typing import Any

from etl.core.models import Result
from etl.core.text import some, well_formed
from etl.errors import InputError
from etl.transform.json_text import Pairs, parse

_LAYOUT = '{"1": [{"sample_id": 0, "correctness": true, "runtime": <milliseconds>}]}'
_TRUTHS = {"true": True, "false": False, 1: True, 0: False}
_SHORTEST_RUNTIME_MS = 1e-6
_NUMBER_LIMIT = 1e12


def read_results(data: bytes, place: str, sample: int) -> tuple[dict[int, Result], list[str]]:
    """Read one sample's results. Return them by problem number, with warnings."""
    samples_by_number, ignored_keys = _group_samples(parse(data, place))
    all_samples: list[dict[str, Any]] = []
    for samples in samples_by_number.values():
        all_samples.extend(_fields(each) for each in samples)
    if not any("correctness" in fields or "correct" in fields for fields in all_samples):
        raise InputError(f"{place} is not a file of KernelBench results: expected {_LAYOUT}")

    results = {}
    for number, samples in sorted(samples_by_number.items()):
        # A sample whose id cannot be read may be the wanted one, and is reported as a fault.
        candidates = [each for each in samples if _sample_id(_fields(each)) in (sample, None)]
        if candidates:
            results[number] = _read_result(candidates)
    if not results:
        ids = sorted({f"{_sample_id(fields):g}" for fields in all_samples})
        raise InputError(f"{place} has no sample {sample}; --sample takes {some(ids, 20)}")

    warnings = []
    if ignored_keys:
        warnings.append(f"{place}: ignored keys that are no problem's number: {some(ignored_keys)}")
    return results, warnings


def _group_samples(document: Any) -> tuple[dict[int, list[Any]], list[str]]:
    """Return the samples under each problem's number, and the keys that are no number."""
    sections: Pairs = document if type(document) is tuple else ()
    samples_by_number: dict[int, list[Any]] = {}
    ignored_keys = []
    for key, value in sections:
        is_number = key.strip().isdecimal() and len(key) < 16
        if not is_number:
            ignored_keys.append(well_formed(key))
            continue
        samples = samples_by_number.setdefault(int(key), [])
        if type(value) is list:
            samples.extend(value)
        elif value is not None:
            samples.append(value)
    return samples_by_number, ignored_keys


def _read_result(samples: list[Any]) -> Result:
    """Read a problem's result from the samples that have the wanted id. There should be one."""
    if len(samples) > 1:
        return Result(fault=f"the file has this sample {len(samples)} times; keep one")
    sample = samples[0]
    fields = _fields(sample)
    if fields and len(fields) < len(sample):
        return Result(fault="the result has a key twice; keep one")
    correct = _truth(fields.get("correctness", fields.get("correct")))
    if correct is None or _sample_id(fields) is None:
        return Result(fault="the result does not say whether it is correct, or which sample it is")

    runtime = _number(fields.get("runtime", fields.get("avg_runtime")))
    if runtime is not None and runtime < _SHORTEST_RUNTIME_MS:
        runtime = None
    statistics = _fields(fields.get("runtime_stats"))
    std = _number(statistics.get("std"))
    if std is None or std <= 0:
        std = 0
    gpu = _first_gpu(_fields(fields.get("metadata")), fields, statistics)
    return Result(correct, runtime, std, gpu)


def _truth(value: Any) -> bool | None:
    """Read true or false from a boolean, from 1 or 0, or from the word."""
    if isinstance(value, str):
        return _TRUTHS.get(value.strip().lower())
    if isinstance(value, bool | float):
        return _TRUTHS.get(value)
    return None


def _first_gpu(*sections: dict[str, Any]) -> str | None:
    """Return the first `hardware` that one of these parts of a result states."""
    for section in sections:
        gpu = section.get("hardware")
        if type(gpu) is str and gpu.strip():
            return well_formed(gpu.strip())
    return None


def _fields(value: Any) -> dict[str, Any]:
    """Turn a JSON object into a dict with lower-case keys. Any other value has no fields."""
    if type(value) is not tuple:
        return {}
    return {key.strip().lower(): item for key, item in value}


def _sample_id(fields: dict[str, Any]) -> float | None:
    """Return a sample's id: 0 if it states none, and None if the id cannot be read."""
    return _number(fields.get("sample_id", 0.0))


def _number(value: Any) -> float | None:
    """Read a finite number of plausible size, from a JSON number or a string."""
    if type(value) not in (str, float):
        return None
    try:
        number = float(value)
    except ValueError:
        return None
    if math.isfinite(number) and abs(number) < _NUMBER_LIMIT:
        return number
    return None
