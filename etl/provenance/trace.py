"""What tracing a timing file finds out, whether the file is committed or local."""

from typing import NamedTuple

from etl.core.binding import Modules, Provenance, Timed
from etl.core.models import INFERRED, Finding, Snapshot
from etl.fetch.history import FileVersion
from etl.provenance.inference import Inference
from etl.provenance.references import ProblemsAtCommit


class Trace(NamedTuple):
    """Which modules a file timed, and how that is known."""

    provenance: Provenance
    snapshot: Snapshot
    """The commit to bind it to: the one that it timed or, if that is assumed, first lay in."""
    modules: Modules
    """The module that each entry timed."""
    inference: Inference
    original: FileVersion | None
    """Where a committed file's values first appeared, or the file that a local one copies."""
    repeats: Finding | None = None
    notes: tuple[str, ...] = ()


class WholeFile(NamedTuple):
    """What a file timed, apart from the entries that it kept."""

    bound: Snapshot
    timed_state: ProblemsAtCommit
    timed: Timed
    inference: Inference

    @classmethod
    def by_figures(cls, assumed: ProblemsAtCommit, inference: Inference) -> "WholeFile":
        """Take what the figures fit, or else assume. Only a sign of trouble moves a binding."""
        fits = inference.fits
        if fits is None:
            timed = Timed(fits_nothing=inference.fits_nothing)
            return cls(assumed.snapshot, assumed, timed, inference)
        bound = fits if inference.is_prompted and fits.lineage is assumed.lineage else assumed
        return cls(bound.snapshot, fits, Timed(fits.commit.sha or None, INFERRED), inference)

    def provenance(self, measured_commit: str | None, measured_at: str | None) -> Provenance:
        """Record it. Figures tell generations apart, not edits, so an edited problem is assumed."""
        assumed = self.inference.edited if self.timed.by == INFERRED else ()
        return Provenance(
            measured_commit=measured_commit,
            measured_at=measured_at,
            timed=self.timed,
            exceptions=dict.fromkeys(sorted(assumed), Timed()),
        )
