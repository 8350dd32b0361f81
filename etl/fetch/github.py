"""A repository on GitHub, read through the REST API."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from sys import intern
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

import httpx
import orjson

from etl.core import limits
from etl.core.advice import NEEDS_A_CLONE
from etl.core.canonical import blob_id
from etl.core.dates import instant
from etl.core.models import Commit
from etl.core.text import well_formed
from etl.errors import NetworkError, SourceError, UnknownRefError
from etl.fetch.api import Api, NotFoundError
from etl.fetch.archive import read_archive
from etl.fetch.source import GitHubMemory, Listing, Source, is_below, overlaps
from etl.fetch.transfer import Answer

T = TypeVar("T")

_FULL_SHA = re.compile(r"[0-9a-f]{40}")
_RAW_BYTES = "application/vnd.github.raw+json"
_NEEDS_TOKEN = "(a private one needs GITHUB_TOKEN)"


class _TreeAnswer(NamedTuple):
    """GitHub's listing of one tree, which it truncates if the tree is very large."""

    listing: Listing
    folders: dict[str, str]
    """The tree id of each folder."""
    truncated: bool


class GitHub(Source):
    """A repository on GitHub. Requests are rationed, so commits and files are remembered."""

    is_remote = True
    is_metered = True

    def __init__(self, repository: str, api: Api, memory: GitHubMemory) -> None:
        self.name = self.origin = self.repository = repository
        self._api = api
        self._url = f"{api.url}/repos/{repository}"
        self._memory = api.memory = memory
        # The memory also holds other repositories' commits. These are known to be in this one.
        self._own_shas: set[str] = set()
        self._look_up_once = cache(self._look_up)
        self._archives_requested: set[str] = set()

    @property
    def has_moved(self) -> bool:
        """Whether a request has been redirected to the repository's new address."""
        return self._api.has_moved(self._url)

    def close(self) -> None:
        """Close the connections to GitHub."""
        self._api.close()

    def resolve(self, ref: str | None) -> Commit:
        """Return the commit that a ref names, asked for once. None means the default branch."""
        if ref in self._own_shas and ref in self._memory.commits:
            commit = self._memory.commits[ref]
            self._remember_commit(commit)
            return commit
        return self._look_up_once(ref)

    def is_ancestor(self, sha: str, commit: Commit) -> bool:
        """Answer from the commits already seen if they suffice, and else with one request."""
        ancestors = self._known_ancestors(commit)
        if sha in ancestors:
            return True
        has_seen_whole_history = ancestors.issubset(self._memory.commits)
        if has_seen_whole_history or not _FULL_SHA.fullmatch(sha):
            return False
        return self._merge_base_sha(sha, commit.sha) == sha

    def merge_base(self, a: Commit, b: Commit) -> Commit | None:
        """Ask GitHub for the newest commit that both descend from, if there is one."""
        sha = self._merge_base_sha(a.sha, b.sha)
        return self.resolve(sha) if sha else None

    def log(self, sha: str | None, path: str) -> Iterator[Commit]:
        """Yield the commits that touched a path, newest first, at one request a hundred."""
        return self._list_commits(sha, path=path, per_page="100")

    def tree(self, commit: Commit, paths: Sequence[str]) -> Listing:
        """List what lies at or below these paths, in one request unless the tree is huge."""
        key = commit.tree, frozenset(paths)
        if key not in self._memory.listings:
            self._memory.listings[key] = self._list_paths(commit.tree, paths)
        return self._memory.listings[key]

    def overview(self, commit: Commit) -> Listing:
        """List as much of the commit as one request gives."""
        return self._request_tree(commit.tree, "", recursive=True).listing

    def prefetch(
        self, commit: Commit, needed: Mapping[str, str], optional: Mapping[str, str]
    ) -> None:
        """Download the commit's archive, once, if more than one needed file is missing."""
        # The archive costs one API request, as a single file does.
        if commit.sha not in self._archives_requested and len(self._not_downloaded(needed)) > 1:
            self._archives_requested.add(commit.sha)
            wanted = self._not_downloaded({**optional, **needed})
            for path, data in self._download_archive(commit, wanted).items():
                self._memory.blobs[wanted[path]] = data

    def blob(self, commit: Commit, path: str, blob: str) -> bytes | None:
        """Return a file's bytes, downloading it unless it is at hand or over its limit."""
        if (path, blob) in self._memory.oversized:
            return None
        if blob not in self._memory.blobs:
            downloaded = self._download_blob(path, blob)
            if downloaded is None:
                self._memory.oversized.add((path, blob))
                return None
            self._memory.blobs[blob] = downloaded
        data = self._memory.blobs[blob]
        # The same bytes may have come under a path with a higher limit.
        return data if len(data) <= limits.size_limit(path) else None

    def _look_up(self, ref: str | None) -> Commit:
        """Ask GitHub for the commit that a ref names."""
        # Its parents are often wanted next, and come at no cost.
        commit = next(self._list_commits(ref, per_page="5"), None)
        if commit is None:
            raise SourceError(f"{self.name} has no commits.")
        return commit

    def _remember_commit(self, commit: Commit) -> None:
        """Note a commit of this repository, which therefore has the commit's parents too."""
        self._memory.commits[commit.sha] = commit
        self._own_shas.update([commit.sha, *commit.parents])

    def _known_ancestors(self, commit: Commit) -> set[str]:
        """Collect the commit's sha, and those that its parents lead to without a request."""
        ancestors = {commit.sha}
        pending = list(commit.parents)
        while pending:
            sha = pending.pop()
            if sha not in ancestors:
                ancestors.add(sha)
                if sha in self._memory.commits:
                    pending.extend(self._memory.commits[sha].parents)
        return ancestors

    def _merge_base_sha(self, a: str, b: str) -> str | None:
        """Ask GitHub to compare two commits. Unknown or unrelated ones have no merge base."""

        def read(document: Any, response: httpx.Response) -> str:
            return _checked_sha(document["merge_base_commit"]["sha"])

        try:
            return self._request_json(f"{self._url}/compare/{a}...{b}?per_page=1", read)
        except NotFoundError:
            return None

    def _not_downloaded(self, files: Mapping[str, str]) -> dict[str, str]:
        """Select the files that are neither at hand nor too large to download."""
        return {
            path: blob
            for path, blob in files.items()
            if blob not in self._memory.blobs and (path, blob) not in self._memory.oversized
        }

    def _list_commits(self, ref: str | None, **query: str) -> Iterator[Commit]:
        """Yield the commits from a ref backwards, requesting each page only when it is reached."""
        start = {"sha": well_formed(ref)} if ref else {}
        url: str | None = f"{self._url}/commits?{urlencode(start | query)}"
        yielded: set[str] = set()
        while url:
            try:
                commits, next_url = self._request_json(url, _parse_commit_page)
            except NotFoundError:
                if yielded:
                    raise
                raise self._not_found_error(ref) from None
            # A push between two pages moves some commits from the first onto the second.
            new_commits = [commit for commit in commits if commit.sha not in yielded]
            if next_url and not new_commits:
                raise SourceError(f"GitHub's pages of {self.name}'s history run in a circle.")
            for commit in new_commits:
                yielded.add(commit.sha)
                self._remember_commit(commit)
            yield from new_commits
            url = next_url

    def _not_found_error(self, ref: str | None) -> SourceError:
        """Build the error for a 404, which may mean the ref, the repository or the token."""
        private = "that the token may read" if self._api.has_token else _NEEDS_TOKEN
        absent = f"no repository {self.name} {private}"
        if ref:
            return UnknownRefError(
                f"{self.name} has no branch, tag or commit '{ref}', or GitHub has {absent}."
            )
        return SourceError(
            f"GitHub has {absent}. Check the name, and whether you meant a folder. "
            "If a repository in a sync's list is gone for good, take it off the list."
        )

    def _list_paths(self, tree: str, paths: Sequence[str]) -> Listing:
        """Ask GitHub for a tree, and keep what lies at or below these paths."""
        listing = Listing({}, {})
        for part in self._list_in_parts(tree, "", paths):
            for path, blob in part.files.items():
                if is_below(path, paths):
                    # Remembered listings are nearly alike, so they share their names and ids.
                    listing.files[intern(path)] = intern(blob)
            for path, kind in part.others.items():
                if is_below(path, paths):
                    listing.others[path] = kind
        return listing

    def _list_in_parts(self, tree: str, prefix: str, paths: Sequence[str]) -> Iterator[Listing]:
        """Yield listings that cover the paths: one, or one a folder if GitHub truncates that."""
        whole = self._request_tree(tree, prefix, recursive=True)
        if not whole.truncated:
            yield whole.listing
            return
        top = self._request_tree(tree, prefix, recursive=False)
        if top.truncated:
            raise SourceError(f"GitHub cannot list all of {self.name}/{prefix}. {NEEDS_A_CLONE}")
        for folder, subtree in top.folders.items():
            if overlaps(folder, paths):
                yield from self._list_in_parts(subtree, folder + "/", paths)
        yield top.listing

    def _request_tree(self, tree: str, prefix: str, *, recursive: bool) -> _TreeAnswer:
        """List the tree that lies at `prefix`, and note which of its files are too large."""

        def read(document: Any, response: httpx.Response) -> _TreeAnswer:
            answer = _TreeAnswer(Listing({}, {}), {}, bool(document.get("truncated")))
            for item in document["tree"]:
                path = prefix + item["path"]
                sha = _checked_sha(item["sha"])
                if item["type"] == "tree":
                    answer.folders[path] = sha
                else:
                    answer.listing.add(path, item.get("mode", ""), sha)
                    if item.get("size", 0) > limits.size_limit(path):
                        self._memory.oversized.add((path, sha))
            return answer

        query = "?recursive=1" if recursive else ""
        try:
            return self._request_json(f"{self._url}/git/trees/{tree}{query}", read)
        except NotFoundError as error:
            raise SourceError(f"kbetl cannot list {self.name}'s tree {tree[:7]}. {error}") from None

    def _download_archive(self, commit: Commit, files: Mapping[str, str]) -> dict[str, bytes]:
        """Download a commit's tarball, and return the bytes of these files by path."""

        def read(answer: Answer) -> dict[str, bytes]:
            if answer.body is None:
                raise SourceError(
                    f"{self.name}'s archive is {limits.over(limits.ARCHIVE_BYTES)}. {NEEDS_A_CLONE}"
                )
            return read_archive(answer.body, files)

        try:
            return self._api.get(f"{self._url}/tarball/{commit.sha}", read, limits.ARCHIVE_BYTES)
        except NotFoundError as error:
            raise SourceError(
                f"kbetl cannot fetch {self.name} at {commit.sha[:7]}. {error}"
            ) from None

    def _download_blob(self, path: str, blob: str) -> bytes | None:
        """Download one file. Return None if it turns out to be over its limit."""

        def read(answer: Answer) -> bytes | None:
            if answer.body is not None and blob_id(answer.body) != blob:
                raise NetworkError(f"{path} does not match its blob id (git's checksum)")
            return answer.body

        url = f"{self._url}/git/blobs/{blob}"
        try:
            return self._api.get(url, read, limits.size_limit(path), accept=_RAW_BYTES)
        except NotFoundError as error:
            raise SourceError(f"kbetl cannot fetch {path} from {self.name}. {error}") from None

    def _request_json(self, url: str, parse: Callable[[Any, httpx.Response], T]) -> T:
        """Request JSON and parse it. An answer of the wrong shape is requested again."""

        def read(answer: Answer) -> T:
            try:
                return parse(orjson.loads(answer.body or b""), answer.response)
            except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
                raise NetworkError("the answer is not the JSON that GitHub sends") from None

        return self._api.get(url, read, limits.API_ANSWER_BYTES)


def _parse_commit_page(document: Any, response: httpx.Response) -> tuple[list[Commit], str | None]:
    """Return the commits on one page, and the address of the next page if there is one."""
    if not isinstance(document, list):
        raise TypeError
    commits = [_parse_commit(item) for item in document]
    link = response.links.get("next")
    next_url = str(response.url.join(link["url"])) if link else None
    return commits, next_url


def _parse_commit(item: Any) -> Commit:
    author = item["commit"].get("author") or {}
    return Commit(
        sha=_checked_sha(item["sha"]),
        date=_date(item["commit"]["committer"]["date"]),
        parents=tuple(_checked_sha(parent["sha"]) for parent in item["parents"]),
        tree=_checked_sha(item["commit"]["tree"]["sha"]),
        authored=_date(author.get("date")),
    )


def _date(written: str | None) -> str:
    try:
        return instant(datetime.fromisoformat(written or ""))
    except (ValueError, OverflowError):
        return ""


def _checked_sha(text: str) -> str:
    """Refuse anything but a full sha, because shas end up in addresses and file names."""
    if not _FULL_SHA.fullmatch(text):
        raise ValueError
    return text
