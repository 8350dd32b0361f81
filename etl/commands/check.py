"""Check: gathers what is known for and against each set of timings."""

from collections import Counter
from collections.abc import Sequence

from etl.analysis.check import Checked, NearestFile
from etl.commands.resolver import Name, ResolvedTimings, ResolveOptions, resolve
from etl.commands.session import Session
from etl.core.binding import Modules
from etl.core.models import OTHER_SIZES, REJECTED
from etl.core.modes import file_mode
from etl.core.rows import TimingSet
from etl.core.text import count
from etl.provenance.inference import Match
from etl.provenance.standing import standing
from etl.reports.check import CheckReport
from etl.transform import evidence
from etl.transform.cautions import cautions
from etl.transform.findings import findings

_REASONS_SHOWN = 3


def check(session: Session, targets: Sequence[Name], options: ResolveOptions) -> CheckReport:
    """Check every file that the targets name."""
    files, warnings = [], []
    for target in targets:
        for resolved in resolve(session, target, options):
            timings = resolved.timings(session, for_runs=True)
            files.append(_check_file(session, resolved, timings))
            warnings += resolved.cautions(timings) + resolved.warn_of_guessed_today(session)
            notes = [*cautions(timings), *_describe_rejections(timings)]
            warnings += [f"{resolved.label}: {note}" for note in notes]
    return CheckReport(files, list(dict.fromkeys(warnings)))


def is_same_generation(session: Session, a: Modules, b: Modules) -> bool:
    """Tell whether most problems have about the same size in both."""
    sizes_a = evidence.size_profile(session.parsers.problems(a))
    sizes_b = evidence.size_profile(session.parsers.problems(b))
    return evidence.same_generation(sizes_a, sizes_b)


def _check_file(session: Session, resolved: ResolvedTimings, timings: TimingSet) -> Checked:
    today, todays_modules = resolved.todays_problems(session)
    provenance = timings.binding.provenance
    return Checked(
        label=resolved.label,
        timings=timings,
        findings=findings(timings),
        today=today,
        current=sum(standing(row, provenance, today).is_usable for row in timings.rows),
        generation=_generation(session, timings, todays_modules),
        nearest=_summarize_nearest(resolved.nearest),
    )


def _generation(session: Session, timings: TimingSet, today: Modules) -> str | None:
    binding = timings.binding
    is_known = binding.provenance.timed.by and binding.doubt != OTHER_SIZES
    if not (is_known and timings.modules and today):
        return None
    return "current" if is_same_generation(session, timings.modules, today) else "other"


def _describe_rejections(timings: TimingSet) -> list[str]:
    reasons = Counter(row.entry.reason for row in timings.rows if row.status == REJECTED)
    commonest = reasons.most_common(_REASONS_SHOWN)
    return [f"rejected {count(rows, 'row')}: {reason}" for reason, rows in commonest]


def _summarize_nearest(match: Match | None) -> NearestFile | None:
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
