"""Identifies a timing file by what it says, however it was saved and wherever it lies."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial

import orjson

from etl.core.canonical import sha256
from etl.core.models import PASSED, Entry
from etl.core.setup import Setup, common_setup

# Fewer timings than this may be equal in two files by chance.
_FEWEST_IN_A_LEVEL = 3
_MEAN = re.compile(r'mean\s*"\s*:[\s"]*(\d+\.?\d*(?:e[+-]?\d+)?)')


def values_digest(entries: Iterable[Entry], *salt: str | None) -> str:
    """Hash the paths, statuses and values of entries, with any salt, into 24 hex digits."""
    contents = [(entry.path, entry.status, entry.values) for entry in entries]
    return sha256(orjson.dumps([contents, salt])).removeprefix("sha256:")[:24]


def has_timings(entries: Iterable[Entry]) -> bool:
    """Tell whether at least one entry passed."""
    return any(entry.status == PASSED for entry in entries)


def stated_setup(entries: Iterable[Entry]) -> Setup:
    """Sum up the setup that a file's timings state."""
    return common_setup(entry.setup for entry in entries if entry.status == PASSED)


def stated_date(entries: Iterable[Entry]) -> str | None:
    """Give the newest `measured_at` that a file states."""
    return max((entry.measured_at for entry in entries if entry.measured_at), default=None)


def have_equal_values(entries: Sequence[Entry], other: Sequence[Entry]) -> bool:
    """Tell whether two files hold the same values. A file with no timing equals no other."""
    return has_timings(entries) and values_digest(entries) == values_digest(other)


def fingerprint(data: bytes) -> int:
    """Hash the means in a file's text, to pick the files that are worth parsing.

    Files of equal values have equal fingerprints. Hashing is far quicker than parsing.
    """
    text = data.decode(json.detect_encoding(data), "replace").lower()
    means = frozenset(map(float, _MEAN.findall(text)))
    return hash(means)


def timings_are_subset(entries: Iterable[Entry], other: Iterable[Entry]) -> bool:
    """Tell whether `entries` has timings, and `other` has every one of them."""
    timings = _timings(entries)
    return bool(timings) and timings <= _timings(other)


def measurements(entries: Sequence[Entry], *name: str | None) -> dict[str, str]:
    """Compute each level's `measurement` key.

    A level is keyed by its own entries, so a file of one level shares its key with a file of all
    levels. A level with too few timings is keyed by the whole file. A file without a single timing
    has only its `name` to tell it from others.
    """
    entries_by_level = defaultdict(list)
    for entry in entries:
        entries_by_level[entry.level].append(entry)
    salt = () if has_timings(entries) else name
    file_key = cache(partial(values_digest, entries, *salt))
    keys = {}
    for level, level_entries in entries_by_level.items():
        passed = sum(entry.status == PASSED for entry in level_entries)
        keys[level] = values_digest(level_entries) if passed >= _FEWEST_IN_A_LEVEL else file_key()
    return keys


def _timings(entries: Iterable[Entry]) -> set[tuple[str, tuple[object, ...]]]:
    return {(entry.path, entry.values) for entry in entries if entry.status == PASSED}
