"""What a checkout's files hold that its commit does not: edited problems, and new timings."""

from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from etl.core import limits
from etl.core.advice import Advised
from etl.core.binding import Modules
from etl.core.canonical import blob_id
from etl.core.models import FILE, Commit, TimingPath
from etl.core.text import some
from etl.errors import InputError
from etl.fetch.checkout import find_checkout
from etl.fetch.folder import Folder, read_file
from etl.fetch.release import Releases
from etl.resolve.session import Session


class WorkTree(NamedTuple):
    """The problems of a checkout."""

    top: Path
    committed: Modules
    edited: Modules
    """The modules that differ from the last commit's."""


def find_work_tree(session: Session, file: Path) -> WorkTree | None:
    """Read the problems of the checkout that a file lies in, if it lies in one."""
    checkout = find_checkout(file, session.releases.problems)
    if checkout is None:
        return None
    location = session.location._replace(
        source=checkout.top, root=checkout.root, problems=checkout.problems
    )
    committed = _newest_modules(session.open(location))
    on_disk = _newest_modules(Releases(Folder(checkout.top), checkout.root, checkout.problems))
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
    on_disk = Releases(Folder(top), releases.root, releases.problems)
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
    """Word a warning for each host with uncommitted timing files that the store lacks."""
    batches = session.store.batches.values()
    stored = {batch.timing_file.blob for batch in batches if batch.origin == FILE}
    files = [path for path in uncommitted_files(session, head) if _blob_of(path) not in stored]
    warnings: list[str] = []
    for folder, own in groupby(files, lambda file: file.parent):
        text = (
            f"Left out {folder.name}'s uncommitted {some([file.name for file in own], 3)}. "
            "To load that folder, run"
        )
        warnings.append(Advised(text, session.advice.command("ingest", file=folder)))
    return warnings


def _blob_of(path: Path) -> str:
    return blob_id(read_file(path, limits.TIMING_FILE_BYTES) or b"")


def _newest_modules(releases: Releases) -> Modules:
    return releases.modules(releases.snapshot(releases.source.resolve(None)))
