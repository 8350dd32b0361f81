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

# How many folders down a KernelBench tree is looked for, to suggest --root or --problems.
_DEEPEST_ROOT = 3


def read_file(path: Path, limit: int) -> bytes | None:
    """Read a file or a pipe. Return None if it holds more than `limit` bytes."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > limit:
                return None
            # A pipe reports a size of 0, however much comes through it.
            data = file.read() if size else file.read(limit + 1)
    except OSError as error:
        raise SourceError(f"kbetl cannot read {path}: {error.strerror}.") from None
    return data if len(data) <= limit else None


def read_json_file(path: Path) -> bytes:
    """Read a user's timing or result file, and refuse one over the size limit."""
    data = read_file(path, limits.TIMING_FILE_BYTES)
    return limits.require_timing_bytes(data, well_formed(str(path)))


def modification_time(path: Path) -> str:
    """Return when a file was last changed, in UTC and to the second."""
    return from_epoch(int(path.stat().st_mtime))


class Folder(Source):
    """A folder on disk, read as one commit whose sha and date are empty."""

    origin = FOLDER

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._top = path
        self._files: dict[str, Path] = {}

    def resolve(self, ref: str | None) -> Commit:
        """Return the folder's only state, and refuse any ref."""
        if ref:
            raise UnknownRefError(
                f"{self.name} is a folder, not a git clone, so there is no ref '{ref}'."
            )
        return Commit("", "")

    def log(self, sha: str | None, path: str) -> Iterator[Commit]:
        """Yield the folder's only state, whatever the path."""
        yield self.resolve(sha)

    def tree(self, commit: Commit, paths: Sequence[str]) -> Listing:
        """List the files at or below these paths, reading each to work out its blob id."""
        found = {}
        for path in paths:
            for file in _walk(self._top / path):
                found[self._relative_name(file)] = file
        self._files |= found
        blob_ids = {}
        for name in sorted(found):
            blob_ids[name], _ = self._read_with_id(name)
        return Listing(blob_ids, {})

    def overview(self, commit: Commit) -> Listing:
        """List the problem modules in level folders near the top, with empty blob ids."""
        modules = {}
        for depth in range(_DEEPEST_ROOT + 1):
            for file in self._top.glob("*/" * depth + "*/level*/*.py"):
                modules[self._relative_name(file)] = ""
        return Listing(modules, {})

    def blob(self, commit: Commit, path: str, blob: str) -> bytes | None:
        """Read a file that `tree` has listed, and refuse it if it has changed since."""
        present_id, data = self._read_with_id(path)
        if present_id != blob:
            raise SourceError(f"{self._files[path]} changed while it was being read.")
        return data

    def modified_at(self, path: str) -> str:
        """Return the time on disk of a file that `tree` has listed."""
        return modification_time(self._files[path])

    def _relative_name(self, file: Path) -> str:
        return well_formed(file.relative_to(self._top).as_posix())

    def _read_with_id(self, name: str) -> tuple[str, bytes | None]:
        """Return a file's blob id and its bytes, which are None if it is over its limit."""
        file = self._files[name]
        data = read_file(file, limits.size_limit(name))
        if data is None:
            # An oversized file is never read, so its size has to stand for its content.
            return blob_id(b"%d bytes" % file.stat().st_size), None
        return blob_id(data), data


def _walk(path: Path, depth: int = 4) -> Iterator[Path]:
    """Yield the files at or below a path, through links. The depth ends a loop of links."""
    if path.is_dir():
        if depth > 0 and path.name != "__pycache__":
            for child in path.iterdir():
                yield from _walk(child, depth - 1)
    elif path.is_file() or (path.is_symlink() and not path.exists()):
        # A broken link is listed, so that reading it gives an error that names it.
        yield path
