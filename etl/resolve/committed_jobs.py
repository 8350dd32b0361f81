"""Makes the job of a committed timing file: at a given commit, or at the one that it timed."""

from etl.core.advice import Advised
from etl.core.binding import Binding, Coverage, Job, Options, TimingFile
from etl.core.models import INFERRED, OTHER_SIZES, Commit, Finding, Snapshot, TimingPath
from etl.core.modes import file_mode
from etl.core.text import dated
from etl.fetch.history import FileVersion
from etl.fetch.release import Releases
from etl.provenance import identity
from etl.provenance.bind import ReadFile, bind, read_tree, tree_of
from etl.provenance.committed import CommittedFiles
from etl.provenance.trace import Trace
from etl.resolve.session import Session
from etl.store.store import Store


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
    session: Session,
    files: CommittedFiles,
    snapshot: Snapshot,
    version: FileVersion,
    store: Store | None = None,
) -> Job:
    """Join a commit's file to that commit's modules, whichever it timed."""
    trace = files.trace(version)
    job = _bind_in_snapshot(files, snapshot, version, trace)
    if not _timed_elsewhere(trace):
        return job
    text = f"{_describe_inference(trace)} Its timings do not count for this commit's problems."
    if is_stored_as_timed(store, job.binding) or trace.snapshot.commit == snapshot.commit:
        return _with_inference(job, trace, text)
    backfill = session.advice.command(
        "backfill", version.path.host, **files.options, ref=snapshot.commit.sha[:12]
    )
    advised = Advised(f"{text} To load the file with the problems that it timed, run", backfill)
    return _with_inference(job, trace, advised)


def is_stored_as_timed(store: Store | None, binding: Binding) -> bool:
    """Tell whether a store has this file with the modules that it timed, as a backfill loads it."""
    file, provenance = binding.timing_file, binding.provenance
    return store is not None and any(
        batch.commit == (provenance.timed.commit or provenance.measured_commit)
        and batch.measured_commit == provenance.measured_commit
        and (batch.origin, batch.path) == (file.origin, file.path)
        for batch in store.batches.values()
    )


def job_as_timed(files: CommittedFiles, version: FileVersion, trace: Trace) -> Job:
    """Join a measurement, under this version's name, to the modules that it timed."""
    original = trace.original or version
    if version.path == original.path and trace.snapshot.commit == original.commit:
        job = _bind_in_snapshot(files, trace.snapshot, original, trace)
    else:
        lineage, releases = files.lineage, files.lineage.releases
        file = ReadFile(
            timing_file(releases, version.path, original.blob, original.commit, files.options),
            data=lineage.data(original),
            content=original.blob,
            place=releases.place(version.path, version.commit),
        )
        job = bind(file, read_tree(releases, trace.snapshot), trace, lineage.parsers)
    if not _timed_elsewhere(trace):
        return job
    return _with_inference(job, trace, _describe_inference(trace))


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


def _timed_elsewhere(trace: Trace) -> bool:
    """Tell whether the figures point to other problems than those that the file came with."""
    fits, original = trace.inference.fits, trace.original
    if trace.provenance.timed.by != INFERRED or fits is None or original is None:
        return False
    return fits.commit != original.commit


def _describe_inference(trace: Trace) -> str:
    inference = trace.inference
    what = "problem sizes" if inference.other_sizes else "problems"
    timed = inference.fits.commit if inference.fits else trace.snapshot.commit
    return (
        f"Judging by its times, the file timed the {what} of {dated(timed)}, "
        f"and not those that it was committed with. {inference.evidence}"
    )


def _with_inference(job: Job, trace: Trace, message: str) -> Job:
    if trace.inference.other_sizes:
        return job._replace(findings=(Finding(OTHER_SIZES, [], message), *job.findings))
    return job.with_notes(message)
