"""Which version of each problem a run's kernels ran on, where something shows that."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from etl.core.models import Commit
from etl.fetch.checkout import Checkout, find_checkout
from etl.fetch.folder import read_json_file
from etl.fetch.locate import main_remote
from etl.resolve.checkouts import find_work_tree
from etl.resolve.session import Problems, Session

STATED, COMMIT, WORK_TREE, ASSUMED = "stated", "commit", "work tree", "assumed"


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
        problems = clone.problems_at(commit or clone.releases.source.resolve(None))
        # The checkout is whichever repository its remote names, whatever --repo says.
        origin = main_remote(clone.releases.source) or "the checkout"
    today = replace(problems.today, key=problems.today.key._replace(origin=origin))
    if commit and problems.modules:
        return RanOn(Problems(today, problems.modules), COMMIT)
    work_tree = find_work_tree(session, results)
    modules = {**problems.modules, **(work_tree.edited if work_tree else {})}
    today = replace(today, versions=session.parsers.versions(modules))
    return RanOn(Problems(today, modules), WORK_TREE)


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
