"""Where things lie in a KernelBench tree, whichever source holds it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from sys import intern

from etl.core import limits
from etl.core.models import Blob, Commit, Snapshot, TimingPath
from etl.core.text import some
from etl.errors import SourceError
from etl.fetch.source import Source, is_below

_LICENCES = ("LICENSE", "LICENSE.md", "LICENSE.txt")
_NO_HOST = "old"
_REMEMBERED_SNAPSHOTS = 32
# Remembered snapshots are nearly alike, so they share their names and ids.
_timing_path = cache(TimingPath)


class Releases:
    """A source seen as a series of KernelBench trees below `root`."""

    def __init__(self, source: Source, root: str) -> None:
        self.source = source
        self.root = root
        prefix = f"{root}/" if root else ""
        self.timing_folder = f"{prefix}results/timing"
        self.module_folder = f"{prefix}KernelBench"
        self._licences = [folder + name for folder in (prefix, "") for name in _LICENCES]
        self._snapshots: dict[str, Snapshot] = {}
        self._sequences: dict[str, int] = {}
        self._modules: tuple[dict[str, str], dict[str, Blob]] = {}, {}

    def close(self) -> None:
        self.source.close()

    def snapshot(self, commit: Commit) -> Snapshot:
        snapshot = self._snapshots.pop(commit.sha, None) or self._list(commit)
        self._snapshots[commit.sha] = snapshot
        if len(self._snapshots) > _REMEMBERED_SNAPSHOTS and not self.source.is_metered:
            del self._snapshots[next(iter(self._snapshots))]
        return snapshot

    def timings(self, commit: Commit) -> dict[TimingPath, str]:
        """As its snapshot has them, without listing the modules where that takes longer."""
        if self.source.is_metered or commit.sha in self._snapshots:
            return self.snapshot(commit).timings
        return self._timing_files(self.source.tree(commit, [self.timing_folder]).files)[0]

    def sequence(self, commit: Commit) -> int:
        """How many commits in a row before this one share its date, as they do after a rebase."""
        chain = [commit]
        while chain[-1].sha not in self._sequences:
            parents = map(self.source.resolve, chain[-1].parents)
            if parent := next((each for each in parents if each.date == commit.date), None):
                chain.append(parent)
            else:
                self._sequences[chain[-1].sha] = 0
        for number, each in enumerate(reversed(chain), self._sequences[chain[-1].sha]):
            self._sequences[each.sha] = number
        return self._sequences[commit.sha]

    def timing_path(self, timing: TimingPath) -> str:
        return f"{self.timing_folder}/{timing}"

    def place(self, timing: TimingPath, commit: Commit) -> str:
        """How messages name a timing file."""
        path = self.timing_path(timing)
        return f"{path} at {commit.sha[:7]}" if commit.sha else f"{self.source.name}/{path}"

    def prefetch(self, commit: Commit, timings: Iterable[TimingPath], *, modules: bool) -> None:
        """Say what will be read, so that a source can get it in one go."""
        if self.source.is_remote:
            snapshot = self.snapshot(commit)
            shared = {self._module_path(snapshot, n): blob for n, blob in snapshot.modules.items()}
            shared |= snapshot.licence
            files = {self.timing_path(path): blob for path, blob in snapshot.timings.items()}
            needed = {path: files[path] for path in map(self.timing_path, timings)}
            self.source.prefetch(commit, needed | (shared if modules else {}), files | shared)

    def timing(self, commit: Commit, path: TimingPath, blob: str) -> bytes:
        data = self.source.blob(commit, self.timing_path(path), blob)
        return limits.timing_within(data, self.place(path, commit))

    def modules(self, snapshot: Snapshot) -> dict[str, Blob]:
        listed = snapshot.placed_modules()
        if listed != self._modules[0]:
            self.prefetch(snapshot.commit, (), modules=True)
            # Neighbouring commits share most modules, so the last ones read are kept.
            before, held = self._modules
            new = [name for name, blob in listed.items() if before.get(name) != blob]
            files = [(self._module_path(snapshot, name), snapshot.modules[name]) for name in new]
            read = {
                name: Blob(snapshot.modules[name], data, snapshot.nested.get(name))
                for name, data in zip(new, self.source.blobs(snapshot.commit, files), strict=True)
            }
            self._modules = listed, {name: read.get(name) or held[name] for name in listed}
        return self._modules[1]

    def licence(self, snapshot: Snapshot) -> bytes | None:
        found = (self.source.blob(snapshot.commit, *file) for file in snapshot.licence.items())
        return next(found, None)

    def lacking(self, commit: Commit, what: str) -> SourceError:
        """The error for a tree that is not there, naming a --root if one would help."""
        files, others = self.source.overview(commit)
        marked = (f"/{path}".rpartition("/KernelBench/level") for path in files)
        roots = sorted({root[1:] for root, found, _ in marked if found} - {self.root})
        hints = [f"pass --root {some([root or '.' for root in roots])}"] * bool(roots)
        hints += self._unfollowed(others)[:3]
        at = f" at {commit.sha[:7]}" if commit.sha else ""
        return SourceError("; ".join([f"{self.source.name}{at} has no {what}", *hints]))

    def no_timings(self, commit: Commit) -> SourceError:
        return self.lacking(commit, f"{self.timing_folder}/<host>/baseline_time*.json")

    def no_modules(self, commit: Commit) -> SourceError:
        return self.lacking(commit, f"{self.module_folder}/level*/*.py")

    def _module_path(self, snapshot: Snapshot, name: str) -> str:
        return f"{self.module_folder}/{snapshot.nested.get(name, name)}"

    def _list(self, commit: Commit) -> Snapshot:
        wanted = [self.timing_folder, self.module_folder, *self._licences]
        files, others = self.source.tree(commit, wanted)
        licence = [(path, files[path]) for path in self._licences if path in files]
        timings, skipped = self._timing_files(files)
        snapshot = Snapshot(
            commit, timings, {}, {}, dict(licence[:1]), skipped, self._unfollowed(others)
        )
        top, places = self.module_folder + "/", defaultdict(list)
        for path in sorted(files):
            if path.startswith(top + "level") and path.endswith(".py"):
                level, *inner = path[len(top) :].split("/")
                if inner:
                    places[intern(f"{level}/{inner[-1]}")].append(path[len(top) :])
        for name, found in places.items():
            if name in found:
                snapshot.modules[name] = intern(files[top + name])
            elif len(found) > 1 and name[name.index("/") + 1].isdigit():
                snapshot.unread.append(f"{name} is ambiguous, being at {some(found)}; keep one")
            elif len(found) == 1:
                snapshot.modules[name], snapshot.nested[name] = files[top + found[0]], found[0]
        return snapshot

    def _timing_files(self, files: dict[str, str]) -> tuple[dict[TimingPath, str], list[str]]:
        """The hosts' files, and the other JSON files among them."""
        top, timings, skipped = self.timing_folder + "/", {}, []
        for path in sorted(files):
            if path.startswith(top) and path.lower().endswith(".json"):
                host, _, file = path[len(top) :].partition("/")
                if host != _NO_HOST and is_timing_file(file):
                    timings[_timing_path(host, file)] = intern(files[path])
                else:
                    skipped.append(path)
        return timings, skipped

    def _unfollowed(self, others: dict[str, str]) -> list[str]:
        ours = [self.timing_folder, self.module_folder]
        return [
            f"{path} is {kind}, which is not followed in a commit; "
            "pass what it leads to as --source, or a checked-out host's folder as --file"
            for path, kind in others.items()
            if is_below(path, ours) or any(is_below(folder, [path]) for folder in ours)
        ]


def is_timing_file(name: str) -> bool:
    named = name == "baseline_time.json" or name.startswith("baseline_time_")
    return named and name.endswith(".json") and "/" not in name
