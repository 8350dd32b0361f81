"""A row's standing. Every command and page asks here, so that none can answer differently."""

from typing import NamedTuple

from etl.baselines.agreement import MACHINES_DIFFER_BY
from etl.core.binding import Provenance
from etl.core.defaults import OUTDATED, UNRELIABLE, UNVERIFIED
from etl.core.models import OTHER_SIZES, PASSED
from etl.core.rows import StoredRow
from etl.core.today import Today
from etl.transform.findings import is_noisy

CURRENT, DOUBTED, STALLED, WITHDRAWN = "current", "doubted", "stalled", "withdrawn"
MEANINGS = {
    CURRENT: "The timing is for today's version of the problem.",
    OUTDATED: "The timing is for other code than today's version of the problem.",
    UNVERIFIED: "Nothing shows which version of the problem was timed.",
    DOUBTED: "The figure looks wrong, so comparisons and scores skip it.",
    UNRELIABLE: "The timing's file is unreliable: its figures look wrong, or most are missing.",
    WITHDRAWN: "The source has replaced, reverted or deleted the timing.",
    STALLED: "One slow trial raises the mean by over a quarter.",
    "noisy": "The trials scatter by over a fifth of the mean.",
}


class Standing(NamedTuple):
    """A row's standing against one today."""

    status: str
    current: bool | None
    """Whether it timed today's version. None if not even a likely version is known."""
    is_assumed: bool
    """Whether nothing shows which version it timed."""
    is_doubted: bool
    is_stalled: bool
    is_noisy: bool
    is_withdrawn: bool
    is_unreliable: bool
    """Whether its file is."""

    @property
    def version(self) -> str:
        """One word for what it timed: current, outdated or unverified."""
        if self.current is False:
            return OUTDATED
        return UNVERIFIED if self.is_assumed else CURRENT

    @property
    def flags(self) -> list[str]:
        """A word for each thing that speaks against it, whichever version it timed."""
        found = {
            DOUBTED: self.is_doubted,
            UNRELIABLE: self.is_unreliable and self.status == PASSED,
            WITHDRAWN: self.is_withdrawn,
            STALLED: self.is_stalled,
            "noisy": self.is_noisy,
        }
        return [word for word, is_found in found.items() if is_found]

    @property
    def mark(self) -> str:
        """The one word that says most about it."""
        if self.status != PASSED:
            return self.status
        if self.is_doubted:
            return DOUBTED
        return UNRELIABLE if self.is_unreliable and self.version != OUTDATED else self.version

    @property
    def is_usable(self) -> bool:
        """Whether a speedup on today's problem may divide by it."""
        return self.status == PASSED and bool(self.current) and not self.is_doubted

    @property
    def holds(self) -> bool:
        """Whether it is usable, and its source still stands by it."""
        return self.is_usable and not self.is_withdrawn


def standing(
    row: StoredRow,
    provenance: Provenance,
    today: Today,
    *,
    is_withdrawn: bool = False,
    is_unreliable: bool = False,
) -> Standing:
    """Judge a row of a file with this provenance."""
    return Standing(
        status=row.status,
        current=_is_current(row, provenance, today),
        is_assumed=provenance.timed_of(row.path).by is None,
        is_doubted=row.doubt is not None,
        is_stalled=_is_stalled(row),
        is_noisy=is_noisy(row.mean_ns, row.std_ns),
        is_withdrawn=is_withdrawn,
        is_unreliable=is_unreliable,
    )


def _is_current(row: StoredRow, provenance: Provenance, today: Today) -> bool | None:
    timed = provenance.timed_of(row.path)
    if timed.fits_nothing:
        return None
    if row.doubt == OTHER_SIZES:
        # The manifests of such a row describe a module that it did not time.
        return False
    if row.problem_version is None:
        return None if row.status == PASSED and timed.by is None else False
    return row.problem_version == today.version_of(row.path)


def _is_stalled(row: StoredRow) -> bool:
    """Tell whether the longest trial alone raises a mean by more than machines differ."""
    mean, longest, trials = row.mean_ns, row.max_ns, row.samples
    if not (mean and longest and trials and trials > 1):
        return False
    return mean > MACHINES_DIFFER_BY * (trials * mean - longest) / (trials - 1)
