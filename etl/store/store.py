"""Reads a store. Nothing is handed out that does not match the index."""

import os
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from etl.core.advice import Advice, Advised
from etl.core.batch import Batch
from etl.core.binding import Inputs, Job, TreeKey
from etl.core.canonical import sha256
from etl.core.models import FILE, AnyPath, Blob, Json
from etl.core.rows import StoredRow
from etl.core.today import RecordedToday, Today
from etl.errors import StoreChangedError, StoreError
from etl.store import layout, records
from etl.store.batch_records import format_of
from etl.store.fields import FORMAT
from etl.store.records import Index
from etl.store.sync_record import SyncRecord, Withdrawn, parse_sync_record, parse_withdrawn

_REMEMBERED_MODULE_FILES = 4
R = TypeVar("R")


class Store:
    """A store as its index was when it was opened. It may be empty, or not exist yet."""

    def __init__(self, path: AnyPath) -> None:
        self.path = Path(path)
        self.advice = Advice(path)
        self.index = Index(FORMAT, {}, {}, {})
        self.index_damage: str | None = None
        self.has_foreign_index = False
        self._index_bytes: bytes | None = None
        self._recent_modules = lru_cache(_REMEMBERED_MODULE_FILES)(self._parse_modules)
        self.reload()

    @classmethod
    def existing(cls, path: AnyPath) -> "Store":
        """Open a store that must be there, with an undamaged index."""
        store = cls(path)
        store.require_folder()
        store.require_index()
        return store

    @property
    def batches(self) -> dict[str, Batch]:
        """The committed batches, by id."""
        return self.index.batches

    @property
    def todays(self) -> dict[TreeKey, RecordedToday]:
        """The recorded today of each tree."""
        return self.index.todays

    @property
    def has_index(self) -> bool:
        """Whether there is an index.json, damaged or not."""
        return self._index_bytes is not None

    def reload(self) -> None:
        """Read the index again, if it has changed."""
        if self.path.exists() and not self.path.is_dir():
            raise StoreError(f"The store {self.path} is not a folder.")
        # Looked at first: a writer that starts meanwhile makes the index before any of these.
        folders = self._names_in(layout.BATCHES)
        has_batches = any(map(layout.BATCH_NAME.fullmatch, folders))
        has_pending = (self.path / layout.PENDING).exists()
        data = self.raw(layout.INDEX)
        if data is not None and data == self._index_bytes:
            return
        self.has_foreign_index = data is not None and not records.was_an_index(data)
        has_foreign_batches = data is None and bool(folders)
        has_foreign_pending = has_pending and not data and not (self.path / layout.LOCK).exists()
        is_foreign = self.has_foreign_index or has_foreign_batches or has_foreign_pending
        if is_foreign and not has_batches:
            raise StoreError(
                f"{self.path} is no kbetl store, and has files that a store would overwrite. "
                "Pass another --store."
            )
        index = records.parse_index(data, str(self.path / layout.INDEX)) if data else None
        if data is None:
            self.index_damage = "is missing" if has_batches else None
        else:
            self.index_damage = None if index else "was edited or cut"
        self.index = index or Index(FORMAT, {}, {}, {})
        self._index_bytes = data

    def note_index(self, index: Index, data: bytes) -> None:
        """Take over the index that the writer has just written."""
        self.index, self._index_bytes = index, data
        self.index_damage, self.has_foreign_index = None, False

    def require_unchanged(self) -> None:
        """Raise if the index has changed. Readers take no lock, so writing looks like damage."""
        if self.raw(layout.INDEX) != self._index_bytes:
            raise StoreChangedError(f"The store {self.path} changed while it was read. Try again.")

    def require_folder(self) -> None:
        """Raise unless there is a store. A folder that is all but empty is one just begun."""
        if self.has_index or self.index_damage:
            return
        first_files = (layout.LOCK, layout.PENDING)
        names = [name for name in self._names_in(".") if not name.startswith(".")]
        if not self.path.is_dir() or any(name not in first_files for name in names):
            raise StoreError(
                f"There is no store at {self.path}. A store is the folder in which kbetl keeps "
                "timings. Make one with `kbetl sync` or `kbetl ingest`, or name yours with --store."
            )

    def require_index(self) -> None:
        """Raise if the index is damaged, or missing beside batches."""
        if self.index_damage:
            raise self._damage_error(layout.INDEX, self.index_damage)

    def of_origin(self, origin: str, root: str) -> list[Batch]:
        """List the batches of one origin and root, oldest first."""
        found = (b for b in self.batches.values() if b.origin == origin and b.root == root)
        return sorted(found, key=lambda batch: batch.age)

    def spelling_of(self, repository: str) -> str:
        """Give the store's spelling of a repository, in whose name GitHub ignores case."""
        stored = (batch.tree.repository or "" for batch in self.batches.values())
        return next((each for each in stored if each.lower() == repository.lower()), repository)

    def raw(self, path: str) -> bytes | None:
        """Return a file's bytes unchecked, or None if it is missing."""
        try:
            return (self.path / path).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise StoreError(f"kbetl cannot read {self.path / path}: {error.strerror}.") from None

    def damage_in(self, digests: Mapping[str, str]) -> dict[str, str]:
        """Say what is wrong with each of these files that does not have its digest."""
        found = {path: _damage(self.raw(path), digest) for path, digest in digests.items()}
        return {path: damage for path, damage in found.items() if damage}

    def damaged_files(self, batch: Batch) -> dict[str, str]:
        """Say what is wrong with each of the batch's files that is not as the index says."""
        digests = layout.located(batch)
        description = layout.file_of(batch, layout.DESCRIPTION)
        digests[description] = sha256(records.render_description(batch))
        return self.damage_in(digests)

    def damaged_inputs(self, *batches: Batch) -> list[str]:
        """List the batches' damaged files that only their source can restore."""
        inputs = {
            path: digest
            for batch in batches
            for path, digest in layout.located(batch).items()
            if layout.is_input(path)
        }
        return list(self.damage_in(inputs))

    def rows(self, batch: Batch) -> list[StoredRow]:
        """Read the batch's rows as they are stored."""
        place = self.path / layout.file_of(batch, layout.ROWS)
        return records.parse_rows(self._read_own(batch, layout.ROWS), format_of(batch), str(place))

    def manifests(self, batch: Batch) -> dict[str, Json]:
        """Read the batch's manifests, by digest."""
        return records.parse_manifests(self._read_own(batch, layout.MANIFESTS))

    def canonical_manifests(self, batch: Batch) -> dict[str, bytes]:
        """Read the batch's manifests as canonical JSON, by digest."""
        return records.split_manifests(self._read_own(batch, layout.MANIFESTS))

    def timing(self, batch: Batch) -> bytes:
        """Read the batch's timing file."""
        return self._read_own(batch, layout.TIMING)

    def modules(self, batch: Batch) -> dict[str, Blob]:
        """Read the modules of the batch's tree."""
        return self._read_modules(batch.tree.modules_id, batch.files)

    def timed_modules(self, batch: Batch) -> dict[str, Blob]:
        """Read the modules that the batch's stale entries timed, as far as it has them."""
        modules_id = batch.binding.timed_modules_id
        return self._read_modules(modules_id, batch.files) if modules_id else {}

    def licence(self, batch: Batch) -> bytes | None:
        """Read the licence notice of the repository that the batch's problems are from."""
        for path, digest in batch.files.items():
            if layout.is_licence(path):
                return self._read(path, digest)
        return None

    def timings_licence(self, batch: Batch) -> bytes | None:
        """Read the notice that covers a batch's timings. A user's own file has none."""
        return None if batch.origin == FILE else self.licence(batch)

    def job(self, batch: Batch) -> Job:
        """Read all that the batch was derived from."""
        inputs = Inputs(
            self.timing(batch), self.modules(batch), self.timed_modules(batch), self.licence(batch)
        )
        return Job(batch.binding, inputs, f"{batch.origin}:{batch.label}")

    def today(self, recorded: RecordedToday) -> Today:
        """Read a today's versions."""
        path = next(filter(layout.is_today, recorded.files))
        data = self._read(path, recorded.files[path])
        _, versions = records.parse_today(data, str(self.path / path))
        return Today.of_tree(recorded, versions)

    def todays_modules(self, recorded: RecordedToday) -> dict[str, Blob]:
        """Read a today's modules."""
        return self._read_modules(recorded.modules_id, recorded.files)

    def sync_record(self) -> SyncRecord:
        """Read what the last sync left."""
        return self._source_record(layout.SYNC, parse_sync_record)

    def withdrawn(self) -> Withdrawn:
        """Read which measurements the last load of each source found withdrawn."""
        return self._source_record(layout.WITHDRAWN, parse_withdrawn)

    def missing_source_records(self) -> list[str]:
        """List those of sync.json and withdrawn.json that were deleted."""
        return [name for name in sorted(self.index.records) if self.raw(name) is None]

    def damaged_source_records(self) -> dict[str, str]:
        """Say what is wrong with sync.json and withdrawn.json, if anything."""
        parsers = {layout.SYNC: parse_sync_record, layout.WITHDRAWN: parse_withdrawn}
        cut = [name for name, parse in parsers.items() if parse(self.raw(name)) is None]
        missing = dict.fromkeys(self.missing_source_records(), "is missing")
        return missing | dict.fromkeys(cut, "was edited or cut")

    def stray_batches(self) -> list[str]:
        """List the batch folders that the index does not name."""
        named = {layout.folder(batch) for batch in self.batches.values()}
        strays = [p for p in self._paths_like(layout.BATCHES, layout.BATCH_NAME) if p not in named]
        return [path for path in strays if layout.BATCH_FILES.intersection(self._names_in(path))]

    def removed_batches(self) -> list[str]:
        """List the stray folders that a removal took out of the index, and has not deleted."""
        listed = set((self.raw(layout.REMOVAL) or b"").splitlines())
        return [folder for folder in self.stray_batches() if folder.encode() in listed]

    def stray_shared_files(self) -> list[str]:
        """List the files under upstream/ that nothing in the index needs."""
        needed = {path for batch in self.batches.values() for path in batch.files}
        needed |= {path for today in self.todays.values() for path in today.files}
        shared = self._paths_like(layout.UPSTREAM, layout.SHARED_NAME)
        return [path for path in shared if path not in needed]

    def unfinished(self) -> list[str]:
        """List the batch folders that a run left in staging."""
        return self._paths_like(layout.STAGING, layout.BATCH_NAME)

    def _source_record(self, name: str, parse: Callable[[bytes | None], R | None]) -> R:
        data = self.raw(name)
        if data is None and name in self.index.records:
            self.require_unchanged()
            raise self._damage_error(name, "is missing")
        record = parse(data)
        if record is None:
            raise self._damage_error(name, "was edited or cut")
        return record

    def _paths_like(self, folder: str, pattern: re.Pattern[str]) -> list[str]:
        return [f"{folder}/{name}" for name in self._names_in(folder) if pattern.fullmatch(name)]

    def _names_in(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(self.path / folder))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def _read_modules(self, modules_id: str, digests: Mapping[str, str]) -> dict[str, Blob]:
        path = layout.modules_file(modules_id)
        return self._recent_modules(path, digests[path])

    def _parse_modules(self, path: str, digest: str) -> dict[str, Blob]:
        return records.parse_modules(self._read(path, digest))

    def _read_own(self, batch: Batch, name: str) -> bytes:
        return self._read(layout.file_of(batch, name), batch.files[name])

    def _read(self, path: str, digest: str) -> bytes:
        data = self.raw(path)
        damage = _damage(data, digest)
        if damage:
            self.require_unchanged()
            raise self._damage_error(path, damage)
        return data or b""

    def _damage_error(self, path: str, damage: str) -> StoreError:
        text = f"{self.path / path} {damage}. To repair the store, run"
        return StoreError(Advised(text, self.advice.command("rebuild")))


def _damage(data: bytes | None, digest: str) -> str | None:
    if data is None:
        return "is missing"
    return None if sha256(data) == digest else "was edited or cut"
