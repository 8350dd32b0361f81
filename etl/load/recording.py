"""Decides what a load records of its source's default branch: today, and what is withdrawn."""

from collections.abc import Collection
from typing import NamedTuple

from etl.core.advice import Advised
from etl.core.batch import Batch
from etl.core.models import Commit
from etl.core.text import dated
from etl.core.today import RecordedToday
from etl.errors import SourceError
from etl.fetch.locate import uncited_remote
from etl.provenance import identity
from etl.resolve.session import Problems, Session
from etl.resolve.source_values import SourceValues
from etl.store.local_history import of_same_setup
from etl.store.store import Store
from etl.store.sync_record import Withdrawn
from etl.store.table import Table


class TodayMove(NamedTuple):
    """A today to record."""

    problems: Problems
    warnings: list[str]


def plan_today(
    session: Session,
    store: Store,
    *,
    pinned: str | None,
    is_own_file: bool,
    new_ids: Collection[str],
) -> TodayMove | None:
    """Find the today that a load should record, if any. `pinned` is the commit of its --ref.

    A load that may be of any branch or repository records one only where there is none.
    """
    source = session.releases.source
    recorded = store.todays.get(session.tree_key)
    is_whole = recorded is not None and not store.damage_in(recorded.files)
    may_move = not is_own_file and not uncited_remote(source)
    if recorded and is_whole and (not may_move or (pinned and pinned == recorded.commit)):
        return None
    head = _default_head(session)
    if head is None:
        return None
    if pinned and pinned != head.sha:
        may_move = False
    if recorded is None:
        is_safe = may_move or _follows_stored_commits(session, store, new_ids, head)
        return _new_today(session, head, []) if is_safe else None
    if head.sha and head.sha == recorded.commit:
        return None if is_whole else _new_today(session, head, [])
    if not may_move:
        return None
    warnings = _warn_unless_forward(session, recorded, head)
    if warnings or not is_whole or _modules_id_at(session, head) != recorded.modules_id:
        return _new_today(session, head, warnings)
    # A newer commit with the same problems is no news, and a load without news writes nothing.
    return _new_today(session, head, []) if new_ids else None


def find_withdrawn(
    session: Session, batches: list[Batch], pinned: str | None, recorded: set[str]
) -> set[str] | None:
    """List the source's stored measurements that its default branch lacks, if it can tell."""
    source = session.releases.source
    if uncited_remote(source) or _default_head(session) is None:
        return None
    own = [batch for batch in batches if batch.source == session.tree_key]
    stored = {key for batch in own for key in batch.measurements.values()}
    if not stored:
        return set()
    values = SourceValues(session, batches)
    # Over GitHub, the files that no batch has are downloaded only before anything is withdrawn.
    unseen = stored - values.not_withdrawn(pinned, download=False)
    if not unseen or (source.is_metered and unseen <= recorded):
        return unseen
    return stored - values.not_withdrawn(pinned)


def withdraw_others(table: Table, batch: Batch) -> Withdrawn:
    """Record that a user has gone back to one of their files, and so left its successors."""
    withdrawn = table.store.withdrawn()
    keys = {key for other in of_same_setup(table, batch) for key in table.keys(other).values()}
    keys |= withdrawn.get(batch.source, set())
    return withdrawn | {batch.source: keys.difference(table.keys(batch).values())}


def warn_if_today_is_behind(session: Session, store: Store) -> list[str]:
    """Warn if the source's problems have moved on, for a load that may not move today."""
    recorded = store.todays.get(session.tree_key)
    head = _default_head(session) if recorded else None
    if recorded is None or head is None:
        return []
    if _modules_id_at(session, head) == recorded.modules_id:
        return []
    if not session.releases.source.is_ancestor(recorded.commit or "", head):
        return []
    text = (
        "The source's problems have changed since the store recorded today's, and the store "
        "judges your file by that record. To bring the record up to date, run"
    )
    return [Advised(text, session.advice.command("ingest"))]


def _modules_id_at(session: Session, commit: Commit) -> str:
    return identity.modules_id(session.releases.snapshot(commit).placed_modules())


def _default_head(session: Session) -> Commit | None:
    """Find the default branch's head. A clone that is read at a --ref may have none."""
    try:
        return session.releases.source.default_head()
    except SourceError:
        return None


def _new_today(session: Session, head: Commit, warnings: list[str]) -> TodayMove | None:
    problems = session.problems_at(head)
    return TodayMove(problems, warnings) if problems.modules else None


def _follows_stored_commits(
    session: Session, store: Store, new_ids: Collection[str], head: Commit
) -> bool:
    """Tell whether the head is a better guess than that of a store from before todays."""
    older = [b for b in session.stored_batches(store) if b.id not in new_ids]
    return not older or session.releases.source.is_ancestor(older[-1].commit or "", head)


def _warn_unless_forward(session: Session, recorded: RecordedToday, head: Commit) -> list[str]:
    source = session.releases.source
    old = Commit(recorded.commit or "", recorded.committed_at or "")
    # A shallow clone cannot show the way back, so the dates have to do.
    if source.is_ancestor(old.sha, head) or (source.is_shallow and head.date > old.date):
        return []
    return [
        f"Today's problems in {source.origin} are now those of {dated(head)}, which does not "
        f"descend from {dated(old)}. A force-push does that, and so does a clone of another branch."
    ]
