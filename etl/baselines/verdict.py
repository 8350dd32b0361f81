"""One word for a whole timing file, from the standing of its rows and from its findings."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from etl.baselines.standing import Obstacle, standing
from etl.core.binding import Provenance
from etl.core.defaults import OUTDATED, UNRELIABLE, UNVERIFIED, USABLE
from etl.core.models import FAILED, PASSED
from etl.core.rows import Row, StoredRow
from etl.core.today import Today
from etl.transform.findings import KINDS, Severity


class Assessment(NamedTuple):
    """A file's verdict, and the problems that are exceptions to it."""

    verdict: str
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


def assess(
    rows: Sequence[Row | StoredRow], provenance: Provenance, today: Today, findings: Iterable[str]
) -> Assessment:
    """Give the first verdict that fits. `findings` are the kinds that the file has."""
    judged = [(row, standing(row, provenance, today)) for row in rows]
    passed = [(row, its) for row, its in judged if row.status == PASSED]
    # A rejected entry counts too: it may be rejected because today lacks its problem.
    entries = [its for row, its in judged if row.status != FAILED]
    usable = sum(its.is_usable for _, its in passed)
    if any(KINDS[kind].severity == Severity.UNRELIABLE for kind in findings):
        verdict = UNRELIABLE
    elif _most(its.current is False for its in entries):
        verdict = OUTDATED
    elif not usable or _most(its.assumed or its.obstacle == Obstacle.REJECTED for its in entries):
        verdict = UNVERIFIED
    else:
        verdict = USABLE
    return Assessment(
        verdict=verdict,
        timings=len(passed),
        usable=usable,
        known=sum(its.is_usable and not its.assumed for _, its in passed),
        outdated=[row.path for row, its in passed if its.current is False],
        assumed=[row.path for row, its in passed if its.assumed and its.current is not False],
        doubted=[row.path for row, _ in passed if row.doubt],
        failed=[row.path for row, its in judged if its.obstacle == Obstacle.FAILED],
        rejected=[row.path for row, its in judged if its.obstacle == Obstacle.REJECTED],
    )


def _most(answers: Iterable[bool]) -> bool:
    listed = list(answers)
    return sum(listed) * 2 > len(listed)
