"""The lock that keeps writers apart, and the sync that makes a rename last."""

import os
import sys
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from etl.core.files import writing
from etl.errors import StoreLockedError


def sync_directory(path: Path) -> None:
    """Wait until a directory's new and renamed files are on the disk. Windows has no such call."""
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def take_lock(path: Path) -> BaseFileLock:
    """Lock a file until the lock is released or the process dies."""
    # A soft lock would outlive a killed process, and every store keeps its lock file.
    lock = FileLock(path, blocking=False, fallback_to_soft=False, preserve_lock_file=True)
    with writing(path):
        try:
            lock.acquire()
        except Timeout:
            raise StoreLockedError(
                f"The store {path.parent} is locked by another kbetl. Try again later."
            ) from None
    return lock
