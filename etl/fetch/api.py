"""Requests to GitHub's API: the token, redirects, retries and rate limits."""

import math
import re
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
from etl.fetch.source import GitHubMemory
from etl.fetch.token import BadTokenError, read_token
from etl.fetch.transfer import Answer, exchange, host_and_port, is_retryable

T = TypeVar("T")

JSON = "application/vnd.github+json"
_HEADERS = {"User-Agent": "kbetl", "X-GitHub-Api-Version": "2022-11-28"}
_MAX_ATTEMPTS = 5
_MAX_REDIRECTS = 5
# Seconds to wait for a rate limit that names no time. The wait doubles with each refusal.
_SECONDARY_WAIT = 60
_LONGEST_DELAY = 366 * 86_400
_BACKOFF = tenacity.wait_exponential(multiplier=0.25) + tenacity.wait_random(0, 0.1)


class NotFoundError(SourceError):
    """A 404 or 422, which only the caller can put into words."""


class _ThrottledError(NetworkError):
    """A rate limit's refusal, with the seconds to wait before asking again."""

    def __init__(self, seconds: float) -> None:
        super().__init__("GitHub keeps answering that a rate limit is reached")
        self.seconds = min(max(seconds, 1), _LONGEST_DELAY)


class Api:
    """A client for GitHub's API that waits at most `max_wait` seconds in all between retries."""

    def __init__(self, url: str, max_wait: float, timeout: float, say: Callable[[str], None]):
        self.url = _parse_base_url(url)
        self._token_variable, self._token = read_token()
        self.has_token = bool(self._token)
        self._secondary_wait = _SECONDARY_WAIT
        self.memory = GitHubMemory()
        self._max_wait = max_wait
        self._new_addresses: dict[str, str] = {}
        self._timeout = timeout
        self._say = say
        try:
            self._client = httpx.Client(headers=_HEADERS, timeout=timeout)
        except (ValueError, httpx.InvalidURL):
            # httpx's message quotes parts of the address, which may be the password.
            raise SourceError(
                "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY holds an address that cannot "
                "be used. Check the proxy variables."
            ) from None
        except (ImportError, OSError) as error:
            raise SourceError(
                f"A connection cannot be set up ({error}). "
                "Check the proxy and certificate variables."
            ) from None

    def close(self) -> None:
        """Close the connections that are kept open between requests."""
        self._client.close()

    def has_moved(self, repository_url: str) -> bool:
        """Tell whether GitHub has given the repository at this address a new one."""
        return repository_url in self._new_addresses

    def get(self, url: str, read: Callable[[Answer], T], limit: int, accept: str = JSON) -> T:
        """Fetch an address, with retries, and return what `read` makes of the answer.

        `limit` is the most bytes to accept. `read` may raise NetworkError to have the request
        sent again.
        """
        self._secondary_wait = _SECONDARY_WAIT
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(NetworkError),
            stop=tenacity.stop_after_attempt(_MAX_ATTEMPTS),
            wait=self._seconds_before_retry,
            reraise=True,
        )
        try:
            return retrying(lambda: read(self._follow_redirects(url, limit, accept)))
        except NetworkError as error:
            cause = f"kbetl cannot reach GitHub at {self.url}: {error.message.rstrip('.')}."
            raise NetworkError(
                f"{cause} Try again later, or work offline with --source sample, or with a clone "
                "as --source or as `clone` in a sync's list."
            ) from None

    def _seconds_before_retry(self, state: tenacity.RetryCallState) -> float:
        """Choose how long to wait, and raise if a rate limit outlasts the time that is left."""
        error = state.outcome.exception() if state.outcome else None
        wait_left = max(self._max_wait - self.memory.seconds_waited, 0)
        if not isinstance(error, _ThrottledError):
            seconds = min(_BACKOFF(state), wait_left)
        elif error.seconds > wait_left or state.attempt_number == _MAX_ATTEMPTS:
            back = from_epoch(math.ceil(time.time() + error.seconds)).replace(".000", "")
            advice = "" if self.has_token else ", or set GITHUB_TOKEN for a higher limit"
            raise RateLimitError(f"GitHub's rate limit is reached. Come back at {back}{advice}.")
        else:
            seconds = error.seconds
            self._say(f"GitHub's rate limit is reached. Waiting {seconds:.0f} s.")
        self.memory.seconds_waited += seconds
        return seconds

    def _follow_redirects(self, address: str, limit: int, accept: str) -> Answer:
        """Request an address, follow its redirects, and return the final, successful answer."""
        try:
            url = self._current_address(address)
            request = self._client.build_request("GET", url, headers={"Accept": accept})
            # httpx's follow_redirects would read a redirect's body whole, past any size limit.
            for _ in range(_MAX_REDIRECTS + 1):
                answer = self._send(request, limit)
                redirect = answer.response.next_request
                if redirect is None:
                    self._check_status(answer)
                    return answer
                if answer.response.status_code == 301:
                    self._remember_move(request.url, redirect.url)
                request = redirect
        except (httpx.LocalProtocolError, httpx.UnsupportedProtocol, httpx.InvalidURL) as error:
            raise SourceError(
                f"kbetl cannot follow GitHub's answer ({self._redact(error)})."
            ) from None
        except httpx.HTTPError as error:
            raise NetworkError(self._redact(error) or type(error).__name__) from None
        raise SourceError(f"GitHub at {self.url} redirected more than {_MAX_REDIRECTS} times.")

    def _current_address(self, address: str) -> str:
        """Replace a renamed repository's part of an address, which saves the redirect."""
        for old, new in self._new_addresses.items():
            if address.startswith(old + "/"):
                return new + address.removeprefix(old)
        return address

    def _remember_move(self, old: httpx.URL, new: httpx.URL) -> None:
        """Note a repository's new address, if the same call lies there on the API's own server."""
        call_to_repository = re.compile(
            f"({re.escape(str(self.url))}/(?:repos/[^/?]+|repositories)/[^/?]+)(/[^?]*)"
        )
        before = call_to_repository.match(str(old))
        after = call_to_repository.match(str(new))
        if before and after and before[1] != after[1] and before[2] == after[2]:
            self._new_addresses[before[1]] = after[1]

    def _send(self, request: httpx.Request, limit: int) -> Answer:
        """Send one request. The token goes only to the API's own server."""
        if self.url.scheme == "https" and request.url.scheme != "https":
            raise SourceError(f"GitHub at {self.url} pointed to an address that is not https.")
        request.headers.pop("Authorization", None)
        if self._token and _origin(request.url) == _origin(self.url):
            request.headers["Authorization"] = f"Bearer {self._token}"
        return exchange(self._client, request, limit, self._timeout)

    def _check_status(self, answer: Answer) -> None:
        """Raise the error that fits the answer's status, unless that is 200."""
        status = answer.response.status_code
        if status == 200:
            return
        message = _error_message(answer)
        said = f"{status} {self._redact(message)}".strip()
        if status in (403, 429):
            seconds = self._rate_limit_delay(answer.response, message)
            if seconds is not None:
                raise _ThrottledError(seconds)
        if is_retryable(status):
            raise NetworkError(f"the server answered {said}")
        if status in (404, 422):
            raise NotFoundError(f"GitHub answered {said.rstrip('.')}.")
        if _origin(answer.response.url) != _origin(self.url):
            # No token goes there, so none can be at fault.
            raise SourceError(
                f"GitHub pointed to {host_and_port(answer.response.url)}, which answered {said}."
            )
        if status == 401:
            raise BadTokenError(f"GitHub answered {said}. Check {self._token_variable}.")
        if status == 409:
            raise SourceError(f"GitHub answered {said}. The repository is empty.")
        raise SourceError(f"GitHub answered {said.rstrip('.')}.")

    def _rate_limit_delay(self, response: httpx.Response, message: str) -> float | None:
        """Return the seconds that GitHub wants us to wait, or None if this is no rate limit."""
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

    def _redact(self, said: object) -> str:
        """Make a server's words fit to show: one short line, without an echo of the token."""
        text = str(said)
        if self._token:
            text = text.replace(self._token, "[token]")
        return shorten(" ".join(text.split()), 200)


def _parse_base_url(text: str) -> httpx.URL:
    """Parse --api-url, and refuse it without quoting it, since it may hold a password."""
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text.rstrip("/"))
        if url.scheme in ("http", "https") and url.host and not url.userinfo and not url.query:
            return url
    raise UsageError("--api-url must be an http or https address without a password or a query.")


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _error_message(answer: Answer) -> str:
    """Return the message in GitHub's JSON, or else the reason on the status line."""
    try:
        return str(orjson.loads(answer.body or b"")["message"])
    except (ValueError, LookupError, TypeError):
        return answer.response.reason_phrase
