"""Whose is a measurement, and what follows from that: the lead, caveats and withdrawal."""

from dataclasses import replace
from functools import cache, cached_property

from etl.baselines.files import BaselineFile
from etl.core.binding import TreeKey
from etl.core.models import FILE, HISTORY, PASSED
from etl.fetch.locate import uncited_remote
from etl.resolve.session import Session
from etl.resolve.source_values import SourceValues
from etl.store.local_history import is_replaced
from etl.store.sync_record import Histories, SyncRecord, with_kind_of_mode
from etl.store.table import Table


class Owners:
    """What the last sync recorded of the sources, and what the command's own source says now."""

    def __init__(self, table: Table | None, session: Session | None) -> None:
        self._table = table
        self._session = session
        self._record = table.store.sync_record() if table else SyncRecord(None, {})
        self.withdrawn = table.store.withdrawn() if table else {}
        self.histories = table.histories if table else Histories(self._record)
        self._not_withdrawn = cache(self._ask_source)

    @property
    def is_synced(self) -> bool:
        """Whether the store follows a list of sources."""
        return self._record.lead is not None

    def assign(self, file: BaselineFile, owner: TreeKey, ref: str | None = None) -> BaselineFile:
        """Give a file to a source. `ref` is the branch that it was read from."""
        if owner.origin == FILE and file.claim:
            return replace(file, owner=TreeKey(file.claim.repository, ""), host=file.claim.host)
        if owner.origin == FILE:
            # A copy of a published file shares that file's history.
            is_own = file.batch.timed_by != HISTORY
            return replace(file, owner=owner, is_own=is_own, is_withdrawn=self._is_replaced(file))
        is_unlisted = self.is_synced and not self.histories.first_listed(file.measurement)
        is_withdrawn = bool(file.batch.counts[PASSED]) and self._is_withdrawn(file, owner, ref)
        return replace(
            file,
            owner=owner,
            # A clone may be cited as the lead, and have files that the lead's history lacks.
            is_lead=owner == self._lead and not (is_unlisted and file.resolved),
            is_withdrawn=is_withdrawn,
            is_superseded=is_withdrawn and is_unlisted,
            caveats=self._record.caveats_of(owner, file.host),
        )

    @cached_property
    def _lead(self) -> TreeKey | None:
        if self._session and not self.is_synced:
            return self._session.tree_key
        return self._record.lead or (self._table.todays.lead if self._table else None)

    def _is_replaced(self, file: BaselineFile) -> bool:
        return bool(self._table and not file.resolved and is_replaced(self._table, file.batch))

    def _is_withdrawn(self, file: BaselineFile, owner: TreeKey, ref: str | None) -> bool:
        session = self._session
        if self.histories.is_ruled_out(file.batch) or (
            file.batch.origin == FILE and self._is_replaced(file)
        ):
            return True
        keys = file.measurement
        if file.batch.source == owner:
            keys |= with_kind_of_mode(keys, file.mode)
        # A clone of another repository can tell only of the files that were read from it.
        if (
            session
            and owner == session.tree_key
            and (file.resolved or not uncited_remote(session.releases.source))
        ):
            return not keys <= self._not_withdrawn(ref)
        return not keys.isdisjoint(self.withdrawn.get(owner, ()))

    def _ask_source(self, ref: str | None) -> set[str]:
        assert self._session
        batches = self._table.store.batches.values() if self._table else ()
        return SourceValues(self._session, batches).not_withdrawn(ref)
