"""May a row be used today? Every command asks here, so that none can answer differently."""

from enum import StrEnum
from typing import NamedTuple

from etl.core.binding import Provenance
from etl.core.models import FAILED, OTHER_SIZES, PASSED
from etl.core.rows import Row, StoredRow
from etl.core.today import Today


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
    return Standing(current, timed.by is None, _obstacle(row, current))


def _obstacle(row: Row | StoredRow, current: bool | None) -> Obstacle | None:
    if row.status != PASSED:
        return Obstacle.FAILED if row.status == FAILED else Obstacle.REJECTED
    if row.doubt:
        return Obstacle.DOUBTED
    if current is None:
        return Obstacle.UNKNOWN
    return None if current else Obstacle.OUTDATED
