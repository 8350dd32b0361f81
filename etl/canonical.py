"""RFC 8785 canonical JSON, and the digests built on it."""

import hashlib
import math
from typing import Any

import orjson

_OPTIONS = orjson.OPT_STRICT_INTEGER


def canonical(value: object) -> bytes:
    """Raises ValueError for what the RFC cannot hold: NaN, inexact integers, lone surrogates."""
    prepared = _with_js_numbers(value)
    try:
        text = orjson.dumps(prepared, option=_OPTIONS | orjson.OPT_SORT_KEYS)
        # orjson sorts keys by code point and the RFC by UTF-16 unit; in ASCII they agree.
        return text if text.isascii() else orjson.dumps(_utf16_sorted(prepared), option=_OPTIONS)
    except orjson.JSONEncodeError as error:
        raise ValueError(f"not canonical JSON: {error}") from None


def sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def digest(value: object) -> str:
    return sha256(canonical(value))


def manifest_digest(manifest: dict[str, Any]) -> str:
    return digest({key: manifest[key] for key in ("apiVersion", "kind", "spec")})


def comparison_key(operation: str, workload: str, protocol: str, environment: str) -> str:
    return digest(
        {
            "v": 1,
            "operation": operation,
            "workload": workload,
            "protocol": protocol,
            "environment": environment,
            "correctness": _NOT_ASSERTED,
            "metric": "latency:mean:ns",
        }
    )


def blob_id(data: bytes) -> str:
    """The name that git gives these bytes."""
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def _with_js_numbers(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        # Most values are strings, and not recursing into them halves the time.
        return {k: v if type(v) is str else _with_js_numbers(v) for k, v in value.items()}
    if kind is list or kind is tuple:
        return [_with_js_numbers(item) for item in value]
    if kind is float:
        return orjson.Fragment(_js_number(value))
    return value


def _js_number(value: float) -> str:
    if not math.isfinite(value):
        raise ValueError(f"not canonical JSON: {value}")
    if value == 0:
        return "0"
    mantissa, _, exponent = repr(value).partition("e")
    if not exponent:
        return mantissa.removesuffix(".0")
    power = int(exponent)
    if not -7 < power < 21:
        return f"{mantissa}e{power:+d}"
    sign = "-" if value < 0 else ""
    digits = mantissa.lstrip("-").replace(".", "")
    return sign + (digits.ljust(power + 1, "0") if power > 0 else f"0.{'0' * (-power - 1)}{digits}")


def _utf16_sorted(value: Any) -> Any:
    if type(value) is dict:
        keys = sorted(value, key=lambda key: key.encode("utf-16-be"))
        return {key: _utf16_sorted(value[key]) for key in keys}
    if type(value) is list:
        return [_utf16_sorted(item) for item in value]
    return value


_NOT_ASSERTED = digest({"correctness": {"comparator": "not_asserted"}})
