"""What one command works with: a source and a store, each opened only if it is needed."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from typing import Any, NamedTuple, TypedDict

from etl.core import defaults
from etl.core.advice import Advice
from etl.core.batch import Batch
from etl.core.binding import Modules, Options, TreeKey
from etl.core.models import AnyPath, Commit, Snapshot
from etl.core.progress import Progress
from etl.core.today import Today
from etl.errors import StoreError
from etl.fetch.history import History
from etl.fetch.locate import Location, open_releases, with_checkout_as_source
from etl.fetch.release import Releases
from etl.provenance import identity
from etl.provenance.committed import CommittedFiles
from etl.provenance.lineage import Lineage
from etl.store.store import Store
from etl.store.table import Table
from etl.transform.parsers import Parsers


class Where(TypedDict, total=False):
    """The store and the source, as the command's options name them, and who hears of progress."""

    store: AnyPath
    progress: Progress | None
    source: AnyPath | None
    repo: str | None
    root: str
    problems: str
    api_url: str
    max_wait: float
    timeout: float


class Problems(NamedTuple):
    """A today with its modules."""

    today: Today
    modules: Modules


def problems_judging(table: Table, batch: Batch) -> Problems:
    """Return the store's today that judges a batch, with its modules."""
    todays = table.todays
    return Problems(todays.of_batch(batch), todays.modules(todays.judge_of(batch)))


class Session(ExitStack):
    """A command's source and store, and what it has learnt of them so far."""

    def __init__(
        self,
        location: Location,
        store: AnyPath,
        progress: Progress | None,
        parsers: Parsers | None = None,
        lead: Lineage | None = None,
    ) -> None:
        """Open nothing yet. In a sync, sources share `parsers`, and the `lead` has references."""
        super().__init__()
        self.location = location
        self.store_path = store
        self.progress = progress or Progress()
        self.parsers = parsers or Parsers()
        self.lead = lead
        self._lineages: dict[str | None, Lineage] = {}
        self._committed: dict[tuple[Lineage, frozenset[tuple[str, str]]], CommittedFiles] = {}

    @cached_property
    def releases(self) -> Releases:
        """The source."""
        return self.open(self.location)

    @cached_property
    def store(self) -> Store:
        """The store, which may be empty or absent. A load sets it to the one that it has locked."""
        store = Store(self.store_path)
        store.require_index()
        return store

    @cached_property
    def table(self) -> Table:
        """The store's rows."""
        return Table(self.store, self.parsers)

    @cached_property
    def has_readable_store(self) -> bool:
        """Whether the store can be asked by a command that would also do without it."""
        try:
            return bool(self.store.batches)
        except StoreError:
            return False

    @cached_property
    def is_synced(self) -> bool:
        """Whether the store follows a list of sources, and so knows today and every baseline."""
        return self.has_readable_store and self.store.sync_record().lead is not None

    @cached_property
    def tip(self) -> Snapshot:
        """The commit that the source is at: a clone's HEAD, or GitHub's default branch."""
        return self.releases.snapshot(self.releases.source.resolve(None))

    @cached_property
    def todays_problems(self) -> Problems:
        """The problems at the source's default branch."""
        return self.problems_at(self.releases.source.default_head())

    @cached_property
    def advice(self) -> Advice:
        """The builder of commands on this source and store."""
        given, usual = self.location, Location()
        options = {"source": given.source, "root": given.root, "problems": given.problems}
        if self.releases.source.is_metered:
            options["api_url"] = given.api_url if given.api_url != usual.api_url else None
        else:
            options["repo"] = given.repo
        return Advice(self.store_path, **options)

    @property
    def has_local_source(self) -> bool:
        """Whether a source was named that costs no request to ask."""
        return self.location.source is not None and not self.releases.source.is_metered

    @property
    def tree_key(self) -> TreeKey:
        """The source's tree of problems."""
        return TreeKey(self.releases.source.origin, self.releases.root)

    def open(self, location: Location, *, work_tree: bool = False) -> Releases:
        """Open a source, which is closed with the session."""
        opened = open_releases(location, self.progress.say, work_tree=work_tree)
        return self.enter_context(closing(opened))

    def lineage(self, ref: str | None, *, frugal: bool = True) -> Lineage:
        """Return the source's history behind a ref, or behind its tip."""
        sha = self.releases.source.resolve(ref).sha if ref else None
        if sha not in self._lineages:
            self._lineages[sha] = Lineage(History(self.releases, sha), self.parsers, frugal=frugal)
        return self._lineages[sha]

    def committed_files(self, lineage: Lineage, options: Options) -> CommittedFiles:
        """Return the tracer of a history's files, under what the user states about them."""
        key = lineage, frozenset(options.items())
        if key not in self._committed:
            self._committed[key] = CommittedFiles(lineage, options, self.lead)
        return self._committed[key]

    def problems_at(self, commit: Commit) -> Problems:
        """Read the source's problems at a commit, as if that were today."""
        snapshot = self.releases.snapshot(commit)
        modules = self.releases.modules(snapshot)
        today = Today(
            key=self.tree_key,
            commit=commit.sha or None,
            committed_at=commit.date or None,
            modules_id=identity.modules_id(snapshot.placed_modules()),
            versions=self.parsers.versions(modules),
        )
        return Problems(today, modules)

    def stored_batches(self) -> list[Batch]:
        """List the source's own batches, oldest first."""
        self.spell_origin_as_stored()
        batches = self.store.of_origin(*self.tree_key)
        return [batch for batch in batches if batch.tree.problems == self.releases.problems]

    def spell_origin_as_stored(self) -> None:
        """Take the store's spelling of the repository."""
        source = self.releases.source
        if source.repository:
            source.origin = source.repository = self.store.spelling_of(source.repository)


def open_session(
    timings: Sequence[AnyPath] = (),
    /,
    store: AnyPath = defaults.STORE,
    progress: Progress | None = None,
    **location: Any,
) -> Session:
    """Start a command. Without a source, it reads the checkout that its `timings` lie in."""
    return Session(with_checkout_as_source(Location(**location), timings), store, progress)
