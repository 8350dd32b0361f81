"""The interface that every source answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from etl.core.models import Commit

_NO_FILES = {"120000": "a symbolic link", "160000": "a submodule"}


class Listing(NamedTuple):
    """The blob id of each file, and what each path is that is no file."""

    files: dict[str, str]
    others: dict[str, str]

    def add(self, path: str, mode: str, blob: str) -> None:
        if mode in _NO_FILES:
            self.others[path] = _NO_FILES[mode]
        else:
            self.files[path] = blob


class Source(ABC):
    """Paths are from the top of the repository, with forward slashes."""

    name: str
    """How messages refer to it."""
    origin: str
    repository: str | None = None
    """The `owner/repo` that manifests cite."""
    work_tree: Path | None = None
    is_remote = False
    """Whether files come from elsewhere, so that it pays to ask for many at once."""
    is_metered = False
    """Whether each question counts against a rate limit."""

    @abstractmethod
    def resolve(self, ref: str | None) -> Commit:
        """The commit that a ref names; None means the default branch."""

    def default_head(self) -> Commit:
        """Return the head of the default branch, whichever branch is checked out."""
        return self.resolve(None)

    @abstractmethod
    def is_ancestor(self, sha: str, commit: Commit) -> bool:
        """Tell whether the commit with this full sha is `commit` or one of its ancestors.

        A sha that the source does not know, as after a force-push, is no ancestor.
        """

    @abstractmethod
    def log(self, sha: str | None, path: str) -> Iterator[Commit]:
        """The commits that touched a path, newest first, as `git log -- path` lists them."""

    @abstractmethod
    def tree(self, commit: Commit, paths: Sequence[str]) -> Listing:
        """What is at or below one of these paths."""

    @abstractmethod
    def blob(self, commit: Commit, path: str, blob: str) -> bytes | None:
        """A file's bytes, checked against its id. None stands for a file over its limit."""

    @abstractmethod
    def overview(self, commit: Commit) -> Listing:
        """Whatever can be listed cheaply, to suggest a --root."""

    def prefetch(  # noqa: B027 - most sources read single files as fast
        self, commit: Commit, needed: Mapping[str, str], beside: Mapping[str, str]
    ) -> None:
        """Get these files at once, and those beside them too if that costs nothing more."""

    def blobs(self, commit: Commit, files: Sequence[tuple[str, str]]) -> list[bytes | None]:
        """As `blob`, for each path and id."""
        return [self.blob(commit, path, blob) for path, blob in files]

    def merge_base(self, a: Commit, b: Commit) -> Commit | None:
        """The newest commit that both descend from. In a line of commits, that is the older."""
        return min(a, b, key=lambda commit: commit.date)

    def remotes(self) -> dict[str, str]:
        """A clone's remotes, with their addresses."""
        return {}

    def is_cut_off(self, commit: Commit) -> bool:
        """Whether the history before this commit is missing, as in a shallow clone."""
        return False

    def modified_at(self, path: str) -> str:
        """A file's own time, in a source whose commit has no date."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027 - most sources hold nothing open
        pass


def is_below(path: str, tops: Sequence[str]) -> bool:
    return any(path == top or path.startswith(top + "/") for top in tops)
