"""One HTTP exchange, bounded in size and in time."""

import ssl
import threading
import time
from typing import Any, NamedTuple

import httpx

from etl.errors import SourceError

# A download earns more time as it arrives, so a slow line works and a trickle does not.
_SLOWEST_BYTES_PER_SECOND = 16 * 1024
_PROXY_VARIABLES = "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY"
# OpenSSL's names for two ends that cannot agree. Its other failures may be a bad line.
_NO_COMMON_TLS = (
    *("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "UNSUPPORTED_PROTOCOL"),
    *("ALERT_PROTOCOL_VERSION", "ALERT_HANDSHAKE_FAILURE", "UNRECOGNIZED_NAME"),
)


class Answer(NamedTuple):
    response: httpx.Response
    body: bytes | None
    """None when it was longer than the limit."""


def may_pass(status: int) -> bool:
    """501 and 505 say what a server never does, and 511 that the network wants a login."""
    return status in (408, 429) or (status >= 500 and status not in (501, 505, 511))


def host_of(url: httpx.URL) -> str:
    return f"{url.host}:{url.port or (443 if url.scheme == 'https' else 80)}"


class _Route:
    """Whom an exchange last spoke to. httpx's errors do not tell a proxy from the host."""

    def __init__(self, url: httpx.URL) -> None:
        self._host = self._peer = host_of(url)

    def trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(".connect_tcp.started"):
            self._peer = f"{details['host']}:{details['port']}"
        elif event.endswith(".send_request_headers.started"):
            origin = details["request"].url.origin
            self._peer = f"{origin.host.decode()}:{origin.port}"
        elif event in ("proxy.start_tls.started", "socks.start_tls.started"):
            self._peer = self._host

    def check_answer(self, status: int) -> None:
        if status == 407:
            raise self._refusal(status)

    def check_failure(self, error: Exception) -> None:
        """Raises if waiting cannot help."""
        if isinstance(error, httpx.ProxyError):
            status = str(error).partition(" ")[0]
            if status.isdigit() and not may_pass(int(status)):
                raise self._refusal(int(status))
        proxied = self._peer != self._host
        peer = f"the proxy {self._peer}" if proxied else self._peer
        cause = _tls_cause(error)
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise SourceError(
                f"the certificate of {peer} is not trusted ({cause.verify_message.rstrip('.')}); "
                "check the address and this machine's clock, or set SSL_CERT_FILE to a file "
                "with the authority that signed it"
            )
        reason = getattr(cause, "reason", None) or ""
        if reason.endswith("CERTIFICATE_REQUIRED") or (
            isinstance(error, httpx.ConnectError) and reason.endswith(_NO_COMMON_TLS)
        ):
            raise SourceError(
                f"cannot agree on TLS with {peer} ({reason}); check the scheme and port in "
                + (_PROXY_VARIABLES if proxied else "--api-url")
            )

    def _refusal(self, status: int) -> SourceError:
        # Not the proxy's own words, which may echo the password.
        said = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
        what = "the user and password" if status == 407 else "the proxy"
        return SourceError(
            f"the proxy {self._peer} answered {said} for {self._host}; "
            f"check {what} in {_PROXY_VARIABLES}, or list the host in NO_PROXY"
        )


def _tls_cause(error: BaseException | None) -> ssl.SSLError | None:
    while error is not None and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error


def exchange(client: httpx.Client, request: httpx.Request, limit: int, timeout: float) -> Answer:
    """Raises SourceError for a connection that is refused for good, and httpx's errors else."""
    route = _Route(request.url)
    request.extensions["trace"] = route.trace
    outcome = _watched(client, request, limit, timeout)
    if isinstance(outcome, Exception):
        route.check_failure(outcome)
        raise outcome
    route.check_answer(outcome.response.status_code)
    return outcome


def _watched(
    client: httpx.Client, request: httpx.Request, limit: int, timeout: float
) -> Answer | Exception:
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
            return httpx.ReadTimeout("the answer came too slowly")
        thread.join(left)
    return outcome[0]
