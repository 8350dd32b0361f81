"""Reads the results of generated kernels, in upstream's two layouts and that of its paper."""

import math
from contextlib import suppress
from typing import Any

from etl.core.models import Result
from etl.core.text import some, well_formed
from etl.errors import InputError
from etl.transform.json_text import Pairs, parse

_LAYOUT = '{"1": [{"sample_id": 0, "correctness": true, "runtime": <milliseconds>}]}'
_TRUTHS = {"true": True, "false": False, 1: True, 0: False}


def read_results(data: bytes, place: str, sample: int) -> tuple[dict[int, Result], list[str]]:
    """This sample's result for each problem's number, and warnings."""
    document = parse(data, place)
    sections: Pairs = document if type(document) is tuple else ()
    samples: dict[int, list[Any]] = {}
    ignored = []
    for key, value in sections:
        if key.strip().isdecimal() and len(key) < 16:
            listed = value if type(value) is list else [] if value is None else [value]
            samples.setdefault(int(key), []).extend(listed)
        else:
            ignored.append(well_formed(key))
    everything = [_fields(each) for listed in samples.values() for each in listed]
    if not any("correctness" in fields or "correct" in fields for fields in everything):
        raise InputError(f"{place} is not a file of KernelBench results: expected {_LAYOUT}")
    results = {}
    for number, listed in sorted(samples.items()):
        if own := [each for each in listed if _sample_id(_fields(each)) in (sample, None)]:
            results[number] = _result(own)
    if not results:
        ids = sorted({f"{_sample_id(fields):g}" for fields in everything})
        raise InputError(f"{place} has no sample {sample}; --sample takes {some(ids, 20)}")
    warning = f"{place}: ignored keys that are no problem's number: {some(ignored)}"
    return results, [warning] * bool(ignored)


def _result(samples: list[Any]) -> Result:
    if len(samples) > 1:
        return Result(fault=f"the file has this sample {len(samples)} times; keep one")
    fields = _fields(samples[0])
    if fields and len(fields) < len(samples[0]):
        return Result(fault="the result has a key twice; keep one")
    said = fields.get("correctness", fields.get("correct"))
    key = said.strip().lower() if type(said) is str else said
    correct = _TRUTHS.get(key) if isinstance(key, str | bool | float) else None
    if correct is None or _sample_id(fields) is None:
        return Result(fault="the result does not say whether it is correct, or which sample it is")
    statistics = _fields(fields.get("runtime_stats"))
    gpus = (each.get("hardware") for each in (_fields(fields.get("metadata")), fields, statistics))
    gpu = next((well_formed(gpu.strip()) for gpu in gpus if type(gpu) is str and gpu.strip()), None)
    runtime = _number(fields.get("runtime", fields.get("avg_runtime")))
    std = _number(statistics.get("std"))
    return Result(
        correct,
        runtime if runtime and runtime >= 1e-6 else None,
        std if std and std > 0 else 0,
        gpu,
    )


def _fields(value: Any) -> dict[str, Any]:
    return {key.strip().lower(): item for key, item in value} if type(value) is tuple else {}


def _sample_id(fields: dict[str, Any]) -> float | None:
    return _number(fields.get("sample_id", 0.0))


def _number(value: Any) -> float | None:
    if type(value) in (str, float):
        with suppress(ValueError):
            return number if math.isfinite(number := float(value)) and abs(number) < 1e12 else None
    return None
