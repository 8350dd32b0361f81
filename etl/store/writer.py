"""Changes a store: data first, the index last, under the lock."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from filelock import BaseFileLock

from etl.core.batch import Batch, Derived
from etl.core.binding import Inputs, Modules, TreeKey
from etl.core.canonical import sha256
from etl.core.files import replacing, write_synced, writing
from etl.core.models import AnyPath
from etl.core.text import count, some
from etl.core.today import RecordedToday, Today
from etl.errors import StoreError
from etl.store import disk, layout, records, strays
from etl.store.fields import FORMAT
from etl.store.records import Index
from etl.store.store import Store
from etl.store.sync_record import SyncRecord, Withdrawn, render_sync_record, render_withdrawn


class Writer:
    """Nothing staged counts until `commit`. A store is created only when there is data for it."""

    def __init__(self, path: AnyPath) -> None:
        self.store = Store(path)
        self.notices: list[str] = []
        """What became of batches that the index did not name."""
        self.staged: list[Batch] = []
        self._staged_todays: dict[TreeKey, RecordedToday] = {}
        self._path = Path(path)
        self._lock: BaseFileLock | None = None
        self._unsynced: set[str] = set()
        self._shared_digests: dict[str, str] = {}
        """The files under upstream/ that this writer has seen to."""

    def __enter__(self) -> Self:
        if self.store.has_index:
            # A store that cannot be written is no error until there is something to write.
            with suppress(StoreError):
                self._lock = disk.take_lock(self._path / layout.LOCK)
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
        """Take the lock, and create the store if there is none."""
        if self._lock is None:
            with writing(self._path):
                self._path.mkdir(parents=True, exist_ok=True)
            self._lock = disk.take_lock(self._path / layout.LOCK)
            self.store.reload()
        # With an index from the start, batches without one always mean that it was lost.
        if not self.store.has_index and not self.store.index_damage:
            self._write_index(self.store.index)

    def adopt_strays(self) -> list[str]:
        """Take in what the index does not name, and say which batches had to be set aside."""
        strays.clear_staging(self.store)
        found = strays.sort_out(self.store)
        if found.whole and not self.store.index_damage:
            these = count(len(found.whole), "complete batch", "complete batches")
            labels = some([batch.label for batch in found.whole])
            self.notices.append(f"The store adopted {these} that its index did not name: {labels}.")
        self.notices += found.set_aside
        self._staged_todays |= found.todays
        self.commit(add=found.whole)
        return found.set_aside

    def stage(self, derived: Derived, inputs: Inputs) -> Batch:
        """Write a batch's files, and return it with their digests."""
        self.acquire()
        binding, licence = derived.batch.binding, inputs.licence
        digests = self._write_modules(binding.tree.modules_id, inputs.modules or {})
        if binding.timed_modules_id:
            digests |= self._write_modules(binding.timed_modules_id, inputs.timed_modules)
        if licence is not None:
            digests |= self._write_shared(layout.licence_file(licence), lambda: licence)
        own = {
            layout.TIMING: inputs.timing,
            layout.MANIFESTS: records.render_manifests(derived.manifests),
            layout.ROWS: records.render_rows(derived.rows),
        }
        digests |= {name: sha256(data) for name, data in own.items()}
        batch = replace(derived.batch, files=digests)
        own[layout.DESCRIPTION] = records.render_description(batch)
        if (self._path / layout.folder(batch)).exists():
            for name, data in own.items():
                self._write(layout.file_of(batch, name), data)
        else:
            folder = self._path / layout.staging(layout.folder(batch))
            with writing(folder):
                folder.mkdir(parents=True, exist_ok=True)
                for name, data in own.items():
                    write_synced(folder / name, data)
                disk.sync_directory(folder)
        self.staged.append(batch)
        return batch

    def stage_today(self, today: Today, modules: Modules) -> None:
        """Write a today's files. It replaces its tree's earlier one at the next commit."""
        self.acquire()
        (modules_digest,) = self._write_modules(today.modules_id, modules).values()
        content = records.render_today(today, modules_digest)
        name = layout.today_file(content)
        self._write(name, content)
        self._staged_todays[today.key], _ = records.parse_today(content, name)

    def write_sync_record(self, record: SyncRecord) -> None:
        """Replace sync.json. It only ever describes batches that are committed already."""
        self._write_source_record(layout.SYNC, render_sync_record(record))

    def write_withdrawn(self, withdrawn: Withdrawn) -> None:
        """Replace withdrawn.json, if this is news. With nothing withdrawn there is no such file."""
        stored = {batch.source for batch in (*self.store.batches.values(), *self.staged)}
        kept = {key: keys for key, keys in withdrawn.items() if keys and key in stored}
        self._write_source_record(layout.WITHDRAWN, render_withdrawn(kept) if kept else None)

    def drop_damaged_source_records(self) -> list[str]:
        """Drop and list the records that are damaged. Only the sources can tell what they said."""
        damaged = self.store.damaged_source_records()
        if layout.WITHDRAWN in damaged:
            self.write_withdrawn({})
        if layout.SYNC in damaged:
            self._write_source_record(layout.SYNC, None)
        elif damaged and self.store.sync_record().sources:
            # Without their states, the next sync reads every source again.
            self.write_sync_record(self.store.sync_record()._replace(sources={}))
        self.notices += [
            f"{name} {damage}. The next sync or load records it again."
            for name, damage in damaged.items()
        ]
        return list(damaged)

    def restore(self, batch: Batch, inputs: Inputs) -> list[str]:
        """Put back damaged inputs, where these are the very bytes that the index names."""
        damaged = self.store.damaged_inputs(batch)
        if not damaged:
            return []
        self.acquire()
        modules = map(records.render_modules, (inputs.modules or {}, inputs.timed_modules))
        contents = inputs.timing, inputs.licence or b"", *modules
        fetched = {sha256(data): data for data in contents}
        digests = layout.located(batch)
        restored = [path for path in damaged if digests[path] in fetched]
        for path in restored:
            self._write(path, fetched[digests[path]])
        self._sync()
        return restored

    def commit(self, add: Iterable[Batch] = (), remove: Iterable[Batch] = ()) -> None:
        """Write an index that has what was staged and `add`, and lacks `remove`."""
        added = [*add, *self.staged]
        removed = [batch for batch in remove if batch.id in self.store.batches]
        if not (added or removed or self._staged_todays or self.store.index_damage):
            return
        self.acquire()
        stored = self.store.batches
        old_folders = {layout.folder(stored[b.id]) for b in (*added, *removed) if b.id in stored}
        for batch in self.staged:
            self._publish(layout.folder(batch))
        if removed:
            # Once the index lacks these folders, only this list keeps a load from adopting them.
            listed = "".join(f"{layout.folder(stored[batch.id])}\n" for batch in removed)
            self._write(layout.REMOVAL, listed.encode())
        self._sync()
        self._write_index(self._index_with(added, removed))
        self.staged, self._staged_todays = [], {}
        for folder in sorted(old_folders.difference(map(layout.folder, added))):
            strays.delete_batch(self.store, folder)

    def _index_with(self, added: list[Batch], removed: list[Batch]) -> Index:
        old = self.store.index
        batches = old.batches | {batch.id: batch for batch in added}
        lines = old.lines | {batch.id: records.index_line(batch) for batch in added}
        for batch in removed:
            del batches[batch.id], lines[batch.id]
        todays = old.todays | self._staged_todays
        if removed or self._staged_todays:
            # A today goes with the last batch of its tree.
            trees = {batch.tree.key for batch in batches.values()}
            todays = {key: today for key, today in todays.items() if key in trees}
        present = {name for name in layout.SOURCE_RECORDS if (self._path / name).exists()}
        return Index(FORMAT, batches, lines, todays, old.records | present)

    def _write_source_record(self, name: str, data: bytes | None) -> None:
        """Write or delete a record. The index names it only while it is on the disk."""
        if data == self.store.raw(name) and (data or name not in self.store.index.records):
            return
        self.acquire()
        if data is not None:
            self._write(name, data)
            self._sync()
        index = self.store.index
        named = index.records - {name} if data is None else index.records | {name}
        if named != index.records:
            self._write_index(index._replace(format=FORMAT, records=named))
        if data is None:
            with writing(self._path / name):
                (self._path / name).unlink(missing_ok=True)

    def _publish(self, folder: str) -> None:
        staged, target = self._path / layout.staging(folder), self._path / folder
        if staged.exists():
            with writing(target):
                target.parent.mkdir(exist_ok=True)
                staged.rename(target)
            self._unsynced.update((layout.BATCHES, ""))

    def _write_modules(self, modules_id: str, modules: Modules) -> dict[str, str]:
        name = layout.modules_file(modules_id)
        return self._write_shared(name, lambda: records.render_modules(modules))

    def _write_shared(self, name: str, render: Callable[[], bytes]) -> dict[str, str]:
        """Render and write a file under upstream/, only once, and return its name and digest."""
        if name not in self._shared_digests:
            data = render()
            self._write(name, data)
            self._shared_digests[name] = sha256(data)
        return {name: self._shared_digests[name]}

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

    def _write_index(self, index: Index) -> None:
        if self.store.has_foreign_index:
            kept = strays.set_aside(self.store, layout.INDEX)
            self.notices.append(f"{layout.INDEX} was not kbetl's, and was moved to {kept}.")
        data = records.render_index(index)
        self._write(layout.INDEX, data)
        self._sync()
        self.store.note_index(index, data)

    def _sync(self) -> None:
        for name in sorted(self._unsynced, reverse=True):
            directory = self._path / name
            with writing(directory):
                disk.sync_directory(directory)
        self._unsynced.clear()

    def _unlock(self) -> None:
        if self._lock:
            self._lock.release()
