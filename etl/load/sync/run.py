"""Sync: follows a list of sources into one store, each measurement under the first that has it."""

from contextlib import ExitStack
from pathlib import Path

from etl.core.advice import about
from etl.core.batch import Batch
from etl.core.binding import TreeKey
from etl.core.licence import licence_name
from etl.core.models import COUNTS, AnyPath
from etl.core.progress import Progress
from etl.errors import (
    KbetlError,
    RateLimitError,
    SourceError,
    StoreChangedError,
    StoreError,
    StoreLockedError,
    TryLaterError,
    UsageError,
)
from etl.fetch.locate import Location
from etl.fetch.source import GitHubMemory
from etl.fetch.token import BadTokenError, has_token
from etl.load.sync.inheritance import EarlierMeasurements
from etl.load.sync.source import SourceSync
from etl.load.sync.source_list import ListedSource
from etl.provenance.lineage import Lineage
from etl.resolve.session import Session
from etl.results import SourceReport, SyncReport
from etl.store.notices import transform_notices
from etl.store.store import Store
from etl.store.sync_record import SyncRecord
from etl.store.table import Table
from etl.store.todays import Todays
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
    progress: Progress,
    *,
    dry_run: bool,
) -> SyncReport:
    """Sync every source of a list. A source's failure is reported, and stops no other."""
    if not has_token() and any(source.clone is None for source in sources):
        progress.say(_NEEDS_TOKEN)
    opened = Store(store)
    if not dry_run and opened.missing_source_records():
        with Writer(store) as writer:
            for name in writer.drop_damaged_source_records():
                progress.say(f"{name} is missing from the store, so every source is read again.")
        opened.reload()
    opened.require_index()
    run = _Sync(opened, sources, network, progress, dry_run)
    with run.open_until_the_end:
        for number, source in enumerate(sources, 1):
            progress.source(source.repo, number, len(sources))
            run.take(source)
    run.report.warnings += transform_notices(opened)
    return run.report


class _Sync:
    def __init__(
        self,
        store: Store,
        sources: list[ListedSource],
        network: Location,
        progress: Progress,
        dry_run: bool,
    ) -> None:
        self.report = SyncReport(dry_run=dry_run)
        self.open_until_the_end = ExitStack()
        self._store = store
        self._sources = sources
        self._network = network._replace(memory=GitHubMemory())
        self._progress = progress
        self._parsers = Parsers()
        self._earlier = EarlierMeasurements()
        self._former_lead = Todays(store, self._parsers).lead
        self._lead: Lineage | None = None
        self._lead_failure: KbetlError | None = None
        self._refusal: KbetlError | None = None

    def take(self, source: ListedSource) -> None:
        """Sync one source, and add its line to the report."""
        key, is_lead = self._key_of(source), source is self._sources[0]
        existing = self._store.of_origin(*key)
        work = SourceSync(self._store, source, key, None if is_lead else self._earlier)
        last_read = work.synced
        self._try(work, is_lead)
        self._store.reload()
        stored = self._store.of_origin(*key)
        new = list(work.tally.new.values())
        if not self.report.dry_run:
            # A load that failed may have derived more than it stored.
            new = [batch for batch in stored if batch.id in work.tally.new]
        # Of a source that failed halfway, the record lacks the batches that were just stored.
        is_halfway = bool(new) and work.synced is last_read
        table = Table(self._store, self._parsers)
        self._earlier.add(table, [*stored, *new], None if is_halfway else work.synced)
        if is_lead:
            self._earlier.lead_state = work.synced.state if work.synced else None
            self._settle_lead(work, has_batches=bool(stored or new))
        self._record(work)
        self.report.warnings += [about(source.repo, each) for each in dict.fromkeys(work.warnings)]
        self.report.sources.append(self._summarize(work, len(existing), new, stored))

    def _try(self, work: SourceSync, is_lead: bool) -> None:
        work.error = self._lead_failure or (None if work.source.clone else self._refusal)
        if work.error:
            return
        try:
            self._open_and_load(work, is_lead)
        except _STOPS_THE_SYNC:
            raise
        except KbetlError as error:
            work.error = error
            if isinstance(error, _STOPS_REQUESTS):
                self._refusal = error
        except Exception as error:
            # A stranger's repository can hold anything, and must not cost the other sources.
            work.error = SourceError(f"kbetl did not expect this {type(error).__name__}: {error}")

    def _open_and_load(self, work: SourceSync, is_lead: bool) -> None:
        source = work.source
        location = self._network._replace(
            source=Path(source.clone) if source.clone else f"https://github.com/{source.repo}",
            repo=source.repo,
            root=source.root,
            problems=source.problems,
        )
        session = Session(location, self._store.path, self._progress, self._parsers, self._lead)
        session.store = self._store
        if is_lead:
            # The lead stays open, since its files are the other sources' references.
            work.run(self.open_until_the_end.enter_context(session), dry_run=self.report.dry_run)
            self._lead = session.lineage(None, frugal=False)
        else:
            with session:
                work.run(session, dry_run=self.report.dry_run)

    def _settle_lead(self, work: SourceSync, *, has_batches: bool) -> None:
        """Hold the forks back unless the lead was loaded, now or by an earlier sync."""
        was_lead = work.synced and self._store.sync_record().lead == work.key
        if not (has_batches and (self._lead or was_lead)):
            kind = TryLaterError if isinstance(work.error, TryLaterError) else SourceError
            self._lead_failure = kind(
                f"Not read, since {work.source.repo} has never been loaded as the list's first "
                "source. kbetl takes today's problems from the first source, and needs them to "
                f"tell which timings are current. Sync again once {work.source.repo} can be read."
            )
        elif self._former_lead and self._former_lead != work.key:
            self.report.warnings.append(
                f"Today's problems are now those of {_name(work.key)}, which is first in the "
                f"list. They were those of {_name(self._former_lead)}. This changes which timings "
                "are current in the whole store."
            )

    def _key_of(self, source: ListedSource) -> TreeKey:
        return TreeKey(self._store.spelling_of(source.repo), source.root)

    def _record(self, work: SourceSync) -> None:
        """Write down the list and this source's state, if either is news."""
        if self.report.dry_run or self._lead_failure:
            return
        last = self._store.sync_record()
        sources = last.sources | {work.key: work.synced} if work.synced else last.sources
        listed = [self._key_of(source) for source in self._sources]
        caveats = []
        for source, key in zip(self._sources, listed, strict=True):
            caveats += source.caveats(key)
        # A source that left the list may still have timings in the store.
        caveats += [each for each in last.caveats if (each.origin, each.root) not in listed]
        record = SyncRecord(listed[0], sources, listed, caveats)
        if record != last:
            with Writer(self._store.path) as writer:
                writer.write_sync_record(record)

    def _summarize(
        self, work: SourceSync, existing: int, new: list[Batch], stored: list[Batch]
    ) -> SourceReport:
        with_findings = {
            (batch.path, batch.timing_file.blob)
            for batch in new
            if batch.id in work.tally.with_findings
        }
        has_licence = stored and not self._store.damaged_inputs(stored[-1])
        return {
            "repo": work.source.repo,
            "root": work.source.root,
            "batches": {"new": len(new), "existing": existing, "inherited": work.inherited},
            "counts": {name: sum(batch.counts[name] for batch in new) for name in COUNTS},
            "licence": licence_name(self._store.licence(stored[-1])) if has_licence else None,
            "error": work.error.message if work.error else None,
            "exit_code": work.error.exit_code if work.error else 0,
            "files_with_findings": len(with_findings),
        }


def _name(key: TreeKey) -> str:
    return f"{key.origin} ({key.root})" if key.root else key.origin
