"""The built-in example: two folders that answer like a repository with two commits."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import orjson

from etl.core.canonical import blob_id
from etl.core.models import SAMPLE, Commit
from etl.errors import UnknownRefError
from etl.fetch.folder import Folder
from etl.fetch.source import Listing, Source

NOTICE = "the sample's figures are made up: nobody measured them"
NOTICE_SENTENCE = f"{NOTICE.capitalize()}."


def _sample_directory() -> Path:
    package = Path(__file__).parents[1]
    installed = package / "sample_data"
    return installed if installed.is_dir() else package.parent / "fixtures" / "sample"


def sample_results() -> Path:
    return _sample_directory() / "eval_results.json"


class Sample(Source):
    name = "the sample"
    origin = SAMPLE

    def __init__(self) -> None:
        top = _sample_directory()
        self._commits: dict[str, Commit] = {}
        self._folders: dict[str, Folder] = {}
        parents: tuple[str, ...] = ()
        for release, date in orjson.loads((top / "releases.json").read_bytes()).items():
            sha = blob_id(f"{release} {date}".encode())
            self._commits[release] = Commit(sha, date, parents)
            self._folders[sha] = Folder(top / release)
            parents = (sha,)

    def resolve(self, ref: str | None) -> Commit:
        for release, commit in reversed(self._commits.items()):
            if not ref or ref == release or (len(ref) >= 4 and commit.sha.startswith(ref)):
                return commit
        raise UnknownRefError(f"unknown ref '{ref}'; the sample has {', '.join(self._commits)}")

    def is_ancestor(self, sha: str, commit: Commit) -> bool:
        """Tell whether the sha is that of this release or of an earlier one."""
        return any(earlier.sha == sha for earlier in self.log(commit.sha, ""))

    def log(self, sha: str | None, path: str) -> Iterator[Commit]:
        newest = self.resolve(sha)
        return (commit for commit in reversed(self._commits.values()) if commit.date <= newest.date)

    def tree(self, commit: Commit, paths: Sequence[str]) -> Listing:
        return self._folders[commit.sha].tree(commit, paths)

    def overview(self, commit: Commit) -> Listing:
        return self._folders[commit.sha].overview(commit)

    def blob(self, commit: Commit, path: str, blob: str) -> bytes | None:
        return self._folders[commit.sha].blob(commit, path, blob)
