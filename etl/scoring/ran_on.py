"""Which version of each problem a run's kernels ran on, where something shows that."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from etl.core.binding import Modules
from etl.core.models import Blob, Commit
from etl.core.today import Today
from etl.fetch.checkout import Checkout, find_checkout
from etl.fetch.folder import modification_time, read_json_file
from etl.fetch.locate import main_remote
from etl.resolve.checkouts import find_work_tree
from etl.resolve.resolver import ResolvedTimings
from etl.resolve.session import Problems, Session

STATED, COMMIT, WORK_TREE, DATE, ASSUMED = "stated", "commit", "work tree", "date", "assumed"
# A copy of a checkout writes its files in any order.
_SECONDS_TO_COPY = 5
_OLDER_THAN_ALL = "The file of results is older than every version of the problems at hand."


class RanOn(NamedTuple):
    """The problems that results ran on, and how that is known."""

    problems: Problems
    by: str
    edited: frozenset[str] = frozenset()
    """The problems whose version here is younger than the results' file."""
    doubt: str | None = None
    """Why any problem may be such a one."""


def find_ran_on(session: Session, results: Path | None, ref: str | None) -> RanOn | None:
    """Go by --ran-on, else by the results' checkout. None means that nothing tells."""
    if ref:
        return RanOn(session.problems_at(session.releases.source.resolve(ref)), STATED)
    checkout = find_checkout(results) if results else None
    if results is None or checkout is None:
        return None
    location = session.location._replace(source=checkout.top, root=checkout.root)
    with Session(location, session.store_path, session.progress, session.parsers) as clone:
        head = clone.releases.source.resolve(None)
        added = _commit_that_added(clone, checkout, results)
        then = added or _checked_out_at(clone, modification_time(results), head)
        pulled = _edited_before_committing(clone, results, added) if added else frozenset()
        problems, now = clone.problems_at(then or head), clone.problems_at(head)
        # The checkout is whichever repository its remote names, whatever --repo says.
        origin = main_remote(clone.releases.source) or "the checkout"
    is_older = bool(session.parsers.changed(problems.modules, now.modules))
    today = problems.today if added or is_older else now.today
    today = replace(today, key=today.key._replace(origin=origin))
    if added and problems.modules:
        return RanOn(Problems(today, problems.modules), COMMIT, pulled)
    work_tree = find_work_tree(session, results)
    edits = work_tree.edited if work_tree else {}
    modules = {**problems.modules, **edits}
    today = replace(today, versions=session.parsers.versions(modules))
    return RanOn(
        Problems(today, modules),
        DATE if is_older else WORK_TREE,
        edited=frozenset(path for path in edits if _is_newer(checkout, path, edits[path], results)),
        doubt=None if then else _OLDER_THAN_ALL,
    )


def assume_ran_on(
    session: Session, results: Path | None, resolved: ResolvedTimings
) -> RanOn | None:
    """Assume today's problems, or a pinned commit's, unless the baseline has other sizes."""
    tree, timed = resolved.job.binding.tree, resolved.job.inputs.modules
    if not timed:
        return None
    own = Problems(Today.of_tree(tree, session.parsers.versions(timed)), timed)
    if resolved.pinned and resolved.batch:
        return _dated(session, results, own)
    if resolved.pinned:
        problems = session.problems_at(session.releases.source.resolve(resolved.pinned))
    else:
        problems = resolved.todays_problems(session)
    if not session.parsers.same_generation(timed, problems.modules):
        return _dated(session, results, own)
    # A baseline of a checkout's edits is named for results of those edits.
    edits = {path: timed[path] for path in tree.uncommitted}
    today = replace(
        problems.today, versions={**problems.today.versions, **session.parsers.versions(edits)}
    )
    return _dated(session, results, Problems(today, {**problems.modules, **edits}), resolved.pinned)


def later_problems(session: Session, resolved: ResolvedTimings) -> Iterator[Modules]:
    """Yield every today at hand, since a fork's own may be as old as its copy of a host."""
    yield resolved.todays_problems(session).modules
    if session.has_readable_store and session.table.todays.lead:
        yield session.table.todays.modules(session.table.todays.lead)
    if resolved.batch and session.has_local_source:
        yield session.todays_problems.modules


def _dated(
    session: Session, results: Path | None, problems: Problems, pinned: str | None = None
) -> RanOn:
    """Assume some problems, and find those whose version is younger than the results' file."""
    today = problems.today
    written = modification_time(results) if results else None
    if written is None or (today.committed_at or "") <= written:
        return RanOn(problems, ASSUMED)
    then: Modules | None
    if session.is_synced:
        stored = session.store.of_origin(*today.key)
        older = [batch for batch in stored if (batch.tree.committed_at or "") <= written]
        then = session.store.modules(older[-1]) if older else None
    else:
        commit = _commit_at(session, written, session.releases.source.resolve(pinned))
        then = session.problems_at(commit).modules if commit else None
    if then is None:
        return RanOn(problems, ASSUMED, doubt=_OLDER_THAN_ALL)
    return RanOn(problems, ASSUMED, frozenset(session.parsers.changed(then, problems.modules)))


def _edited_before_committing(clone: Session, results: Path, added: Commit) -> frozenset[str]:
    """Find the problems that a pull or a rebase changed between the run and its results' commit."""
    written = min(modification_time(results), added.authored or added.date)
    then = _checked_out_at(clone, written, added) if written < added.date else None
    if then is None or not added.parents:
        return frozenset()
    parent = clone.releases.source.resolve(added.parents[0])
    old, new = clone.problems_at(then).modules, clone.problems_at(parent).modules
    return frozenset(old.keys() & clone.parsers.changed(old, new))


def _checked_out_at(clone: Session, instant: str, head: Commit) -> Commit | None:
    """Ask the reflog first, since a pull brings commits that are older than the pull."""
    return clone.releases.source.checked_out_at(instant) or _commit_at(clone, instant, head)


def _commit_at(session: Session, instant: str, head: Commit) -> Commit | None:
    """Find the commit that a branch was at. An edit counts from its merge, if that can be seen."""
    source = session.releases.source
    if source.is_metered:
        edits = source.log(head.sha, session.releases.module_folder)
        return next((commit for commit in edits if commit.date <= instant), None)
    commit = head
    while commit.date > instant:
        if not commit.parents or source.is_shallow_boundary(commit):
            return None
        commit = source.resolve(commit.parents[0])
    return commit


def _is_newer(checkout: Checkout, path: str, module: Blob, results: Path) -> bool:
    folder = checkout.top / (checkout.problems or Path(checkout.root, "KernelBench"))
    seconds = (folder / (module.nested or path)).stat().st_mtime - results.stat().st_mtime
    return seconds > _SECONDS_TO_COPY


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
