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
from etl.fetch.checkout import checkout_around
from etl.fetch.clone import Clone, git_directory
from etl.fetch.folder import Folder
from etl.fetch.release import Releases
from etl.fetch.sample import Sample
from etl.fetch.source import Source

_REPOSITORY = r"([A-Za-z0-9][\w-]*/(?!\.\.?/?$)[\w.-]+?)(?:\.git)?/?"
_GITHUB = r"(?:(?:https?://)?(?:www\.)?github\.com/|(?:ssh://)?(?:git@)?github\.com[:/])"
_DAY = 86_400


class Location(NamedTuple):
    """Where releases come from. Every command that reads a source takes these as options."""

    source: str | os.PathLike[str] | None = None
    repo: str = UPSTREAM
    root: str = ""
    api_url: str = API_URL
    max_wait: float = MAX_WAIT
    timeout: float = TIMEOUT


def around(location: Location, paths: Iterable[str | os.PathLike[str]]) -> Location:
    """With no source given, the checkout that these timings lie in is the source."""
    checkouts = (checkout_around(Path(path)) for path in paths if os.path.exists(path))
    if location.source is None and (checkout := next(filter(None, checkouts), None)):
        return location._replace(source=checkout.top, root=location.root or checkout.root)
    return location


def miscited(source: Source) -> str | None:
    """The repository that a clone's main remote names, if that is not the one it cites."""
    urls = {n: re.sub(r"(?<=://)[^/]*@(?=github)", "", url) for n, url in source.remotes().items()}
    named = {n: _repository(url) or "" for n, url in urls.items() if re.match(_GITHUB, url, re.I)}
    main = named.get("origin") or next(iter(named.values()), "")
    agreeing = named.values() if source.repository != UPSTREAM else [main]
    return None if source.origin.lower() in map(str.lower, agreeing) else main or None


def open_releases(
    location: Location, say: Callable[[str], None], *, work_tree: bool = False
) -> Releases:
    """With `work_tree`, a checkout is read as the plain folder that it also is."""
    if not (0 <= location.max_wait <= _DAY and 0 < location.timeout <= _DAY):
        raise UsageError(f"--max-wait and --timeout are seconds, up to {_DAY:,}")
    root = PurePosixPath(well_formed(location.root).replace("\\", "/").strip("/"))
    if ".." in root.parts:
        raise UsageError(f"--root must stay inside the source, and '{location.root}' does not")
    return Releases(_open(location, say, work_tree), "/".join(root.parts))


def _open(location: Location, say: Callable[[str], None], work_tree: bool) -> Source:
    if location.source == SAMPLE:
        return Sample()
    text = UPSTREAM if location.source is None else os.fspath(location.source)
    if not text:
        raise UsageError("--source is empty")
    path = Path(os.path.expanduser(text))
    if location.source is not None and path.is_dir():
        git_dir = git_directory(path)
        if git_dir is None or (work_tree and git_dir != path):
            return Folder(path)
        if not (cited := _repository(location.repo)):
            raise UsageError(f"--repo must be owner/repo, not '{location.repo}'")
        return Clone(path, git_dir, cited, say)
    if path.is_file():
        raise SourceError(f"{text} is not a folder; a timing file goes to --file")
    repository = None if isinstance(location.source, os.PathLike) else _repository(text)
    if repository is None:
        raise SourceError(f"no such folder: {text} (--source also takes owner/repo or sample)")
    if repository != UPSTREAM and path.parts[0] != "github.com" and Path(path.parts[0]).is_dir():
        raise SourceError(
            f"no such folder: {text} (for the repository, write https://github.com/{repository})"
        )

    from etl.fetch.api import Api
    from etl.fetch.github import GitHub

    return GitHub(repository, Api(location.api_url, location.max_wait, location.timeout, say))


def _repository(text: str) -> str | None:
    found = re.fullmatch(f"{_GITHUB}?{_REPOSITORY}", text, re.ASCII | re.IGNORECASE)
    if found is None:
        return None
    return UPSTREAM if found[1].lower() == UPSTREAM.lower() else found[1]
