"""Traces a timing file that no commit has, by what its user states and by its figures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from etl.core.binding import Modules, Provenance, Timed
from etl.core.models import STATED, Entry, Snapshot, TimingPath
from etl.core.rows import TimingSet
from etl.fetch.history import FileVersion
from etl.provenance.bind import ReadFile
from etl.provenance.committed import CommittedFiles
from etl.provenance.inference import UNCOMMITTED, Inference, Question, infer
from etl.provenance.kept import KeptEntry, as_evidence, kept_from, kept_paths
from etl.provenance.lineage import Lineage
from etl.provenance.module_digests import all_have_digests, believe_digests
from etl.provenance.references import ProblemsAtCommit
from etl.provenance.trace import Trace, trace_whole
from etl.transform import evidence, values
from etl.transform.rows import with_levels


class Assumption(NamedTuple):
    """The modules that a local file timed, unless something shows otherwise."""

    snapshot: Snapshot
    is_stated: bool
    """Whether the user named the commit, which then stands whatever the figures say."""
    edits: Modules
    """The modules that the file's checkout has changed and not committed."""


def trace_local(
    published: CommittedFiles,
    file: ReadFile,
    assumption: Assumption,
    earlier: Sequence[TimingSet],
) -> Trace:
    """Find what a local file timed. `earlier` has the files of its host and mode before it."""
    lineage, assumed = published.lineage, assumption.snapshot
    releases, parsers = lineage.releases, lineage.parsers
    modules: Modules = releases.modules(assumed)
    if not assumption.is_stated:
        modules = {**modules, **assumption.edits}
    entries = parsers.timings(file.data, file.place).entries
    kept = kept_from(with_levels(entries, modules), earlier)
    kept |= _kept_from_commit(published, file.timing_file.path, entries, assumed)
    fresh = as_evidence(entries, kept, modules, parsers)
    question = Question(file.timing_file.host, fresh, published.options, assumed, modules)
    inference = infer(lineage, question, always=not all_have_digests(entries))
    copied = _published_copy(lineage, file, entries, assumed, inference)

    state = ProblemsAtCommit(lineage, assumed.commit)
    stated = Timed(assumed.commit.sha or None, STATED) if assumption.is_stated else Timed()
    known = Provenance(measured_at=file.timing_file.observed_at, timed=stated)
    trace = trace_whole(known, state, modules, inference)._replace(original=copied)
    if copied is None:
        trace = trace.corrected_for(kept, parsers)
    if copied and not assumption.is_stated:
        return _as_copy(trace, published.trace(copied))
    if assumption.is_stated:
        return believe_digests(trace, entries, state, modules, None)._replace(snapshot=assumed)
    return believe_digests(trace, entries, state, modules)


def _as_copy(own: Trace, published: Trace) -> Trace:
    """Give a copy what the published file timed, unless only the copy's figures tell."""
    theirs = published.provenance
    if theirs.timed.by is None and own.inference.other_sizes:
        return own
    provenance = replace(own.provenance, timed=theirs.timed, exceptions=theirs.exceptions)
    snapshot = published.snapshot if theirs.timed.by else own.snapshot
    return own._replace(provenance=provenance, snapshot=snapshot, modules=published.modules)


def _kept_from_commit(
    published: CommittedFiles, path: TimingPath, entries: list[Entry], assumed: Snapshot
) -> dict[str, KeptEntry]:
    """Find the entries that it shares with the source's file of its name, if it is no mere copy."""
    lineage = published.lineage
    if path not in assumed.timings:
        return {}
    committed = FileVersion(UNCOMMITTED, assumed.commit, path, assumed.timings[path])
    committed_entries = lineage.entries(committed)
    old_paths = kept_paths(entries, committed_entries)
    if not old_paths or values.have_equal_values(entries, committed_entries):
        return {}
    written = _as_written(lineage, committed)
    if written is None:
        return {}
    trace = published.trace(written)
    return {
        path: KeptEntry(trace.modules.get(old_path), trace.provenance.timed_of(old_path))
        for path, old_path in old_paths.items()
    }


def _published_copy(
    lineage: Lineage, file: ReadFile, entries: list[Entry], assumed: Snapshot, inference: Inference
) -> FileVersion | None:
    """Find the source's file with these very values, where that cannot be chance."""
    candidates = [
        FileVersion(UNCOMMITTED, assumed.commit, path, blob)
        for path, blob in assumed.timings.items()
    ]
    if inference.nearest and inference.nearest.lineage is lineage:
        candidates.append(inference.nearest.version)
    if len(evidence.time_profile(entries)) < evidence.FEWEST_TIMINGS:
        candidates = [each for each in candidates if each.path == file.timing_file.path]
    lineage.prefetch(candidates)
    fingerprint = values.fingerprint(file.data)
    for candidate in candidates:
        is_alike = lineage.fingerprint(candidate) == fingerprint
        if is_alike and values.have_equal_values(entries, lineage.entries(candidate)):
            return _as_written(lineage, candidate)
    return None


def _as_written(lineage: Lineage, file: FileVersion) -> FileVersion | None:
    """Find the commit that wrote these bytes. A --ref off the default branch may have none."""
    return lineage.history.find_writers({file.path: file.blob}).get(file.path)
