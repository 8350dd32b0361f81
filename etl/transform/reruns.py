"""Tells which entries of a timing file were not timed again."""

from collections.abc import Sequence

from etl.core.models import Entry
from etl.core.text import renames


def kept_paths(entries: Sequence[Entry], earlier: Sequence[Entry]) -> dict[str, str]:
    """Map each entry whose figures the earlier file has to its path there, renamed or not."""
    now = {entry.path: entry for entry in entries if entry.mean}
    then = {entry.path: entry for entry in earlier if entry.mean}
    old_names = renames(now.keys() - then.keys(), then.keys() - now.keys())
    kept = {}
    for path, entry in now.items():
        old_path = old_names.get(path, path)
        if old_path in then and then[old_path].figures == entry.figures:
            kept[path] = old_path
    return kept
