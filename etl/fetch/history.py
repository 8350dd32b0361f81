"""Which commit wrote which version of a timing file, found from trees alone."""

from collections.abc import Iterable, Iterator
from itertools import count, takewhile
from typing import NamedTuple

from etl.fetch.release import Releases
from etl.models import Commit, Snapshot, TimingPath


class Step(NamedTuple):
    """A commit that touched the timing folder, with the versions that it wrote."""

    snapshot: Snapshot
    written: dict[TimingPath, str]
    cut_off: bool
    """A shallow clone ends here, so older commits may be the true writers."""


class History:
    """The commits that touched the timing folder, newest first.

    Pages and trees are fetched only as far back as a caller looks.
    """

    def __init__(self, releases: Releases, sha: str | None) -> None:
        self.releases = releases
        self._log = releases.source.log(sha, releases.timing_folder)
        self._listed: list[Commit] = []
        self._by_sha: dict[str, Commit] = {}
        self._first_merge: int | None = None

    def commit(self, position: int) -> Commit | None:
        while len(self._listed) <= position:
            commit = next(self._log, None)
            if commit is None:
                return None
            if self._first_merge is None and len(commit.parents) > 1:
                self._first_merge = len(self._listed)
            self._listed.append(commit)
            self._by_sha[commit.sha] = commit
        return self._listed[position]

    def commits(self, start: int = 0) -> Iterator[Commit]:
        for position in count(start):
            if (commit := self.commit(position)) is None:
                return
            yield commit

    def steps(self) -> Iterator[Step]:
        return (self.step(position) for position, _ in enumerate(self.commits()))

    def is_linear_to(self, position: int) -> bool:
        return self._first_merge is None or position < self._first_merge

    def step(self, position: int) -> Step:
        older = self.commit(position + 1)
        commit = self._listed[position]
        # Up to the first listed merge, the next commit listed is the one before. From there on
        # the list interleaves branches, and only the real parents can tell who wrote a file.
        if self.is_linear_to(position):
            before = [older] if older else []
        else:
            resolve = self.releases.source.resolve
            before = [self._by_sha.get(sha) or resolve(sha) for sha in commit.parents]
        inherited = [self.releases.snapshot(parent).timings for parent in before]
        snapshot = self.releases.snapshot(commit)
        written = {
            path: blob
            for path, blob in snapshot.timings.items()
            if all(timings.get(path) != blob for timings in inherited)
        }
        return Step(snapshot, written, self.releases.source.is_cut_off(commit))

    def writers(self, snapshot: Snapshot, paths: Iterable[TimingPath]) -> dict[TimingPath, Step]:
        """The step that wrote each of these files as the snapshot has them, where it is known."""
        pending = {path: snapshot.timings[path] for path in paths}
        found = {}
        for step in self.steps():
            for path, blob in step.written.items():
                if pending.get(path) == blob and not step.cut_off:
                    found[path] = step
                    del pending[path]
            if not pending:
                break
        return found

    def sequence(self, commit: Commit, position: int = 0) -> int:
        """How many older commits share this one's date, as they do after a rebase."""
        same_second = takewhile(lambda other: other.date == commit.date, self.commits(position))
        return sum(other.sha != commit.sha for other in same_second)
