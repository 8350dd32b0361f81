"""RFC 8785 canonical JSON, and the digests built on it."""

import hashlib
import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import orjson


def canonical(value: object) -> bytes:
    """Serialise a value as canonical JSON.

    Raises ValueError for what the RFC cannot hold: NaN, inexact integers, lone surrogates.
    """
    try:
        return orjson.dumps(_normalised(value), option=orjson.OPT_STRICT_INTEGER)
    except orjson.JSONEncodeError as error:
        raise ValueError(f"not canonical JSON: {error}") from None


def canonical_of_valid(spec: object, numbers: Iterable[float] = ()) -> bytes:
    """Serialise a validated spec as `canonical` does, but several times faster.

    `numbers` must hold every float of the spec. A valid spec's keys are ASCII, so orjson can stray
    from the RFC only in a float that is whole, or small enough for an exponent.
    """
    for number in numbers:
        if type(number) is float and (number.is_integer() or abs(number) < 1e-4):
            return canonical(spec)
    return orjson.dumps(spec, option=orjson.OPT_SORT_KEYS)


def sha256(data: bytes) -> str:
    """Hash bytes into a digest as manifests write it: `sha256:` and 64 hex digits."""
    return "sha256:" + hashlib.sha256(data).hexdigest()


def digest(value: object) -> str:
    """Hash a value's canonical JSON."""
    return sha256(canonical(value))


def manifest_digest(manifest: dict[str, Any], numbers: Iterable[float]) -> str:
    """Hash a validated manifest without its metadata. `numbers` holds its spec's floats."""
    identity = {key: manifest[key] for key in ("apiVersion", "kind", "spec")}
    return sha256(canonical_of_valid(identity, numbers))


def comparison_key(operation: str, workload: str, protocol: str, environment: str) -> str:
    """Hash the four digests that runs must share to be ranked against each other."""
    # Digests need no escaping, so the canonical JSON can be written out as it stands.
    return sha256(
        f'{{"correctness":"{_NO_CORRECTNESS_DIGEST}","environment":"{environment}",'
        f'"metric":"latency:mean:ns","operation":"{operation}","protocol":"{protocol}",'
        f'"v":1,"workload":"{workload}"}}'.encode()
    )


def blob_id(data: bytes, algorithm: str = "sha1") -> str:
    """Compute the id that git gives a file with these bytes."""
    header = b"blob %d\0" % len(data)
    return hashlib.new(algorithm, header + data, usedforsecurity=False).hexdigest()


def has_blob_id(data: bytes, blob: str) -> bool:
    """Check bytes against a git id, whose length tells SHA-1 from SHA-256."""
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    return blob_id(data, algorithm) == blob


def _normalised(value: Any) -> Any:
    """Copy a value with its keys in the RFC's order and its floats in the RFC's spelling."""
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key.encode("utf-16-be"))
        return {key: _normalised(value[key]) for key in keys}
    if isinstance(value, list | tuple):
        return [_normalised(item) for item in value]
    if isinstance(value, float):
        return orjson.Fragment(_javascript_number(value))
    return value


def _javascript_number(value: float) -> str:
    """Write a float as JavaScript does: with no exponent from 1e-6 to below 1e21."""
    if not math.isfinite(value):
        raise ValueError(f"not canonical JSON: {value}")
    if value == 0:
        return "0"
    if 1e-6 <= abs(value) < 1e21:
        return f"{Decimal(repr(value)):f}".removesuffix(".0")
    mantissa, _, exponent = repr(value).partition("e")
    return f"{mantissa}e{int(exponent):+d}"


_NO_CORRECTNESS_DIGEST = digest({"correctness": {"comparator": "not_asserted"}})
