"""Finds the file versions that came and went between two ingests."""

from collections import Counter
from collections.abc import Collection, Sequence

from etl.commands.loading import Note
from etl.commands.session import Session
from etl.core.models import Batch, Snapshot, TimingPath
from etl.core.modes import file_mode
from etl.core.text import count, some
from etl.errors import SourceError, TryLaterError
from etl.fetch.history import History
from etl.results import PassedOverVersion

# Each costs a request, and more than one is needed only after a force-push or a pinned ingest.
_MOST_ANCHORS = 5


def passed_over(
    session: Session,
    history: History,
    tip: Snapshot,
    earlier: list[Batch],
    only: Collection[TimingPath] | None,
) -> Note:
    """`earlier` is what the store had before, and `only` the files that a filter chose."""
    anchors = ingested_commits(earlier)
    if only is not None:
        anchors = list(dict.fromkeys(b.commit for b in earlier if b.commit and b.path in only))
    known = {(batch.path, batch.timing_blob) for batch in earlier} | set(tip.timings.items())
    try:
        # What the newest commit wrote is at the tip.
        written = (v for at in _since(history, anchors) if at for v in history.written(at))
        missed = sorted(
            (version.commit.date, version.commit.sha, version.path)
            for version in written
            if (version.path, version.blob) not in known and (only is None or version.path in only)
        )
    except TryLaterError as error:
        return Note(warnings=[f"could not look for versions that a backfill should load: {error}"])
    if not missed:
        return Note()
    found: list[PassedOverVersion] = [
        {"host": path.host, "mode": file_mode(path.file), "file": path.file, "commit": commit}
        for _, commit, path in missed
    ]
    hosts = sorted({path.host for _, _, path in missed})
    versions = [f"{path} at {commit[:7]}" for _, commit, path in missed]
    backfill = session.command("backfill", *hosts, "--since", missed[0][0][:10])
    warning = (
        f"passed over {count(len(missed), 'file version')} that came and went since the last "
        f"ingest: {some(versions, 40)}. To load them, run {backfill}"
    )
    return Note(warnings=[warning], passed_over=found)


def ingested_commits(batches: Sequence[Batch]) -> list[str]:
    """The commits that an ingest loaded, in the batches' order. A backfill of some hosts leaves
    neither all of a commit's files nor one that an older commit wrote."""
    batches = [batch for batch in batches if batch.files_present]
    files = Counter(commit for commit, _ in {(batch.commit, batch.path) for batch in batches})
    ingested = (
        batch.commit
        for batch in batches
        if batch.commit != batch.measured_commit or files[batch.commit] == batch.files_present
    )
    return list(dict.fromkeys(filter(None, ingested)))


def _since(history: History, anchors: list[str]) -> list[int]:
    """The positions of the commits that the newest ingest on this line of history had not seen.

    Dates cannot tell: a merge brings in commits that are older than that ingest.
    """
    listed = [commit.sha for commit in history.commits]
    for anchor in anchors[::-1][:_MOST_ANCHORS]:
        if anchor in listed and (position := listed.index(anchor)) < history.linear_length:
            return list(range(position))
        try:
            seen = [commit.sha for commit in History(history.releases, anchor).commits]
        except SourceError:
            continue  # A force-push took it away.
        if seen and seen[0] in listed:
            covered = set(seen)
            return [position for position, sha in enumerate(listed) if sha not in covered]
    return []
