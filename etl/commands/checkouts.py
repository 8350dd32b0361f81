"""What a checkout's files hold that its commit does not: edited problems, and new timings."""

from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from etl.commands.session import Session
from etl.core.binding import Modules
from etl.core.models import Commit, TimingPath
from etl.core.text import some
from etl.errors import InputError
from etl.fetch.checkout import Checkout, find_checkout
from etl.fetch.folder import Folder
from etl.fetch.release import Releases


class WorkTree(NamedTuple):
    """The problems of a checkout."""

    top: Path
    committed: Modules
    edited: Modules
    """The modules that differ from the last commit's."""


def find_work_tree(session: Session, file: Path) -> WorkTree | None:
    """Read the problems of the checkout that a file lies in, if it lies in one."""
    checkout = find_checkout(file)
    if checkout is None:
        return None
    location = session.location._replace(source=checkout.top, root=checkout.root)
    committed = _newest_modules(session.open(location))
    on_disk = _newest_modules(_files_of(checkout))
    edited = {
        path: module
        for path, module in on_disk.items()
        if not session.parsers.same(module, committed.get(path))
    }
    return WorkTree(checkout.top, committed, edited)


def uncommitted_files(session: Session, head: Commit) -> list[Path]:
    """List the timing files in the source's work tree that are not the committed ones."""
    releases, top = session.releases, session.releases.source.work_tree
    if top is None:
        return []
    on_disk = _files_of(Checkout(top, releases.root))
    now = on_disk.source.resolve(None)
    committed = releases.timings(head)

    def is_committed(path: TimingPath, blob: str) -> bool:
        if path not in committed:
            return False
        if blob == committed[path]:
            return True
        try:
            own = on_disk.timing(now, path, blob)
            theirs = releases.timing(head, path, committed[path])
        except InputError:
            return False
        # core.autocrlf changes line ends, which is no edit.
        return own.splitlines() == theirs.splitlines()

    files = on_disk.timings(now).items()
    return [top / on_disk.timing_path(path) for path, blob in files if not is_committed(path, blob)]


def warn_of_uncommitted(session: Session, head: Commit) -> list[str]:
    """Word a warning for each host that has uncommitted timing files."""
    warnings = []
    for folder, files in groupby(uncommitted_files(session, head), lambda file: file.parent):
        names = some([file.name for file in files], 3)
        ingest = session.advice.command("ingest", "--file", str(folder))
        warnings.append(f"left out {folder.name}'s uncommitted {names}; {ingest} loads that folder")
    return warnings


def _files_of(checkout: Checkout) -> Releases:
    return Releases(Folder(checkout.top), checkout.root)


def _newest_modules(releases: Releases) -> Modules:
    return releases.modules(releases.snapshot(releases.source.resolve(None)))
