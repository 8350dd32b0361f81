"""Diff: traces the files that differ between two sides, and sets the sides against each other."""

from collections import defaultdict
from collections.abc import Collection
from typing import Unpack

from etl.analysis.check import summarize_finding
from etl.analysis.diff import FileFinding
from etl.analysis.diff_sides import DiffSide, read_sides
from etl.core import defaults
from etl.core.advice import about
from etl.core.binding import Job
from etl.core.limits import require_amount
from etl.core.models import AnyPath, TimingPath
from etl.core.problem_path import group_by_number
from etl.core.rows import Release
from etl.core.text import count, some
from etl.reports.diff import DiffReport
from etl.resolve.committed_jobs import job_at
from etl.resolve.session import Session, Where, open_session
from etl.transform.findings import findings, is_alarm
from etl.transform.rows import timing_set


def diff(
    old: AnyPath | None = None,
    new: AnyPath | None = None,
    *,
    threshold: float = defaults.THRESHOLD,
    sigma: float = defaults.SIGMA,
    **where: Unpack[Where],
) -> DiffReport:
    """Report what changed between two refs or folders, or in `A...B`, or since the last ingest."""

    require_amount("--threshold", threshold)
    require_amount("--sigma", sigma)
    with open_session(**where) as session:
        old_side, new_side = read_sides(session, old, new)
        old_blobs, new_blobs = _blobs(old_side.jobs), _blobs(new_side.jobs)
        written = {path for path, blob in new_blobs.items() if old_blobs.get(path) != blob}
        old_jobs = _trace_written(session, old_side, written)
        new_jobs = _trace_written(session, new_side, written)
        has_modules = not (old_side.is_timings_alone or new_side.is_timings_alone)
        was = _release(session, old_side, old_jobs, has_modules)
        now = _release(session, new_side, new_jobs, has_modules)

    warnings = [*new_side.warnings, *old_side.warnings]
    for job in (*new_jobs, *old_jobs):
        if job.binding.timing_file.path in written:
            warnings += [about(job.place, note) for note in job.notes]
    warnings += _warn_of_skipped(old_side, new_side)
    found: list[FileFinding] = []
    alarms = []
    for side, release in (("new", now), ("old", was)):
        for timings in release.sets:
            file = timings.binding.timing_file
            if file.path not in written:
                continue
            warnings += [about(timings.place, warning) for warning in timings.warnings]
            for finding in findings(timings):
                summary = summarize_finding(finding)
                found.append({"side": side, "host": file.host, "mode": file.mode, **summary})
                if is_alarm(finding.kind):
                    alarms.append(about(timings.place, finding.message))

    warnings += _warn_of_shared_numbers(was.modules or {}, now.modules or {})
    warnings = list(dict.fromkeys(warnings))
    return DiffReport(was, now, session.parsers, found, threshold, sigma, warnings, alarms)


def _blobs(jobs: list[Job]) -> dict[TimingPath, str]:
    return {job.binding.timing_file.path: job.binding.timing_file.blob for job in jobs}


def _warn_of_skipped(old: DiffSide, new: DiffSide) -> list[str]:
    """Warn of new or changed JSON files that are not read as timing files."""
    changed = [path for path, blob in new.skipped.items() if old.skipped.get(path) != blob]
    if not changed:
        return []
    return [
        f"Skipped {count(len(changed), 'new or changed file')}: {some(changed, 3)}. "
        "Only files named results/timing/HOST/baseline_time*.json are read."
    ]


def _warn_of_shared_numbers(old: Collection[str], new: Collection[str]) -> list[str]:
    """Warn, once a level, where the new side gives a problem a number that another has too."""
    by_number = group_by_number(sorted(new))
    shared: dict[str, dict[int, list[str]]] = defaultdict(dict)
    for (level, number), paths in sorted(by_number.items()):
        if len(paths) > 1 and any(path not in old for path in paths):
            shared[level][number] = paths
    return [_describe_shared_numbers(level, numbers) for level, numbers in shared.items()]


def _describe_shared_numbers(level: str, paths_by_number: dict[int, list[str]]) -> str:
    (first, paths), *others = paths_by_number.items()
    sentences = [f"{level} now has {len(paths):,} problems numbered {first}: {some(paths)}."]
    if others:
        numbers = some([str(number) for number, _ in others], 10)
        sentences.append(f"{level} also repeats {count(len(others), 'other number')}: {numbers}.")
    sentences.append("Results name a problem by its number, so each number must be used once.")
    return " ".join(sentences)


def _trace_written(session: Session, side: DiffSide, written: set[TimingPath]) -> list[Job]:
    """Return a side's jobs. Only for a file that was written does it matter what it timed."""
    snapshot = side.snapshot
    blobs = {path: blob for path, blob in _blobs(side.jobs).items() if path in written}
    if not (snapshot and snapshot.modules and blobs):
        return side.jobs
    lineage = session.lineage(snapshot.commit.sha)
    files = session.committed_files(lineage, {})
    jobs = [job for job in side.jobs if job.binding.timing_file.path not in blobs]
    for version in lineage.history.find_writers(blobs).values():
        jobs.append(job_at(session, files, snapshot, version))
    return jobs


def _release(session: Session, side: DiffSide, jobs: list[Job], has_modules: bool) -> Release:
    modules = side.modules if has_modules else None
    jobs = [job._replace(inputs=job.inputs._replace(modules=modules)) for job in jobs]
    sets = [timing_set(job, session.parsers) for job in jobs]
    return Release(side.label, side.commit, sets, modules)
