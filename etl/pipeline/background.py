"""Reads modules on a second core while this process gets on with imports and manifests."""

import os
import pickle
import signal
from collections.abc import Iterable
from contextlib import suppress

from etl.models import Blob, Problem
from etl.transform.problems import ProblemReader

_WORTH_A_PROCESS = 32


class BackgroundReader(ProblemReader):
    """A forked helper works from the front of the queue, and we from its back when we would wait.

    The results are therefore the same, only later, if the helper is slow, dies or cannot start.
    multiprocessing would cost more to import than the helper saves.
    """

    def __init__(self) -> None:
        super().__init__()
        self._queue: dict[str, Blob] = {}
        self._helper: tuple[int, int] | None = None
        self._received = bytearray()

    def expect(self, modules: Iterable[Blob]) -> None:
        self.close()
        unread = {m.id: m for m in modules if m.data is not None and m.id not in self.results}
        if len(unread) >= _WORTH_A_PROCESS and _can_fork():
            with suppress(OSError):
                self._helper = self._fork(unread.values())
                self._queue = unread

    def read(self, module: Blob) -> Problem | str:
        while module.id in self._queue:
            if not self._receive():
                super().read(self._queue.popitem()[1])
        return super().read(module)

    def close(self) -> None:
        if self._helper:
            process, pipe = self._helper
            os.close(pipe)
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)
        self._helper, self._queue, self._received = None, {}, bytearray()

    def _fork(self, modules: Iterable[Blob]) -> tuple[int, int]:
        reading, writing = os.pipe()
        if process := os.fork():
            os.close(writing)
            os.set_blocking(reading, False)
            return process, reading
        try:
            # Above all the store's lock, which must end with the process that took it.
            os.closerange(0, writing)
            os.closerange(writing + 1, max(map(int, os.listdir("/proc/self/fd"))) + 1)
            with open(writing, "wb") as pipe:
                for module in modules:
                    message = pickle.dumps((module.id, super().read(module)))
                    pipe.write(len(message).to_bytes(4) + message)
                    pipe.flush()
        finally:
            os._exit(0)

    def _receive(self) -> bool:
        """Takes in what the helper has finished. False if that is nothing."""
        data = b""
        with suppress(BlockingIOError):
            data = os.read(self._helper[1], 1 << 16) if self._helper else b""
        self._received += data
        while len(self._received) >= (end := 4 + int.from_bytes(self._received[:4])):
            blob, result = pickle.loads(self._received[4:end])
            del self._received[:end]
            self.results[blob] = result
            self._queue.pop(blob, None)
        return bool(data)


def _can_fork() -> bool:
    """Forking is safe only without other threads, and only Linux tells of those in libraries."""
    try:
        return len(os.listdir("/proc/self/task")) == 1 and len(os.sched_getaffinity(0)) > 1
    except (OSError, AttributeError):
        return False
