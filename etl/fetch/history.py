"""Which commit wrote which version of a timing file, found from trees alone."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property, lru_cache
from itertools import takewhile
from typing import NamedTuple

from etl.core.models import Commit, TimingPath
from etl.fetch.release import Releases


class FileVersion(NamedTuple):
    """A timing file as one commit wrote it."""

    position: int
    """Index in `History.commits`. A higher position is earlier in history."""
    commit: Commit
    path: TimingPath
    blob: str


class History:
    """The commits that touched the timing folder, newest first. Trees are fetched on demand."""

    def __init__(self, releases: Releases, sha: str | None) -> None:
        self.releases = releases
        self.head = sha
        self._written: dict[int, list[FileVersion]] = {}
        self.edits_since_authored = cache(self._edits_since_authored)
        self.timings = lru_cache(maxsize=32)(releases.timings)

    @cached_property
    def commits(self) -> list[Commit]:
        """The commits that touched the timing folder, newest first, listed on first use."""
        return list(self.releases.source.log(self.head, self.releases.timing_folder))

    @cached_property
    def linear_length(self) -> int:
        """The number of commits listed before the first merge.

        Each of these inherited its timing files from the next commit in the list.
        """
        for position, commit in enumerate(self.commits):
            if _is_merge(commit):
                return position
        return len(self.commits)

    def inherited_from(self, position: int) -> list[Commit]:
        """Return the commits whose timing files the commit at this position inherited."""
        if position < self.linear_length:
            return self.commits[position + 1 : position + 2]
        # From a merge on, the list interleaves branches, and only real parents can tell.
        return [self.releases.source.resolve(sha) for sha in self.commits[position].parents]

    def written(self, position: int) -> list[FileVersion]:
        """Return the timing files that the commit at this position added or changed."""
        if position not in self._written:
            commit = self.commits[position]
            inherited = [self.timings(earlier) for earlier in self.inherited_from(position)]
            self._written[position] = [
                FileVersion(position, commit, path, blob)
                for path, blob in sorted(self.timings(commit).items())
                if all(timings.get(path) != blob for timings in inherited)
            ]
        return self._written[position]

    def remember(self, position: int, versions: list[FileVersion]) -> None:
        """Record what a commit wrote, so that `written` need not list its tree."""
        self._written[position] = versions

    def versions(self, start: int = 0) -> Iterator[FileVersion]:
        """Yield every version of every timing file from position `start` on, newest first."""
        for position in range(start, len(self.commits)):
            yield from self.written(position)

    def find_writers(self, files: Mapping[TimingPath, str]) -> dict[TimingPath, FileVersion]:
        """Find, for each path, the newest version that has the given blob id."""
        found: dict[TimingPath, FileVersion] = {}
        if not files:
            return found
        for version in self.versions():
            if files.get(version.path) == version.blob:
                found.setdefault(version.path, version)
                if len(found) == len(files):
                    break
        return found

    def last_versions(self) -> dict[TimingPath, FileVersion]:
        """Find the last version of every timing file, deleted files included.

        A version that a merge discarded does not count, even if it is newer.
        """
        last: dict[TimingPath, FileVersion] = {}
        surviving_blobs: dict[TimingPath, str] = {}
        for position, commit in enumerate(self.commits):
            if position == 0 or _is_merge(commit):
                surviving_blobs = self.timings(commit) | surviving_blobs
            for version in self.written(position):
                if surviving_blobs.get(version.path, version.blob) == version.blob:
                    last.setdefault(version.path, version)
        return last

    def _edits_since_authored(self, commit: Commit) -> list[Commit]:
        """List a commit's ancestors that touched the problems after its author date."""
        if not commit.authored or commit.authored >= commit.date:
            return []
        edits = self.releases.source.log(commit.sha, self.releases.module_folder)
        later = takewhile(lambda edit: edit.date > commit.authored, edits)
        return [edit for edit in later if edit.sha != commit.sha]


def _is_merge(commit: Commit) -> bool:
    return len(commit.parents) > 1
