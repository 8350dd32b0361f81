"""Which version of each problem a run's kernels ran on, where something shows that."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from etl.core.binding import Modules
from etl.core.models import Commit
from etl.fetch.checkout import Checkout, find_checkout
from etl.fetch.folder import modification_time, read_json_file
from etl.fetch.locate import main_remote
from etl.resolve.checkouts import find_work_tree
from etl.resolve.session import Problems, Session

STATED, COMMIT, WORK_TREE, DATE, ASSUMED = "stated", "commit", "work tree", "date", "assumed"


class RanOn(NamedTuple):
    """The problems that results ran on, and how that is known."""

    problems: Problems
    by: str


def find_ran_on(session: Session, results: Path | None, ref: str | None) -> RanOn | None:
    """Go by --ran-on, else by the results' checkout. None means that nothing tells."""
    if ref:
        return RanOn(session.problems_at(session.releases.source.resolve(ref)), STATED)
    checkout = find_checkout(results) if results else None
    if results is None or checkout is None:
        return None
    location = session.location._replace(source=checkout.top, root=checkout.root)
    with Session(location, session.store_path, session.progress, session.parsers) as clone:
        commit = _commit_that_added(clone, checkout, results)
        before_edits = None if commit else _commit_before_edits(clone, results)
        problems = clone.problems_at(commit or before_edits or clone.releases.source.resolve(None))
        # The checkout is whichever repository its remote names, whatever --repo says.
        origin = main_remote(clone.releases.source) or "the checkout"
    today = replace(problems.today, key=problems.today.key._replace(origin=origin))
    if commit and problems.modules:
        return RanOn(Problems(today, problems.modules), COMMIT)
    work_tree = find_work_tree(session, results)
    modules = {**problems.modules, **(work_tree.edited if work_tree else {})}
    today = replace(today, versions=session.parsers.versions(modules))
    return RanOn(Problems(today, modules), DATE if before_edits else WORK_TREE)


def edited_since(session: Session, results: Path | None, ran_on: RanOn) -> set[str]:
    """Find the assumed problems whose version is younger than the results' file."""
    today = ran_on.problems.today
    if results is None or ran_on.by != ASSUMED:
        return set()
    written = modification_time(results)
    if (today.committed_at or "") <= written:
        return set()
    then: Modules | None
    if session.has_readable_store and not session.has_local_source:
        stored = session.store.of_origin(*today.key)
        older = [batch for batch in stored if (batch.tree.committed_at or "") <= written]
        then = session.store.modules(older[-1]) if older else None
    else:
        commit = _commit_before_edits(session, results)
        then = session.problems_at(commit).modules if commit else None
    return set(session.parsers.changed(then, ran_on.problems.modules)) if then else set()


def _commit_before_edits(session: Session, results: Path) -> Commit | None:
    """Find the last edit of the problems before a file was written, if there are later ones."""
    releases, written = session.releases, modification_time(results)
    for later_edits, commit in enumerate(releases.source.log(None, releases.module_folder)):
        if commit.date <= written:
            return commit if later_edits else None
    return None


def _commit_that_added(clone: Session, checkout: Checkout, results: Path) -> Commit | None:
    """Find the commit that wrote the results as they are now, if they are committed."""
    source = clone.releases.source
    path = results.resolve().relative_to(checkout.top).as_posix()
    commit = next(source.log(None, path), None)
    blob = source.tree(commit, [path]).files.get(path) if commit else None
    if commit is None or blob is None:
        return None
    committed = source.blob(commit, path, blob) or b""
    # core.autocrlf changes line ends, which is no edit.
    return commit if committed.splitlines() == read_json_file(results).splitlines() else None
