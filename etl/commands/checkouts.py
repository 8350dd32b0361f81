"""What a checkout's files hold that its commit does not: edited problems, and new timings."""

from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from etl.commands.session import Session
from etl.core.models import Blob, Commit, TimingPath
from etl.core.text import some
from etl.errors import InputError
from etl.fetch.checkout import Checkout, checkout_around
from etl.fetch.folder import Folder
from etl.fetch.release import Releases


class WorkTree(NamedTuple):
    top: Path
    committed: dict[str, Blob]
    edited: dict[str, Blob]
    """The modules that differ from the last commit's."""


def work_tree_around(session: Session, file: Path) -> WorkTree | None:
    checkout = checkout_around(file)
    if checkout is None:
        return None
    location = session.location._replace(source=checkout.top, root=checkout.root)
    clone, tree = session.open(location), _work_tree(checkout)
    committed = clone.modules(clone.snapshot(clone.source.resolve(None)))
    files = tree.modules(tree.snapshot(tree.source.resolve(None)))
    edited = {p: m for p, m in files.items() if not session.parsers.same(m, committed.get(p))}
    return WorkTree(checkout.top, committed, edited)


def uncommitted_files(session: Session, head: Commit) -> list[Path]:
    """The timing files in the source's work tree that are not the committed ones."""
    releases, top = session.releases, session.releases.source.work_tree
    if top is None:
        return []
    tree, committed = _work_tree(Checkout(top, releases.root)), releases.timings(head)
    state = tree.source.resolve(None)

    def is_committed(path: TimingPath, blob: str) -> bool:
        if path not in committed or blob == committed[path]:
            return path in committed
        try:
            own = tree.timing(state, path, blob)
            theirs = releases.timing(head, path, committed[path])
        except InputError:
            return False
        # core.autocrlf changes line ends, which is no edit.
        return own.splitlines() == theirs.splitlines()

    files = tree.timings(state).items()
    return [top / tree.timing_path(path) for path, blob in files if not is_committed(path, blob)]


def uncommitted_timings(session: Session, head: Commit) -> list[str]:
    """A warning for each host that has such files."""
    return [
        f"left out {folder.name}'s uncommitted {some([file.name for file in files], 3)}; "
        f"{session.command('ingest', '--file', str(folder))} loads that folder"
        for folder, files in groupby(uncommitted_files(session, head), lambda file: file.parent)
    ]


def _work_tree(checkout: Checkout) -> Releases:
    return Releases(Folder(checkout.top), checkout.root)
