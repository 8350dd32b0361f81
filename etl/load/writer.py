"""Changes a store: data first, the index last, under the lock."""

import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, Self

from etl.canonical import sha256
from etl.errors import StoreError
from etl.files import replacing, writing
from etl.load import disk, layout, records
from etl.load.store import Store, StorePath
from etl.models import Batch, Blob, Derived, Inputs


class Writer:
    """Nothing staged counts until `commit`. A store is created only when there is data for it."""

    def __init__(self, path: StorePath) -> None:
        self._path = Path(path)
        self._lock: BinaryIO | None = None
        self._staged: list[Batch] = []
        self._unsynced: set[str] = set()
        self._shared: dict[str, str] = {}
        """The digests of the files under upstream/ that this writer has seen to."""
        self._packed: tuple[Mapping[str, Blob] | None, bytes] | None = None
        if (self._path / layout.INDEX).exists():
            # A store that cannot be written is no error until there is something to write.
            try:
                self._lock = disk.lock(self._path / layout.LOCK)
            except StoreError:
                self._lock = None
        try:
            self.store = Store(path)
        except BaseException:
            self._unlock()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None and self._lock and not self.store.index_damage:
                self._sweep()
        finally:
            self._unlock()

    def acquire(self) -> None:
        if self._lock is None:
            with writing(self._path):
                self._path.mkdir(parents=True, exist_ok=True)
            self._lock = disk.lock(self._path / layout.LOCK)
            self.store.reload()
        # With an index from the start, batches without one always mean that it was lost.
        if not self.store.has_index and not self.store.index_damage:
            self._write_index({})

    def stage(self, derived: Derived, inputs: Inputs) -> Batch:
        self.acquire()
        batch, digests = derived.batch, {}
        for name, data in self._shared_files(batch, inputs).items():
            if name not in self._shared:
                self._write(name, data)
                self._shared[name] = sha256(data)
            digests[name] = self._shared[name]
        for name, data in (
            (layout.TIMING, inputs.timing),
            (layout.MANIFESTS, records.render_manifests(derived.manifests)),
            (layout.ROWS, records.render_rows(derived.rows)),
        ):
            self._write(layout.file_of(batch, name), data)
            digests[name] = sha256(data)
        batch = replace(batch, files=digests)
        self._write(layout.file_of(batch, layout.DESCRIPTION), records.render_description(batch))
        self._staged.append(batch)
        return batch

    def restore(self, batch: Batch, inputs: Inputs) -> list[str]:
        """Put back damaged inputs, where these are the very bytes that the index names."""
        if not (damaged := self.store.damaged_inputs(batch)):
            return []
        self.acquire()
        contents = inputs.timing, *self._shared_files(batch, inputs).values()
        fetched = {sha256(data): data for data in contents}
        digests = layout.located(batch)
        restored = [path for path in damaged if digests[path] in fetched]
        for path in restored:
            self._write(path, fetched[digests[path]])
        self._sync()
        return restored

    def commit(self, add: Iterable[Batch] = (), remove: Iterable[Batch] = ()) -> None:
        added, removed = [*add, *self._staged], {batch.id for batch in remove}
        if not (added or removed or self.store.index_damage):
            return
        self.acquire()
        lines = self.store.index_lines | {batch.id: records.index_line(batch) for batch in added}
        for gone in removed:
            lines.pop(gone, None)
        self._sync()
        self._write_index(lines)
        self.store.batches.update((batch.id, batch) for batch in added)
        for gone in removed:
            self.store.batches.pop(gone, None)
        self._staged = []

    def set_aside(self, folder: str) -> Path:
        """Keep what cannot be recovered where no sweep will reach it."""
        target = self._path / layout.LOST / Path(folder).name
        with writing(target):
            target.parent.mkdir(exist_ok=True)
            while target.exists():
                target = target.with_name(target.name + "+")
            (self._path / folder).rename(target)
        return target

    def _shared_files(self, batch: Batch, inputs: Inputs) -> dict[str, bytes]:
        if self._packed is None or self._packed[0] is not inputs.modules:
            self._packed = inputs.modules, records.render_modules(inputs.modules or {})
        files = {layout.modules_file(batch): self._packed[1]}
        if inputs.licence is not None:
            files[layout.licence_file(inputs.licence)] = inputs.licence
        return files

    def _write(self, name: str, data: bytes) -> None:
        path = self._path / name
        # Even a file that is already right may have been renamed by a run that died unsynced.
        folder = name.rpartition("/")[0]
        self._unsynced.update((folder, folder.rpartition("/")[0]))
        if name == layout.INDEX or self.store.raw(name) != data:
            with writing(path):
                os.makedirs(path.parent, exist_ok=True)
                with replacing(path, self._path / layout.PENDING) as file:
                    file.write(data)

    def _write_index(self, lines: dict[str, bytes]) -> None:
        self._write(layout.INDEX, records.render_index(lines))
        self._sync()
        self.store.index_lines = lines
        self.store.has_index, self.store.index_damage = True, None

    def _sync(self) -> None:
        for name in sorted(self._unsynced, reverse=True):
            with writing(directory := self._path / name):
                disk.sync_directory(directory)
        self._unsynced.clear()

    def _sweep(self) -> None:
        for name in [*self.store.uncommitted(), layout.PENDING]:
            path = self._path / name
            with writing(path):
                if path.is_dir():
                    shutil.rmtree(path)
                elif path.exists():
                    path.unlink()

    def _unlock(self) -> None:
        if self._lock:
            self._lock.close()
