"""Turns what a user wrote for --source into a source."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from etl.core.defaults import API_URL, MAX_WAIT, TIMEOUT, UPSTREAM
from etl.core.models import SAMPLE
from etl.core.text import well_formed
from etl.errors import SourceError, UsageError
from etl.fetch.checkout import find_checkout
from etl.fetch.clone import Clone, git_directory
from etl.fetch.folder import Folder
from etl.fetch.release import Releases
from etl.fetch.sample import Sample
from etl.fetch.source import GitHubMemory, Source

# The repository may not be "." or "..". A final ".git" or "/" is no part of its name.
_OWNER_AND_REPO = r"([A-Za-z0-9][\w-]*/(?!\.\.?/?$)[\w.-]+?)(?:\.git)?/?"
# What comes before `owner/repo` in a web address or an ssh address.
_GITHUB_PREFIX = r"(?:(?:https?://)?(?:www\.)?github\.com/|(?:ssh://)?(?:git@)?github\.com[:/])"
# A remote may also have any scheme, a login, a port, or an ssh alias such as github.com-work.
_GITHUB_HOST = r"(?:[^/]*@)?(?:www\.|ssh\.)?github\.com(?:-[\w-]+)?"
_GITHUB_REMOTE = rf"(?i)(?:[\w+]+://{_GITHUB_HOST}(?::\d+)?/|{_GITHUB_HOST}[:/]/?)(?P<path>.*)"
_SECONDS_IN_DAY = 86_400


class Location(NamedTuple):
    """Where releases come from. Every command that reads a source takes these as options."""

    source: str | os.PathLike[str] | None = None
    repo: str | None = None
    """What a clone is cited as. Default: the repository that its remote names, else upstream."""
    root: str = ""
    api_url: str = API_URL
    max_wait: float = MAX_WAIT
    timeout: float = TIMEOUT
    problems: str = ""
    """The folder that holds level1/, if that is not KernelBench/ below the root."""
    memory: GitHubMemory | None = None
    """What other sources have learnt from GitHub already."""


def with_checkout_as_source(
    location: Location, paths: Iterable[str | os.PathLike[str]]
) -> Location:
    """Fill in a missing source with the first checkout that one of these paths lies in."""
    if location.source is not None:
        return location
    for path in paths:
        if os.path.exists(path):
            checkout = find_checkout(Path(path), _inner_path("--problems", location.problems))
            if checkout is not None:
                return location._replace(source=checkout.top, root=location.root or checkout.root)
    return location


def uncited_remote(source: Source) -> str | None:
    """Return the repository of a clone's main remote, if the clone is cited as another one.

    A fork may be cited if any remote names it. Upstream needs the main remote, because clones of
    forks often have upstream as a second.
    """
    repositories, main = _github_remotes(source), main_remote(source)
    if not main:
        return None
    citable = [main] if source.repository == UPSTREAM else list(repositories.values())
    if any(repository.lower() == source.origin.lower() for repository in citable):
        return None
    return main


def main_remote(source: Source) -> str:
    """Return the repository on GitHub that a clone's origin names, else its first remote there."""
    repositories = _github_remotes(source)
    return repositories.get("origin") or next(iter(repositories.values()), "")


def _github_remotes(source: Source) -> dict[str, str]:
    """Map each remote on GitHub to its `owner/repo`, which is empty if the address has none."""
    repositories = {}
    for remote, url in source.remotes().items():
        if address := re.match(_GITHUB_REMOTE, url):
            repositories[remote] = parse_repository(address["path"]) or ""
    return repositories


def open_releases(
    location: Location, say: Callable[[str], None], *, work_tree: bool = False
) -> Releases:
    """Check a location's options, and open the source that it names.

    `say` is given progress messages. With `work_tree`, a clone's checked-out files are read as a
    plain folder, and its commits are ignored.
    """
    if not (0 <= location.max_wait <= _SECONDS_IN_DAY and 0 < location.timeout <= _SECONDS_IN_DAY):
        raise UsageError(f"--max-wait and --timeout are seconds, up to {_SECONDS_IN_DAY:,}.")
    root = _inner_path("--root", location.root)
    problems = _inner_path("--problems", location.problems)
    if location.problems and not problems:
        raise UsageError("--problems must name a folder below the top of the source.")
    return Releases(_open_source(location, say, work_tree), root, problems)


def _inner_path(option: str, text: str) -> str:
    path = parse_inner_path(text)
    if path is None:
        raise UsageError(f"{option} must stay inside the source, and '{text}' does not.")
    return path


def parse_inner_path(text: str) -> str | None:
    """Spell a path below a source's top as git does, or return None if it may lead outside.

    The top itself is empty.
    """
    parts = PurePosixPath(well_formed(text).replace("\\", "/").strip("/")).parts
    return None if ".." in parts else "/".join(parts)


def _open_source(location: Location, say: Callable[[str], None], work_tree: bool) -> Source:
    """Decide whether --source means the sample, a folder, a clone or GitHub, and open that."""
    if location.source == SAMPLE:
        return Sample()
    text = UPSTREAM if location.source is None else os.fspath(location.source)
    if not text:
        raise UsageError("--source is empty. Give a folder, owner/repo or sample.")
    path = Path(os.path.expanduser(text))
    if location.source is not None and path.is_dir():
        return _open_directory(path, location.repo, say, work_tree)
    if path.is_file():
        raise SourceError(
            f"{text} is not a folder, as --source or a list's `clone` must be. "
            "Pass a timing file as --file."
        )
    repository = None if isinstance(location.source, os.PathLike) else parse_repository(text)
    if repository is None:
        raise SourceError(
            f"There is no such folder: {text}. Check the path in --source, or in the key `clone` "
            "of a sync's list. --source also takes owner/repo, or sample."
        )
    is_mistyped_path = path.parts[0] != "github.com" and Path(path.parts[0]).is_dir()
    if repository != UPSTREAM and is_mistyped_path:
        raise SourceError(
            f"There is no such folder: {text}. "
            f"For the repository, write https://github.com/{repository} instead."
        )
    # Imported late, because httpx is slow to import and no other source needs it.
    from etl.fetch.api import Api
    from etl.fetch.github import GitHub

    api = Api(location.api_url, location.max_wait, location.timeout, say)
    return GitHub(repository, api, location.memory or GitHubMemory())


def _open_directory(
    path: Path, repo: str | None, say: Callable[[str], None], work_tree: bool
) -> Source:
    """Open a directory as a clone that is cited as `repo`, or else as a plain folder."""
    git_dir = git_directory(path)
    is_bare = git_dir == path
    if git_dir is None or (work_tree and not is_bare):
        return Folder(path)
    cited = parse_repository(UPSTREAM if repo is None else repo)
    if cited is None:
        raise UsageError(f"--repo must be owner/repo, not '{repo}'.")
    clone = Clone(path, git_dir, cited, say)
    if repo is None:
        clone.origin = clone.repository = main_remote(clone) or cited
    return clone


def parse_repository(text: str) -> str | None:
    """Return the `owner/repo` in a name or a GitHub address. Upstream gets its usual spelling."""
    match = re.fullmatch(f"{_GITHUB_PREFIX}?{_OWNER_AND_REPO}", text, re.ASCII | re.IGNORECASE)
    if match is None:
        return None
    repository = match[1]
    return UPSTREAM if repository.lower() == UPSTREAM.lower() else repository
