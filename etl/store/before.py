"""A store as it was before a load, which is cheap to keep and is read only if the load wrote."""

from pathlib import Path

from etl.core.models import AnyPath
from etl.store import layout
from etl.store.store import Store

_Files = dict[str, bytes | None]


class Before:
    """The bytes of the few files that a load replaces."""

    def __init__(self, path: AnyPath) -> None:
        self.path = Path(path)
        self._files = self._read()

    def is_unchanged(self) -> bool:
        """Tell whether nothing has been written since."""
        return self._read() == self._files

    def open(self, now: Store) -> Store:
        """Open the store as it was. A batch that was traced again is read as it is `now`."""
        then = _StoreWithFiles(self.path, self._files)
        batches = {key: now.batches[key] for key in then.batches if key in now.batches}
        # What a deleted record said is lost, so the store held what it would without one.
        records = then.index.records.difference(then.missing_source_records())
        then.index = then.index._replace(batches=batches, records=records)
        return then

    def _read(self) -> _Files:
        todays = self.path.glob(f"{layout.UPSTREAM}/today-*.json")
        files = [*todays, *(self.path / name for name in (layout.INDEX, *layout.SOURCE_RECORDS))]
        return {file.relative_to(self.path).as_posix(): _bytes_of(file) for file in files}


class _StoreWithFiles(Store):
    def __init__(self, path: Path, files: _Files) -> None:
        self._files = files
        super().__init__(path)

    def raw(self, path: str) -> bytes | None:
        if layout.is_today(path):
            # A today's file is named by its bytes, so the load has deleted it or mended it.
            return super().raw(path) or self._files.get(path)
        return self._files[path] if path in self._files else super().raw(path)


def _bytes_of(file: Path) -> bytes | None:
    """Read a file. The load itself names one that cannot be read."""
    try:
        return file.read_bytes()
    except OSError:
        return None
