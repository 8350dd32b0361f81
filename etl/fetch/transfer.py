"""One HTTP exchange, bounded in size and in time."""

import ssl
import threading
import time
from contextlib import closing
from typing import Any, NamedTuple

import httpx

from etl.errors import SourceError

# A download earns more time as it arrives, so a slow line works and a trickle does not.
_SLOWEST_BYTES_PER_SECOND = 16 * 1024
_PROXY_VARIABLES = "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY"
# OpenSSL's names for two ends that cannot agree. Its other failures may be a bad line.
_NO_COMMON_TLS = (
    "WRONG_VERSION_NUMBER",
    "RECORD_LAYER_FAILURE",
    "UNSUPPORTED_PROTOCOL",
    "ALERT_PROTOCOL_VERSION",
    "ALERT_HANDSHAKE_FAILURE",
    "UNRECOGNIZED_NAME",
)


class Answer(NamedTuple):
    """A server's response and its body."""

    response: httpx.Response
    body: bytes | None
    """None when the body was longer than the limit."""


def is_retryable(status: int) -> bool:
    """Tell whether an HTTP status reports trouble that may be over by the next attempt."""
    if status in (408, 429):
        return True
    # 501 and 505 say what a server never does, and 511 that the network wants a login.
    return status >= 500 and status not in (501, 505, 511)


def host_and_port(url: httpx.URL) -> str:
    """Name a server as `host:port`, without the path or query, which may hold a secret."""
    default_port = 443 if url.scheme == "https" else 80
    return f"{url.host}:{url.port or default_port}"


class _Route:
    """The server or proxy that an exchange last spoke to.

    httpx's errors do not tell a proxy from the host, and our messages must.
    """

    def __init__(self, url: httpx.URL) -> None:
        self._host = self._peer = host_and_port(url)

    def trace(self, event: str, details: dict[str, Any]) -> None:
        """Note whom httpx is speaking to. httpx calls this at each step of an exchange."""
        if event.endswith(".connect_tcp.started"):
            self._peer = f"{details['host']}:{details['port']}"
        elif event.endswith(".send_request_headers.started"):
            origin = details["request"].url.origin
            self._peer = f"{origin.host.decode()}:{origin.port}"
        elif event in ("proxy.start_tls.started", "socks.start_tls.started"):
            self._peer = self._host

    def check_failure(self, error: Exception) -> None:
        """Raise SourceError if trying again cannot help: a proxy refuses, or TLS fails for good."""
        if isinstance(error, httpx.ProxyError):
            status, _, _ = str(error).partition(" ")
            if status.isdigit() and not is_retryable(int(status)):
                raise self.proxy_refusal(int(status))
        proxied = self._peer != self._host
        peer = f"the proxy {self._peer}" if proxied else self._peer
        cause = _find_tls_error(error)
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise SourceError(
                f"The certificate of {peer} is not trusted ({cause.verify_message.rstrip('.')}). "
                "Check the address and this machine's clock, or set SSL_CERT_FILE to a file "
                "with the authority that signed the certificate."
            )
        reason = getattr(cause, "reason", None) or ""
        wants_client_certificate = reason.endswith("CERTIFICATE_REQUIRED")
        no_common_tls = isinstance(error, httpx.ConnectError) and reason.endswith(_NO_COMMON_TLS)
        if wants_client_certificate or no_common_tls:
            setting = _PROXY_VARIABLES if proxied else "--api-url"
            raise SourceError(
                f"kbetl cannot agree on TLS with {peer} ({reason}). "
                f"Check the scheme and port in {setting}."
            )

    def proxy_refusal(self, status: int) -> SourceError:
        """Build the error for a proxy that will not pass the request on."""
        # Not the proxy's own words, which may echo the password.
        said = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
        what = "the user and password" if status == 407 else "the proxy"
        return SourceError(
            f"The proxy {self._peer} answered {said} for {self._host}. "
            f"Check {what} in {_PROXY_VARIABLES}, or list the host in NO_PROXY."
        )


def _find_tls_error(error: BaseException | None) -> ssl.SSLError | None:
    """Return the TLS error among an error and its causes, if there is one."""
    while error is not None and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error


def exchange(client: httpx.Client, request: httpx.Request, limit: int, timeout: float) -> Answer:
    """Send one request, and read at most `limit` bytes of the answer.

    A connection that is refused for good raises SourceError. Other failures raise httpx's errors.
    """
    route = _Route(request.url)
    request.extensions["trace"] = route.trace
    outcome = _send_with_deadline(client, request, limit, timeout)
    # Not in an `except`, whose traceback would show a proxy's words, and so its password.
    if isinstance(outcome, Exception):
        route.check_failure(outcome)
        raise outcome
    if outcome.response.status_code == 407:
        raise route.proxy_refusal(407)
    return outcome


def _send_with_deadline(
    client: httpx.Client, request: httpx.Request, limit: int, timeout: float
) -> Answer | Exception:
    """Send a request, and return its answer or the error that ended it.

    httpx times each read and not their sum, so the exchange runs in a thread that we watch.
    """
    body = bytearray()
    outcome: list[Answer | Exception] = []
    abandoned = threading.Event()

    def receive() -> None:
        try:
            with closing(client.send(request, stream=True)) as response:
                for chunk in response.iter_bytes():
                    body.extend(chunk)
                    if len(body) > limit or abandoned.is_set():
                        break
            outcome.append(Answer(response, bytes(body) if len(body) <= limit else None))
        except Exception as error:
            outcome.append(error)

    thread = threading.Thread(target=receive, daemon=True)
    deadline = time.monotonic() + timeout
    thread.start()
    while thread.is_alive():
        seconds_earned = len(body) / _SLOWEST_BYTES_PER_SECOND
        seconds_left = deadline + seconds_earned - time.monotonic()
        if seconds_left <= 0:
            abandoned.set()
            return httpx.ReadTimeout("the answer came too slowly")
        thread.join(seconds_left)
    return outcome[0]
