"""Check: gathers what is known for and against each set of timings."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from etl.analysis.check import Checked, NearestFile, check_timings
from etl.baselines.pool import Pool
from etl.core.advice import Advised, about, about_files
from etl.core.batch import Batch
from etl.core.models import FILE, REJECTED, STATED, AnyPath, Names
from etl.core.modes import file_mode
from etl.core.rows import StoredRow
from etl.core.text import count
from etl.errors import UsageError
from etl.provenance.references import Match
from etl.reports.check import CheckReport
from etl.resolve.resolver import (
    ResolvedTimings,
    ResolveOptions,
    resolve,
    resolve_stored,
    stated_options,
)
from etl.resolve.session import Session, Where, open_session
from etl.store.selection import Filters, select
from etl.transform.findings import HALF_PRECISION, IF_HALF_PRECISION, MOSTLY_FAILED, record_warnings

_REASONS_SHOWN = 3


def check(
    *targets: AnyPath,
    origins: Names = (),
    ref: str | None = None,
    hardware: str | None = None,
    precision: str | None = None,
    **where: Unpack[Where],
) -> CheckReport:
    """Say whether these timing files, hosts' folders or hosts can be trusted as baselines.

    `origins` adds every file that is stored under these.
    """
    if not (targets or origins):
        raise UsageError("Name a timing file, a host's folder or a host to check.")
    stated = stated_options(precision, None, hardware=hardware)
    options = ResolveOptions(ref, stated, every_mode=True, searching=True)
    with open_session(targets, **where) as session:
        return _check(session, targets, origins, options)


def _check(
    session: Session, targets: Sequence[AnyPath], origins: Names, options: ResolveOptions
) -> CheckReport:
    names = [name for target in targets for name in _hosts_in(target)]
    named = [resolved for name in names for resolved in resolve(session, name, options)]
    named += _stored_under(session, origins) if origins else []
    reads_source = any(resolved.batch is None for resolved in named)
    pool = Pool(
        session.table if session.has_readable_store else None, session if reads_source else None
    )
    files, warnings = [], []
    labels_by_warning = defaultdict(list)
    for resolved in named:
        timings = resolved.timings(session, for_runs=True)
        problems = resolved.todays_problems(session)
        judged = pool.judge(pool.named(resolved, timings, problems.today))
        checked = check_timings(resolved.label, timings, judged, problems, session.parsers)
        nearest = checked.nearest or _summarize_nearest(resolved.nearest)
        advice = _advise(session, resolved, checked, options)
        files.append(checked._replace(nearest=nearest, advice=advice))
        warnings += resolved.notes(timings) + resolved.warn_of_guessed_today(session)
        warnings += [about(resolved.label, note) for note in _describe_rejections(judged.file.rows)]
        for warning in record_warnings(timings):
            labels_by_warning[warning].append(resolved.label)
    warnings += [about_files(labels, warning) for warning, labels in labels_by_warning.items()]
    return CheckReport(files, list(dict.fromkeys(warnings)))


def _stored_under(session: Session, origins: Names) -> list[ResolvedTimings]:
    """Take each version of each file of these origins once, as it is best bound."""
    batches = select(session.table.store.batches.values(), Filters.of(origins=origins))
    best: dict[object, Batch] = {}
    for batch in sorted(batches, key=session.table.binding_order):
        best.setdefault(batch.stated_file, batch)
    chosen = {batch.id for batch in best.values()}
    return [resolve_stored(session.table, batch) for batch in batches if batch.id in chosen]


def _hosts_in(target: AnyPath) -> Sequence[AnyPath]:
    """Turn a folder of hosts' folders, such as results/timing, into those folders."""
    folder = Path(os.path.expanduser(target))
    if not os.fspath(target) or not folder.is_dir() or any(folder.glob("baseline_time*.json")):
        return [target]
    return sorted({file.parent for file in folder.glob("*/baseline_time*.json")}) or [target]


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
        return Advised(
            IF_HALF_PRECISION,
            session.advice.command("check", target, precision="bf16", ref=options.ref),
        )
    if MOSTLY_FAILED in kinds:
        return None
    timed = binding.provenance.timed
    can_state = file.origin == FILE and timed.by != STATED and not timed.fits_nothing
    can_state = can_state and not any(row.entry.module_sha256 for row in checked.timings.rows)
    if not (can_state and commit and checked.judged.assessment.assumed):
        return None
    command = session.advice.command("check", target, **options.stated, ref=commit[:12])
    return Advised(
        f"If you know the commit that was timed, pass it as --ref. For {commit[:7]}", command
    )


def _describe_rejections(rows: list[StoredRow]) -> list[str]:
    reasons = Counter(row.reason for row in rows if row.status == REJECTED)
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
        "is_peer": False,
    }
