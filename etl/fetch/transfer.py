"""One HTTP exchange, bounded in size and in time."""

import threading
import time
from typing import NamedTuple

import httpx

# A download earns more time as it arrives, so a slow line works and a trickle does not.
_SLOWEST_BYTES_PER_SECOND = 16 * 1024


class Answer(NamedTuple):
    response: httpx.Response
    body: bytes | None
    """None when it was longer than the limit."""


def exchange(client: httpx.Client, request: httpx.Request, limit: int, timeout: float) -> Answer:
    """httpx times each read and not their sum, so the exchange runs in a thread that we watch."""
    body = bytearray()
    outcome: list[Answer | Exception] = []
    abandoned = threading.Event()

    def receive() -> None:
        try:
            response = client.send(request, stream=True)
            try:
                for chunk in response.iter_bytes():
                    body.extend(chunk)
                    if len(body) > limit or abandoned.is_set():
                        break
            finally:
                response.close()
            outcome.append(Answer(response, bytes(body) if len(body) <= limit else None))
        except Exception as error:
            outcome.append(error)

    thread = threading.Thread(target=receive, daemon=True)
    deadline = time.monotonic() + timeout
    thread.start()
    while thread.is_alive():
        left = deadline + len(body) / _SLOWEST_BYTES_PER_SECOND - time.monotonic()
        if left <= 0:
            abandoned.set()
            raise httpx.ReadTimeout("the answer came too slowly")
        thread.join(left)
    if isinstance(outcome[0], Exception):
        raise outcome[0]
    return outcome[0]
