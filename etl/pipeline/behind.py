"""Lets one batch wait for the disk while the next is derived."""

import threading
from collections.abc import Callable
from typing import Self


class Behind:
    """Runs tasks strictly one after another in a thread. A failure surfaces at the next call."""

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._failures: list[BaseException] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._wait()

    def run(self, task: Callable[[], object]) -> None:
        def guarded() -> None:
            try:
                task()
            except BaseException as failure:
                self._failures.append(failure)

        self._wait()
        self._thread = threading.Thread(target=guarded)
        self._thread.start()

    def _wait(self) -> None:
        if self._thread and self._thread.is_alive():
            self._thread.join()
        if self._failures:
            raise self._failures.pop()
