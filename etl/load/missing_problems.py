"""Stops a load whose source has timings, but no problems in the folder where they are expected."""

from etl.core.advice import Advised, list_line
from etl.core.models import Commit
from etl.core.text import some
from etl.errors import SourceError
from etl.load.loader import LoadRequest
from etl.resolve.session import Session


def no_problems_to_ingest(session: Session, commit: Commit, request: LoadRequest) -> SourceError:
    """Build the error for a commit without problems, with an ingest that finds them if one can."""
    folders = session.releases.other_problem_folders(commit)
    if not folders:
        return session.releases.no_modules_error(commit)
    ingest = session.advice.command(
        "ingest",
        host=list(request.hosts),
        mode=list(request.modes),
        **request.options,
        ref=request.ref,
        problems=folders[0],
    )
    return _elsewhere_error(session, commit, folders, ingest)


def require_problems_to_backfill(session: Session, newest: Commit, request: LoadRequest) -> None:
    """Raise if a backfill up to the commit `newest` looks for problems in the wrong folder.

    A history may lack problems for a while: before they were added, or after they were deleted.
    """
    releases, source = session.releases, session.releases.source
    # Over GitHub, a backfill that has nothing new must not pay for this commit's tree.
    for batch in session.stored_batches():
        if newest.sha in (batch.commit, batch.measured_commit):
            return
    if releases.snapshot(newest).modules:
        return
    head = source.resolve(request.ref)
    if releases.snapshot(head).modules:
        return
    folders = releases.other_problem_folders(newest) or releases.other_problem_folders(head)
    if folders:
        backfill = session.advice.command(
            "backfill",
            *request.hosts,
            all=not request.hosts,
            since=request.since,
            until=request.until,
            **request.options,
            ref=request.ref,
            problems=folders[0],
        )
        raise _elsewhere_error(session, head, folders, backfill)
    if next(source.log(head.sha, releases.module_folder), None) is None:
        raise releases.no_modules_error(head)


def _elsewhere_error(
    session: Session, commit: Commit, folders: list[str], command: str
) -> SourceError:
    """Name the folders that hold problems, and advise the same load with the first of them."""
    releases = session.releases
    at = f" at {commit.sha[:7]}" if commit.sha else ""
    text = (
        f"{releases.source.name}{at} has no problems in {releases.module_folder}. "
        f"There are problems in {some(folders)}. To load the timings with those in {folders[0]}, "
        f"set {list_line(folders[0], 'problems')} in a sync's list, or run"
    )
    return SourceError(Advised(text, command))
