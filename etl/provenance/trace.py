"""What tracing a timing file finds out, whether the file is committed or local."""

from dataclasses import replace
from typing import NamedTuple

from etl.core.binding import Modules, Provenance, Timed
from etl.core.models import INFERRED, Finding, Snapshot
from etl.fetch.history import FileVersion
from etl.provenance.inference import Inference
from etl.provenance.kept import Kept, correct_for_kept
from etl.provenance.references import ProblemsAtCommit
from etl.transform.parsers import Parsers


class Trace(NamedTuple):
    """Which modules a file timed, and how that is known."""

    provenance: Provenance
    snapshot: Snapshot
    """The commit to bind it to: the one that it timed or, if that is assumed, first lay in."""
    modules: Modules
    """The module that each entry timed."""
    inference: Inference
    original: FileVersion | None = None
    """Where a committed file's values first appeared, or the file that a local one copies."""
    repeats: Finding | None = None
    notes: tuple[str, ...] = ()

    def corrected_for(self, kept: Kept, parsers: Parsers) -> "Trace":
        """Correct it for the entries that timed something else than the file as a whole."""
        provenance, modules = correct_for_kept(self.provenance, self.modules, kept, parsers)
        return self._replace(provenance=provenance, modules=modules)


def trace_whole(
    known: Provenance, assumed: ProblemsAtCommit, modules: Modules, inference: Inference
) -> Trace:
    """Find what a file timed, apart from the entries that it kept. `modules` are the assumed ones.

    Unless that is `known`, take what the figures fit, or else assume. Only a sign of trouble moves
    a binding.
    """
    trace, fits = Trace(known, assumed.snapshot, modules, inference), inference.fits
    if known.timed.by:
        return trace
    if fits is None:
        timed = Timed(fits_nothing=inference.fits_nothing)
        return trace._replace(provenance=replace(known, timed=timed))
    # Figures tell generations apart, not edits, so an edited problem is assumed.
    edited = dict.fromkeys(sorted(inference.edited), Timed())
    provenance = replace(known, timed=Timed(fits.commit.sha or None, INFERRED), exceptions=edited)
    bound = fits if inference.is_prompted and fits.lineage is assumed.lineage else assumed
    return Trace(
        provenance, bound.snapshot, modules if fits == assumed else fits.modules, inference
    )
