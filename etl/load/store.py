"""Reads a store. Nothing is handed out that does not match the index."""

import os
import re
import shlex
from pathlib import Path

from etl.core import defaults
from etl.core.canonical import sha256
from etl.core.models import Batch, Blob, Inputs, Job, Json, StoredRow
from etl.errors import StoreChangedError, StoreError
from etl.load import layout, records

StorePath = str | os.PathLike[str]

_REMEMBERED_MODULE_FILES = 4


class Store:
    def __init__(self, path: StorePath) -> None:
        self.path = Path(path)
        self.batches: dict[str, Batch] = {}
        self.index_lines: dict[str, bytes] = {}
        self.format = records.FORMAT
        self.index_damage: str | None = None
        self.has_foreign_index = False
        self._index: bytes | None = None
        self._modules: dict[str, dict[str, Blob]] = {}
        self.reload()

    @classmethod
    def existing(cls, path: StorePath) -> "Store":
        store = cls(path)
        store.require_folder()
        store.require_index()
        return store

    @property
    def has_index(self) -> bool:
        return self._index is not None

    def reload(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise StoreError(f"the store {self.path} is not a folder")
        # Looked at first: a writer that starts meanwhile makes the index before any of these.
        folders = self._names(layout.BATCHES)
        has_batches = any(map(layout.BATCH_NAME.fullmatch, folders))
        has_pending = (self.path / layout.PENDING).exists()
        data = self.raw(layout.INDEX)
        if data is not None and data == self._index:
            return
        self.has_foreign_index = data is not None and not records.was_an_index(data)
        is_locked = (self.path / layout.LOCK).exists()
        others = (
            self.has_foreign_index,
            data is None and folders,
            has_pending and not (data or is_locked),
        )
        if any(others) and not has_batches:
            raise StoreError(
                f"{self.path} is no kbetl store, and has files with the names of one; "
                "pass another --store"
            )
        parsed = records.parse_index(data, str(self.path / layout.INDEX)) if data else None
        missing = "is missing" if has_batches else None
        self.index_damage = missing if data is None else None if parsed else "was edited or cut"
        self.format, batches, lines = parsed or (records.FORMAT, [], [])
        self._index = data
        self.batches = {batch.id: batch for batch in batches}
        self.index_lines = dict(zip(self.batches, lines, strict=True))

    def note_index(self, data: bytes, lines: dict[str, bytes]) -> None:
        """For the writer, which has just written it."""
        self._index, self.index_lines, self.format = data, lines, records.FORMAT
        self.index_damage, self.has_foreign_index = None, False

    def require_unchanged(self) -> None:
        """Readers take no lock, so what looks like damage may be a writer's work."""
        if self.raw(layout.INDEX) != self._index:
            raise StoreChangedError(f"the store {self.path} changed while it was read; try again")

    def require_folder(self) -> None:
        """Without an index, only a folder that is all but empty is a store: one just begun."""
        if self.has_index or self.index_damage:
            return
        early = (layout.LOCK, layout.PENDING)
        if not self.path.is_dir() or any(
            name not in early and not name.startswith(".") for name in os.listdir(self.path)
        ):
            raise StoreError(f"no store at {self.path}; ingest something first, or pass --store")

    def require_index(self) -> None:
        if self.index_damage:
            raise self._damaged(layout.INDEX, self.index_damage)

    def command(self, *words: str) -> str:
        """A command on this store, as advice that can be pasted."""
        where = ["--store", str(self.path)] if self.path != Path(defaults.STORE) else []
        return f"`{shlex.join(['kbetl', *words, *where])}`"

    def of_origin(self, origin: str, root: str) -> list[Batch]:
        """Oldest first."""
        found = (b for b in self.batches.values() if (b.origin, b.root) == (origin, root))
        return sorted(found, key=lambda batch: batch.age)

    def raw(self, path: str) -> bytes | None:
        try:
            return (self.path / path).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise StoreError(f"cannot read {self.path / path}: {error.strerror}") from None

    def damage(self, path: str, digest: str) -> str | None:
        return _damage(self.raw(path), digest)

    def damaged_files(self, batch: Batch) -> dict[str, str]:
        """What is wrong with each of the batch's files that is not as the index says."""
        files = layout.located(batch)
        files[layout.file_of(batch, layout.DESCRIPTION)] = sha256(records.render_description(batch))
        return {path: what for path, d in files.items() if (what := self.damage(path, d))}

    def damaged_inputs(self, *batches: Batch) -> list[str]:
        files = {path: d for batch in batches for path, d in layout.located(batch).items()}
        return [path for path, d in files.items() if layout.is_input(path) and self.damage(path, d)]

    def rows(self, batch: Batch) -> list[StoredRow]:
        path = layout.file_of(batch, layout.ROWS)
        return records.parse_rows(self._read(batch, path), str(self.path / path))

    def manifests(self, batch: Batch) -> dict[str, Json]:
        return records.parse_manifests(self._read(batch, layout.file_of(batch, layout.MANIFESTS)))

    def canonical_manifests(self, batch: Batch) -> dict[str, bytes]:
        return records.split_manifests(self._read(batch, layout.file_of(batch, layout.MANIFESTS)))

    def modules(self, batch: Batch) -> dict[str, Blob]:
        if batch.modules not in self._modules:
            data = self._read(batch, layout.modules_file(batch))
            self._modules[batch.modules] = records.parse_modules(data)
        modules = self._modules[batch.modules] = self._modules.pop(batch.modules)
        if len(self._modules) > _REMEMBERED_MODULE_FILES:
            del self._modules[next(iter(self._modules))]
        return modules

    def timing(self, batch: Batch) -> bytes:
        return self._read(batch, layout.file_of(batch, layout.TIMING))

    def job(self, batch: Batch) -> Job:
        licences = (self._read(batch, name) for name in batch.files if "/LICENSE-" in name)
        inputs = Inputs(self.timing(batch), self.modules(batch), next(licences, None))
        return Job(batch, inputs, f"{batch.origin}:{batch.label}")

    def stray_batches(self) -> list[str]:
        """The batch folders that the index does not name."""
        named = {layout.folder(batch) for batch in self.batches.values()}
        strays = (
            path for path in self._ours(layout.BATCHES, layout.BATCH_NAME) if path not in named
        )
        return [path for path in strays if layout.BATCH_FILES.intersection(self._names(path))]

    def stray_shared_files(self) -> list[str]:
        named = {name for batch in self.batches.values() for name in batch.files}
        return [
            path for path in self._ours(layout.UPSTREAM, layout.SHARED_NAME) if path not in named
        ]

    def unfinished(self) -> list[str]:
        return self._ours(layout.STAGING, layout.BATCH_NAME)

    def _ours(self, folder: str, pattern: re.Pattern[str]) -> list[str]:
        return [f"{folder}/{name}" for name in self._names(folder) if pattern.fullmatch(name)]

    def _names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(self.path / folder))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def _read(self, batch: Batch, path: str) -> bytes:
        data = self.raw(path)
        if damage := _damage(data, layout.located(batch)[path]):
            self.require_unchanged()
            raise self._damaged(path, damage)
        return data or b""

    def _damaged(self, path: str, damage: str) -> StoreError:
        return StoreError(f"{self.path / path} {damage}; run {self.command('rebuild')}")


def _damage(data: bytes | None, digest: str) -> str | None:
    if data is None:
        return "is missing"
    return None if sha256(data) == digest else "was edited or cut"
