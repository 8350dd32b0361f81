"""Requests to GitHub's API: the token, redirects, retries and rate limits."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import httpx
import orjson
import tenacity

from etl.core.dates import from_epoch
from etl.core.text import shorten
from etl.errors import NetworkError, RateLimitError, SourceError, UsageError
from etl.fetch.transfer import Answer, exchange, host_of, may_pass

T = TypeVar("T")

JSON = "application/vnd.github+json"
_HEADERS = {"User-Agent": "kbetl", "X-GitHub-Api-Version": "2022-11-28"}
_ATTEMPTS = 5
_REDIRECTS = 5
_SECONDARY_WAIT = 60
_BACKOFF = tenacity.wait_exponential(multiplier=0.25) + tenacity.wait_random(0, 0.1)


class NotFoundError(SourceError):
    """A 404 or 422, which only the caller can put into words."""


class _Throttled(NetworkError):
    def __init__(self, seconds: float) -> None:
        super().__init__("it keeps answering that a rate limit is reached")
        self.seconds = min(max(seconds, 1), 366 * 86400)


class Api:
    def __init__(self, url: str, max_wait: float, timeout: float, say: Callable[[str], None]):
        self.url = _base_url(url)
        self._variable, self._token = _token()
        self.has_token = bool(self._token)
        self._secondary_wait = _SECONDARY_WAIT
        self._wait_left = max_wait
        self._timeout = timeout
        self._say = say
        try:
            self._client = httpx.Client(headers=_HEADERS, timeout=timeout)
        except (ValueError, httpx.InvalidURL):
            # httpx's message quotes parts of the address, which may be the password.
            raise SourceError(
                "check the proxy variables: HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY "
                "holds an address that cannot be used"
            ) from None
        except (ImportError, OSError) as error:
            raise SourceError(f"check the proxy and certificate variables: {error}") from None

    def close(self) -> None:
        self._client.close()

    def get(self, url: str, read: Callable[[Answer], T], limit: int, accept: str = JSON) -> T:
        """`read` runs inside the retry: raising NetworkError there asks for the answer again."""
        self._secondary_wait = _SECONDARY_WAIT
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(NetworkError),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            wait=self._wait,
            reraise=True,
        )
        try:
            return retrying(lambda: read(self._follow(url, limit, accept)))
        except NetworkError as error:
            raise NetworkError(
                f"cannot reach GitHub at {self.url}: {error}; try again later, "
                "or work offline with --source CLONE or --source sample"
            ) from None

    def _wait(self, state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        if not isinstance(error, _Throttled):
            seconds = min(_BACKOFF(state), self._wait_left)
        elif error.seconds > self._wait_left or state.attempt_number == _ATTEMPTS:
            back = from_epoch(math.ceil(time.time() + error.seconds)).replace(".000", "")
            advice = "" if self.has_token else ", or set GITHUB_TOKEN for a higher limit"
            raise RateLimitError(f"GitHub's rate limit is reached; come back at {back}{advice}")
        else:
            seconds = error.seconds
            self._say(f"GitHub's rate limit is reached; waiting {seconds:.0f} s")
        self._wait_left -= seconds
        return seconds

    def _follow(self, address: str, limit: int, accept: str) -> Answer:
        try:
            url = httpx.URL(address)
            for _ in range(_REDIRECTS + 1):
                answer = self._send(url, limit, accept)
                if not answer.response.has_redirect_location:
                    return self._checked(answer)
                url = url.join(answer.response.headers["location"])
        except (httpx.LocalProtocolError, httpx.UnsupportedProtocol, httpx.InvalidURL) as error:
            raise SourceError(f"cannot follow GitHub's answer: {self._safe(error)}") from None
        except httpx.HTTPError as error:
            raise NetworkError(self._safe(error) or type(error).__name__) from None
        raise SourceError(f"GitHub at {self.url} redirected more than {_REDIRECTS} times")

    def _send(self, url: httpx.URL, limit: int, accept: str) -> Answer:
        if self.url.scheme == "https" and url.scheme != "https":
            raise SourceError(f"GitHub at {self.url} pointed to an address that is not https")
        headers = {"Accept": accept}
        if self._token and _origin(url) == _origin(self.url):
            headers["Authorization"] = f"Bearer {self._token}"
        request = self._client.build_request("GET", url, headers=headers)
        return exchange(self._client, request, limit, self._timeout)

    def _checked(self, answer: Answer) -> Answer:
        status = answer.response.status_code
        if status == 200:
            return answer
        message = _message(answer)
        said = f"{status} {self._safe(message)}".strip()
        if status in (403, 429) and (seconds := self._delay(answer.response, message)) is not None:
            raise _Throttled(seconds)
        if may_pass(status):
            raise NetworkError(f"it answered {said}")
        if status in (404, 422):
            raise NotFoundError(f"GitHub answered {said}")
        if _origin(answer.response.url) != _origin(self.url):
            # No token goes there, so none can be at fault.
            raise SourceError(
                f"GitHub pointed to {host_of(answer.response.url)}, which answered {said}"
            )
        if status == 401:
            raise SourceError(f"GitHub answered {said}: check {self._variable}")
        if status == 409:
            raise SourceError(f"GitHub answered {said}: the repository is empty")
        raise SourceError(f"GitHub answered {said}")

    def _delay(self, response: httpx.Response, message: str) -> float | None:
        """How long GitHub wants us to wait, or None if this refusal is no rate limit."""
        headers = response.headers
        with suppress(ValueError, KeyError, OverflowError):
            if "retry-after" in headers:
                return int(headers["retry-after"])
            if headers.get("x-ratelimit-remaining") == "0":
                return int(headers["x-ratelimit-reset"]) - time.time()
            if response.status_code != 429 and "secondary" not in message.lower():
                return None
        seconds = self._secondary_wait
        self._secondary_wait *= 2
        return seconds

    def _safe(self, said: object) -> str:
        """A server may echo the token, so nothing that it sent is shown unfiltered."""
        text = str(said).replace(self._token, "[token]") if self._token else str(said)
        return shorten(" ".join(text.split()), 200)


def _base_url(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text.rstrip("/"))
        if url.scheme in ("http", "https") and url.host and not (url.userinfo or url.query):
            return url
    raise UsageError("--api-url must be an http or https address without a password or a query")


def _token() -> tuple[str, str]:
    """The variable to name in messages, and the token if there is one."""
    for variable in ("GITHUB_TOKEN", "GH_TOKEN"):
        if token := os.environ.get(variable, "").strip():
            if not all("!" <= character <= "~" for character in token):
                raise SourceError(f"{variable} holds a space or a character that no token has")
            return variable, token
    return "GITHUB_TOKEN", ""


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _message(answer: Answer) -> str:
    try:
        return str(orjson.loads(answer.body or b"")["message"])
    except (ValueError, LookupError, TypeError):
        return answer.response.reason_phrase
