"""Writes a file whole, or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from etl.core.models import AnyPath
from etl.errors import StoreError

# These name a descriptor that is open already, whatever they resolve to.
_STREAMS = ("/dev/std", "/dev/fd/", "/proc/")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn an OSError, other than a broken pipe, into a StoreError that names `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StoreError(f"kbetl cannot write {path}: {error.strerror}.") from None


def write_synced(path: Path, data: bytes) -> None:
    """Write a file in place, and wait until its bytes are on the disk."""
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path, temporary: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Open `temporary` for writing. Rename it to `path` on success, and delete it on failure."""
    try:
        with open(temporary, "wb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise


@contextmanager
def output_file(output: AnyPath | BinaryIO) -> Iterator[BinaryIO]:
    """Open the file that a user named for output, unless it is open already.

    A failure leaves the file as it was. Success keeps its permissions, and symbolic links to it.
    A pipe, device or open stream cannot be replaced, and is appended to.
    """
    if not isinstance(output, str | os.PathLike):
        yield output
        return
    path = Path(output)
    with writing(path):
        target = Path(os.path.realpath(path))
        existing = target.stat() if os.path.lexists(target) else None
        is_stream = os.path.abspath(path).startswith(_STREAMS)
        is_special = existing is not None and not stat.S_ISREG(existing.st_mode)
        if is_stream or is_special:
            with path.open("ab") as stream:
                yield stream
            return
        temporary = target.with_name(f".kbetl-{os.urandom(8).hex()}.tmp")
        # The existing file may be private, so its replacement starts private.
        mode = 0o600 if existing else 0o666
        with replacing(target, temporary, mode) as file:
            if existing:
                _copy_owner_and_permissions(temporary, existing)
            yield file


def _copy_owner_and_permissions(path: Path, existing: os.stat_result) -> None:
    mode = stat.S_IMODE(existing.st_mode)
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(path, existing.st_uid, -1)
        try:
            os.chown(path, -1, existing.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG  # Another group must not get what was meant for that one.
    path.chmod(mode)
