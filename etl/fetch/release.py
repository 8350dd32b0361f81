"""Where things lie in a KernelBench tree, whichever source holds it."""

from collections.abc import Iterable
from functools import cache
from sys import intern

from etl import limits
from etl.errors import SourceError
from etl.fetch.source import Source
from etl.models import Blob, Commit, Snapshot, TimingPath
from etl.text import some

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
        self._modules: tuple[dict[str, str], dict[str, Blob]] = {}, {}

    def close(self) -> None:
        self.source.close()

    def snapshot(self, commit: Commit) -> Snapshot:
        snapshot = self._snapshots.pop(commit.sha, None) or self._list(commit)
        self._snapshots[commit.sha] = snapshot
        if len(self._snapshots) > _REMEMBERED_SNAPSHOTS:
            del self._snapshots[next(iter(self._snapshots))]
        return snapshot

    def timing_path(self, timing: TimingPath) -> str:
        return f"{self.timing_folder}/{timing}"

    def place(self, timing: TimingPath, commit: Commit) -> str:
        """How messages name a timing file."""
        path = self.timing_path(timing)
        return f"{path} at {commit.sha[:7]}" if commit.sha else f"{self.source.name}/{path}"

    def prefetch(self, snapshot: Snapshot, timings: Iterable[TimingPath], *, modules: bool) -> None:
        """Say what will be read, so that a source can get it in one go."""
        shared = self._module_files(snapshot) | snapshot.licence
        everything = {self.timing_path(path): blob for path, blob in snapshot.timings.items()}
        needed = {path: everything[path] for path in map(self.timing_path, timings)}
        self.source.prefetch(
            snapshot.commit, needed | (shared if modules else {}), everything | shared
        )

    def timing(self, commit: Commit, path: TimingPath, blob: str) -> bytes:
        data = self.source.blob(commit, self.timing_path(path), blob)
        return limits.timing_within(data, self.place(path, commit))

    def modules(self, snapshot: Snapshot) -> dict[str, Blob]:
        if snapshot.modules != self._modules[0]:
            self.prefetch(snapshot, (), modules=True)
            # Neighbouring commits share most modules, so the last ones read are kept.
            held = {module.id: module for module in self._modules[1].values()}
            read = {
                name: held.get(blob) or self.module(snapshot, name)
                for name, blob in snapshot.modules.items()
            }
            self._modules = snapshot.modules, read
        return self._modules[1]

    def module(self, snapshot: Snapshot, name: str) -> Blob:
        blob = snapshot.modules[name]
        return Blob(blob, self.source.blob(snapshot.commit, f"{self.module_folder}/{name}", blob))

    def licence(self, snapshot: Snapshot) -> bytes | None:
        found = (self.source.blob(snapshot.commit, *file) for file in snapshot.licence.items())
        return next(found, None)

    def lacking(self, commit: Commit, what: str) -> SourceError:
        """The error for a tree that is not there, naming a --root if one would help."""
        marked = (f"/{path}".rpartition("/KernelBench/level") for path in self.source.paths(commit))
        roots = sorted({root[1:] for root, found, _ in marked if found} - {self.root})
        hint = f"; pass --root {some([root or '.' for root in roots])}" if roots else ""
        at = f" at {commit.sha[:7]}" if commit.sha else ""
        return SourceError(f"{self.source.name}{at} has no {what}{hint}")

    def no_timings(self, commit: Commit) -> SourceError:
        return self.lacking(commit, f"{self.timing_folder}/<host>/baseline_time*.json")

    def no_modules(self, commit: Commit) -> SourceError:
        return self.lacking(commit, f"{self.module_folder}/level*/*.py")

    def _module_files(self, snapshot: Snapshot) -> dict[str, str]:
        return {f"{self.module_folder}/{name}": blob for name, blob in snapshot.modules.items()}

    def _list(self, commit: Commit) -> Snapshot:
        files = self.source.tree(commit, [self.timing_folder, self.module_folder, *self._licences])
        licence = [(path, files[path]) for path in self._licences if path in files]
        snapshot = Snapshot(commit, {}, {}, dict(licence[:1]), [])
        modules, timings = self.module_folder + "/", self.timing_folder + "/"
        for path in sorted(files):
            if path.startswith(modules):
                module = path[len(modules) :]
                if module.startswith("level") and module.endswith(".py") and module.count("/") == 1:
                    snapshot.modules[intern(module)] = intern(files[path])
            elif path.startswith(timings) and path.lower().endswith(".json"):
                host, _, file = path[len(timings) :].partition("/")
                if host != _NO_HOST and _is_timing_file(file):
                    snapshot.timings[_timing_path(host, file)] = intern(files[path])
                else:
                    snapshot.skipped.append(path)
        return snapshot


def _is_timing_file(name: str) -> bool:
    named = name == "baseline_time.json" or name.startswith("baseline_time_")
    return named and name.endswith(".json") and "/" not in name
