"""One word for a whole timing file, from the standing of its rows and from its findings."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from etl.baselines.standing import Standing
from etl.core.defaults import OUTDATED, UNVERIFIED, USABLE
from etl.core.models import FAILED, PASSED, REJECTED


class Assessment(NamedTuple):
    """A file's counts, and the problems that are exceptions to its verdict."""

    timings: int
    """How many rows passed."""
    usable: int
    """How many of those a speedup may divide by today, the assumed ones included."""
    known: int
    """How many of the usable ones rest on no assumption."""
    outdated: list[str]
    assumed: list[str]
    """The timings that rest on an assumption, apart from the outdated ones."""
    doubted: list[str]
    failed: list[str]
    rejected: list[str]


def verdict_of(standings: Sequence[Standing]) -> str:
    """Give the first verdict that fits a file whose findings do not make it unreliable."""
    # A rejected entry counts too: it may be rejected because today lacks its problem.
    entries = [its for its in standings if its.status != FAILED]
    if _most(its.version == OUTDATED for its in entries):
        return OUTDATED
    is_unknown = _most(its.is_assumed or its.status == REJECTED for its in entries)
    if is_unknown or not any(its.is_usable for its in entries):
        return UNVERIFIED
    return USABLE


def assess(standings: Mapping[str, Standing]) -> Assessment:
    """Count a file's rows, which are given by their paths."""
    passed = {path: its for path, its in standings.items() if its.status == PASSED}
    return Assessment(
        timings=len(passed),
        usable=sum(its.is_usable for its in passed.values()),
        known=sum(its.is_usable and not its.is_assumed for its in passed.values()),
        outdated=[path for path, its in passed.items() if its.version == OUTDATED],
        assumed=[path for path, its in passed.items() if its.version == UNVERIFIED],
        doubted=[path for path, its in passed.items() if its.is_doubted],
        failed=[path for path, its in standings.items() if its.status == FAILED],
        rejected=[path for path, its in standings.items() if its.status == REJECTED],
    )


def _most(answers: Iterable[bool]) -> bool:
    listed = list(answers)
    return sum(listed) * 2 > len(listed)
