"""Writes a file whole, or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from etl.errors import StoreError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def replacing(path: Path, temporary: Path) -> Iterator[BinaryIO]:
    try:
        with temporary.open("wb") as file:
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
    """A failure halfway leaves a file that was already there as it was."""
    direct = path.is_symlink() or (path.exists() and not path.is_file())
    temporary = path.with_name(f".kbetl-{os.getpid()}.tmp")
    with writing(path), path.open("wb") if direct else replacing(path, temporary) as file:
        yield file
