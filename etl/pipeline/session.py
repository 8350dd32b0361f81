"""What one command works with: a source and a store, each opened only if it is needed."""

from contextlib import ExitStack, closing
from functools import cached_property
from typing import Self

from etl.fetch.history import History
from etl.fetch.locate import Location, open_releases
from etl.fetch.release import Releases
from etl.load.store import Store, StorePath
from etl.models import Batch
from etl.progress import Progress
from etl.transform.parsers import Parsers


class Session:
    def __init__(self, location: Location, store: StorePath, progress: Progress | None) -> None:
        self.location = location
        self.store_path = store
        self.progress = progress or Progress()
        self.parsers = Parsers()
        self._histories: dict[str | None, History] = {}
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

    def history(self, ref: str | None) -> History:
        if ref not in self._histories:
            sha = self.releases.source.resolve(ref).sha if ref else None
            self._histories[ref] = History(self.releases, sha)
        return self._histories[ref]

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
