"""Diff: traces the files that differ between two sides, and sets the sides against each other."""

from functools import partial

from etl.analysis.diff import file_finding
from etl.commands.diff_sides import Side, read_sides
from etl.commands.published import job_at
from etl.commands.resolver import Name
from etl.commands.session import Session
from etl.core.binding import Job
from etl.core.models import TimingPath
from etl.core.rows import Release
from etl.reports.diff import DiffReport
from etl.transform.findings import findings, is_alarm
from etl.transform.problem_changes import how_changed, problem_changes
from etl.transform.rows import timing_set


def diff(
    session: Session, old: Name | None, new: Name | None, threshold: float, sigma: float
) -> DiffReport:
    """Report what changed between two refs or folders, or since the last ingest."""
    old_side, new_side = read_sides(session, old, new)
    has_modules = not (old_side.is_timings_alone or new_side.is_timings_alone)
    old_blobs = _blobs(old_side.jobs)
    written = {path for path, blob in _blobs(new_side.jobs).items() if old_blobs.get(path) != blob}
    old_jobs = _trace_written(session, old_side, written)
    new_jobs = _trace_written(session, new_side, written)
    was = _release(session, old_side, old_jobs, has_modules)
    now = _release(session, new_side, new_jobs, has_modules)

    warnings = [*new_side.warnings, *_notes(new_jobs), *old_side.warnings, *_notes(old_jobs)]
    for timings in (*now.sets, *was.sets):
        warnings += [f"{timings.place}: {warning}" for warning in timings.warnings]
    found = []
    for side, release in (("new", now), ("old", was)):
        for timings in release.sets:
            file = timings.binding.timing_file
            for finding in findings(timings) if file.path in written else ():
                found.append(file_finding(side, file.host, file.mode, finding))
                if is_alarm(finding.kind):
                    warnings.append(f"{timings.place}: {finding.message}")

    old_modules, new_modules = was.modules or {}, now.modules or {}
    problems = problem_changes(old_modules, new_modules, session.parsers)
    describe = partial(how_changed, old_modules, new_modules)
    warnings = list(dict.fromkeys(warnings))
    return DiffReport(was, now, problems, describe, found, threshold, sigma, warnings)


def _blobs(jobs: list[Job]) -> dict[TimingPath, str]:
    return {job.binding.timing_file.path: job.binding.timing_file.blob for job in jobs}


def _notes(jobs: list[Job]) -> list[str]:
    return [f"{job.place}: {note}" for job in jobs for note in job.notes]


def _trace_written(session: Session, side: Side, written: set[TimingPath]) -> list[Job]:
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


def _release(session: Session, side: Side, jobs: list[Job], has_modules: bool) -> Release:
    modules = side.modules if has_modules else None
    sets = []
    for job in jobs:
        inputs = job.inputs._replace(modules=modules)
        sets.append(timing_set(job._replace(inputs=inputs), session.parsers))
    return Release(side.label, side.commit, sets, modules)
