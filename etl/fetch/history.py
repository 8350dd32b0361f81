"""Which commit wrote which version of a timing file, found from trees alone."""

from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from etl.core.models import Commit, TimingPath
from etl.fetch.release import Releases


class FileVersion(NamedTuple):
    """A timing file as one commit wrote it. A higher position is earlier in history."""

    position: int
    commit: Commit
    path: TimingPath
    blob: str


class History:
    """The commits that touched the timing folder, newest first. Trees are fetched on demand."""

    def __init__(self, releases: Releases, sha: str | None) -> None:
        self.releases = releases
        self.head = sha
        self._written: dict[int, list[FileVersion]] = {}
        self.timings = lru_cache(maxsize=32)(releases.timings)

    @cached_property
    def commits(self) -> list[Commit]:
        return list(self.releases.source.log(self.head, self.releases.timing_folder))

    @cached_property
    def linear_length(self) -> int:
        """Up to the first listed merge, the next commit listed is the one before."""
        merges = (at for at, commit in enumerate(self.commits) if len(commit.parents) > 1)
        return next(merges, len(self.commits))

    def before(self, position: int) -> list[Commit]:
        """The commits whose timing files this one inherited."""
        if position < self.linear_length:
            return self.commits[position + 1 : position + 2]
        # From a merge on, the list interleaves branches, and only real parents can tell.
        return list(map(self.releases.source.resolve, self.commits[position].parents))

    def written(self, position: int) -> list[FileVersion]:
        if position not in self._written:
            commit = self.commits[position]
            inherited = list(map(self.timings, self.before(position)))
            self._written[position] = [
                FileVersion(position, commit, path, blob)
                for path, blob in sorted(self.timings(commit).items())
                if all(timings.get(path) != blob for timings in inherited)
            ]
        return self._written[position]

    def remember(self, position: int, versions: list[FileVersion]) -> None:
        """What a commit wrote, from a caller who knows it already."""
        self._written[position] = versions

    def versions(self, start: int = 0) -> Iterator[FileVersion]:
        """Newest first."""
        for position in range(start, len(self.commits)):
            yield from self.written(position)

    def writers(self, files: Mapping[TimingPath, str]) -> dict[TimingPath, FileVersion]:
        """The newest version of each path that has these bytes."""
        found: dict[TimingPath, FileVersion] = {}
        for version in self.versions() if files else ():
            if files.get(version.path) == version.blob:
                found.setdefault(version.path, version)
                if len(found) == len(files):
                    break
        return found

    def last_versions(self) -> dict[TimingPath, FileVersion]:
        """Of every file that there ever was. A merge may have discarded a newer one."""
        last: dict[TimingPath, FileVersion] = {}
        final: dict[TimingPath, str] = {}
        for position, commit in enumerate(self.commits):
            if position == 0 or len(commit.parents) > 1:
                final = self.timings(commit) | final
            for version in self.written(position):
                if final.get(version.path, version.blob) == version.blob:
                    last.setdefault(version.path, version)
        return last
