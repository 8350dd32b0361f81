"""A timing file's bytes as JSON, however it was saved."""

import codecs
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from etl.core import limits
from etl.core.advice import Advised, shell
from etl.core.text import shorten, well_formed
from etl.errors import InputError

LFS_POINTER = b"version https://git-lfs.github.com/spec/"
LFS_REMEDY = (
    "is a Git LFS pointer, not the file. Commit the file itself, or run `git lfs pull` in a "
    "checkout and pass the checkout's files."
)

Pairs = tuple[tuple[str, Any], ...]
"""A JSON object. A dict would hide duplicate keys."""

_TRUTHS = {"true": True, "false": False, 1: True, 0: False}
_NUMBER_LIMIT = 1e12
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_int=float)


def parse(data: bytes, place: str) -> Any:
    """Parse JSON, or raise InputError with the place and the cause.

    Objects come back as Pairs. All numbers come back as floats, NaN and Infinity among them.
    """
    text = _checked_text(data, place)
    with _naming_errors(place):
        return _DECODER.decode(text)


def parse_all(data: bytes, place: str) -> list[Any]:
    """Parse one JSON value or several in a row, as in JSON lines. Each is read as `parse` does."""
    text = _checked_text(data, place).rstrip()
    values = []
    position = 0
    with _naming_errors(place):
        while position < len(text):
            while text[position].isspace():
                position += 1
            value, position = _DECODER.raw_decode(text, position)
            values.append(value)
    return values


def fields_of(value: Any) -> dict[str, Any]:
    """Turn a JSON object into a dict with lower-case keys. Any other value has no fields."""
    if type(value) is not tuple:
        return {}
    return {key.strip().lower(): item for key, item in value}


def truth(value: Any) -> bool | None:
    """Read true or false from a boolean, from 1 or 0, or from the word."""
    if isinstance(value, str):
        return _TRUTHS.get(value.strip().lower())
    if isinstance(value, bool | float):
        return _TRUTHS.get(value)
    return None


def plausible_number(value: Any) -> float | None:
    """Read a finite number of plausible size, from a JSON number or a string."""
    if type(value) not in (str, float):
        return None
    try:
        number = float(value)
    except ValueError:
        return None
    return number if abs(number) < _NUMBER_LIMIT else None


def whole_number(value: Any) -> int | None:
    """Read a whole number that is not negative."""
    number = plausible_number(value)
    return int(number) if number is not None and number.is_integer() and number >= 0 else None


def describe(value: Any) -> str:
    """Word a JSON value for a message."""
    if type(value) is str:
        return f"'{well_formed(shorten(value, 60))}'"
    if type(value) is float:
        return f"{value:g}".replace("nan", "NaN").replace("inf", "Infinity")
    if type(value) is bool:
        return str(value).lower()
    if value is None:
        return "null"
    if type(value) is tuple:
        return "an object"
    return "a list"


def _checked_text(data: bytes, place: str) -> str:
    if data.startswith(LFS_POINTER):
        text = (
            f"{place} is a Git LFS pointer, not the timing file. Commit the file itself, or pass "
            "a downloaded copy as --file. To download the file, run this in a checkout"
        )
        raise InputError(Advised(text, shell("git", "lfs", "pull")))
    if not data.strip():
        raise InputError(f"{place} has broken JSON at line 1, column 1: the file is empty.")
    estimated_values = data.count(b",") + data.count(b"[") + data.count(b"{")
    if estimated_values > limits.JSON_VALUES:
        raise InputError(f"{place} is over the limit of {limits.JSON_VALUES:,} JSON values.")
    return _decode(data, place)


@contextmanager
def _naming_errors(place: str) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise InputError(
            f"{place} has broken JSON at line {error.lineno}, column {error.colno}: {cause}."
        ) from None
    except RecursionError:
        raise InputError(f"{place} has JSON that is nested too deeply.") from None


def _decode(data: bytes, place: str) -> str:
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        before = codecs.decode(error.object[: error.start], error.encoding, "replace")
        line = before.count("\n") + 1
        column = len(before) - before.rfind("\n")
        encoding_name = encoding.removesuffix("-sig").upper()
        raise InputError(
            f"{place}: The text at line {line}, column {column} is not {encoding_name}. "
            "Save the file as UTF-8."
        ) from None
