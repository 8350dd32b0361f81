"""The lock that keeps writers apart, and the sync that makes a rename last."""

import os
import sys
from pathlib import Path
from typing import BinaryIO

from etl.errors import StoreLockedError
from etl.files import writing


def sync_directory(path: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def lock(path: Path) -> BinaryIO:
    """Held until the file is closed or the process dies, so it can never go stale."""
    with writing(path):
        file = path.open("ab")
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            file.close()
            if isinstance(error, BlockingIOError | PermissionError):
                raise StoreLockedError(
                    f"the store {path.parent} is locked by another kbetl; try again later"
                ) from None
            raise
    return file
