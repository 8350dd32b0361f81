"""RFC 8785 canonical JSON, and the digests built on it."""

import hashlib
import math
from collections.abc import Iterable
from typing import Any

import orjson


def canonical(value: object) -> bytes:
    """Raises ValueError for what the RFC cannot hold: NaN, inexact integers, lone surrogates."""
    try:
        return orjson.dumps(_prepared(value), option=orjson.OPT_STRICT_INTEGER)
    except orjson.JSONEncodeError as error:
        raise ValueError(f"not canonical JSON: {error}") from None


def canonical_of_valid(spec: object, numbers: Iterable[float] = ()) -> bytes:
    """The same, several times faster, for a validated spec whose only floats are in `numbers`.

    Its keys are ASCII, so orjson can stray from the RFC only in a float that is whole, or small
    enough for an exponent.
    """
    for number in numbers:
        if type(number) is float and (number.is_integer() or abs(number) < 1e-4):
            return canonical(spec)
    return orjson.dumps(spec, option=orjson.OPT_SORT_KEYS)


def sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def digest(value: object) -> str:
    return sha256(canonical(value))


def manifest_digest(manifest: dict[str, Any], numbers: Iterable[float]) -> str:
    identity = {key: manifest[key] for key in ("apiVersion", "kind", "spec")}
    return sha256(canonical_of_valid(identity, numbers))


def comparison_key(operation: str, workload: str, protocol: str, environment: str) -> str:
    # Digests need no escaping, so the canonical JSON can be written out as it stands.
    return sha256(
        f'{{"correctness":"{_NOT_ASSERTED}","environment":"{environment}",'
        f'"metric":"latency:mean:ns","operation":"{operation}","protocol":"{protocol}",'
        f'"v":1,"workload":"{workload}"}}'.encode()
    )


def blob_id(data: bytes, algorithm: str = "sha1") -> str:
    """The name that git gives these bytes."""
    return hashlib.new(
        algorithm, b"blob %d\0" % len(data) + data, usedforsecurity=False
    ).hexdigest()


def has_blob_id(data: bytes, blob: str) -> bool:
    """A repository names its objects by SHA-1 or by SHA-256."""
    return blob_id(data, "sha1" if len(blob) == 40 else "sha256") == blob


def _prepared(value: Any) -> Any:
    if isinstance(value, dict):
        keys = sorted(value, key=_utf16)
        return {key: _prepared(value[key]) for key in keys}
    if isinstance(value, list | tuple):
        return [_prepared(item) for item in value]
    return orjson.Fragment(_js_number(value)) if isinstance(value, float) else value


def _utf16(key: str) -> bytes:
    return key.encode("utf-16-be")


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


_NOT_ASSERTED = digest({"correctness": {"comparator": "not_asserted"}})
