"""A history read by content: where a file's values, and each of its entries, first appeared."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from etl.core.models import Commit, Entry, TimingPath
from etl.errors import InputError
from etl.fetch.history import FileVersion, History
from etl.provenance.kept import kept_paths
from etl.transform import values
from etl.transform.evidence import Profile, time_profile
from etl.transform.parsers import Parsers
from etl.transform.rows import with_levels

# Up to this many commits, even a frugal search reads every earlier version.
_SHORT_HISTORY = 12
_REMEMBERED_PROFILES = 128


class FirstEntry(NamedTuple):
    """Where an entry's figures first appeared: in which file, and under which problem's name."""

    version: FileVersion
    path: str


class Lineage:
    """The timing files of a history, by their content.

    A frugal search of a long history spares requests. It finds the same bytes anywhere, but the
    same values in other bytes only in the tree that a version replaced.
    """

    def __init__(self, history: History, parsers: Parsers, *, frugal: bool) -> None:
        self.history = history
        self.releases = history.releases
        self.parsers = parsers
        self.profile = lru_cache(maxsize=_REMEMBERED_PROFILES)(self._profile)
        self.sizes = cache(self._sizes)
        self._is_frugal = frugal and history.releases.source.is_metered
        self._readers: dict[str, Callable[[], bytes]] = {}
        self._fingerprints: dict[str, int] = {}
        self._first_entries: dict[FileVersion, dict[str, FirstEntry]] = {}
        # These three list the oldest versions first, and cover the `_indexed` oldest commits.
        self._by_blob: dict[str, FileVersion] = {}
        self._by_path: dict[TimingPath, list[FileVersion]] = defaultdict(list)
        self._by_fingerprint: dict[int, list[FileVersion]] = defaultdict(list)
        self._indexed = 0

    def remember(self, blob: str, read: Callable[[], bytes]) -> None:
        """Note a way to get these bytes without asking the source."""
        self._readers[blob] = read

    def prefetch(self, versions: Iterable[FileVersion]) -> None:
        """Say which files will be read, so that the source can get a commit's in one go."""
        by_commit = defaultdict(list)
        for version in versions:
            if version.blob not in self._readers:
                by_commit[version.commit].append(version.path)
        for commit, paths in by_commit.items():
            self.releases.prefetch(commit, paths, modules=False)

    def data(self, version: FileVersion) -> bytes:
        """Return the file's bytes."""
        if version.blob in self._readers:
            return self._readers[version.blob]()
        return self.releases.timing(version.commit, version.path, version.blob)

    def entries(self, version: FileVersion) -> list[Entry]:
        """Return the file's entries. An unreadable file has none, and is reported if loaded."""
        try:
            return self.parsers.timings(self.data(version), str(version.path)).entries
        except InputError:
            return []

    def measurement_keys(self, version: FileVersion) -> set[str]:
        """Compute the key of each level of a file. A file without a timing has none."""
        entries = self.entries(version)
        if not values.has_timings(entries):
            return set()
        if not all(entry.level for entry in entries):
            entries = with_levels(entries, self.releases.snapshot(version.commit).modules)
        return set(values.measurements(entries).values())

    def fingerprint(self, version: FileVersion) -> int:
        """Return a number that is equal for files of equal values."""
        if version.blob not in self._fingerprints:
            try:
                self._fingerprints[version.blob] = values.fingerprint(self.data(version))
            except InputError:
                self._fingerprints[version.blob] = 0
        return self._fingerprints[version.blob]

    def equal(self, version: FileVersion, among: Iterable[FileVersion]) -> Iterator[FileVersion]:
        """Yield those of some files that have this one's values."""
        for other in among:
            is_alike = self.fingerprint(other) == self.fingerprint(version)
            if is_alike and values.have_equal_values(self.entries(version), self.entries(other)):
                yield other

    def original(self, version: FileVersion) -> FileVersion:
        """Find the first version with these values, under any path or spelling."""
        while earlier := self._earlier_copy(version):
            version = earlier
        return version

    def first_entries(self, original: FileVersion) -> dict[str, FirstEntry]:
        """Follow each entry that an original kept back to the file that first had it."""
        # A loop and not a recursion, since a file may have been rerun in part a thousand times.
        pending = [original]
        while pending:
            version = pending.pop()
            if version in self._first_entries:
                continue
            kept = self._kept_by_predecessor(version)
            unfollowed = [earlier for earlier in kept if earlier not in self._first_entries]
            if unfollowed:
                pending += [version, *unfollowed]
                continue
            first: dict[str, FirstEntry] = {}
            for earlier, paths in kept.items():
                before = self._first_entries[earlier]
                for path, old_path in paths.items():
                    first.setdefault(path, before.get(old_path) or FirstEntry(earlier, old_path))
            self._first_entries[version] = first
        return self._first_entries[original]

    def _profile(self, version: FileVersion) -> Profile:
        return time_profile(self.entries(version))

    def _sizes(self, commit: Commit) -> Profile:
        modules = self.releases.modules(self.releases.snapshot(commit))
        return self.parsers.sizes(modules)

    def _kept_by_predecessor(self, version: FileVersion) -> dict[FileVersion, dict[str, str]]:
        kept = {}
        for earlier in self._predecessors(version):
            paths = kept_paths(self.entries(version), self.entries(earlier))
            if paths:
                kept[self.original(earlier)] = paths
        return kept

    def _predecessors(self, version: FileVersion) -> list[FileVersion]:
        """List the files that this one replaced: its last version, or a host that was renamed."""
        history = self.history
        self._index_before(version.position)
        inherited = [history.timings(commit) for commit in history.inherited_from(version.position)]
        paths = [version.path]
        if not any(version.path in timings for timings in inherited):
            now = history.timings(version.commit)
            gone = {path for timings in inherited for path in timings if path not in now}
            paths += sorted(path for path in gone if path.file == version.path.file)
        predecessors = []
        for path in paths:
            blobs = {timings[path] for timings in inherited if path in timings}
            predecessors += self._last_versions(path, blobs, version.position)
        return predecessors

    def _last_versions(self, path: TimingPath, blobs: set[str], before: int) -> list[FileVersion]:
        """Go back to these blobs of a path, or past them while they are deleted or unreadable."""
        found = []
        missing = set(blobs)
        for version in reversed(self._by_path[path]):
            if version.position <= before or (missing and version.blob not in missing):
                continue
            missing.discard(version.blob)
            if values.has_timings(self.entries(version)):
                found.append(version)
            if found and not missing:
                break
        return found

    def _earlier_copy(self, version: FileVersion) -> FileVersion | None:
        if not values.has_timings(self.entries(version)):
            return None
        self._index_before(version.position)
        same_bytes = self._by_blob.get(version.blob)
        if same_bytes and same_bytes.position > version.position:
            return same_bytes
        if self._is_thorough():
            candidates = self._by_fingerprint[self.fingerprint(version)]
        else:
            candidates = self._replaced_tree(version)
        earlier = (each for each in candidates if each.position > version.position)
        return next(self.equal(version, earlier), None)

    def _replaced_tree(self, version: FileVersion) -> list[FileVersion]:
        files = []
        for commit in self.history.inherited_from(version.position):
            timings = self.history.timings(commit)
            self.releases.prefetch(commit, timings, modules=False)
            files += [self._by_blob[blob] for blob in timings.values() if blob in self._by_blob]
        return files

    def _is_thorough(self) -> bool:
        return not self._is_frugal or len(self.history.commits) <= _SHORT_HISTORY

    def _index_before(self, position: int) -> None:
        next_oldest = len(self.history.commits) - 1 - self._indexed
        for older in range(next_oldest, position, -1):
            written = self.history.written(older)
            fresh = [version for version in written if version.blob not in self._by_blob]
            if self._is_thorough():
                self.prefetch(fresh)
                for version in fresh:
                    self._by_fingerprint[self.fingerprint(version)].append(version)
            for version in written:
                self._by_blob.setdefault(version.blob, version)
                self._by_path[version.path].append(version)
            self._indexed += 1
