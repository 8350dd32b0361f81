"""May a row be used today? Every command asks here, so that none can answer differently."""

from enum import StrEnum
from typing import NamedTuple

from etl.core.binding import Provenance
from etl.core.defaults import OUTDATED, UNVERIFIED
from etl.core.models import FAILED, OTHER_SIZES, PASSED, Json
from etl.core.rows import Row, StoredRow
from etl.core.today import Today

CURRENT = "current"


class Obstacle(StrEnum):
    """Why a row may not be used. Of several, the first counts."""

    FAILED = "failed"
    REJECTED = "rejected"
    DOUBTED = "doubted"
    UNKNOWN = "unknown"
    """Its figures are like no reference's, so nothing tells what it timed."""
    OUTDATED = "outdated"
    """It timed another version of its problem."""


class Standing(NamedTuple):
    """A row's standing against one today."""

    current: bool | None
    """Whether it timed today's version. None if that cannot be told."""
    assumed: bool
    """Whether the module beside it stands in for the one that it timed."""
    obstacle: Obstacle | None
    has_version: bool
    """Whether a version is known, or at least assumed."""

    @property
    def version_mark(self) -> str:
        """One word for the version that it timed: current, outdated or unverified."""
        if self.has_version and not self.current:
            return OUTDATED
        return CURRENT if self.has_version and not self.assumed else UNVERIFIED

    @property
    def mark(self) -> str:
        """The row's one word, in the terminal and on the site."""
        if self.obstacle in (Obstacle.FAILED, Obstacle.REJECTED, Obstacle.DOUBTED):
            return self.obstacle.value
        return self.version_mark

    @property
    def is_usable(self) -> bool:
        """Whether a speedup on today's problem may divide by it."""
        return self.obstacle is None


def standing(row: Row | StoredRow, provenance: Provenance, today: Today) -> Standing:
    """Judge a row of a file with this provenance."""
    timed = provenance.timed_of(row.path)
    current: bool | None
    if timed.fits_nothing:
        current = None
    elif row.problem_version is None or row.doubt == OTHER_SIZES:
        # The manifests of a row with that doubt describe a module that it did not time.
        current = False
    else:
        current = row.problem_version == today.version_of(row.path)
    obstacle = _obstacle(row.status, row.doubt, current)
    return Standing(current, timed.by is None, obstacle, row.problem_version is not None)


def standing_of_line(line: Json) -> Standing:
    """Read the standing back from a line of the row table."""
    obstacle = _obstacle(line["status"], line["doubt"], line["current"])
    has_version = line["problem_version"] is not None
    return Standing(line["current"], line["timed_by"] is None, obstacle, has_version)


def _obstacle(status: str, doubt: str | None, current: bool | None) -> Obstacle | None:
    if status != PASSED:
        return Obstacle.FAILED if status == FAILED else Obstacle.REJECTED
    if doubt:
        return Obstacle.DOUBTED
    if current is None:
        return Obstacle.UNKNOWN
    return None if current else Obstacle.OUTDATED
