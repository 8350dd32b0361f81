"""What tracing a timing file finds out, whether the file is committed or local."""

from typing import NamedTuple

from etl.core.binding import Modules, Provenance
from etl.core.models import Finding, Snapshot
from etl.fetch.history import FileVersion
from etl.provenance.inference import Inference


class Trace(NamedTuple):
    """Which modules a file timed, and how that is known."""

    provenance: Provenance
    snapshot: Snapshot
    """The commit that the file as a whole timed. If that is assumed, the first that it lay in."""
    modules: Modules
    """The module that each entry timed."""
    inference: Inference
    original: FileVersion | None
    """Where a committed file's values first appeared, or the file that a local one copies."""
    repeats: Finding | None = None
