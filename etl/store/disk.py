"""The lock that keeps writers apart, and the sync that makes a rename last."""

import os
import sys
from pathlib import Path
from typing import BinaryIO

from etl.core.files import writing
from etl.errors import StoreLockedError

_open_lock_files: set[BinaryIO] = set()


def sync_directory(path: Path) -> None:
    """Wait until a directory's new and renamed files are on the disk. Windows has no such call."""
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Lock:
    """An exclusive lock on a file, taken when it is made.

    The lock ends when it is released or the process dies, so it can never go stale.
    """

    def __init__(self, path: Path) -> None:
        with writing(path):
            self._file = path.open("ab", buffering=0)
            _open_lock_files.add(self._file)
            try:
                _lock(self._file)
            except OSError as error:
                self._close()
                if isinstance(error, BlockingIOError | PermissionError):
                    raise StoreLockedError(
                        f"The store {path.parent} is locked by another kbetl. Try again later."
                    ) from None
                raise

    def release(self) -> None:
        """Let the next writer in. Releasing twice does no harm."""
        # Closing is not enough while a process that C code forked still has the file.
        if not self._file.closed:
            _unlock(self._file)
        self._close()

    def _close(self) -> None:
        _open_lock_files.discard(self._file)
        self._file.close()


if sys.platform == "win32":
    import msvcrt

    def _lock(file: BinaryIO) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)

    def _unlock(file: BinaryIO) -> None:
        msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _lock(file: BinaryIO) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _unlock(file: BinaryIO) -> None:
        fcntl.flock(file, fcntl.LOCK_UN)

    def _close_inherited_locks() -> None:
        """Close a forked child's lock files, so that the child cannot keep the store locked."""
        while _open_lock_files:
            _open_lock_files.pop().close()

    os.register_at_fork(after_in_child=_close_inherited_locks)
