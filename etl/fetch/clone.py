"""A git clone, read from its objects with plumbing commands."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from etl import limits
from etl.canonical import blob_id
from etl.dates import from_epoch
from etl.errors import SourceError, UnknownRefError
from etl.fetch.source import Source
from etl.models import Commit

_CHUNK_BYTES = 2 * limits.MIB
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

    def blobs(self, commit: Commit, files: Mapping[str, str]) -> Iterator[tuple[str, bytes | None]]:
        if not files:
            return
        answers = self._git("cat-file", "--batch-check", feed=list(files.values())).splitlines()
        chunk: dict[str, str] = {}
        chunk_bytes = 0
        for (path, blob), answer in zip(files.items(), answers, strict=True):
            if answer.endswith(b" missing"):
                raise SourceError(f"{self.name} lacks the content of {path} at {commit.sha[:7]}")
            size = int(answer.split()[2])
            oversized = size > limits.size_limit(path)
            if oversized or chunk_bytes > _CHUNK_BYTES:
                yield from self._read(chunk)
                chunk, chunk_bytes = {}, 0
            if oversized:
                yield path, None
            else:
                chunk[path] = blob
                chunk_bytes += size
        yield from self._read(chunk)

    def is_cut_off(self, commit: Commit) -> bool:
        if commit.parents:
            return False
        header = self._git("cat-file", "commit", commit.sha).partition(b"\n\n")[0]
        return b"\nparent " in header

    def _read(self, files: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
        if not files:
            return
        output = self._git("cat-file", "--batch", "--buffer", feed=list(files.values()))
        position = 0
        for path, blob in files.items():
            start = output.index(b"\n", position) + 1
            size = output[position:start].split()[-1]
            data = output[start : start + int(size)] if size.isdigit() else b""
            if blob_id(data) != blob:
                raise SourceError(f"{self.name}: {path} does not match its blob id; run git fsck")
            position = start + len(data) + 1
            yield path, data

    def _commits(self, *arguments: str) -> list[Commit]:
        lines = self._git("rev-list", "--format=%H %ct %T %P", *arguments).decode().splitlines()
        fields = (line.split() for line in lines if not line.startswith("commit "))
        return [
            Commit(sha, from_epoch(int(date)), tuple(parents), tree)
            for sha, date, tree, *parents in fields
        ]

    def _git(self, *arguments: str, feed: Sequence[str] = ()) -> bytes:
        try:
            done = subprocess.run(
                [*self._command, *arguments],
                input="".join(line + "\n" for line in feed).encode(),
                capture_output=True,
                env=self._environment,
            )
        except FileNotFoundError:
            raise SourceError(f"{self.name} is a git clone, but git is not installed") from None
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise SourceError(f"cannot read the clone {self.name}: {cause}")
        return done.stdout
