"""Compare: gathers the two sides of a comparison."""

from typing import Unpack

from etl.analysis.compare import ComparedFile
from etl.core import defaults
from etl.core.limits import require_amount
from etl.core.models import AnyPath
from etl.reports.compare import ComparisonReport
from etl.resolve.own_files import OwnFile
from etl.resolve.resolver import (
    ResolvedTimings,
    ResolveOptions,
    own_files,
    resolve,
    resolve_files,
    resolve_plain,
)
from etl.resolve.session import Session, Where, open_session
from etl.transform.findings import alarms


def compare(
    a: AnyPath,
    b: AnyPath,
    *,
    ref: str | None = None,
    threshold: float = defaults.THRESHOLD,
    **where: Unpack[Where],
) -> ComparisonReport:
    """Compare b's times with a's. Each is a timing file or `[ORIGIN:]HOST[/MODE][@REF]`."""

    require_amount("--threshold", threshold)
    options = ResolveOptions(ref)
    with open_session([a, b], **where) as session:
        # Files are read first, so that a bad one is refused before any request.
        files_a, files_b = own_files(session, a, options), own_files(session, b, options)
        if files_a and files_b:
            left = _side(session, resolve_plain(files_a[0], options))
            right = _side(session, resolve_plain(files_b[0], options))
        else:
            left = _side(session, _resolve_one(session, a, files_a, options))
            right = _side(session, _resolve_one(session, b, files_b, options))
        return ComparisonReport(left, right, threshold)


def _resolve_one(
    session: Session, name: AnyPath, files: list[OwnFile], options: ResolveOptions
) -> ResolvedTimings:
    found = resolve_files(session, files, options) if files else resolve(session, name, options)
    return found[0]


def _side(session: Session, resolved: ResolvedTimings) -> ComparedFile:
    timings = resolved.timings(session)
    notes = resolved.notes(timings)
    provenance, commit = timings.binding.provenance, timings.binding.tree.commit
    if timings.modules is not None and not provenance.timed.by and not provenance.measured_commit:
        assumed = commit[:7] if commit else "the source"
        notes.append(
            f"kbetl cannot tell which version of the problems {resolved.label} timed. "
            f"The comparison assumes the problems of {assumed}."
        )
    return ComparedFile(resolved.label, timings, alarms(timings), notes)
