"""A git clone, read from its objects with plumbing commands."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from etl import limits
from etl.canonical import blob_id
from etl.dates import from_epoch
from etl.errors import SourceError, UnknownRefError
from etl.fetch.source import Source
from etl.models import Commit

# Set inside git hooks, where they would point our commands at another repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


def git_directory(path: Path) -> Path | None:
    if (path / ".git").exists():
        return path / ".git"
    return path if (path / "HEAD").is_file() and (path / "objects").is_dir() else None


class Clone(Source):
    def __init__(self, path: Path, git_dir: Path, repository: str) -> None:
        self.name = str(path)
        self.origin = self.repository = repository
        self._command = ["git", f"--git-dir={git_dir}", "--no-replace-objects"]
        self._environment = {k: v for k, v in os.environ.items() if k not in _INHERITED}
        self._environment["GIT_LITERAL_PATHSPECS"] = "1"

    def resolve(self, ref: str | None) -> Commit:
        # An ordinary clone has every branch but one only as origin/<name>.
        for name in [ref, f"refs/remotes/origin/{ref}"] if ref else ["HEAD"]:
            with suppress(SourceError):
                # rev-list would take a range, and answer with its end.
                if ".." not in name and not name.startswith("^"):
                    return self._commits("-1", "--end-of-options", f"{name}^{{commit}}", "--")[0]
        self._git("rev-parse", "--git-dir")
        if ref is None:
            raise SourceError(f"{self.name}: its default branch has no commits; pass --ref")
        raise UnknownRefError(f"unknown ref '{ref}' in {self.name}")

    def log(self, sha: str | None, path: str) -> Iterator[Commit]:
        try:
            commits = self._commits(sha or "HEAD", "--", path)
        except SourceError:
            self.resolve(sha)  # Raises the clearer error, if the clone is empty.
            raise
        yield from commits

    def tree(self, commit: Commit, paths: Sequence[str]) -> dict[str, str]:
        listing = self._git("ls-tree", "-rz", "--full-tree", commit.tree, "--", *paths)
        files = {}
        for line in listing.decode(errors="backslashreplace").split("\0")[:-1]:
            about, _, path = line.partition("\t")
            _, kind, blob = about.split()
            if kind == "blob":
                files[path] = blob
        return files

    def paths(self, commit: Commit) -> list[str]:
        return list(self.tree(commit, ()))

    def blob(self, commit: Commit, path: str, blob: str) -> bytes | None:
        requests, answers = self._objects.stdin, self._objects.stdout
        assert requests
        assert answers
        os.write(requests.fileno(), f"{blob}\n".encode())
        header = answers.readline().split()
        if len(header) != 3:
            raise SourceError(f"{self.name} lacks the content of {path} at {commit.sha[:7]}")
        if (size := int(header[2])) > limits.size_limit(path):
            self.close()  # Quicker than reading past it.
            return None
        data = answers.read(size + 1)[:size]
        if blob_id(data) != blob:
            raise SourceError(f"{self.name}: {path} does not match its blob id; run git fsck")
        return data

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

    def _commits(self, *arguments: str) -> list[Commit]:
        lines = self._git("rev-list", "--format=%H %ct %T %P", *arguments).decode().splitlines()
        fields = (line.split() for line in lines if not line.startswith("commit "))
        return [
            Commit(sha, from_epoch(int(date)), tuple(parents), tree)
            for sha, date, tree, *parents in fields
        ]

    def _git(self, *arguments: str) -> bytes:
        try:
            done = subprocess.run(
                [*self._command, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=self._environment,
            )
        except FileNotFoundError:
            raise SourceError(f"{self.name} is a git clone, but git is not installed") from None
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise SourceError(f"cannot read the clone {self.name}: {cause}")
        return done.stdout
