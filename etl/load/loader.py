"""Runs a load: builds each planned job's rows and runs, stores them, and gives an account."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from etl.core.advice import joined, list_line
from etl.core.batch import Batch, Derived
from etl.core.binding import RULES, Job, Options
from etl.core.models import FILE, SAMPLE, SAMPLE_NOTICE, Commit, TimingPath
from etl.core.text import count
from etl.errors import InputError, KbetlError, LoadError, SourceError, TryLaterError
from etl.fetch.history import FileVersion
from etl.fetch.locate import uncited_remote
from etl.load.account import Account, FileTally, Note, warn_of_undated_commit
from etl.load.recording import record_today, record_withdrawn, withdraw_others
from etl.resolve.session import Session
from etl.results import LoadReport
from etl.store.notices import transform_notices
from etl.store.store import Store
from etl.store.table import Table
from etl.store.writer import Writer
from etl.transform.rows import timing_set

if TYPE_CHECKING:
    from etl.transform.runs import Deriver

_STORED_FOR_EACH_STAGED = 10
# Keeps an idle run quick on a large store. The command that `rebuild` prints names one batch.
_MOST_CHECKED = 16

Steps = Iterable[Job | Note]


class LoadRequest(NamedTuple):
    """Which files to load, and what is stated about them."""

    ref: str | None
    hosts: Sequence[str]
    modes: Sequence[str]
    options: Options
    is_inherited: Callable[[FileVersion], bool] | None = None
    """Tells the files that a backfill leaves to a source earlier in a sync."""
    skipped: Collection[TimingPath] = ()
    follows_backfill: bool = False
    """Whether the history was just loaded, so that an ingest passes over nothing."""
    since: str | None = None
    until: str | None = None
    """The instants between which a backfill's versions were committed, both included."""

    @property
    def is_filtered(self) -> bool:
        """Whether only some of a commit's files are wanted."""
        return bool(self.hosts or self.modes or self.skipped)

    def may_include(self, commit: Commit) -> bool:
        """Tell whether a commit may be of the period, as one without a readable date may."""
        is_too_early = self.since and commit.date < self.since
        is_too_late = self.until and commit.date > self.until
        return not commit.date or not (is_too_early or is_too_late)


class Load(NamedTuple):
    """A command's plan. Steps are fetched as they are taken."""

    origin: str
    commit: str | None
    steps: Steps
    pinned: str | None = None
    """The commit that --ref names."""
    resumable: bool = False
    """Whether batches count as they finish, or only all together."""


def is_settled(store: Store, batches: Sequence[Batch]) -> bool:
    """Tell whether fetching these again would neither restore an input nor trace them better."""
    if any(batch.provenance.rules < RULES for batch in batches):
        return False
    return len(batches) > _MOST_CHECKED or not store.damaged_inputs(*batches)


def run_load(
    session: Session,
    plan: Callable[[], Load],
    *,
    dry_run: bool,
    strict: bool,
    tally: FileTally | None = None,
) -> LoadReport:
    """Plan a load under the store's lock, carry it out, and report on it.

    A `tally` is filled in as the load goes, in a dry run too.
    """
    is_sample = session.releases.source.origin == SAMPLE
    with nullcontext() if dry_run else Writer(session.store_path) as writer:
        if writer:
            session.store = writer.store
        session.store.require_index()
        session.spell_origin_as_stored()
        adopted = writer.notices if writer else []
        try:
            load = plan()
        except KbetlError:
            # No report will tell of what has happened all the same.
            for notice in adopted:
                session.progress.say(notice)
            raise
        report = LoadReport(load.origin, load.commit, dry_run)
        account = Account(report, session, tally or FileTally())
        if is_sample:
            account.warn(SAMPLE_NOTICE)
        account.warn(*adopted, *_warn_if_miscited(session))
        account.warn(*session.releases.source.warnings())
        _Loader(session, writer, load, account).run(strict)
        account.warn(*transform_notices(session.store))
    if report.errors:
        raise LoadError(joined(report.errors), report)
    return report


class _Loader:
    def __init__(
        self, session: Session, writer: Writer | None, load: Load, account: Account
    ) -> None:
        self._session = session
        self._store = session.store
        self._writer = writer
        self._load = load
        self._account = account
        self._new_ids: set[str] = set()
        self._traced_again: set[str] = set()
        self._come_back: list[Batch] = []

    def run(self, strict: bool) -> None:
        batches: Iterable[tuple[Job, Derived]] = self._derive_all()
        if strict:
            batches = list(batches)
            self._account.refuse_flaws()
        if self._writer:
            self._store_all(self._writer, batches)
        else:
            for _ in batches:
                pass
        if self._traced_again:
            these = count(len(self._traced_again), "stored batch", "stored batches")
            self._account.warn(f"More is known now of what {these} timed. The store records it.")

    def _store_all(self, writer: Writer, batches: Iterable[tuple[Job, Derived]]) -> None:
        try:
            for job, derived in batches:
                writer.stage(derived, job.inputs)
                # Each commit writes the whole index, so they get rarer as it grows.
                enough = len(self._store.batches) // _STORED_FOR_EACH_STAGED
                if self._load.resumable and len(writer.staged) >= enough:
                    self._commit(writer)
            # Last, so that a backfill spends a rate limit on its batches first.
            self._record_source(writer)
        except (SourceError, TryLaterError):
            if self._load.resumable:
                self._commit(writer)
            raise
        self._commit(writer)

    def _record_source(self, writer: Writer) -> None:
        session, pinned, is_own = self._session, self._load.pinned, self._load.origin == FILE
        self._account.warn(*record_today(session, writer, self._new_ids, pinned, is_own=is_own))
        for batch in self._come_back:
            writer.write_withdrawn(withdraw_others(Table(self._store, session.parsers), batch))
        if not is_own:
            record_withdrawn(session, writer, self._new_ids, pinned)

    def _commit(self, writer: Writer) -> None:
        staged = writer.staged
        writer.commit()
        if self._load.resumable:
            for batch in staged:
                if batch.id in self._new_ids:
                    self._session.progress.stored(batch)

    def _derive_all(self) -> Iterator[tuple[Job, Derived]]:
        for step in self._load.steps:
            if isinstance(step, Note):
                self._account.add_note(step)
                if step.come_back:
                    self._come_back.append(step.come_back)
                continue
            try:
                derived = self._take(step)
            except InputError as error:
                file = step.binding.timing_file
                self._account.add_note(Note(errors=[error.message], file=(file.path, file.blob)))
                continue
            if derived:
                yield step, derived

    def _take(self, job: Job) -> Derived | None:
        """Derive a job's batch, unless the store has it and knows as much of it."""
        batch_id, provenance = job.binding.id, job.binding.provenance
        if provenance.measured_commit and not provenance.measured_at:
            self._account.warn(warn_of_undated_commit(provenance.measured_commit))
            return None
        is_taken = batch_id in self._new_ids or batch_id in self._traced_again
        if is_taken or batch_id in self._store.batches:
            self._account.add_note(Note(existing=1))
            return None if is_taken else self._take_again(job, self._store.batches[batch_id])
        timings = timing_set(job, self._session.parsers, for_runs=True)
        if not job.binding.timing_file.mode:
            raise InputError(f"{job.place}: The file's name does not tell its mode.")
        self._new_ids.add(batch_id)
        derived = self._deriver.derive(timings)
        self._account.add_batch(job, timings, derived)
        return derived

    def _take_again(self, job: Job, stored: Batch) -> Derived | None:
        if self._writer is None:
            return None
        for path in self._writer.restore(stored, job.inputs):
            self._account.warn(f"Restored {self._store.path / path}.")
        if not job.binding.provenance.improves_on(stored.provenance):
            return None
        self._traced_again.add(stored.id)
        return self._deriver.derive(timing_set(job, self._session.parsers, for_runs=True))

    @cached_property
    def _deriver(self) -> Deriver:
        from etl.transform.runs import Deriver  # Loads pydantic, which an idle run can spare.

        return Deriver()


def _warn_if_miscited(session: Session) -> list[str]:
    source = session.releases.source
    remote = uncited_remote(source)
    if not remote:
        return []
    return [
        f"{source.name} is a clone of {remote}, but its timings will be filed under "
        f"{source.repository}. Unless that repository has the same commits, pass --repo {remote} "
        f"or set {list_line(remote, 'repo')} in a sync's list."
    ]
