"""A git clone, read from its objects with plumbing commands."""

import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO

from etl.core import limits
from etl.core.advice import Advised, shell
from etl.core.canonical import has_blob_id
from etl.core.dates import from_epoch
from etl.core.models import Commit
from etl.core.text import count
from etl.errors import SourceError, UnknownRefError
from etl.fetch.source import TIMING_FOLDER, Listing, Source

_OLDEST_GIT = 2, 24
# Set inside git hooks, where they would point our commands at another repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


def git_directory(path: Path) -> Path | None:
    """Return the git directory of a clone, bare or not, or None if the path is no clone."""
    if (path / ".git").exists():
        return path / ".git"
    is_bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
    return path if is_bare else None


class Clone(Source):
    """A clone on disk, which may be bare, shallow or blobless. Only commits are read."""

    def __init__(self, path: Path, git_dir: Path, repository: str, say: Callable[[str], None]):
        self.name = str(path)
        self.origin = self.repository = repository
        self.work_tree = None if git_dir == path else path
        self._say = say
        self._command = ["git", f"--git-dir={git_dir}", "--no-replace-objects"]
        self._environment = {
            name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES
        }
        self._environment["GIT_LITERAL_PATHSPECS"] = "1"
        self._commits_by_sha: dict[str, Commit] = {}
        self._named_refs: set[str] = set()
        self._ambiguities: dict[str, str] = {}
        self._commit_named = cache(self._find_commit)
        self._cat_file: subprocess.Popen[bytes] | None = None
        self._check_ownership(path)
        self._check_version()
        self.is_shallow = self._git("rev-parse", "--is-shallow-repository").strip() == b"true"
        self._settings = self._git("config", "--list", "-z").decode(errors="replace").split("\0")
        self._promisor = self._find_promisor()
        self.is_remote = self._promisor is not None

    def remotes(self) -> dict[str, str]:
        """Return the address of each remote, by name, in the order of git's configuration."""
        return self._remote_settings("url")

    def resolve(self, ref: str | None) -> Commit:
        """Return the commit that a ref names, which is looked up once. None means HEAD."""
        if ref is not None and ref in self._commits_by_sha:
            return self._commits_by_sha[ref]
        commit = self._look_up(ref)
        if ref is not None and ref != commit.sha:
            self._named_refs.add(ref)
        return commit

    def warnings(self) -> list[str]:
        """Warn of each branch read that differs from its remote's, or on which remotes differ."""
        if not self.remotes():
            return []
        fields = "%(HEAD)%00%(refname)%00%(upstream)%00%(upstream:trackshort)"
        listing = self._git("for-each-ref", f"--format={fields}", "refs/heads")
        warnings = list(self._ambiguities.values())
        for line in listing.splitlines():
            mark, branch, tracked, standing = line.decode(errors="replace").split("\0")
            is_head = mark == "*"
            is_behind = "<" in standing and tracked.startswith("refs/remotes/")
            if is_behind and self._was_read(branch, is_head):
                has_diverged = ">" in standing
                warnings.append(self._warn_of_behind(branch, tracked, is_head, has_diverged))
            elif standing == ">" and self._was_read(branch, is_head) and self._is_cited(tracked):
                warnings.append(
                    f"The clone {self.name} has commits that {self.origin} lacks. Their timings "
                    "are filed under that repository, and so `site` would publish them. "
                    "Load private timings with --file."
                )
        return warnings

    def default_head(self) -> Commit:
        """Return the HEAD of origin, else of the first remote that has one, else the clone's."""
        origin_first = sorted(self.remotes(), key=lambda remote: remote != "origin")
        heads = (self._commit_named(f"refs/remotes/{remote}/HEAD") for remote in origin_first)
        return next(filter(None, heads), None) or self.resolve(None)

    def is_ancestor(self, sha: str, commit: Commit) -> bool:
        """Tell whether the sha is in the commit's history, as far as the clone holds that."""
        if sha == commit.sha:
            return True
        # git never sees the sha: a partial clone would try to download one that it lacks.
        return sha in self._git("rev-list", commit.sha, "--").decode().split()

    def merge_base(self, a: Commit, b: Commit) -> Commit | None:
        """Ask git for the newest commit that both descend from, if there is one."""
        sha = self._git("merge-base", a.sha, b.sha, allowed_exit_code=1).decode().strip()
        return self.resolve(sha) if sha else None

    def log(self, sha: str | None, path: str) -> Iterator[Commit]:
        """Yield the commits that touched a path, newest first, from `sha` or else from HEAD.

        git skips a side of a merge that left nothing at the path. Such sides of a timing folder's
        history are listed too, if a host would be missed without them.
        """
        try:
            commits = self._list_commits(sha or "HEAD", "--", path)
        except SourceError:
            self.resolve(sha)  # Raises the clearer error, if the clone is empty.
            raise
        if f"/{path}".endswith(f"/{TIMING_FOLDER}"):
            commits = self._with_hidden_hosts(commits, sha or "HEAD", path)
        yield from commits

    def tree(self, commit: Commit, paths: Sequence[str]) -> Listing:
        """List what lies at or below these paths, or the whole commit if there are none."""
        try:
            entries = self._git("ls-tree", "-rz", "--full-tree", commit.tree, "--", *paths)
        except SourceError as error:
            raise self._damage_error(error.message) from None
        listing = Listing({}, {})
        for entry in entries.decode(errors="backslashreplace").split("\0")[:-1]:
            details, _, path = entry.partition("\t")
            mode, _kind, object_id = details.split()
            listing.add(path, mode, object_id)
        return listing

    def overview(self, commit: Commit) -> Listing:
        """List the whole commit, which is cheap in a clone."""
        return self.tree(commit, ())

    def prefetch(
        self, commit: Commit, needed: Mapping[str, str], optional: Mapping[str, str]
    ) -> None:
        """Download in one go the files that a blobless clone lacks, if one of them is needed.

        Left to itself, git would download each file on its own, in silence.
        """
        if not self._promisor or not needed:
            return
        lines = self._git("rev-list", "--objects", "--missing=print", commit.tree).split(b"\n")
        missing = {line.removeprefix(b"?").decode() for line in lines if line.startswith(b"?")}
        if missing.isdisjoint(needed.values()):
            return
        wanted = sorted(missing.intersection([*needed.values(), *optional.values()]))
        self._say(
            f"Fetching {count(len(wanted), 'file')} that {self.name} lacks at {commit.sha[:7]}."
        )
        self._download_blobs(self._promisor, wanted)

    def blob(self, commit: Commit, path: str, blob: str) -> bytes | None:
        """Read one file from git's objects. Return None if it is over its size limit."""
        answers = self._request_object(blob)
        # The object's id, kind and size, or its id and the word "missing".
        header = answers.readline().split()
        if len(header) != 3:
            raise self._file_error(commit, path, "is missing")
        size = int(header[2])
        if size > limits.size_limit(path):
            self.close()  # Quicker than reading past the file.
            return None
        data = answers.read(size)
        answers.readline()
        if not has_blob_id(data, blob):
            raise self._file_error(commit, path, "does not match its blob id (git's checksum)")
        return data

    def is_shallow_boundary(self, commit: Commit) -> bool:
        """Tell whether the commit names a parent that this shallow clone hides."""
        if commit.parents:
            return False
        header, _, _ = self._git("cat-file", "commit", commit.sha).partition(b"\n\n")
        return b"\nparent " in header

    def checked_out_at(self, instant: str) -> Commit | None:
        """Return the commit that was checked out then, if the reflog goes back that far."""
        options = "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%gd %H"
        reflog = self._git("log", *options, "HEAD", "--").decode(errors="replace")
        for seconds, sha in re.findall(r"@\{(\d+)\} (\w+)", reflog):
            if _date(seconds) <= instant:
                return self.resolve(sha)
        return None

    def close(self) -> None:
        """Stop the process that reads objects. The next read starts another."""
        process = self._cat_file
        self._cat_file = None
        if process is not None:
            with process:
                process.kill()

    def _with_hidden_hosts(self, listed: list[Commit], head: str, folder: str) -> list[Commit]:
        """Return the commits on every side of each merge, if the listed commits miss a host."""
        shas = self._git("rev-list", "--simplify-merges", "--date-order", head, "--", folder)
        if set(shas.decode().split()) <= {commit.sha for commit in listed}:
            return listed
        elsewhere = () if listed else self.overview(self._look_up(head)).files
        if any(f"/{TIMING_FOLDER}/" in path for path in elsewhere):
            return listed  # A subtree merge moved the folder, and the user is told of --root.
        # Asked for anew, because --simplify-merges reports other parents than the real ones.
        every_side = self._list_commits("--no-walk=unsorted", "--stdin", stdin=shas.decode())
        skipped = set(every_side).difference(listed)
        return every_side if self._has_other_hosts(skipped, listed, folder) else listed

    def _has_other_hosts(self, skipped: set[Commit], listed: list[Commit], folder: str) -> bool:
        """Tell whether the skipped commits have a host that none of the listed commits has."""
        others = {host for commit in skipped for host in self._hosts(commit, folder)}
        for commit in listed:
            if not others:
                break
            others.difference_update(self._hosts(commit, folder))
        return bool(others)

    def _hosts(self, commit: Commit, timing_folder: str) -> list[str]:
        """Return the paths of the folders in a commit's timing folder."""
        options = "-dz", "--full-tree", "--name-only"
        paths = self._git("ls-tree", *options, commit.tree, "--", f"{timing_folder}/")
        return paths.decode(errors="backslashreplace").split("\0")[:-1]

    def _is_cited(self, tracked: str) -> bool:
        """Tell whether a remote's branch is of the repository that the clone is cited as."""
        remote = tracked.removeprefix("refs/remotes/").partition("/")[0]
        return self.origin.lower() in self.remotes().get(remote, "").lower()

    def _was_read(self, branch: str, is_head: bool) -> bool:
        """Tell whether a ref named this branch. If no ref was named, HEAD's branch was read."""
        if not self._named_refs or "HEAD" in self._named_refs:
            return is_head
        return not self._named_refs.isdisjoint([branch, branch.removeprefix("refs/heads/")])

    def _warn_of_behind(self, branch: str, tracked: str, is_head: bool, has_diverged: bool) -> str:
        """Say that a branch lacks fetched commits, with the command that brings them in."""
        short_tracked = tracked.removeprefix("refs/remotes/")
        text = (
            f"The branch {branch.removeprefix('refs/heads/')} of the clone {self.name} is behind "
            f"{short_tracked}, whose newer commits were not read."
        )
        is_checked_out = is_head and self.work_tree is not None
        if is_checked_out and has_diverged:
            words = ["merge", tracked]
        elif is_checked_out:
            words = ["merge", "--ff-only", tracked]
        elif has_diverged:
            # git merges only into a branch that is checked out.
            return f"{text} To read the newer commits, pass --ref {shlex.quote(short_tracked)}."
        else:
            words = ["fetch", ".", f"{tracked}:{branch}"]
        return Advised(f"{text} To update the branch, run", shell("git", "-C", self.name, *words))

    def _download_blobs(self, remote: str, blobs: Sequence[str]) -> None:
        """Fetch these blobs from a remote, and leave the clone's refs as they are."""
        try:
            self._git(
                "-c",
                "fetch.negotiationAlgorithm=noop",
                "fetch",
                "--no-tags",
                "--no-write-fetch-head",
                "--recurse-submodules=no",
                "--filter=blob:none",
                "--stdin",
                "--",
                remote,
                stdin="\n".join(blobs),
            )
        except SourceError as error:
            raise self._partial_clone_error(error.message, remote) from None

    def _request_object(self, object_id: str) -> IO[bytes]:
        """Ask git for an object, and return the stream on which it answers."""
        if self._cat_file is None:
            self._cat_file = subprocess.Popen(
                [*self._command, "cat-file", "--batch"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=self._environment,
            )
        assert self._cat_file.stdin
        assert self._cat_file.stdout
        os.write(self._cat_file.stdin.fileno(), f"{object_id}\n".encode())
        return self._cat_file.stdout

    def _file_error(self, commit: Commit, path: str, fault: str) -> SourceError:
        """Stop git, whose answers may now be out of step, and build the error for a bad file."""
        self.close()
        return self._damage_error(f"In the clone {self.name}, {path} at {commit.sha[:7]} {fault}.")

    def _look_up(self, ref: str | None) -> Commit:
        """Ask git for the commit that a ref names, and raise if there is none."""
        commit = self._commit_named(ref or "HEAD")
        if commit is None and ref:
            # An ordinary clone has every branch but one only as <remote>/<name>.
            commit = self._remote_branch(ref)
        if commit is not None:
            return commit
        self._git("rev-parse", "--git-dir")  # Raises the clearer error, if the clone is damaged.
        if ref is None:
            raise SourceError(
                f"The default branch of {self.name} has no commits. Name a branch with --ref."
            )
        raise self._unknown_ref_error(ref)

    def _remote_branch(self, branch: str) -> Commit | None:
        """Find a branch among the remotes' branches. If they differ, only origin's is taken."""
        found = {}
        for remote in self.remotes():
            commit = self._commit_named(f"refs/remotes/{remote}/{branch}")
            if commit is not None:
                found[f"{remote}/{branch}"] = commit
        if len(set(found.values())) <= 1:
            return next(iter(found.values()), None)
        places = ", ".join(f"{name} is at {commit.sha[:7]}" for name, commit in found.items())
        text = f"The remotes of the clone {self.name} differ on the branch '{branch}': {places}."
        of_origin = found.pop(f"origin/{branch}", None)
        option = f"--ref {shlex.quote(next(iter(found)))}"
        if of_origin is None:
            raise SourceError(f"{text} Name the remote too, as in {option}.")
        self._ambiguities[branch] = (
            f"{text} kbetl read origin/{branch}. To read another, name its remote, as in {option}."
        )
        return of_origin

    def _unknown_ref_error(self, ref: str) -> UnknownRefError:
        """Build the error for a ref that is absent, with the fetch that brings a pull request."""
        message = f"The clone {self.name} has no branch, tag or commit '{ref}'."
        pull_request = re.fullmatch(r"(?:refs/)?(pull/[0-9]+/(?:head|merge))", ref)
        if pull_request is None:
            return UnknownRefError(message)
        full_ref = f"refs/{pull_request[1]}"
        fetch = shell(
            "git", "-C", self.name, "fetch", self._pull_request_remote(), f"{full_ref}:{full_ref}"
        )
        text = f"{message} Git does not clone pull requests. To fetch the pull request, run"
        return UnknownRefError(Advised(text, fetch))

    def _pull_request_remote(self) -> str:
        """Name the remote that has the repository's pull requests, or else give its address."""
        for name, address in self.remotes().items():
            path = address.lower().removesuffix("/").removesuffix(".git").replace(":", "/")
            if path.endswith(f"/{self.origin.lower()}"):
                return name
        if "origin" in self.remotes():
            return "origin"
        return f"https://github.com/{self.origin}"

    def _damage_error(self, damage: str) -> SourceError:
        """Build the error for a damaged clone, with the command that examines the clone."""
        fsck = shell("git", "-C", self.name, "fsck")
        return SourceError(Advised(f"{damage} To find what is damaged, run", fsck))

    def _find_commit(self, name: str) -> Commit | None:
        """Return the commit of this name, if git knows it."""
        # rev-list would take a range, and answer with its end.
        if ".." in name or name.startswith("^"):
            return None
        try:
            # The commit before it is often wanted next, and comes at no cost.
            return self._list_commits("-2", "--end-of-options", f"{name}^{{commit}}", "--")[0]
        except SourceError:
            return None

    def _check_ownership(self, path: Path) -> None:
        """Let git find the clone from its folder, and refuse the clone if git does.

        Every other command names the git directory, which makes git skip its check of the owner.
        A clone's configuration can make git run any program.
        """
        folder = path.resolve()
        # Without this setting, git may turn a bare clone down before it looks at the owner.
        command = ["git", "-c", "safe.bareRepository=all", "-C", str(folder), "rev-parse"]
        variables = {"GIT_CEILING_DIRECTORIES": str(folder.parent), "LC_ALL": "C"}
        done = self._run(command, self._environment | variables)
        if done.returncode == 0:
            return
        if b"--add safe.directory" not in done.stderr:
            raise self._git_error(done.stderr)
        text = (
            f"Git refuses the clone {self.name}, which belongs to another user. "
            "A clone's configuration can run programs as you. If you trust the owner, run"
        )
        trust = shell("git", "config", "--global", "--add", "safe.directory", str(folder))
        raise SourceError(Advised(text, trust))

    def _check_version(self) -> None:
        """Refuse a git that is too old for the options that we pass."""
        version = re.search(r"(\d+)\.(\d+)", self._git("--version").decode(errors="replace"))
        if version and (int(version[1]), int(version[2])) < _OLDEST_GIT:
            major, minor = _OLDEST_GIT
            raise SourceError(
                f"Reading a clone needs git {major}.{minor} or later. This git is {version[0]}."
            )

    def _remote_settings(self, setting: str) -> dict[str, str]:
        """Return the value of `remote.<name>.<setting>` for each remote that has one."""
        values = {}
        for entry in self._settings:
            key, _, value = entry.partition("\n")
            match = re.fullmatch(rf"remote\.(.+)\.{setting}", key)
            if match:
                values[match[1]] = value
        return values

    def _find_promisor(self) -> str | None:
        """Return the remote that a blobless clone downloads from, and refuse a treeless clone."""
        for remote, rule in self._remote_settings("partialclonefilter").items():
            if "tree:" in rule:
                cause = f"{self.name} is a treeless clone, which kbetl cannot read."
                raise self._partial_clone_error(cause, remote)
            return remote
        return None

    def _partial_clone_error(self, cause: str, remote: str) -> SourceError:
        """Build an error that says how to turn this partial clone into a full one."""
        git = f"git -C {shlex.quote(self.name)}"
        name = shlex.quote(remote)
        unset = f"{git} config --unset remote.{name}.partialclonefilter"
        command = f"`{unset} && {git} fetch --refetch {name}`"
        return SourceError(Advised(f"{cause} To make the clone a full clone, run", command))

    def _list_commits(self, *arguments: str, stdin: str = "") -> list[Commit]:
        """Run `git rev-list` with these arguments, and remember the commits that it lists."""
        # The @ keeps a field where git cannot read its date.
        options = "--encoding=UTF-8", "--format=%H @%ct @%at %T %P"
        commits = []
        for line in self._git("rev-list", *options, *arguments, stdin=stdin).decode().splitlines():
            # rev-list puts a line of its own before each line in our format.
            if line.startswith("commit "):
                continue
            sha, seconds, authored, tree, *parents = line.split()
            commit = Commit(sha, _date(seconds[1:]), tuple(parents), tree, _date(authored[1:]))
            self._commits_by_sha[sha] = commit
            commits.append(commit)
        return commits

    def _git(self, *arguments: str, stdin: str = "", allowed_exit_code: int = 0) -> bytes:
        """Run git and return its output. Any exit code but 0 and the allowed one is an error."""
        done = self._run([*self._command, *arguments], self._environment, stdin)
        if done.returncode not in (0, allowed_exit_code):
            raise self._git_error(done.stderr)
        return done.stdout

    def _run(
        self, command: list[str], environment: dict[str, str], stdin: str = ""
    ) -> subprocess.CompletedProcess[bytes]:
        """Run a git command to its end, whatever its exit code."""
        try:
            return subprocess.run(
                command, input=stdin.encode(), capture_output=True, env=environment
            )
        except FileNotFoundError:
            raise SourceError(f"{self.name} is a git clone, but git is not installed.") from None

    def _git_error(self, stderr: bytes) -> SourceError:
        """Build the error for a failed command, from the first line that git printed."""
        first_line, _, _ = stderr.decode(errors="replace").strip().partition("\n")
        return SourceError(f"Git cannot read the clone {self.name} ({first_line.rstrip('.')}).")


def _date(seconds: str) -> str:
    try:
        return from_epoch(int(seconds))
    except (ValueError, OverflowError, OSError):
        return ""
