"""Where things lie in a KernelBench tree, whichever source holds it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from sys import intern

from etl.core import limits
from etl.core.advice import list_line
from etl.core.models import Blob, Commit, Snapshot, TimingPath
from etl.core.problem_path import name_of
from etl.core.text import some
from etl.errors import SourceError
from etl.fetch.source import TIMING_FOLDER, Source, overlaps

_LICENCES = [
    name + ending for name in ("LICENSE", "LICENCE", "COPYING") for ending in ("", ".md", ".txt")
]
_PROBLEM_PATH = re.compile(r"(?P<folder>.+?)/level\d+/(?:[^/]+/)*\d[^/]*\.py")
# A folder of this name lies among the hosts' folders. It is no host, and gets no warning.
_NOT_A_HOST = "old"
_REMEMBERED_SNAPSHOTS = 32
# Remembered snapshots are nearly alike, so they share their names and ids.
_shared_timing_path = cache(TimingPath)


class Releases:
    """A source seen as a series of KernelBench trees below `root`."""

    def __init__(self, source: Source, root: str, problems: str = "") -> None:
        self.source = source
        self.root = root
        prefix = f"{root}/" if root else ""
        self.timing_folder = prefix + TIMING_FOLDER
        usual_folder = f"{prefix}KernelBench"
        self.module_folder = problems or usual_folder
        self.problems = "" if problems == usual_folder else problems
        """The folder that holds level1/, or nothing if that is the usual one."""
        # A licence beside the tree comes before one at the top of the repository.
        self._licence_paths = [prefix + name for name in _LICENCES] + _LICENCES
        self._snapshots: dict[str, Snapshot] = {}
        # Neighbouring commits share most modules, so the last ones read are kept.
        self._last_placed: dict[str, str] = {}
        self._last_modules: dict[str, Blob] = {}

    def close(self) -> None:
        """Release the connections and processes that the source holds."""
        self.source.close()

    def snapshot(self, commit: Commit) -> Snapshot:
        """List the timing files, modules and licence of a commit, without reading them.

        Recent snapshots are remembered. All are, if listing one counts against a rate limit.
        """
        # Taken out and put back, so that the first in the dict is the longest unused.
        snapshot = self._snapshots.pop(commit.sha, None) or self._list_snapshot(commit)
        self._snapshots[commit.sha] = snapshot
        if len(self._snapshots) > _REMEMBERED_SNAPSHOTS and not self.source.is_metered:
            longest_unused = next(iter(self._snapshots))
            del self._snapshots[longest_unused]
        return snapshot

    def timings(self, commit: Commit) -> dict[TimingPath, str]:
        """Return the blob id of each timing file, and list no modules if that is quicker."""
        if self.source.is_metered or commit.sha in self._snapshots:
            return self.snapshot(commit).timings
        listing = self.source.tree(commit, [self.timing_folder])
        timings, _ = self._select_timing_files(listing.files)
        return timings

    def sequence(self, commit: Commit) -> int:
        """Count the commits in a row before this one that share its date, as after a rebase."""
        number = 0
        while parent := self._parent_with_same_date(commit):
            commit = parent
            number += 1
        return number

    def timing_path(self, timing: TimingPath) -> str:
        """Return a timing file's path from the top of the repository."""
        return f"{self.timing_folder}/{timing}"

    def place(self, timing: TimingPath, commit: Commit) -> str:
        """Name a timing file for a message: with its commit, or by its path in a folder."""
        path = self.timing_path(timing)
        return f"{path} at {commit.sha[:7]}" if commit.sha else f"{self.source.name}/{path}"

    def prefetch(self, commit: Commit, timings: Iterable[TimingPath], *, modules: bool) -> None:
        """Announce which files will be read, so that a remote source can get them in one go."""
        if not self.source.is_remote:
            return
        snapshot = self.snapshot(commit)
        timing_files = {self.timing_path(path): blob for path, blob in snapshot.timings.items()}
        modules_and_licence = {
            self._module_path(snapshot, name): blob for name, blob in snapshot.modules.items()
        }
        modules_and_licence |= snapshot.licence
        needed = {path: timing_files[path] for path in map(self.timing_path, timings)}
        if modules:
            needed |= modules_and_licence
        self.source.prefetch(commit, needed, optional=timing_files | modules_and_licence)

    def timing(self, commit: Commit, path: TimingPath, blob: str) -> bytes:
        """Read a timing file, and refuse one that is over its size limit."""
        data = self.source.blob(commit, self.timing_path(path), blob)
        return limits.require_timing_bytes(data, self.place(path, commit))

    def modules(self, snapshot: Snapshot) -> dict[str, Blob]:
        """Read a snapshot's modules, keyed like `level1/1_Name.py`."""
        placed = snapshot.placed_modules()
        if placed == self._last_placed:
            return self._last_modules
        self.prefetch(snapshot.commit, (), modules=True)
        modules = {}
        for name in placed:
            if self._last_placed.get(name) == placed[name]:
                modules[name] = self._last_modules[name]
            else:
                blob, path = snapshot.modules[name], self._module_path(snapshot, name)
                data = self.source.blob(snapshot.commit, path, blob)
                modules[name] = Blob(blob, data, snapshot.nested.get(name))
        self._last_placed, self._last_modules = placed, modules
        return self._last_modules

    def licence(self, snapshot: Snapshot) -> bytes | None:
        """Read the snapshot's licence. Return None if there is none, or it is over its limit."""
        for path, blob in snapshot.licence.items():
            return self.source.blob(snapshot.commit, path, blob)
        return None

    def other_problem_folders(self, commit: Commit) -> list[str]:
        """List the folders that --problems could name: any KernelBench/ first, then the fullest."""
        return self._other_problem_folders(self.source.overview(commit).files)

    def _other_problem_folders(self, paths: Iterable[str]) -> list[str]:
        sizes: Counter[str] = Counter()
        for path in paths:
            match = _PROBLEM_PATH.fullmatch(path)
            if match and match["folder"] != self.module_folder:
                sizes[match["folder"]] += 1

        def rank(folder: str) -> tuple[bool, int, str]:
            return folder.rpartition("/")[2] != "KernelBench", -sizes[folder], folder

        return sorted(sizes, key=rank)

    def missing_error(self, commit: Commit, what: str) -> SourceError:
        """Build the error for a commit that has no `what`, with an option if one would help."""
        listing = self.source.overview(commit)
        at = f" at {commit.sha[:7]}" if commit.sha else ""
        cause = f"{self.source.name}{at} has no {what}."
        other_roots = sorted(_roots_of_modules(listing.files) - {self.root})
        folders = self._other_problem_folders(listing.files)
        has_timings = any(path.startswith(f"{self.timing_folder}/") for path in listing.files)
        sentences = [cause]
        if folders and (has_timings or self.problems) and not self.snapshot(commit).modules:
            sentences.append(
                f"To read the problems in {folders[0]}, pass that folder as --problems, "
                f"or set {list_line(folders[0], 'problems')} in a sync's list."
            )
        elif other_roots:
            roots = some([root or "." for root in other_roots])
            lines = some([list_line(root, "root") for root in other_roots])
            sentences.append(
                f"To read problems in another folder, pass --root {roots} instead, "
                f"or set {lines} in a sync's list."
            )
        return SourceError(" ".join(sentences + self._describe_unfollowed(listing.others)[:3]))

    def no_timings_error(self, commit: Commit) -> SourceError:
        """Build the error for a commit that has no timing files."""
        return self.missing_error(commit, f"{self.timing_folder}/<host>/baseline_time*.json")

    def no_modules_error(self, commit: Commit) -> SourceError:
        """Build the error for a commit that has no problem modules."""
        return self.missing_error(commit, f"{self.module_folder}/level*/*.py")

    def _module_path(self, snapshot: Snapshot, name: str) -> str:
        return f"{self.module_folder}/{snapshot.nested.get(name, name)}"

    def _parent_with_same_date(self, commit: Commit) -> Commit | None:
        parents = map(self.source.resolve, commit.parents)
        return next((parent for parent in parents if parent.date == commit.date), None)

    def _list_snapshot(self, commit: Commit) -> Snapshot:
        """List a commit's tree, and sort its files into timings, modules and the licence."""
        wanted = [self.timing_folder, self.module_folder, *self._licence_paths]
        listing = self.source.tree(commit, wanted)
        timings, skipped = self._select_timing_files(listing.files)
        licences = [path for path in self._licence_paths if path in listing.files]
        snapshot = Snapshot(
            commit=commit,
            timings=timings,
            modules={},
            nested={},
            licence={path: listing.files[path] for path in licences[:1]},
            skipped=skipped,
            unread=self._describe_unfollowed(listing.others),
            ambiguous={},
        )
        self._add_modules(snapshot, listing.files)
        return snapshot

    def _add_modules(self, snapshot: Snapshot, files: dict[str, str]) -> None:
        """Add the modules among these files to a snapshot.

        A file directly in its level wins over any of that name in subfolders. Of several in
        subfolders none is taken, and the snapshot notes that if the name is a problem's.
        """
        top = self.module_folder + "/"
        for name, places in self._places_by_module(files).items():
            if name in places:
                snapshot.modules[name] = intern(files[top + name])
            elif len(places) == 1:
                snapshot.modules[name] = files[top + places[0]]
                snapshot.nested[name] = places[0]
            elif name_of(name)[0].isdigit():
                snapshot.ambiguous[name] = (
                    f"The problem {name} is ambiguous: {len(places)} files have that name "
                    f"({some(places)}). Keep only one of the files."
                )

    def _places_by_module(self, files: dict[str, str]) -> dict[str, list[str]]:
        """Map each name like `level1/1_Name.py` to its paths below the module folder."""
        top = self.module_folder + "/"
        places = defaultdict(list)
        for path in sorted(files):
            place = path.removeprefix(top)
            if path.startswith(top + "level") and path.endswith(".py") and "/" in place:
                level, *_, file_name = place.split("/")
                places[intern(f"{level}/{file_name}")].append(place)
        return places

    def _select_timing_files(
        self, files: dict[str, str]
    ) -> tuple[dict[TimingPath, str], dict[str, str]]:
        """Return the blob ids of the hosts' timing files, and the other JSON files among them."""
        top = self.timing_folder + "/"
        timings = {}
        skipped = {}
        for path in sorted(files):
            if path.startswith(top) and path.lower().endswith(".json"):
                host, _, file = path.removeprefix(top).partition("/")
                if host == _NOT_A_HOST:
                    continue
                if is_timing_file(file):
                    timings[_shared_timing_path(host, file)] = intern(files[path])
                else:
                    skipped[path] = files[path]
        return timings, skipped

    def _describe_unfollowed(self, others: dict[str, str]) -> list[str]:
        """Write a message for each link or submodule that may hide timings or modules."""
        return [
            f"{path} is {kind}, which is not followed in a commit. Name the target as --source "
            "or in a sync's list, or pass a checked-out host's folder as --file."
            for path, kind in others.items()
            if overlaps(path, [self.timing_folder, self.module_folder])
        ]


def is_timing_file(name: str) -> bool:
    """Tell whether a file name is `baseline_time.json` or `baseline_time_*.json`."""
    return bool(re.fullmatch(r"baseline_time(_[^/]*)?\.json", name))


def _roots_of_modules(paths: Iterable[str]) -> set[str]:
    """Return the folders that hold a KernelBench tree. The top folder has an empty path."""
    roots = set()
    for path in paths:
        root, separator, _ = f"/{path}".rpartition("/KernelBench/level")
        if separator:
            roots.add(root.removeprefix("/"))
    return roots
