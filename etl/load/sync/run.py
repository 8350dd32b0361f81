"""Sync: follows a list of sources into one store, each measurement under the first that has it."""

from contextlib import ExitStack
from pathlib import Path

from etl.core.advice import about, joined
from etl.core.batch import Batch
from etl.core.binding import TreeKey
from etl.core.licence import licence_name
from etl.core.models import COUNTS, AnyPath
from etl.core.progress import Progress
from etl.core.text import well_formed
from etl.errors import (
    InputError,
    KbetlError,
    LoadError,
    RateLimitError,
    SourceError,
    StoreChangedError,
    StoreError,
    StoreLockedError,
    UsageError,
)
from etl.fetch.locate import Location
from etl.fetch.source import GitHubMemory
from etl.fetch.token import BadTokenError, has_token
from etl.load.loader import run_load
from etl.load.sync.inheritance import EarlierMeasurements, Inheritance
from etl.load.sync.plans import newest_commits, plans, state_of
from etl.load.sync.source_list import ListedSource
from etl.provenance.lineage import Lineage
from etl.resolve.session import Session
from etl.resolve.source_values import SourceValues
from etl.results import SourceReport, SyncReport
from etl.store.notices import transform_notices
from etl.store.store import Store
from etl.store.sync_record import SyncedSource, SyncRecord
from etl.store.table import Table
from etl.store.writer import Writer
from etl.transform.parsers import Parsers

_NEEDS_TOKEN = (
    "A sync over GitHub needs a token: without one GitHub allows 60 requests an hour, and a first "
    "sync takes about 20 for each source. Set GITHUB_TOKEN, or give each source a clone."
)
# These are no one source's fault, and every other would meet them too.
_STOPS_THE_SYNC = (StoreError, StoreLockedError, StoreChangedError, UsageError)
# Asking GitHub again after one of these would only earn a longer lockout.
_STOPS_REQUESTS = (RateLimitError, BadTokenError)


def sync_sources(
    sources: list[ListedSource],
    store: AnyPath,
    network: Location,
    progress: Progress | None,
    *,
    dry_run: bool,
) -> SyncReport:
    """Sync every source of a list. A source's failure is reported, and stops no other."""
    progress = progress or Progress()
    if not has_token() and any(source.clone is None for source in sources):
        progress.say(_NEEDS_TOKEN)
    with ExitStack() as open_until_the_end:
        run = _Sync(Store(store), sources, network, progress, dry_run, open_until_the_end)
        for number, source in enumerate(sources, 1):
            progress.source(source.repo, number, len(sources))
            run.take(source)
    return run.finish()


class _Sync:
    def __init__(
        self,
        store: Store,
        sources: list[ListedSource],
        network: Location,
        progress: Progress,
        dry_run: bool,
        stack: ExitStack,
    ) -> None:
        store.require_index()
        self._report = SyncReport(dry_run=dry_run)
        self._store = store
        self._sources = sources
        self._network = network._replace(memory=GitHubMemory())
        self._progress = progress
        self._open_until_the_end = stack
        self._parsers = Parsers()
        self._earlier: list[TreeKey] = []
        self._measurements = EarlierMeasurements()
        self._lead: Lineage | None = None
        self._refusal: KbetlError | None = None

    def take(self, source: ListedSource) -> None:
        """Sync one source, and add its line to the report."""
        key = self._key_of(source)
        existing = self._store.of_origin(*key)
        work = _SourceWork(source, key)
        try:
            if self._refusal and source.clone is None:
                raise self._refusal
            self._open_and_load(work)
        except _STOPS_THE_SYNC:
            raise
        except KbetlError as error:
            work.error = error
            if isinstance(error, _STOPS_REQUESTS):
                self._refusal = error
        except Exception as error:
            # A stranger's repository can hold anything, and must not cost the other sources.
            work.error = SourceError(f"kbetl did not expect this {type(error).__name__}: {error}")
        self._store.reload()
        stored = self._store.of_origin(*key)
        if not self._report.dry_run:
            # A load that failed may have derived more than it stored.
            work.new = {batch.id: batch for batch in stored if batch.id in work.new}
        table = Table(self._store, self._parsers)
        for batch in (*stored, *work.new.values()):
            self._measurements.add(batch, table.keys(batch))
        self._earlier.append(key)
        self._record(work)
        self._report.sources.append(work.summarize(len(existing), self._licence_of(stored)))

    def finish(self) -> SyncReport:
        """Return the report, with what is to be said of the store as a whole."""
        self._report.warnings += transform_notices(self._store)
        return self._report

    def _open_and_load(self, work: "_SourceWork") -> None:
        source = work.source
        location = self._network._replace(
            source=Path(source.clone) if source.clone else f"https://github.com/{source.repo}",
            repo=source.repo,
            root=source.root,
            problems=source.problems,
        )
        session = Session(location, self._store.path, self._progress, self._parsers, self._lead)
        if self._earlier:
            with session:
                unreadable = self._load(session, work)
        else:
            # The lead stays open, since its files are the other sources' references.
            unreadable = self._load(self._open_until_the_end.enter_context(session), work)
            self._lead = session.lineage(None, frugal=False)
        if unreadable:
            raise InputError(unreadable)

    def _load(self, session: Session, work: "_SourceWork") -> str | None:
        """Load what is new of a source, and say what is wrong with its unreadable files."""
        session.spell_origin_as_in(self._store)
        commits = newest_commits(session)
        self._warn(work, _warn_of_source(session))
        state = state_of(session, self._store, work.source, commits, self._earlier)
        last = self._store.sync_record().sources.get(work.key)
        if last and last.state == state:
            work.inherited = last.inherited
            return last.error
        lineage = session.lineage(None, frugal=False)
        fork = Inheritance(self._measurements, lineage) if self._earlier else None
        errors = []
        for plan in plans(session, work.source, fork):
            try:
                report = run_load(
                    session, plan, dry_run=self._report.dry_run, strict=False, on_new=work.add
                )
            except LoadError as error:
                report = error.report
            finally:
                work.inherited = fork.inherited if fork else 0
            errors += report.errors
            self._store.reload()
            of_the_store = transform_notices(self._store)
            self._warn(work, [each for each in report.warnings if each not in of_the_store])
        unreadable = joined(list(dict.fromkeys(errors))) if errors else None
        # Deepening a shallow clone mends its errors, and need not change its state.
        if not (unreadable and session.releases.source.is_shallow):
            state = state_of(session, self._store, work.source, commits, self._earlier)
            values = SourceValues(session, self._store.batches.values())
            history = {
                key for each in lineage.history.versions() for key in values.of_version(each)
            }
            error_text = unreadable and well_formed(unreadable)
            work.synced = SyncedSource(state, work.inherited, error_text, sorted(history))
        return unreadable

    def _key_of(self, source: ListedSource) -> TreeKey:
        return TreeKey(self._store.spelling_of(source.repo), source.root)

    def _record(self, work: "_SourceWork") -> None:
        """Write down the list and this source's state, if either is news."""
        if self._report.dry_run or not self._store.batches:
            return
        last = self._store.sync_record()
        sources = last.sources | {work.key: work.synced} if work.synced else last.sources
        listed = [self._key_of(source) for source in self._sources]
        caveats = [
            each for source in self._sources for each in source.caveats(self._key_of(source))
        ]
        # A source that left the list may still have timings in the store.
        caveats += [each for each in last.caveats if (each.origin, each.root) not in listed]
        record = SyncRecord(listed[0], sources, listed, caveats)
        if record != last:
            with Writer(self._store.path) as writer:
                writer.write_sync_record(record)

    def _warn(self, work: "_SourceWork", warnings: list[str]) -> None:
        for warning in warnings:
            named = about(work.source.repo, warning)
            if named not in self._report.warnings:
                self._report.warnings.append(named)

    def _licence_of(self, stored: list[Batch]) -> str | None:
        if not stored or self._store.damaged_inputs(stored[-1]):
            return None
        return licence_name(self._store.licence(stored[-1]))


class _SourceWork:
    """What has been done for one source so far."""

    def __init__(self, source: ListedSource, key: TreeKey) -> None:
        self.source = source
        self.key = key
        self.new: dict[str, Batch] = {}
        self.inherited = 0
        self.synced: SyncedSource | None = None
        """Set once the source has been read to its end."""
        self.error: KbetlError | None = None

    def add(self, batch: Batch) -> None:
        self.new[batch.id] = batch

    def summarize(self, existing: int, licence: str | None) -> SourceReport:
        new = self.new.values()
        return {
            "repo": self.source.repo,
            "root": self.source.root,
            "batches": {"new": len(new), "existing": existing, "inherited": self.inherited},
            "counts": {name: sum(batch.counts[name] for batch in new) for name in COUNTS},
            "licence": licence,
            "error": self.error.message if self.error else None,
            "exit_code": self.error.exit_code if self.error else 0,
        }


def _warn_of_source(session: Session) -> list[str]:
    source = session.releases.source
    warnings = source.warnings()
    if source.has_moved:
        warnings.append(
            "GitHub says that the repository has been renamed or moved. kbetl follows it, and "
            "keeps its timings under the name in the list."
        )
    return warnings
