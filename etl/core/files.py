"""Writes a file whole, or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from etl.errors import StoreError

# These name a descriptor that is open already, whatever they resolve to.
_STREAMS = ("/dev/std", "/dev/fd/", "/proc/")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from None


def write_synced(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path, temporary: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    try:
        with open(temporary, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise


@contextmanager
def output_file(path: Path) -> Iterator[BinaryIO]:
    """A failure leaves the file as it was, and success keeps its permissions and links to it."""
    with writing(path):
        target = Path(os.path.realpath(path))
        old = target.stat() if os.path.lexists(target) else None
        if os.path.abspath(path).startswith(_STREAMS) or (old and not stat.S_ISREG(old.st_mode)):
            with path.open("ab") as stream:
                yield stream
            return
        temporary = target.with_name(f".kbetl-{os.urandom(8).hex()}.tmp")
        with replacing(target, temporary, 0o600 if old else 0o666) as file:
            if old:
                _inherit(temporary, old)
            yield file


def _inherit(path: Path, old: os.stat_result) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(path, old.st_uid, -1)
        try:
            os.chown(path, -1, old.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG  # Another group must not get what was meant for that one.
    path.chmod(mode)
