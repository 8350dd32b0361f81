"""Changes a store: data first, the index last, under the lock."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from etl.core.canonical import sha256
from etl.core.files import replacing, write_synced, writing
from etl.core.models import Batch, Blob, Derived, Inputs
from etl.errors import StoreError
from etl.load import disk, layout, records, strays
from etl.load.store import Store, StorePath


class Writer:
    """Nothing staged counts until `commit`. A store is created only when there is data for it."""

    def __init__(self, path: StorePath) -> None:
        self.store = Store(path)
        self.notices: list[str] = []
        """What became of batches that the index did not name."""
        self.staged: list[Batch] = []
        self._path = Path(path)
        self._lock: disk.Lock | None = None
        self._unsynced: set[str] = set()
        self._shared: dict[str, str] = {}
        """The digests of the files under upstream/ that this writer has seen to."""
        self._packed: tuple[Mapping[str, Blob] | None, bytes] | None = None

    def __enter__(self) -> Self:
        if self.store.has_index:
            # A store that cannot be written is no error until there is something to write.
            with suppress(StoreError):
                self._lock = disk.Lock(self._path / layout.LOCK)
        try:
            self.store.reload()
            if self._lock and not self.store.index_damage:
                self.adopt_strays()
        except BaseException:
            self._unlock()
            raise
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None and self._lock and not self.store.index_damage:
                strays.sweep(self.store)
        finally:
            self._unlock()

    def acquire(self) -> None:
        if self._lock is None:
            with writing(self._path):
                self._path.mkdir(parents=True, exist_ok=True)
            self._lock = disk.Lock(self._path / layout.LOCK)
            self.store.reload()
        # With an index from the start, batches without one always mean that it was lost.
        if not self.store.has_index and not self.store.index_damage:
            self._write_index({})

    def adopt_strays(self) -> list[str]:
        """Takes in the batches that the index does not name. Says which it had to set aside."""
        strays.clear_staging(self.store)
        found = strays.sort_out(self.store)
        if found.whole and not self.store.index_damage:
            self.notices.append(strays.adoption_notice(found.whole))
        self.notices += found.set_aside
        self.commit(add=found.whole)
        return found.set_aside

    def stage(self, derived: Derived, inputs: Inputs) -> Batch:
        self.acquire()
        batch, shared = derived.batch, self._shared_files(derived.batch, inputs)
        for name, data in shared.items():
            if name not in self._shared:
                self._write(name, data)
                self._shared[name] = sha256(data)
        own = {
            layout.TIMING: inputs.timing,
            layout.MANIFESTS: records.render_manifests(derived.manifests),
            layout.ROWS: records.render_rows(derived.rows),
        }
        digests = {name: self._shared[name] for name in shared}
        batch = replace(batch, files=digests | {name: sha256(data) for name, data in own.items()})
        own[layout.DESCRIPTION] = records.render_description(batch)
        if (self._path / layout.folder(batch)).exists():
            for name, data in own.items():
                self._write(layout.file_of(batch, name), data)
        else:
            with writing(folder := self._path / layout.staging(layout.folder(batch))):
                folder.mkdir(parents=True, exist_ok=True)
                for name, data in own.items():
                    write_synced(folder / name, data)
                disk.sync_directory(folder)
        self.staged.append(batch)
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
        stored = self.store.batches
        added = [*add, *self.staged]
        removed = [stored[batch.id] for batch in remove if batch.id in stored]
        if not (added or removed or self.store.index_damage):
            return
        self.acquire()
        for batch in self.staged:
            self._publish(layout.folder(batch))
        lines = self.store.index_lines | {batch.id: records.index_line(batch) for batch in added}
        for gone in removed:
            del lines[gone.id]
        self._sync()
        self._write_index(lines)
        outdated = [
            old for b in added if (old := stored.get(b.id)) and old.transform != b.transform
        ]
        self.store.batches.update((batch.id, batch) for batch in added)
        self.staged = []
        for gone in removed:
            del self.store.batches[gone.id]
        for gone in (*removed, *outdated):
            strays.delete_batch(self.store, layout.folder(gone))

    def _publish(self, folder: str) -> None:
        staged, target = self._path / layout.staging(folder), self._path / folder
        if staged.exists():
            with writing(target):
                target.parent.mkdir(exist_ok=True)
                staged.rename(target)
            self._unsynced.update((layout.BATCHES, ""))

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
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path, self._path / layout.PENDING) as file:
                    file.write(data)

    def _write_index(self, lines: dict[str, bytes]) -> None:
        if self.store.has_foreign_index:
            kept = strays.set_aside(self.store, layout.INDEX)
            self.notices.append(f"{layout.INDEX} was not kbetl's, and is now {kept}")
        self._write(layout.INDEX, data := records.render_index(lines))
        self._sync()
        self.store.note_index(data, lines)

    def _sync(self) -> None:
        for name in sorted(self._unsynced, reverse=True):
            with writing(directory := self._path / name):
                disk.sync_directory(directory)
        self._unsynced.clear()

    def _unlock(self) -> None:
        if self._lock:
            self._lock.release()
