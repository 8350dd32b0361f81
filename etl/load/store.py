"""Reads a store. Nothing is handed out that does not match the index."""

import os
from pathlib import Path

from etl.canonical import sha256
from etl.errors import StoreError
from etl.load import layout, records
from etl.models import Batch, Blob, Inputs, Job, Json, StoredRow

StorePath = str | os.PathLike[str]


class Store:
    def __init__(self, path: StorePath) -> None:
        self.path = Path(path)
        self.batches: dict[str, Batch] = {}
        self.index_lines: dict[str, bytes] = {}
        self.index_damage: str | None = None
        self.has_index = False
        self._modules: tuple[str, dict[str, Blob]] | None = None
        self.reload()

    @classmethod
    def existing(cls, path: StorePath) -> "Store":
        store = cls(path)
        store.require_folder()
        store.require_index()
        return store

    def reload(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise StoreError(f"the store {self.path} is not a folder")
        # Looked at first: a writer that starts meanwhile makes the index before this folder.
        has_batches = (self.path / layout.BATCHES).exists()
        data = self.raw(layout.INDEX)
        self.has_index = data is not None
        if data is None:
            parsed = None
            self.index_damage = "is missing" if has_batches else None
        else:
            parsed = records.parse_index(data, str(self.path / layout.INDEX))
            self.index_damage = None if parsed else "was edited or cut"
        batches, lines = parsed or ([], [])
        self.batches = {batch.id: batch for batch in batches}
        self.index_lines = dict(zip(self.batches, lines, strict=True))

    def require_folder(self) -> None:
        """Without an index, only a folder that is all but empty is a store: one just begun."""
        if self.has_index or self.index_damage:
            return
        early = (layout.LOCK, layout.PENDING)
        if not self.path.is_dir() or any(
            name not in early and not name.startswith(".") for name in os.listdir(self.path)
        ):
            raise StoreError(f"no store at {self.path}; run `kbetl ingest`, or pass --store")

    def require_index(self) -> None:
        if self.index_damage:
            raise self._damaged(layout.INDEX, self.index_damage)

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

    def modules(self, batch: Batch) -> dict[str, Blob]:
        if self._modules is None or self._modules[0] != batch.modules:
            data = self._read(batch, layout.modules_file(batch))
            self._modules = batch.modules, records.parse_modules(data)
        return self._modules[1]

    def timing(self, batch: Batch) -> bytes:
        return self._read(batch, layout.file_of(batch, layout.TIMING))

    def job(self, batch: Batch) -> Job:
        licences = (self._read(batch, name) for name in batch.files if "/LICENSE-" in name)
        inputs = Inputs(self.timing(batch), self.modules(batch), next(licences, None))
        return Job(batch, inputs, f"{batch.origin}:{batch.label}")

    def contents(self) -> list[str]:
        """The batch folders and upstream files on disk, whether the index names them or not."""
        tops = (top for top in (layout.BATCHES, layout.UPSTREAM) if (self.path / top).is_dir())
        found = (f"{top}/{name}" for top in tops for name in os.listdir(self.path / top))
        return sorted(found)

    def uncommitted(self) -> list[str]:
        named = {layout.folder(batch) for batch in self.batches.values()}
        named.update(name for batch in self.batches.values() for name in batch.files)
        return [path for path in self.contents() if path not in named and layout.is_ours(path)]

    def _read(self, batch: Batch, path: str) -> bytes:
        data = self.raw(path)
        if damage := _damage(data, layout.located(batch)[path]):
            raise self._damaged(path, damage)
        return data or b""

    def _damaged(self, path: str, damage: str) -> StoreError:
        return StoreError(f"{self.path / path} {damage}; run `kbetl rebuild`")


def _damage(data: bytes | None, digest: str) -> str | None:
    if data is None:
        return "is missing"
    return None if sha256(data) == digest else "was edited or cut"
