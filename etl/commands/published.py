"""Makes the job of a committed timing file: at a given commit, or at the one that it timed."""

from etl.commands.session import Session
from etl.core.binding import Coverage, Job, Options, TimingFile
from etl.core.models import INFERRED, OTHER_SIZES, Commit, Finding, Snapshot, TimingPath
from etl.core.modes import file_mode
from etl.core.text import dated
from etl.fetch.history import FileVersion
from etl.fetch.release import Releases
from etl.provenance import identity
from etl.provenance.bind import ReadFile, bind, read_tree, tree_of
from etl.provenance.committed import CommittedFiles
from etl.provenance.trace import Trace


def timing_file(
    releases: Releases, path: TimingPath, blob: str, commit: Commit, options: Options
) -> TimingFile:
    """Describe a source's file, as observed at a commit."""
    return TimingFile(
        origin=releases.source.origin,
        host=path.host,
        mode=file_mode(path.file),
        name=path.file,
        blob=blob,
        observed_at=options.get("observed_at", commit.date),
        options=options,
    )


def batch_ids(
    releases: Releases, snapshot: Snapshot, paths: list[TimingPath], options: Options
) -> dict[TimingPath, str]:
    """Work out, without reading them, the ids that a commit's files get at that commit."""
    tree = tree_of(releases, snapshot)
    ids = {}
    for path in paths:
        file = timing_file(releases, path, snapshot.timings[path], snapshot.commit, options)
        ids[path] = identity.batch_id(file, tree, identity.committed_content(snapshot, path))
    return ids


def job_at(
    session: Session, files: CommittedFiles, snapshot: Snapshot, version: FileVersion
) -> Job:
    """Join a commit's file to that commit's modules, whichever it timed."""
    trace = files.trace(version)
    job = _bind_in_snapshot(files, snapshot, version, trace)
    if trace.provenance.timed.by != INFERRED:
        return job
    backfill = session.advice.command(
        "backfill", version.path.host, **files.options, ref=snapshot.commit.sha[:12]
    )
    return _with_inference(job, trace, f"its rows are stale, and {backfill} loads it with those")


def job_as_timed(files: CommittedFiles, version: FileVersion, trace: Trace) -> Job:
    """Join a measurement, under this version's name, to the modules that it timed."""
    original = trace.original or version
    if version.path == original.path and trace.snapshot.commit == original.commit:
        return _bind_in_snapshot(files, trace.snapshot, original, trace)
    lineage, releases = files.lineage, files.lineage.releases
    file = ReadFile(
        timing_file(releases, version.path, original.blob, original.commit, files.options),
        data=lineage.data(original),
        content=original.blob,
        place=releases.place(version.path, version.commit),
    )
    job = bind(file, read_tree(releases, trace.snapshot), trace, lineage.parsers)
    if trace.provenance.timed.by != INFERRED:
        return job
    return _with_inference(job, trace, "it is bound to those")


def read_from_snapshot(files: CommittedFiles, snapshot: Snapshot, version: FileVersion) -> ReadFile:
    """Read a file as this commit has it, though an older one may have written it."""
    lineage, releases, path = files.lineage, files.lineage.releases, version.path
    here = version._replace(commit=snapshot.commit)
    return ReadFile(
        timing_file(releases, path, version.blob, snapshot.commit, files.options),
        data=lineage.data(here),
        content=identity.committed_content(snapshot, path),
        place=releases.place(path, snapshot.commit),
    )


def _bind_in_snapshot(
    files: CommittedFiles, snapshot: Snapshot, version: FileVersion, trace: Trace
) -> Job:
    lineage, history = files.lineage, files.lineage.history
    # A commit that did not write this file can be listed only as the newest.
    position = version.position if version.commit == snapshot.commit else 0
    is_listed = history.commits[position] == snapshot.commit
    written = len(history.written(position)) if is_listed else 0
    file = read_from_snapshot(files, snapshot, version)
    tree = read_tree(lineage.releases, snapshot)
    return bind(file, tree, trace, lineage.parsers, Coverage(len(snapshot.timings), written))


def _with_inference(job: Job, trace: Trace, outcome: str) -> Job:
    inference = trace.inference
    what = "other sizes" if inference.other_sizes else "other modules"
    message = (
        f"inferred to have timed {what} than it was committed with, those of "
        f"{dated(trace.snapshot.commit)}: {inference.evidence}; {outcome}"
    )
    if inference.other_sizes:
        return job._replace(findings=(Finding(OTHER_SIZES, [], message), *job.findings))
    return job.with_notes(message)
