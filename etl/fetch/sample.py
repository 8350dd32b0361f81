"""The built-in example: two folders that answer like a repository with two commits."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import orjson

from etl.core.canonical import blob_id
from etl.core.models import SAMPLE, Commit
from etl.core.packaged import packaged
from etl.errors import UnknownRefError
from etl.fetch.folder import Folder
from etl.fetch.source import Listing, Source

_SHORTEST_SHA = 4


def sample_results() -> Path:
    """Return the path of the made-up evaluation results that come with the sample."""
    return packaged("sample_data/eval_results.json")


class Sample(Source):
    """The made-up releases that come with kbetl, each a folder that poses as a commit."""

    name = "the sample"
    origin = SAMPLE

    def __init__(self) -> None:
        top = packaged("sample_data")
        self._commits: dict[str, Commit] = {}
        self._folders: dict[str, Folder] = {}
        parents: tuple[str, ...] = ()
        for release, date in orjson.loads((top / "releases.json").read_bytes()).items():
            sha = blob_id(f"{release} {date}".encode())
            self._commits[release] = Commit(sha, date, parents)
            self._folders[sha] = Folder(top / release)
            parents = (sha,)

    def resolve(self, ref: str | None) -> Commit:
        """Find a release by its name or the start of its sha. None means the newest."""
        for release, commit in reversed(self._commits.items()):
            if not ref or ref == release:
                return commit
            if len(ref) >= _SHORTEST_SHA and commit.sha.startswith(ref):
                return commit
        raise UnknownRefError(
            f"The sample has no branch, tag or commit '{ref}'. "
            f"The sample has {', '.join(self._commits)}."
        )

    def log(self, sha: str | None, path: str) -> Iterator[Commit]:
        """Yield this release and the earlier ones, newest first, whatever the path."""
        newest = self.resolve(sha)
        return (commit for commit in reversed(self._commits.values()) if commit.date <= newest.date)

    def tree(self, commit: Commit, paths: Sequence[str]) -> Listing:
        """List the files at or below these paths in the release's folder."""
        return self._folders[commit.sha].tree(commit, paths)

    def overview(self, commit: Commit) -> Listing:
        """List the problem modules in the release's folder."""
        return self._folders[commit.sha].overview(commit)

    def blob(self, commit: Commit, path: str, blob: str) -> bytes | None:
        """Read a file from the release's folder."""
        return self._folders[commit.sha].blob(commit, path, blob)
