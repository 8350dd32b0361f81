"""Syncs one listed source: loads what is new of it, and sorts out what went wrong."""

from functools import cache, partial
from typing import Any

from etl import transform
from etl.core.advice import joined, list_line
from etl.core.binding import RULES, Options, TreeKey
from etl.core.canonical import digest
from etl.core.messages import OF_THE_STORE, kind_of
from etl.core.models import HISTORY, TimingPath
from etl.core.text import some, well_formed
from etl.errors import InputError, KbetlError, LoadError
from etl.fetch.history import FileVersion
from etl.load.account import FileAt, FileTally
from etl.load.loader import LoadRequest, run_load
from etl.load.sync.inheritance import EarlierMeasurements
from etl.load.sync.plans import newest_commits, options_by_host, plans
from etl.load.sync.source_list import ListedSource
from etl.provenance.lineage import Lineage
from etl.resolve.session import Session
from etl.resolve.source_values import SourceValues
from etl.store.store import Store
from etl.store.sync_record import SyncedSource, file_key

_NOT_STORED: Any = {"repo": True, "clone": True, "caveat": True, "hosts": {"__all__": {"caveat"}}}


class SourceSync:
    """One source's part in a sync. The lead has no `earlier` measurements."""

    def __init__(
        self, store: Store, source: ListedSource, key: TreeKey, earlier: EarlierMeasurements | None
    ) -> None:
        self.source = source
        self.key = key
        self.tally = FileTally()
        self.inherited = 0
        self.warnings: list[str] = []
        self.error: KbetlError | None = None
        self.synced = store.sync_record().sources.get(key)
        """The record of the last time that it was read to its end, if ever."""
        self._earlier = earlier

    def run(self, session: Session, *, dry_run: bool) -> None:
        """Load what is new. Unreadable files set `error`, and any other failure is raised."""
        session.spell_origin_as_stored()
        commits = newest_commits(session)
        self.warnings += _warn_of_source(session)
        if not (self.synced and self.synced.state == self._state(session, commits, self.synced)):
            synced = self._load(session, dry_run)
            # Deepening a shallow clone mends its errors, and need not change its state.
            is_settled = not (synced.error and session.releases.source.is_shallow)
            state = self._state(session, commits, synced) if is_settled else ""
            self.synced = synced._replace(state=state)
        self.inherited = self.synced.inherited
        if self.synced.error and not self.error:
            self.error = InputError(self.synced.error)

    def _state(self, session: Session, commits: list[str], synced: SyncedSource) -> str:
        """Digest all that decides what the source's loads would store."""
        earlier, batches = self._earlier, session.stored_batches()
        # The lead's files are references for those whose history does not tell what they timed.
        needs_references = any(batch.timed_by != HISTORY for batch in batches)
        state = {
            "commits": commits,
            "settings": self.source.model_dump(exclude=_NOT_STORED),
            "inherited": sorted(earlier.keys.intersection(synced.keys)) if earlier else None,
            "has_references": session.lead is not None,
            "references": earlier.lead_state if earlier and needs_references else None,
            "batches": sorted(batch.id for batch in batches),
            "rules": RULES,
            # A newer transform may read a file that an older one could not.
            "transform": transform.VERSION,
        }
        return digest(state)

    def _is_inherited(self, lineage: Lineage, version: FileVersion) -> bool:
        is_inherited = self._earlier is not None and self._earlier.have_all_of(lineage, version)
        self.inherited += is_inherited
        return is_inherited

    def _load(self, session: Session, dry_run: bool) -> SyncedSource:
        lineage = session.lineage(None, frugal=False)
        # Each file is judged, and so counted, only once.
        is_inherited = cache(partial(self._is_inherited, lineage)) if self._earlier else None
        skipped = self._find_skipped(session)
        errors = []
        for plan in plans(
            session, self.source, LoadRequest(None, (), (), {}, is_inherited, skipped)
        ):
            try:
                report = run_load(session, plan, dry_run=dry_run, strict=False, tally=self.tally)
            except LoadError as error:
                report = error.report
            errors += report.errors
            self.warnings += [each for each in report.warnings if kind_of(each) != OF_THE_STORE]
        broken, mended = self._sort_out(session, errors)
        versions = list(lineage.history.versions())
        read = [version for version in versions if version.path not in skipped]
        left_out = {file_key(v.path, v.blob) for v in versions if v.path in skipped}
        values = SourceValues(session, session.store.batches.values())
        stated_before = (self.synced and self.synced.options) or {}
        taken_back: dict[str, Options] = {host: {} for host in stated_before}
        return SyncedSource(
            state="",
            inherited=self.inherited,
            error=well_formed(self.error.message) if self.error else None,
            history=sorted({key for version in read for key in values.of_version(version)}),
            files=sorted({file_key(version.path, version.blob) for version in versions}),
            unread=sorted(left_out.union(file_key(*file) for file in broken)),
            commits=sorted({version.commit.sha for version in versions}),
            skipped=sorted(left_out) or None,
            options=(taken_back | options_by_host(session, self.source)) or None,
            warned=sorted(file_key(*file) for file in mended),
        )

    def _find_skipped(self, session: Session) -> set[TimingPath]:
        if not self.source.skip:
            return set()
        versions = session.lineage(None).history.versions()
        known = {session.releases.timing_path(version.path): version.path for version in versions}
        unknown = [path for path in self.source.skip if path not in known]
        if unknown:
            self.warnings.append(
                f"The list skips {some(unknown)}, but the history has no such timing file. "
                "Write each path from the top of the repository."
            )
        return {known[path] for path in self.source.skip if path in known}

    def _sort_out(self, session: Session, errors: list[str]) -> tuple[list[FileAt], list[FileAt]]:
        """Make one error of those that need a person, and warn once of each mended file.

        Return all broken versions, and those of them that the default branch no longer has.
        """
        messages: dict[FileAt, str] = {}
        lasting = []
        for error in dict.fromkeys(errors):
            if error in self.tally.file_of_error:
                messages.setdefault(self.tally.file_of_error[error], error)
            else:
                lasting.append(error)
        releases = session.releases
        at_head = releases.timings(releases.source.default_head()) if messages else {}
        mended, to_skip = [], []
        for (path, blob), message in messages.items():
            if at_head.get(path) == blob:
                lasting.append(message)
                to_skip.append(releases.timing_path(path))
                continue
            mended.append((path, blob))
            if not (self.synced and file_key(path, blob) in self.synced.warned):
                self.warnings.append(f"{message} The default branch no longer has that version.")
        if to_skip:
            line = list_line([*self.source.skip, *to_skip], "skip")
            lasting.append(f"To skip each broken file, set {line} for this source in the list.")
        if lasting:
            self.error = InputError(joined(lasting))
        return list(messages), mended


def _warn_of_source(session: Session) -> list[str]:
    source = session.releases.source
    warnings = source.warnings()
    if source.has_moved:
        warnings.append(
            "GitHub says that the repository has been renamed or moved. kbetl follows it, and "
            "keeps its timings under the name in the list."
        )
    return warnings
