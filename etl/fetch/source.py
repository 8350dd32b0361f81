"""The interface that every source answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from etl.core.models import Commit

TIMING_FOLDER = "results/timing"
# git's modes for the entries of a tree that are neither files nor folders.
_KIND_BY_MODE = {"120000": "a symbolic link", "160000": "a submodule"}


class Listing(NamedTuple):
    """The paths found in a commit's tree."""

    files: dict[str, str]
    """The blob id of each file."""
    others: dict[str, str]
    """What each other path is, in words: a symbolic link or a submodule."""

    def add(self, path: str, mode: str, blob: str) -> None:
        """Record a tree's entry as a file or as something else, according to its git mode."""
        if mode in _KIND_BY_MODE:
            self.others[path] = _KIND_BY_MODE[mode]
        else:
            self.files[path] = blob


@dataclass
class GitHubMemory:
    """Answers from GitHub that hold in every repository, since git names things by content.

    The memory says what an id stands for, and never which repository has it.
    """

    commits: dict[str, Commit] = field(default_factory=dict)
    blobs: dict[str, bytes] = field(default_factory=dict)
    listings: dict[tuple[str, frozenset[str]], Listing] = field(default_factory=dict)
    """By tree id and the paths asked for. The rest of a tree may be huge, and is not kept."""
    oversized: set[tuple[str, str]] = field(default_factory=set)
    """The path and blob id of each file that is over the size limit for that path."""
    seconds_waited: float = 0
    """The time spent between retries, which --max-wait limits for all sources together."""


class Source(ABC):
    """A place that holds commits and their files.

    Paths are from the top of the repository, with forward slashes.
    """

    name: str
    """How messages refer to the source."""
    origin: str
    """What a store files its batches under: `owner/repo`, or the word for a folder or sample."""
    repository: str | None = None
    """The `owner/repo` that manifests cite."""
    work_tree: Path | None = None
    """Where a clone's files are checked out, unless the clone is bare."""
    is_shallow = False
    """Whether some of its history is missing."""
    is_remote = False
    """Whether files come from elsewhere, so that it pays to ask for many at once."""
    is_metered = False
    """Whether each question counts against a rate limit."""

    @property
    def has_moved(self) -> bool:
        """Whether GitHub has said that the repository was renamed or transferred."""
        return False

    @abstractmethod
    def resolve(self, ref: str | None) -> Commit:
        """Return the commit that a ref names. None means the source's HEAD."""

    def default_head(self) -> Commit:
        """Return the head of the default branch, whichever branch is checked out."""
        return self.resolve(None)

    def is_ancestor(self, sha: str, commit: Commit) -> bool:
        """Tell whether the commit with this full sha is `commit` or one of its ancestors.

        A sha that the source does not know, as after a force-push, is no ancestor.
        """
        return any(earlier.sha == sha for earlier in self.log(commit.sha, ""))

    @abstractmethod
    def log(self, sha: str | None, path: str) -> Iterator[Commit]:
        """Yield the commits that touched a path, newest first, as `git log sha -- path` does."""

    @abstractmethod
    def tree(self, commit: Commit, paths: Sequence[str]) -> Listing:
        """List what lies at or below any of these paths."""

    @abstractmethod
    def blob(self, commit: Commit, path: str, blob: str) -> bytes | None:
        """Read a file, checked against its blob id. Return None if it is over its size limit."""

    @abstractmethod
    def overview(self, commit: Commit) -> Listing:
        """List as much of the commit as is cheap to list, in order to suggest a --root."""

    def prefetch(  # noqa: B027 - most sources read single files as fast
        self, commit: Commit, needed: Mapping[str, str], optional: Mapping[str, str]
    ) -> None:
        """Download the needed files at once, and the optional ones if that costs nothing more.

        Both mappings go from a path to its blob id.
        """

    def merge_base(self, a: Commit, b: Commit) -> Commit | None:
        """Return the newest commit that both descend from, or None if they are unrelated.

        In a history without branches, that is the older of the two.
        """
        return min(a, b, key=lambda commit: commit.date)

    def remotes(self) -> dict[str, str]:
        """Return the address of each of a clone's remotes, by name."""
        return {}

    def warnings(self) -> list[str]:
        """Warn that the source has other commits than those read. Ask after resolving a ref."""
        return []

    def is_shallow_boundary(self, commit: Commit) -> bool:
        """Tell whether the history before this commit is missing, as in a shallow clone."""
        return False

    def checked_out_at(self, instant: str) -> Commit | None:
        """Return the commit that was checked out then, if a clone's reflog goes back that far."""
        return None

    def modified_at(self, path: str) -> str:
        """Return when a file was last changed. Only a source without commit dates answers."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027 - most sources hold nothing open
        """Release the connections and processes that the source holds."""


def is_below(path: str, tops: Sequence[str]) -> bool:
    """Tell whether a path is one of `tops` or lies inside one of them."""
    return any(path == top or path.startswith(top + "/") for top in tops)


def overlaps(path: str, others: Sequence[str]) -> bool:
    """Tell whether a path is one of the others, lies inside one, or contains one."""
    return is_below(path, others) or any(is_below(other, [path]) for other in others)
