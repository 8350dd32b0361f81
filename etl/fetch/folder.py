"""A plain folder: one state and no history."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from etl.core import limits
from etl.core.canonical import blob_id
from etl.core.dates import from_epoch
from etl.core.models import FOLDER, Commit
from etl.core.text import well_formed
from etl.errors import SourceError, UnknownRefError
from etl.fetch.source import Listing, Source


def read_file(path: Path, limit: int) -> bytes | None:
    """A file's bytes, or None if there are more than `limit`. Pipes work too."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > limit:
                return None
            data = file.read() if size else file.read(limit + 1)
    except OSError as error:
        raise SourceError(f"cannot read {path}: {error.strerror}") from None
    return data if len(data) <= limit else None


def read_json_file(path: Path) -> bytes:
    return limits.timing_within(read_file(path, limits.TIMING_FILE_BYTES), well_formed(str(path)))


def file_time(path: Path) -> str:
    return from_epoch(int(path.stat().st_mtime))


class Folder(Source):
    origin = FOLDER

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._top = path
        self._files: dict[str, Path] = {}

    def resolve(self, ref: str | None) -> Commit:
        if ref:
            raise UnknownRefError(f"unknown ref '{ref}': {self.name} is a folder, not a git clone")
        return Commit("", "")

    def is_ancestor(self, sha: str, commit: Commit) -> bool:
        """Tell whether the sha is empty, as that of the folder's only state is."""
        return sha == commit.sha

    def log(self, sha: str | None, path: str) -> Iterator[Commit]:
        yield self.resolve(sha)

    def tree(self, commit: Commit, paths: Sequence[str]) -> Listing:
        found = {self._name(file): file for top in paths for file in _walk(self._top / top)}
        self._files |= found
        return Listing({name: self._blob(name)[0] for name in sorted(found)}, {})

    def overview(self, commit: Commit) -> Listing:
        patterns = ("*/" * depth + "KernelBench/level*/*.py" for depth in range(4))
        found = (file for pattern in patterns for file in self._top.glob(pattern))
        return Listing(dict.fromkeys(map(self._name, found), ""), {})

    def blob(self, commit: Commit, path: str, blob: str) -> bytes | None:
        found, data = self._blob(path)
        if found != blob:
            raise SourceError(f"{self._files[path]} changed while it was being read")
        return data

    def modified_at(self, path: str) -> str:
        return file_time(self._files[path])

    def _name(self, file: Path) -> str:
        return well_formed(file.relative_to(self._top).as_posix())

    def _blob(self, name: str) -> tuple[str, bytes | None]:
        file = self._files[name]
        data = read_file(file, limits.size_limit(name))
        # An oversized file is never read, so its size has to stand for its content.
        return blob_id(b"%d bytes" % file.stat().st_size if data is None else data), data


def _walk(path: Path, depth: int = 4) -> Iterator[Path]:
    """Follows links, as far as a bounded depth so that a loop of them ends."""
    if path.is_dir():
        if depth and path.name != "__pycache__":
            for child in path.iterdir():
                yield from _walk(child, depth - 1)
    elif path.is_file() or (path.is_symlink() and not path.exists()):
        yield path
