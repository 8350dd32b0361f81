"""Tells which entries of a timing file were not timed again."""

from collections.abc import Sequence

from etl.core.models import Entry
from etl.core.text import renames

# In public reruns, about one in a hundred such near repeats has the same deviation too.
_NEAR_REPEATS_FOR_EACH_COINCIDENCE = 10


def kept_paths(entries: Sequence[Entry], earlier: Sequence[Entry]) -> dict[str, str]:
    """Map each entry whose figures the earlier file has to its path there, renamed or not."""
    now = {entry.path: entry for entry in entries if entry.mean}
    then = {entry.path: entry for entry in earlier if entry.mean}
    old_names = renames(now.keys() - then.keys(), then.keys() - now.keys())
    kept = {}
    near_repeats = 0
    for path, entry in now.items():
        old = then.get(old_names.get(path, path))
        if old and old.figures == entry.figures:
            kept[path] = old.path
        elif old and _is_steady(entry) and _without_deviation(old) == _without_deviation(entry):
            near_repeats += 1
    if near_repeats >= _NEAR_REPEATS_FOR_EACH_COINCIDENCE * len(kept):
        # A steady GPU gave the same rounded times for many problems, so a few agree by chance.
        return {path: old_path for path, old_path in kept.items() if not _is_steady(now[path])}
    return kept


def _is_steady(entry: Entry) -> bool:
    """Tell whether the trials were so alike that rounding made the mean one of the extremes."""
    return entry.mean in (entry.min, entry.max)


def _without_deviation(entry: Entry) -> tuple[float | None, ...]:
    return entry._replace(std=None).figures
