"""Makes the job of a plain folder's timing file, whose only history is the store."""

from dataclasses import replace

from etl.core.binding import Job
from etl.core.models import FOLDER, Snapshot
from etl.fetch.history import FileVersion
from etl.provenance import identity
from etl.provenance.bind import bind, read_tree
from etl.provenance.committed import CommittedFiles
from etl.provenance.kept import kept_from
from etl.resolve.committed_jobs import read_from_snapshot
from etl.store.local_history import LocalHistory
from etl.store.table import Table
from etl.transform.rows import with_levels
from etl.transform.values import stated_date


def folder_job(
    table: Table, files: CommittedFiles, snapshot: Snapshot, version: FileVersion
) -> Job:
    """Bind a plain folder's file. Entries that the store has already timed what they timed then."""
    releases, parsers = files.lineage.releases, files.lineage.parsers
    file = read_from_snapshot(files, snapshot, version)
    entries = parsers.timings(file.data, file.place).entries
    modified_at = releases.source.modified_at(releases.timing_path(version.path))
    observed_at = files.options.get("observed_at") or stated_date(entries) or modified_at
    timing_file = replace(file.timing_file, observed_at=observed_at)
    history = LocalHistory(table, timing_file, releases.root, entries)
    timing_file = replace(timing_file, rerun=history.next_rerun())
    file = file._replace(timing_file=timing_file, content=identity.local_content(entries))

    tree = read_tree(releases, snapshot)
    stored = table.store.of_origin(FOLDER, releases.root)
    if stored:
        last = stored[-1].tree
        edits = last.sequence if last.modules_id == tree.tree.modules_id else last.sequence + 1
        tree = tree._replace(tree=replace(tree.tree, sequence=edits))

    if history.copies:
        first = history.copies[0]
        earlier, measured_at = history.timings_of(first), first.measured_at
    else:
        earlier, measured_at = history.earlier_runs(), timing_file.observed_at
    trace = files.trace(version)
    kept = kept_from(with_levels(entries, trace.modules), earlier)
    trace = trace._replace(provenance=replace(trace.provenance, measured_at=measured_at))
    job = bind(file, tree, trace.corrected_for(kept, parsers), parsers)
    same = history.stored_as(job.binding, is_pinned=True)
    return history.as_stored(job, same) if same else job
