"""Reads what a timing file states of how it was made, in its `meta` or in an entry."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from etl.core.dates import parse_instant
from etl.core.setup import CUDA_EVENT, NOT_COMPILED
from etl.core.text import slug
from etl.errors import UsageError
from etl.transform.json_text import describe, truth, whole_number

_LONGEST_TEXT = 100


def read_stated(fields: Mapping[str, Any], warnings: dict[str, str]) -> dict[str, Any]:
    """Pick the keys of one JSON object, but for its precision. A bad one gets one warning."""
    stated = {}
    for key, (read, expected) in _KEYS.items():
        written = fields.get(key)
        if written is None or written == "":
            continue
        value = read(written)
        if value is None:
            warning = f"The {key} {describe(written)} is not {expected}, so kbetl ignores it."
            warnings.setdefault(key, warning)
        else:
            stated[key] = value
    if "tf32" in stated:
        both = stated.pop("tf32")
        stated = {"tf32_matmul": both, "tf32_convolution": both} | stated
    return stated | _compilation(fields, stated)


def _compilation(fields: Mapping[str, Any], stated: dict[str, Any]) -> dict[str, str | None]:
    """Give both compile keys or neither, so that an entry's never mix with those of `meta`."""
    backend, mode = stated.get("compile_backend"), stated.get("compile_mode")
    deciding_key = "compile_backend" if "compile_backend" in fields else "compile_mode"
    is_null = deciding_key in fields and fields[deciding_key] is None
    if is_null or stated.get(deciding_key) in (NOT_COMPILED, "none"):
        return {"compile_backend": NOT_COMPILED, "compile_mode": None}
    if backend or mode:
        # Only inductor has modes.
        return {"compile_backend": backend or "inductor", "compile_mode": mode}
    return {}


def _text(value: Any) -> str | None:
    text = value.strip() if type(value) is str else ""
    return text if text.isprintable() and 0 < len(text) <= _LONGEST_TEXT else None


def _name(value: Any) -> str | None:
    name = slug(_text(value) or "")
    return name if name[:1].isalpha() else None


def _timing_method(value: Any) -> str | None:
    name = _name(value)
    return name and name.replace("-", "_").replace("cuda_events", CUDA_EVENT)


def _cudnn_version(value: Any) -> str | None:
    """PyTorch gives this version as a whole number. As a number, another may have lost a zero."""
    number = whole_number(value)
    return str(number) if number else _text(value)


def _instant(value: Any) -> str | None:
    with suppress(UsageError):
        return parse_instant("measured_at", _text(value) or "")
    return None


def _digest(value: Any) -> str | None:
    digits = (_text(value) or "").lower().removeprefix("sha256:")
    return digits if re.fullmatch("[0-9a-f]{64}", digits) else None


_SWITCH = truth, "true or false"
_VERSION = _text, "a version in quotes"
_KEYS: dict[str, tuple[Callable[[Any], object], str]] = {
    "tf32": _SWITCH,
    "tf32_matmul": _SWITCH,
    "tf32_convolution": _SWITCH,
    "compile_backend": (_name, "a name such as inductor"),
    "compile_mode": (_name, "a name such as default"),
    "timing_method": (_timing_method, f"a name such as {CUDA_EVENT}"),
    "warmup": (whole_number, "a whole number"),
    "torch_version": _VERSION,
    "cuda_version": _VERSION,
    "cudnn_version": (_cudnn_version, "a version"),
    "driver_version": _VERSION,
    "measured_at": (_instant, "a date such as 2025-01-31T14:30:00Z"),
    "module_sha256": (_digest, "64 hex digits"),
}
"""Each key's reader, which gives None for a bad value, and what that value should be."""
