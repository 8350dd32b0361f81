"""Gathers what is known for and against each set of timings."""

from collections import Counter
from collections.abc import Mapping, Sequence

from etl.analysis.check import Checked, NearestFile
from etl.commands.resolve import Asked, Name, Named, resolve
from etl.commands.session import Session
from etl.core.models import OTHER_SIZES, REJECTED, Batch, Blob, TimingSet
from etl.core.modes import file_mode
from etl.core.text import count
from etl.load.table import Table
from etl.provenance.inference import Match
from etl.reports.check import CheckReport
from etl.transform import evidence
from etl.transform.findings import cautions, findings


def check(session: Session, targets: Sequence[Name], asked: Asked) -> CheckReport:
    files, warnings = [], []
    for named in (each for target in targets for each in resolve(session, target, asked)):
        timings = named.timings(session, for_runs=True)
        today = todays_modules(session, named)
        current = sum(session.parsers.holds(row, today or {}) for row in timings.rows)
        generation = _generation(session, timings, today)
        nearest = _nearest(named.nearest)
        files.append(Checked(named.label, timings, findings(timings), current, generation, nearest))
        reasons = Counter(row.entry.reason for row in timings.rows if row.status == REJECTED)
        said = [f"rejected {count(n, 'row')}: {reason}" for reason, n in reasons.most_common(3)]
        warnings += named.cautions(timings)
        warnings += [f"{named.label}: {note}" for note in (*cautions(timings), *said)]
    return CheckReport(files, list(dict.fromkeys(warnings)))


def todays_modules(session: Session, named: Named) -> Mapping[str, Blob] | None:
    """For a stored batch, which costs no request, today is the newest commit that is stored."""
    if isinstance(batch := named.job.plan, Batch):
        newest = Table(session.store).newest_modules(batch)
        return {path: module for path, module in newest.items() if path not in batch.outdated}
    return session.releases.modules(session.tip)


def is_same_generation(session: Session, a: Mapping[str, Blob], b: Mapping[str, Blob]) -> bool:
    sizes = (evidence.size_profile(session.parsers.problems(modules)) for modules in (a, b))
    return evidence.same_generation(*sizes)


def _generation(
    session: Session, timings: TimingSet, today: Mapping[str, Blob] | None
) -> str | None:
    if (
        not (timings.plan.timed_by and timings.modules and today)
        or timings.plan.doubt == OTHER_SIZES
    ):
        return None
    return "current" if is_same_generation(session, timings.modules, today) else "other"


def _nearest(match: Match | None) -> NearestFile | None:
    if match is None:
        return None
    version, distance = match
    return {
        "host": version.path.host,
        "mode": file_mode(version.path.file),
        "commit": version.commit.sha or None,
        "spread": distance.spread,
        "ratio": distance.factor,
        "fits": distance.fits,
    }
