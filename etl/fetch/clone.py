"""A git clone, read from its objects with plumbing commands."""

import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from etl.core import limits
from etl.core.canonical import has_blob_id
from etl.core.dates import from_epoch
from etl.core.models import Commit
from etl.core.text import count
from etl.errors import SourceError, UnknownRefError
from etl.fetch.source import Listing, Source

_OLDEST_GIT = 2, 24
_TREE = "40000"
# So many ids fit in any pipe, so asking never waits for answers that nobody is reading yet.
_ASKED_AT_ONCE = 60
_REMEMBERED_TREES = 512
# Set inside git hooks, where they would point our commands at another repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


def git_directory(path: Path) -> Path | None:
    if (path / ".git").exists():
        return path / ".git"
    return path if (path / "HEAD").is_file() and (path / "objects").is_dir() else None


class Clone(Source):
    def __init__(self, path: Path, git_dir: Path, repository: str, say: Callable[[str], None]):
        self.name = str(path)
        self.origin = self.repository = repository
        self.work_tree = None if git_dir == path else path
        self._say = say
        self._command = ["git", f"--git-dir={git_dir}", "--no-replace-objects"]
        self._environment = {k: v for k, v in os.environ.items() if k not in _INHERITED}
        self._environment["GIT_LITERAL_PATHSPECS"] = "1"
        self._seen: dict[str, Commit] = {}
        self._head: Commit | None = None
        self._default_head: Commit | None = None
        # Neighbouring commits share most of their folders.
        self._entries = lru_cache(maxsize=_REMEMBERED_TREES)(self._read_tree)
        self._check_version()
        settings = self._git("config", "--list", "-z").decode(errors="replace").split("\0")
        self._settings = {key: value for key, _, value in (s.partition("\n") for s in settings)}
        self._promisor = self._find_promisor()
        self.is_remote = self._promisor is not None

    def remotes(self) -> dict[str, str]:
        return self._of_remotes("url")

    def resolve(self, ref: str | None) -> Commit:
        """Return the commit that a ref names. None means HEAD, which is looked up once."""
        if ref is None:
            if self._head is None:
                self._head = self._look_up(None)
            return self._head
        if ref in self._seen:
            return self._seen[ref]
        return self._look_up(ref)

    def default_head(self) -> Commit:
        """Return the HEAD of origin, else of the first remote that has one, else the clone's."""
        if self._default_head is None:
            origin_first = sorted(self.remotes(), key=lambda remote: remote != "origin")
            names = [f"refs/remotes/{remote}/HEAD" for remote in origin_first]
            self._default_head = self._first_commit_named(names) or self.resolve(None)
        return self._default_head

    def is_ancestor(self, sha: str, commit: Commit) -> bool:
        """Tell whether the sha is in the commit's history, as far as the clone holds that."""
        if sha == commit.sha:
            return True
        # git never sees the sha: a partial clone would try to download one that it lacks.
        return sha in self._git("rev-list", commit.sha, "--").decode().split()

    def merge_base(self, a: Commit, b: Commit) -> Commit | None:
        found = self._git("merge-base", a.sha, b.sha, fine=1).decode().strip()
        return self.resolve(found) if found else None

    def log(self, sha: str | None, path: str) -> Iterator[Commit]:
        try:
            commits = self._commits(sha or "HEAD", "--", path)
        except SourceError:
            self.resolve(sha)  # Raises the clearer error, if the clone is empty.
            raise
        yield from commits

    def tree(self, commit: Commit, paths: Sequence[str]) -> Listing:
        listing, pending = Listing({}, {}), [("", commit.tree, not paths)]
        while pending:
            folder, tree, is_wanted = pending.pop()
            for mode, name, child in self._entries(tree):
                path = folder + name
                inside = is_wanted or path in paths
                if mode != _TREE and inside:
                    listing.add(path, mode, child)
                elif mode == _TREE and (inside or any(p.startswith(f"{path}/") for p in paths)):
                    pending.append((f"{path}/", child, inside))
        return listing

    def overview(self, commit: Commit) -> Listing:
        return self.tree(commit, ())

    def prefetch(
        self, commit: Commit, needed: Mapping[str, str], beside: Mapping[str, str]
    ) -> None:
        """Left to itself, a blobless clone would fetch each file on its own, in silence."""
        if not (self._promisor and needed):
            return
        objects = self._git("rev-list", "--objects", "--missing=print", commit.tree).split(b"\n")
        missing = {line[1:].decode() for line in objects if line.startswith(b"?")}
        if missing.isdisjoint(needed.values()):
            return
        wanted = sorted(missing.intersection([*needed.values(), *beside.values()]))
        self._say(
            f"fetching {count(len(wanted), 'file')} that {self.name} lacks at {commit.sha[:7]}"
        )
        quietly = "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no"
        fetch = "-c", "fetch.negotiationAlgorithm=noop", "fetch", *quietly, "--filter=blob:none"
        try:
            self._git(*fetch, "--stdin", "--", self._promisor, feed="\n".join(wanted))
        except SourceError as error:
            raise SourceError(f"{error}; {self._completion(self._promisor)}") from None

    def blob(self, commit: Commit, path: str, blob: str) -> bytes | None:
        return self.blobs(commit, [(path, blob)])[0]

    def blobs(self, commit: Commit, files: Sequence[tuple[str, str]]) -> list[bytes | None]:
        found: list[bytes | None] = []
        while asked := files[len(found) : len(found) + _ASKED_AT_ONCE]:
            self._ask(blob for _, blob in asked)
            for path, blob in asked:
                size = self._size()
                if size is not None and size > limits.size_limit(path):
                    self.close()  # Quicker than reading past it.
                    found.append(None)
                    break
                if size is None or not has_blob_id(data := self._answer(size), blob):
                    self.close()
                    fault = "is missing" if size is None else "does not match its blob id"
                    raise SourceError(
                        f"{self.name}: {path} at {commit.sha[:7]} {fault}; run git fsck"
                    )
                found.append(data)
        return found

    def is_cut_off(self, commit: Commit) -> bool:
        if commit.parents:
            return False
        header = self._git("cat-file", "commit", commit.sha).partition(b"\n\n")[0]
        return b"\nparent " in header

    def close(self) -> None:
        if process := vars(self).pop("_objects", None):
            with process:
                process.kill()

    @cached_property
    def _objects(self) -> subprocess.Popen[bytes]:
        command, pipe = [*self._command, "cat-file", "--batch"], subprocess.PIPE
        return subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=self._environment
        )

    def _ask(self, names: Iterable[str]) -> None:
        """git answers each in turn, with a `_size` and then an `_answer`."""
        assert self._objects.stdin
        os.write(self._objects.stdin.fileno(), "".join(f"{name}\n" for name in names).encode())

    def _size(self) -> int | None:
        assert self._objects.stdout
        header = self._objects.stdout.readline().split()
        return int(header[2]) if len(header) == 3 else None

    def _answer(self, size: int) -> bytes:
        assert self._objects.stdout
        return self._objects.stdout.read(size + 1)[:size]

    def _read_tree(self, tree: str) -> list[tuple[str, str, str]]:
        """git keeps each entry as its mode, a space, its name, a NUL and its id in binary."""
        self._ask([tree])
        if (size := self._size()) is None:
            raise SourceError(f"{self.name} lacks tree {tree[:7]}; run git fsck")
        entries = re.findall(
            rb"(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), self._answer(size), re.S
        )
        return [(m.decode(), n.decode(errors="backslashreplace"), i.hex()) for m, n, i in entries]

    def _look_up(self, ref: str | None) -> Commit:
        """Ask git for the commit that a ref names, and raise if there is none."""
        # An ordinary clone has every branch but one only as origin/<name>.
        names = [ref, f"refs/remotes/origin/{ref}"] if ref else ["HEAD"]
        commit = self._first_commit_named(names)
        if commit is not None:
            return commit
        self._git("rev-parse", "--git-dir")  # Raises the clearer error, if the clone is damaged.
        if ref is None:
            raise SourceError(f"{self.name}: its default branch has no commits; pass --ref")
        raise UnknownRefError(f"unknown ref '{ref}' in {self.name}")

    def _first_commit_named(self, names: Iterable[str]) -> Commit | None:
        """Return the commit of the first of these names that git knows."""
        for name in names:
            # rev-list would take a range, and answer with its end.
            if ".." in name or name.startswith("^"):
                continue
            with suppress(SourceError):
                # The commit before it is often wanted next, and comes at no cost.
                return self._commits("-2", "--end-of-options", f"{name}^{{commit}}", "--")[0]
        return None

    def _check_version(self) -> None:
        found = re.search(r"(\d+)\.(\d+)", self._git("--version").decode(errors="replace"))
        if found and (int(found[1]), int(found[2])) < _OLDEST_GIT:
            needed = ".".join(map(str, _OLDEST_GIT))
            raise SourceError(
                f"reading a clone needs git {needed} or later, and this is {found[0]}"
            )

    def _of_remotes(self, setting: str) -> dict[str, str]:
        names = (
            (re.fullmatch(rf"remote\.(.+)\.{setting}", k), v) for k, v in self._settings.items()
        )
        return {name[1]: value for name, value in names if name}

    def _find_promisor(self) -> str | None:
        for remote, rule in self._of_remotes("partialclonefilter").items():
            if "tree:" in rule:
                raise SourceError(f"{self.name} is a treeless clone; {self._completion(remote)}")
            return remote
        return None

    def _completion(self, remote: str) -> str:
        git, name = f"git -C {shlex.quote(self.name)}", shlex.quote(remote)
        unset = f"{git} config --unset remote.{name}.partialclonefilter"
        return f"to make it a full clone, run `{unset} && {git} fetch --refetch {name}`"

    def _commits(self, *arguments: str) -> list[Commit]:
        output = self._git("rev-list", "--encoding=UTF-8", "--format=%H %ct %T %P", *arguments)
        lines = (line for line in output.decode().splitlines() if not line.startswith("commit "))
        commits = [
            Commit(sha, from_epoch(int(date)), tuple(parents), tree)
            for sha, date, tree, *parents in map(str.split, lines)
        ]
        self._seen.update((commit.sha, commit) for commit in commits)
        return commits

    def _git(self, *arguments: str, feed: str = "", fine: int = 0) -> bytes:
        """`fine` is an exit code that is an answer, not a failure."""
        command = [*self._command, *arguments]
        try:
            done = subprocess.run(
                command, input=feed.encode(), capture_output=True, env=self._environment
            )
        except FileNotFoundError:
            raise SourceError(f"{self.name} is a git clone, but git is not installed") from None
        if done.returncode not in (0, fine):
            cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise SourceError(f"cannot read the clone {self.name}: {cause}")
        return done.stdout
