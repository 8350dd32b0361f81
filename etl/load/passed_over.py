"""Finds the file versions that came and went between two ingests."""

from collections.abc import Collection

from etl.core.advice import Advised
from etl.core.batch import Batch
from etl.core.models import Snapshot, TimingPath
from etl.core.modes import file_mode
from etl.core.text import count, some
from etl.errors import SourceError, TryLaterError
from etl.fetch.history import FileVersion, History
from etl.load.account import Note
from etl.resolve.session import Session
from etl.results import PassedOverVersion
from etl.store.selection import ingested_commits

# Each costs a request, and more than one is needed only after a force-push or a pinned ingest.
_MOST_INGESTS_TRIED = 5


def passed_over(
    session: Session,
    history: History,
    tip: Snapshot,
    earlier: list[Batch],
    only: Collection[TimingPath] | None,
) -> Note:
    """Name the versions that neither the `earlier` batches nor the tip have, of `only` these."""
    try:
        missed = _missed_versions(history, tip, earlier, only)
    except TryLaterError as error:
        return Note(warnings=[f"kbetl could not look for timing files that came and went. {error}"])
    if not missed:
        return Note()
    hosts = sorted({version.path.host for version in missed})
    names = [f"{version.path} at {version.commit.sha[:7]}" for version in missed]
    backfill = session.advice.command("backfill", *hosts, since=missed[0].commit.date[:10])
    text = (
        f"Passed over {count(len(missed), 'timing file')} that came and went since the last "
        f"ingest: {some(names, 40)}. To load those too, run"
    )
    warning = Advised(text, backfill)
    return Note(warnings=[warning], passed_over=[_summarize(version) for version in missed])


def _missed_versions(
    history: History, tip: Snapshot, earlier: list[Batch], only: Collection[TimingPath] | None
) -> list[FileVersion]:
    if only is None:
        ingests = ingested_commits(earlier)
    else:
        ingests = list(dict.fromkeys(b.commit for b in earlier if b.commit and b.path in only))
    known = {(batch.path, batch.timing_file.blob) for batch in earlier} | set(tip.timings.items())
    missed = []
    for position in _positions_since(history, ingests):
        if position == 0:
            continue  # What the newest commit wrote is at the tip.
        for version in history.written(position):
            if (version.path, version.blob) not in known and (only is None or version.path in only):
                missed.append(version)
    return sorted(missed, key=lambda v: (v.commit.date, v.commit.sha, v.path))


def _positions_since(history: History, ingests: list[str]) -> list[int]:
    """List the commits that the newest ingest on this line of history had not seen.

    Dates cannot tell: a merge brings in commits that are older than that ingest.
    """
    listed = [commit.sha for commit in history.commits]
    for ingest in reversed(ingests[-_MOST_INGESTS_TRIED:]):
        if ingest in listed[: history.linear_length]:
            return list(range(listed.index(ingest)))
        try:
            seen = [commit.sha for commit in History(history.releases, ingest).commits]
        except SourceError:
            continue  # A force-push took it away.
        if seen and seen[0] in listed:
            covered = set(seen)
            return [position for position, sha in enumerate(listed) if sha not in covered]
    return []


def _summarize(version: FileVersion) -> PassedOverVersion:
    host, file = version.path
    return {"host": host, "mode": file_mode(file), "file": file, "commit": version.commit.sha}
