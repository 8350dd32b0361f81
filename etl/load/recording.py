"""Decides what a load records of its source's default branch: today, and what is withdrawn."""

from collections.abc import Collection

from etl.core.advice import Advised
from etl.core.batch import Batch
from etl.core.models import Commit
from etl.core.text import dated
from etl.core.today import RecordedToday
from etl.errors import SourceError
from etl.fetch.locate import uncited_remote
from etl.provenance import identity
from etl.resolve.session import Session
from etl.resolve.source_values import SourceValues
from etl.store.local_history import of_same_setup
from etl.store.sync_record import Withdrawn, with_kind_of_mode
from etl.store.table import Table
from etl.store.writer import Writer


def record_today(
    session: Session, writer: Writer, new_ids: Collection[str], pinned: str | None, *, is_own: bool
) -> list[str]:
    """Stage the today that a load should record, if any, and return the warnings about it.

    `pinned` is the commit of its --ref. A load that may be of any branch or repository, as that of
    a user's own file, records a today only where there is none.
    """
    store, key = session.store, session.tree_key
    if not any(batch.tree.key == key for batch in (*writer.staged, *store.batches.values())):
        return []
    recorded = store.todays.get(key)
    is_whole = recorded is not None and not store.damage_in(recorded.files)
    may_move = not is_own and not uncited_remote(session.releases.source)
    if recorded and is_whole and (not may_move or (pinned and pinned == recorded.commit)):
        return []
    head = _default_head(session)
    if head is None:
        return []
    if pinned and pinned != head.sha:
        may_move = False
    is_news, warnings = False, []
    if recorded is None:
        is_news = may_move or _follows_stored_commits(session, new_ids, head)
    elif head.sha and head.sha == recorded.commit:
        is_news = not is_whole
    elif may_move:
        warnings = _warn_unless_forward(session, recorded, head)
        # A newer commit with the same problems is no news, and a load without news writes nothing.
        has_other_problems = _modules_id_at(session, head) != recorded.modules_id
        is_news = has_other_problems or not is_whole or bool(warnings or new_ids)
    if not (is_news and session.releases.snapshot(head).modules):
        return []
    writer.stage_today(*session.problems_at(head))
    return warnings


def record_withdrawn(
    session: Session, writer: Writer, new_ids: Collection[str], pinned: str | None
) -> None:
    """Record the source's stored measurements that its default branch lacks, if it can tell."""
    source, key = session.releases.source, session.tree_key
    recorded, today = session.store.withdrawn(), session.store.todays.get(key)
    # An idle --ref at today has nothing to withdraw or to restore, which spares GitHub a request.
    is_idle = not (new_ids or recorded.get(key))
    if source.is_metered and is_idle and today and today.commit == pinned:
        return
    if uncited_remote(source) or _default_head(session) is None:
        return
    batches = [*session.store.batches.values(), *writer.staged]
    own = [batch for batch in batches if batch.source == key]
    values = SourceValues(session, batches)
    gone = _lacking(own, values.not_withdrawn(pinned, download=False)) if own else set()
    # Over GitHub, the files that no batch has are downloaded only before anything is withdrawn.
    if gone and not (source.is_metered and gone <= recorded.get(key, set())):
        gone = _lacking(own, values.not_withdrawn(pinned))
    writer.write_withdrawn(recorded | {key: gone})


def _lacking(batches: list[Batch], present: set[str]) -> set[str]:
    lacking = set()
    for batch in batches:
        keys = set(batch.measurements.values())
        lacking |= (keys | with_kind_of_mode(keys & present, batch.mode)) - present
    return lacking


def withdraw_others(table: Table, batch: Batch) -> Withdrawn:
    """Record that a user has gone back to one of their files, and so left its successors."""
    withdrawn = table.store.withdrawn()
    keys = {key for other in of_same_setup(table, batch) for key in table.keys(other).values()}
    keys |= withdrawn.get(batch.source, set())
    return withdrawn | {batch.source: keys.difference(table.keys(batch).values())}


def warn_if_today_is_behind(session: Session) -> list[str]:
    """Warn if the source's problems have moved on, for a load that may not move today."""
    recorded = session.store.todays.get(session.tree_key)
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


def _follows_stored_commits(session: Session, new_ids: Collection[str], head: Commit) -> bool:
    """Tell whether the head is a better guess than that of a store from before todays."""
    older = [b for b in session.stored_batches() if b.id not in new_ids]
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
