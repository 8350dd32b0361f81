"""A repository on GitHub, read through the REST API."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

import httpx
import orjson

from etl.core import limits
from etl.core.canonical import blob_id
from etl.core.dates import instant
from etl.core.models import Commit
from etl.core.text import well_formed
from etl.errors import NetworkError, SourceError, UnknownRefError
from etl.fetch.api import Api, NotFoundError
from etl.fetch.archive import read_archive
from etl.fetch.source import Listing, Source, is_below
from etl.fetch.transfer import Answer

T = TypeVar("T")

_FULL_SHA = re.compile(r"[0-9a-f]{40}")
_NEEDS_TOKEN = "(a private one needs GITHUB_TOKEN)"


class _Tree(NamedTuple):
    found: Listing
    folders: dict[str, str]
    truncated: bool


class GitHub(Source):
    is_remote = is_metered = True

    def __init__(self, repository: str, api: Api) -> None:
        self.name = self.origin = self.repository = repository
        self._api = api
        self._url = f"{api.url}/repos/{repository}"
        self._oversized: set[str] = set()
        self._seen: dict[str, Commit] = {}
        self._head: Commit | None = None
        self._archived: set[str] = set()
        self._held: dict[str, bytes | None] = {}

    def close(self) -> None:
        self._api.close()

    def resolve(self, ref: str | None) -> Commit:
        """Return the commit that a ref names. None means the default branch, asked for once."""
        if ref is None:
            if self._head is None:
                self._head = self._look_up(None)
            return self._head
        if ref in self._seen:
            return self._seen[ref]
        return self._look_up(ref)

    def is_ancestor(self, sha: str, commit: Commit) -> bool:
        """Answer from the commits already seen if they suffice, and else with one request."""
        ancestors = self._known_ancestors(commit)
        if sha in ancestors:
            return True
        has_seen_whole_history = ancestors.issubset(self._seen)
        if has_seen_whole_history or not _FULL_SHA.fullmatch(sha):
            return False
        try:
            return self._merge_base_sha(sha, commit.sha) == sha
        except NotFoundError:
            return False

    def merge_base(self, a: Commit, b: Commit) -> Commit | None:
        """Ask GitHub for the newest commit that both descend from, if there is one."""
        try:
            return self.resolve(self._merge_base_sha(a.sha, b.sha))
        except NotFoundError:
            return None

    def log(self, sha: str | None, path: str) -> Iterator[Commit]:
        return self._commits(sha, path=path, per_page="100")

    def tree(self, commit: Commit, paths: Sequence[str]) -> Listing:
        listing = Listing({}, {})
        for part in self._walk(commit.tree, "", paths):
            for whole, found in zip(listing, part, strict=True):
                whole.update(item for item in found.items() if is_below(item[0], paths))
        return listing

    def overview(self, commit: Commit) -> Listing:
        return self._listing(commit.tree, "", recursive=True).found

    def prefetch(
        self, commit: Commit, needed: Mapping[str, str], beside: Mapping[str, str]
    ) -> None:
        # The archive costs one API request, as a single file does.
        if commit.sha not in self._archived and len(self._lacking(needed)) > 1:
            self._archived.add(commit.sha)
            wanted = self._lacking({**beside, **needed})
            for path, data in self._archive(commit, wanted).items():
                self._held[wanted[path]] = data

    def blob(self, commit: Commit, path: str, blob: str) -> bytes | None:
        if self._too_large(path, blob):
            return None
        if blob not in self._held:
            self._held[blob] = self._blob(path, blob)
        return self._held[blob]

    def _look_up(self, ref: str | None) -> Commit:
        """Ask GitHub for the commit that a ref names."""
        # Its parents are often wanted next, and come at no cost.
        commit = next(self._commits(ref, per_page="5"), None)
        if commit is None:
            raise SourceError(f"{self.name} has no commits")
        return commit

    def _known_ancestors(self, commit: Commit) -> set[str]:
        """Collect the commit's sha, and those that its parents lead to without a request."""
        ancestors = {commit.sha}
        pending = list(commit.parents)
        while pending:
            sha = pending.pop()
            if sha not in ancestors:
                ancestors.add(sha)
                if sha in self._seen:
                    pending.extend(self._seen[sha].parents)
        return ancestors

    def _merge_base_sha(self, a: str, b: str) -> str:
        """Ask GitHub to compare two commits. Unknown or unrelated ones raise NotFoundError."""

        def read(document: Any, response: httpx.Response) -> str:
            return _sha(document["merge_base_commit"]["sha"])

        return self._json(f"{self._url}/compare/{a}...{b}?per_page=1", read)

    def _lacking(self, files: Mapping[str, str]) -> dict[str, str]:
        return {
            path: blob
            for path, blob in files.items()
            if blob not in self._held and not self._too_large(path, blob)
        }

    def _too_large(self, path: str, blob: str) -> bool:
        return f"{blob} {path}" in self._oversized

    def _commits(self, ref: str | None, **query: str) -> Iterator[Commit]:
        pinned = {"sha": well_formed(ref)} if ref else {}
        url: str | None = f"{self._url}/commits?{urlencode(pinned | query)}"
        seen: set[str] = set()
        while url:
            try:
                commits, following = self._json(url, _commit_page)
            except NotFoundError:
                if seen:
                    raise
                private = "that the token may read" if self._api.has_token else _NEEDS_TOKEN
                absent = f"no repository {self.name} {private}"
                if ref:
                    raise UnknownRefError(f"unknown ref '{ref}', or GitHub has {absent}") from None
                raise SourceError(f"GitHub has {absent}, and there is no such folder") from None
            # A push between two pages moves some commits from the first onto the second.
            fresh = [commit for commit in commits if commit.sha not in seen]
            if following and not fresh:
                raise SourceError(f"GitHub's pages of {self.name}'s history run in a circle")
            seen.update(commit.sha for commit in fresh)
            self._seen.update((commit.sha, commit) for commit in fresh)
            yield from fresh
            url = following

    def _walk(self, tree: str, prefix: str, paths: Sequence[str]) -> Iterator[Listing]:
        found, folders, truncated = self._listing(tree, prefix, recursive=True)
        if truncated:
            found, folders, truncated = self._listing(tree, prefix, recursive=False)
            if truncated:
                raise SourceError(
                    f"GitHub cannot list all of {self.name}/{prefix}; clone it and pass --source"
                )
            for folder, subtree in folders.items():
                if is_below(folder, paths) or any(is_below(path, [folder]) for path in paths):
                    yield from self._walk(subtree, folder + "/", paths)
        yield found

    def _listing(self, tree: str, prefix: str, *, recursive: bool) -> _Tree:
        def read(document: Any, response: httpx.Response) -> _Tree:
            listing = _Tree(Listing({}, {}), {}, bool(document.get("truncated")))
            for item in document["tree"]:
                path, sha = prefix + item["path"], _sha(item["sha"])
                if item["type"] == "tree":
                    listing.folders[path] = sha
                else:
                    listing.found.add(path, item.get("mode", ""), sha)
                    if item.get("size", 0) > limits.size_limit(path):
                        self._oversized.add(f"{sha} {path}")
            return listing

        query = "?recursive=1" if recursive else ""
        try:
            return self._json(f"{self._url}/git/trees/{tree}{query}", read)
        except NotFoundError as error:
            raise SourceError(f"cannot list tree {tree[:7]} of {self.name}: {error}") from None

    def _archive(self, commit: Commit, files: Mapping[str, str]) -> dict[str, bytes]:
        def read(answer: Answer) -> dict[str, bytes]:
            if answer.body is None:
                raise SourceError(f"{self.name}'s archive is {limits.over(limits.ARCHIVE_BYTES)}")
            return read_archive(answer.body, files)

        try:
            return self._api.get(f"{self._url}/tarball/{commit.sha}", read, limits.ARCHIVE_BYTES)
        except NotFoundError as error:
            raise SourceError(f"cannot fetch {self.name} at {commit.sha[:7]}: {error}") from None

    def _blob(self, path: str, blob: str) -> bytes | None:
        def read(answer: Answer) -> bytes | None:
            if answer.body is not None and blob_id(answer.body) != blob:
                raise NetworkError(f"{path} does not match its blob id")
            return answer.body

        url, raw = f"{self._url}/git/blobs/{blob}", "application/vnd.github.raw+json"
        try:
            return self._api.get(url, read, limits.size_limit(path), raw)
        except NotFoundError as error:
            raise SourceError(f"cannot fetch {path} from {self.name}: {error}") from None

    def _json(self, url: str, understand: Callable[[Any, httpx.Response], T]) -> T:
        def read(answer: Answer) -> T:
            try:
                return understand(orjson.loads(answer.body or b""), answer.response)
            except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
                raise NetworkError("the answer is not the JSON that GitHub sends") from None

        return self._api.get(url, read, limits.API_ANSWER_BYTES)


def _commit_page(document: Any, response: httpx.Response) -> tuple[list[Commit], str | None]:
    if not isinstance(document, list):
        raise TypeError
    commits = [
        Commit(
            _sha(item["sha"]),
            instant(datetime.fromisoformat(item["commit"]["committer"]["date"])),
            tuple(_sha(parent["sha"]) for parent in item["parents"]),
            _sha(item["commit"]["tree"]["sha"]),
        )
        for item in document
    ]
    link = response.links.get("next")
    return commits, str(response.url.join(link["url"])) if link else None


def _sha(text: str) -> str:
    """These end up in addresses and file names."""
    if not _FULL_SHA.fullmatch(text):
        raise ValueError
    return text
