"""A history read by content: where a timing file's values first appeared."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from etl.core.models import Entry
from etl.errors import InputError
from etl.fetch.history import FileVersion, History
from etl.transform import values
from etl.transform.evidence import Profile, time_profile
from etl.transform.parsers import Parsers

# Up to this many commits, even a frugal search reads every earlier version.
_SHORT_HISTORY = 12


class Lineage:
    def __init__(self, history: History, parsers: Parsers, *, frugal: bool) -> None:
        """A frugal search of a long history spares requests: it finds the same bytes anywhere,
        but the same values in other bytes only in the tree that a version replaced."""
        self.history = history
        self.releases = history.releases
        self.parsers = parsers
        self.profile = lru_cache(maxsize=128)(self._profile)
        self._frugal = frugal and history.releases.source.is_metered
        self._at_hand: dict[str, Callable[[], bytes]] = {}
        self._last = "", b""
        self._fingerprints: dict[str, int] = {}
        self._by_blob: dict[str, FileVersion] = {}
        self._by_fingerprint: dict[int, list[FileVersion]] = defaultdict(list)
        self._indexed = 0
        """How many of the oldest commits those two cover."""

    def remember(self, blob: str, read: Callable[[], bytes]) -> None:
        """A way to get these bytes without asking the source."""
        self._at_hand[blob] = read

    def prefetch(self, versions: Iterable[FileVersion]) -> None:
        by_commit = defaultdict(list)
        for version in versions:
            if version.blob not in self._at_hand:
                by_commit[version.commit].append(version.path)
        for commit, paths in by_commit.items():
            self.releases.prefetch(commit, paths, modules=False)

    def data(self, version: FileVersion) -> bytes:
        if version.blob in self._at_hand:
            return self._at_hand[version.blob]()
        if self._last[0] != version.blob:
            data = self.releases.timing(version.commit, version.path, version.blob)
            self._last = version.blob, data
        return self._last[1]

    def entries(self, version: FileVersion) -> list[Entry]:
        """An unreadable file is evidence of nothing. It is reported where it is loaded."""
        try:
            return self.parsers.timings(self.data(version), str(version.path)).entries
        except InputError:
            return []

    def original(self, version: FileVersion) -> FileVersion:
        """The first version with these values, under any path or spelling."""
        while earlier := self._earlier_copy(version):
            version = earlier
        return version

    def equal(self, version: FileVersion, among: Iterable[FileVersion]) -> Iterator[FileVersion]:
        alike = (other for other in among if self.fingerprint(other) == self.fingerprint(version))
        return (o for o in alike if values.are_equal(self.entries(version), self.entries(o)))

    def fingerprint(self, version: FileVersion) -> int:
        if version.blob not in self._fingerprints:
            try:
                self._fingerprints[version.blob] = values.fingerprint(self.data(version))
            except InputError:
                self._fingerprints[version.blob] = 0
        return self._fingerprints[version.blob]

    def _profile(self, version: FileVersion) -> Profile:
        return time_profile(self.entries(version))

    def _earlier_copy(self, version: FileVersion) -> FileVersion | None:
        if not values.has_timings(self.entries(version)):
            return None
        history, position = self.history, version.position
        thorough = not self._frugal or len(history.commits) <= _SHORT_HISTORY
        self._index_before(position, thorough)
        if (first := self._by_blob.get(version.blob)) and first.position > position:
            return first
        if thorough:
            candidates = self._by_fingerprint[self.fingerprint(version)]
        else:
            candidates = [
                self._by_blob[blob]
                for commit in history.before(position)
                for blob in history.timings(commit).values()
                if blob in self._by_blob
            ]
            for commit in history.before(position):
                self.releases.prefetch(commit, history.timings(commit), modules=False)
        earlier = (each for each in candidates if each.position > position)
        return next(self.equal(version, earlier), None)

    def _index_before(self, position: int, thorough: bool) -> None:
        while (oldest := len(self.history.commits) - 1 - self._indexed) > position:
            fresh = [v for v in self.history.written(oldest) if v.blob not in self._by_blob]
            self._by_blob.update((version.blob, version) for version in reversed(fresh))
            if thorough:
                self.prefetch(fresh)
                for version in fresh:
                    self._by_fingerprint[self.fingerprint(version)].append(version)
            self._indexed += 1
