"""What one command works with: a source and a store, each opened only if it is needed."""

import os
import shlex
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import Self

from etl.core.defaults import STORE
from etl.core.models import Batch, Snapshot
from etl.core.progress import Progress
from etl.fetch.history import History
from etl.fetch.locate import Location, open_releases
from etl.fetch.release import Releases
from etl.load.store import Store, StorePath
from etl.provenance.lineage import Lineage
from etl.transform.parsers import Parsers


class Session:
    def __init__(self, location: Location, store: StorePath, progress: Progress | None) -> None:
        self.location = location
        self.store_path = store
        self.progress = progress or Progress()
        self.parsers = Parsers()
        self._lineages: dict[str | None, Lineage] = {}
        self._opened = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @cached_property
    def releases(self) -> Releases:
        return self.open(self.location)

    @cached_property
    def store(self) -> Store:
        store = Store(self.store_path)
        store.require_index()
        return store

    def open(self, location: Location, *, work_tree: bool = False) -> Releases:
        opened = open_releases(location, self.progress.say, work_tree=work_tree)
        return self._opened.enter_context(closing(opened))

    def lineage(self, ref: str | None, *, frugal: bool = True) -> Lineage:
        """The source's history behind a ref, or behind its default branch."""
        sha = self.releases.source.resolve(ref).sha if ref else None
        if sha not in self._lineages:
            self._lineages[sha] = Lineage(History(self.releases, sha), self.parsers, frugal=frugal)
        return self._lineages[sha]

    @cached_property
    def tip(self) -> Snapshot:
        """Today's problems: those of the source's default branch."""
        return self.releases.snapshot(self.releases.source.resolve(None))

    def command(self, *words: str, **options: str | None) -> str:
        """A command on this source and store, as advice that can be pasted."""
        where, defaults = self.location, Location()
        names = "source", "root", "api_url" if self.releases.source.is_metered else "repo"
        given = {n: os.fspath(v) for n in names if (v := getattr(where, n)) != getattr(defaults, n)}
        if Path(self.store_path) != Path(STORE):
            given["store"] = os.fspath(self.store_path)
        flags = (
            (f"--{name.replace('_', '-')}", value) for name, value in (given | options).items()
        )
        line = ["kbetl", *words, *(word for flag in flags if flag[1] for word in flag)]
        return f"`{shlex.join(map(str, line))}`"

    def stored(self, store: Store) -> list[Batch]:
        """The source's own batches, oldest first."""
        return store.of_origin(self.origin(store), self.releases.root)

    def origin(self, store: Store) -> str:
        """GitHub ignores case in a repository's name, so one typed anew is still the stored one."""
        source = self.releases.source
        for batch in store.batches.values() if source.repository else ():
            if batch.repository and batch.repository.lower() == source.origin.lower():
                source.origin = source.repository = batch.repository
                break
        return source.origin
