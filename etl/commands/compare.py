"""Gathers the two sides of a comparison."""

from etl.analysis.compare import Likeness, Side
from etl.commands.resolve import Asked, Name, Named, bound, own_files, plain, resolve
from etl.commands.session import Session
from etl.core.models import TimingSet
from etl.reports.compare import ComparisonReport
from etl.transform import evidence
from etl.transform.findings import findings
from etl.transform.names import family


def compare(
    session: Session, a: Name, b: Name, ref: str | None, threshold: float
) -> ComparisonReport:
    asked = Asked(ref)
    # Files are read first, so that a bad one is refused before any request.
    files = [own_files(session, name, asked) for name in (a, b)]
    if all(files):
        named = [plain(file) for (file,) in files]
    else:
        named = [
            (bound(session, own, asked) if own else resolve(session, name, asked))[0]
            for name, own in zip((a, b), files, strict=True)
        ]
    left, right = (_side(session, each) for each in named)
    reformatted = session.parsers.reformatted(left.timings.modules, right.timings.modules)
    likeness = _likeness(left.timings, right.timings)
    return ComparisonReport(left, right, reformatted, likeness, family, threshold)


def _side(session: Session, named: Named) -> Side:
    timings = named.timings(session)
    cautions, plan = named.cautions(timings), timings.plan
    if timings.modules is not None and not plan.timed_by and not plan.measured_commit:
        modules = plan.commit[:7] if plan.commit else "the source"
        cautions.append(f"{named.label} is taken to have timed the modules of {modules}.")
    return Side(named.label, timings, [f for f in findings(timings) if f.is_alarm], cautions)


def _likeness(a: TimingSet, b: TimingSet) -> Likeness | None:
    """All that can be told of two files whose modules are not known."""
    if a.modules is not None and b.modules is not None:
        return None
    own, other = (evidence.time_profile(row.entry for row in side.rows) for side in (b, a))
    if not (distance := evidence.distance(own, other)):
        return None
    other_unit = distance.fits and distance.offset >= evidence.OTHER_UNIT
    return Likeness(distance.spread, distance.fits, other_unit)
