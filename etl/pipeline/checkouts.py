"""What a checkout's files hold that its commit does not: edited problems, and new timings."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from etl.errors import KbetlError
from etl.fetch.checkout import Checkout, checkout_around
from etl.fetch.folder import Folder
from etl.fetch.release import Releases
from etl.models import Blob, Commit
from etl.pipeline.session import Session
from etl.text import some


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


def uncommitted_timings(session: Session, head: Commit) -> list[str]:
    """A warning for each host whose files in the source's work tree are not the committed ones."""
    releases, top = session.releases, session.releases.source.work_tree
    if top is None:
        return []
    tree, committed = _work_tree(Checkout(top, releases.root)), releases.timings(head)
    state = tree.source.resolve(None)
    hosts: dict[str, list[str]] = {}
    for path, blob in tree.timings(state).items():
        if path in committed:
            with suppress(KbetlError):
                # core.autocrlf changes line ends, which is no edit.
                if blob == committed[path] or (
                    tree.timing(state, path, blob).split()
                    == releases.timing(head, path, committed[path]).split()
                ):
                    continue
        hosts.setdefault(path.host, []).append(path.file)
    return [
        f"left out {host}'s uncommitted {some(files, 3)}; "
        f"{session.command('ingest', '--file', os.fspath(top / tree.timing_folder / host))} "
        "loads that folder"
        for host, files in hosts.items()
    ]


def _work_tree(checkout: Checkout) -> Releases:
    return Releases(Folder(checkout.top), checkout.root)
