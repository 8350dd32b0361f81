"""Identifies a timing file by what it says, however it was saved and wherever it lies."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import orjson

from etl.core.canonical import sha256
from etl.core.models import PASSED, Entry

# Fewer timings than this may be equal in two files by chance.
_FEWEST_IN_A_LEVEL = 3
_MEAN = re.compile(r'mean\s*"\s*:[\s"]*(\d+\.?\d*(?:e[+-]?\d+)?)')


def values_digest(entries: Iterable[Entry], *salt: str | None) -> str:
    said = [(entry.path, entry.status, entry.values) for entry in entries]
    return sha256(orjson.dumps([said, salt])).removeprefix("sha256:")[:24]


def has_timings(entries: Iterable[Entry]) -> bool:
    return any(entry.status == PASSED for entry in entries)


def are_equal(entries: Sequence[Entry], other: Sequence[Entry]) -> bool:
    """A file without a single timing is no copy of another."""
    return has_timings(entries) and values_digest(entries) == values_digest(other)


def fingerprint(data: bytes) -> int:
    """Equal for files of equal values, and far quicker than parsing, so it picks what to parse."""
    text = data.decode(json.detect_encoding(data), "replace").lower()
    return hash(frozenset(map(float, _MEAN.findall(text))))


def is_within(entries: Iterable[Entry], other: Iterable[Entry]) -> bool:
    """Whether it has timings, and the other file has every one of them."""
    own, theirs = (
        {(e.path, e.values) for e in side if e.status == PASSED} for side in (entries, other)
    )
    return bool(own) and own <= theirs


def measurements(entries: Sequence[Entry], *name: str | None) -> dict[str, str]:
    """A key for each level, so that a file of one level shares it with the file of them all.

    A file without a single timing has only its `name` to tell it from others.
    """
    levels = defaultdict(list)
    for entry in entries:
        levels[entry.level].append(entry)
    keys = {
        level: values_digest(own)
        for level, own in levels.items()
        if sum(entry.status == PASSED for entry in own) >= _FEWEST_IN_A_LEVEL
    }
    if len(keys) == len(levels):
        return keys
    whole = values_digest(entries, *(() if has_timings(entries) else name))
    return dict.fromkeys(levels, whole) | keys
