"""Reads modules on a second core. multiprocessing would cost more to import than it saves."""

import os
import pickle
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from etl.models import Blob
from etl.transform.problems import ProblemReader

_WORTH_A_HELPER = 32


@contextmanager
def reading(reader: ProblemReader, modules: Iterable[Blob]) -> Iterator[None]:
    """Has the modules read by the end of the block, which is the place for a slow import.

    A forked helper works from the front of the list, and after the block this process from its
    back. The results are therefore the same, only later, if the helper is slow or dies.
    """
    unread = list({m.id: m for m in modules if m.id not in reader.results}.values())
    if len(unread) < _WORTH_A_HELPER or not _can_fork():
        yield
        return
    helper = None
    # Unlike a pipe, a file in memory never makes the helper wait for us.
    with open(os.memfd_create("kbetl"), "rb") as channel:
        try:
            with suppress(OSError):
                helper = os.fork() or _help(channel.fileno(), reader, unread)
            yield
            position = 0
            for module in reversed(unread):
                while message := _message(channel.fileno(), position):
                    position += 8 + len(message)
                    reader.results.update(pickle.loads(message))
                reader.read(module)
        finally:
            if helper:
                with suppress(ProcessLookupError, ChildProcessError):
                    os.kill(helper, signal.SIGKILL)
                    os.waitpid(helper, 0)


def _help(channel: int, reader: ProblemReader, modules: list[Blob]) -> NoReturn:
    try:
        # Above all the store's lock, which must end with the process that took it.
        os.closerange(0, channel)
        os.closerange(channel + 1, max(map(int, os.listdir("/proc/self/fd"))) + 1)
        with open(channel, "wb") as file:
            for module in modules:
                message = pickle.dumps({module.id: reader.read(module)})
                file.write(len(message).to_bytes(8) + message)
                file.flush()
    finally:
        os._exit(0)


def _message(channel: int, position: int) -> bytes | None:
    """The helper's next result, if all of it is there."""
    head = os.pread(channel, 8, position)
    size = int.from_bytes(head) if len(head) == 8 else 0
    message = os.pread(channel, size, position + 8) if size else b""
    return message if len(message) == size else None


def _can_fork() -> bool:
    """Forking is safe only without other threads, and only Linux tells of those in libraries."""
    try:
        alone = len(os.listdir("/proc/self/task")) == 1
        return alone and len(os.sched_getaffinity(0)) > 1 and hasattr(os, "memfd_create")
    except (OSError, AttributeError):
        return False
