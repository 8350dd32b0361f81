"""Looks for an older commit whose problem names fit a timing file better than the chosen one."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from itertools import islice

from etl.core.models import Commit, Snapshot
from etl.core.text import dated, some
from etl.errors import TryLaterError
from etl.fetch.history import History
from etl.fetch.release import Releases

# Each commit costs an API request, out of 60 an hour without a token.
_TIMING_COMMITS = 20
_MODULE_COMMITS = 8

_BlobIds = tuple[str | None, ...]


def find_older_commit(
    history: History, chosen: Snapshot, problems: list[str]
) -> tuple[Commit | None, str]:
    """Look for a commit that has more of the names, for a file whose figures tell nothing.

    Return a --ref to try, if one was found, and what there is to say.
    """
    releases = history.releases
    missing = _count_missing(chosen, problems)
    if not (chosen.commit.sha and missing):
        return None, ""
    try:
        # Commits that touched the timings are few, and are states that somebody did time.
        fitting = _best_named(releases, history.commits[:_TIMING_COMMITS], chosen, problems)
        if not fitting:
            edits = releases.source.log(chosen.commit.sha, releases.module_folder)
            fitting = _best_named(releases, islice(edits, _MODULE_COMMITS), chosen, problems)
    except TryLaterError as error:
        message = f"kbetl could not look for an older commit with the file's problem names. {error}"
        return None, message
    if not fitting:
        return None, ""
    best, *others = fitting
    advice = (
        f"{chosen.commit.sha[:7]} lacks {missing:,} of the file's problem names, which fit "
        f"{dated(best)} better. The file probably timed older problems."
    )
    if others:
        also = some([dated(commit) for commit in others], 3)
        advice += f" The names also fit {also}, where the problems differ."
    return best, advice


def _best_named(
    releases: Releases, commits: Iterable[Commit], chosen: Snapshot, problems: list[str]
) -> list[Commit]:
    """List the commits that lack the fewest names, if these are fewer than the chosen one lacks.

    Names cannot tell apart commits that only resized, so the longest-lived modules come first.
    """
    to_beat = _count_missing(chosen, problems)
    fewest = to_beat
    newer = chosen.commit
    seconds_lived: Counter[_BlobIds] = Counter()
    newest_with: dict[_BlobIds, Commit] = {}
    for commit in commits:
        snapshot = releases.snapshot(commit)
        missing = _count_missing(snapshot, problems)
        if missing < fewest:
            fewest = missing
            seconds_lived.clear()
        if missing == fewest and missing < to_beat:
            modules = tuple(snapshot.modules.get(problem) for problem in problems)
            newest_with.setdefault(modules, commit)
            span = datetime.fromisoformat(newer.date) - datetime.fromisoformat(commit.date)
            seconds_lived[modules] += int(span.total_seconds())
        elif fewest == 0:
            break
        newer = commit
    return [newest_with[modules] for modules, _ in seconds_lived.most_common()]


def _count_missing(snapshot: Snapshot, problems: list[str]) -> int:
    return sum(problem not in snapshot.modules for problem in problems)
