"""Check: gathers what is known for and against each set of timings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median

from etl.analysis.check import Checked, NearestFile
from etl.core.advice import Advised, about, about_files
from etl.core.binding import Modules
from etl.core.models import FILE, REJECTED, STATED
from etl.core.modes import file_mode
from etl.core.rows import TimingSet
from etl.core.text import count
from etl.load.remedies import check_at_16_bits
from etl.provenance.references import Match
from etl.provenance.verdict import assess
from etl.reports.check import CheckReport
from etl.resolve.resolver import Name, ResolvedTimings, ResolveOptions, resolve
from etl.resolve.session import Problems, Session
from etl.transform import evidence
from etl.transform.cautions import cautions
from etl.transform.findings import HALF_PRECISION, MOSTLY_FAILED, findings
from etl.transform.parsers import Parsers

_REASONS_SHOWN = 3


def check(session: Session, targets: Sequence[Name], options: ResolveOptions) -> CheckReport:
    """Check every file that the targets name."""
    files, warnings = [], []
    labels_by_caution = defaultdict(list)
    for target in targets:
        for resolved in resolve(session, target, options):
            timings = resolved.timings(session, for_runs=True)
            problems = resolved.todays_problems(session)
            checked = check_timings(resolved.label, timings, problems, session.parsers)
            nearest = _summarize_nearest(resolved.nearest)
            advice = _advise(session, resolved, checked, options)
            files.append(checked._replace(nearest=nearest, advice=advice))
            warnings += resolved.cautions(timings) + resolved.warn_of_guessed_today(session)
            warnings += [about(resolved.label, note) for note in _describe_rejections(timings)]
            for caution in cautions(timings):
                labels_by_caution[caution].append(resolved.label)
    warnings += [about_files(labels, caution) for caution, labels in labels_by_caution.items()]
    return CheckReport(files, list(dict.fromkeys(warnings)))


def check_timings(label: str, timings: TimingSet, problems: Problems, parsers: Parsers) -> Checked:
    """Judge one file against today's problems."""
    found = findings(timings)
    kinds = [finding.kind for finding in found]
    return Checked(
        label=label,
        timings=timings,
        findings=found,
        today=problems.today,
        assessment=assess(timings.rows, timings.binding.provenance, problems.today, kinds),
        sizes=_compare_sizes(timings, problems.modules, parsers),
    )


def is_same_generation(session: Session, a: Modules, b: Modules) -> bool:
    """Tell whether most problems have about the same size in both."""
    sizes_a = evidence.size_profile(session.parsers.problems(a))
    sizes_b = evidence.size_profile(session.parsers.problems(b))
    return evidence.same_generation(sizes_a, sizes_b)


def _compare_sizes(timings: TimingSet, today: Modules, parsers: Parsers) -> str | None:
    """Tell whether the timed problems were `same`, `smaller` or `larger`, if they are known."""
    binding = timings.binding
    timed = {row.path: row.timed_module for row in timings.rows if row.timed_module}
    if any(map(binding.denies_module_of, timed)):
        return None
    if not binding.stale:
        timed = dict(timings.modules or {})
    sizes = evidence.size_profile(parsers.problems(timed))
    todays_sizes = evidence.size_profile(parsers.problems(today))
    differences = [size - todays_sizes[key] for key, size in sizes.items() if key in todays_sizes]
    if not differences:
        return None
    if evidence.same_generation(sizes, todays_sizes):
        return "same"
    return "smaller" if median(differences) < 0 else "larger"


def _advise(
    session: Session, resolved: ResolvedTimings, checked: Checked, options: ResolveOptions
) -> Advised | None:
    """Write the check that states what this one had to assume, if the user can state it."""
    if resolved.batch:
        return None
    binding = checked.timings.binding
    file, commit = binding.timing_file, binding.tree.commit
    target = resolved.job.place if file.origin == FILE else f"{file.host}/{file.mode}"
    kinds = {finding.kind for finding in checked.findings}
    if HALF_PRECISION in kinds:
        return check_at_16_bits(session, target, options.ref)
    if MOSTLY_FAILED in kinds:
        return None
    timed = binding.provenance.timed
    can_state = file.origin == FILE and timed.by != STATED and not timed.fits_nothing
    if not (can_state and commit and checked.assessment.assumed):
        return None
    command = session.advice.command("check", target, **options.stated, ref=commit[:12])
    return Advised(
        f"If you know the commit that was timed, pass it as --ref. For {commit[:7]}", command
    )


def _describe_rejections(timings: TimingSet) -> list[str]:
    reasons = Counter(row.entry.reason for row in timings.rows if row.status == REJECTED)
    commonest = reasons.most_common(_REASONS_SHOWN)
    return [f"Rejected {count(n, 'entry', 'entries')}: {reason}" for reason, n in commonest]


def _summarize_nearest(match: Match | None) -> NearestFile | None:
    if match is None:
        return None
    version, distance = match.version, match.distance
    return {
        "host": version.path.host,
        "mode": file_mode(version.path.file),
        "commit": version.commit.sha or None,
        "spread": distance.spread,
        "ratio": distance.factor,
        "fits": distance.fits,
    }
