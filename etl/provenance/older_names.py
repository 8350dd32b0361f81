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


def advice_on_names(history: History, chosen: Snapshot, problems: list[str]) -> str | None:
    """Advice that names a --ref to try, for a file whose figures tell nothing."""
    releases = history.releases
    if not (chosen.commit.sha and _missing(chosen, problems)):
        return None
    try:
        # Commits that touched the timings are few, and are states that somebody did time.
        fits = _best(releases, history.commits[:_TIMING_COMMITS], chosen, problems)
        if not fits:
            edits = releases.source.log(chosen.commit.sha, releases.module_folder)
            fits = _best(releases, islice(edits, _MODULE_COMMITS), chosen, problems)
    except TryLaterError as error:
        return f"could not look for an older commit that fits its problem names: {error}"
    if not fits:
        return None
    best, *others = map(dated, fits)
    return (
        f"its problem names fit {best} better than {chosen.commit.sha[:7]}, which lacks "
        f"{_missing(chosen, problems):,} of them, so it was probably timed on other sizes: "
        f"use --ref {fits[0].sha[:7]}"
        + f" (the names also fit {some(others, 3)}, with other modules)"
        * bool(others)
    )


def _best(
    releases: Releases, commits: Iterable[Commit], chosen: Snapshot, problems: list[str]
) -> list[Commit]:
    """Names cannot tell apart commits that only resized, so the longest-lived sizes come first."""
    to_beat = fewest = _missing(chosen, problems)
    newer = chosen.commit
    lifetime: Counter[tuple[str | None, ...]] = Counter()
    newest: dict[tuple[str | None, ...], Commit] = {}
    for commit in commits:
        snapshot = releases.snapshot(commit)
        missing = _missing(snapshot, problems)
        if missing < fewest:
            fewest, lifetime = missing, Counter()
        if missing == fewest < to_beat:
            modules = tuple(map(snapshot.modules.get, problems))
            newest.setdefault(modules, commit)
            span = datetime.fromisoformat(newer.date) - datetime.fromisoformat(commit.date)
            lifetime[modules] += int(span.total_seconds())
        elif fewest == 0:
            break
        newer = commit
    return [newest[modules] for modules, _ in lifetime.most_common()]


def _missing(snapshot: Snapshot, problems: list[str]) -> int:
    return sum(problem not in snapshot.modules for problem in problems)
