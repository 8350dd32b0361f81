"""The interface that every source answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence

from etl.models import Commit


class Source(ABC):
    """Paths are from the top of the repository, with forward slashes."""

    name: str
    """How messages refer to it."""
    origin: str
    repository: str | None = None
    """The `owner/repo` that manifests cite."""

    @abstractmethod
    def resolve(self, ref: str | None) -> Commit:
        """The commit that a ref names; None means the default branch."""

    @abstractmethod
    def log(self, sha: str | None, path: str) -> Iterator[Commit]:
        """The commits that touched a path, newest first, as `git log -- path` lists them."""

    @abstractmethod
    def tree(self, commit: Commit, paths: Sequence[str]) -> dict[str, str]:
        """The blob id of each file at or below one of these paths."""

    @abstractmethod
    def blob(self, commit: Commit, path: str, blob: str) -> bytes | None:
        """A file's bytes, checked against its id. None stands for a file over its limit."""

    @abstractmethod
    def paths(self, commit: Commit) -> list[str]:
        """Whatever paths can be listed cheaply, to suggest a --root."""

    def prefetch(  # noqa: B027 - most sources read single files as fast
        self, commit: Commit, needed: Mapping[str, str], beside: Mapping[str, str]
    ) -> None:
        """Get these files at once, and those beside them too if that costs nothing more."""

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
