"""An entry that was kept from an earlier file, with equal figures, timed what it timed then.

Equal figures can be chance: in one of upstream's full reruns, one entry came out the same.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from etl.core.binding import Modules, Provenance, Timed
from etl.core.models import INFERRED, Blob, Entry
from etl.core.problem_path import renames
from etl.core.rows import TimingSet
from etl.transform.parsers import Parsers

# In public reruns, about one in a hundred such near repeats has the same deviation too.
_NEAR_REPEATS_FOR_EACH_COINCIDENCE = 10


class KeptEntry(NamedTuple):
    """What an entry timed in the earlier file."""

    module: Blob | None
    timed: Timed


Kept = Mapping[str, KeptEntry]
"""By the entry's path in the newer file."""


def kept_from(entries: Sequence[Entry], earlier: Iterable[TimingSet]) -> dict[str, KeptEntry]:
    """Find the entries that these files have too. The first file that has an entry counts."""
    kept: dict[str, KeptEntry] = {}
    entries = [entry for entry in entries if not entry.module_sha256]
    for timings in earlier:
        rows = {row.path: row for row in timings.rows}
        for path, old_path in kept_paths(entries, [row.entry for row in timings.rows]).items():
            binding = timings.binding
            timed = binding.provenance.timed_of(old_path)
            if timed.fits_nothing or not binding.denies_module_of(old_path):
                kept.setdefault(path, KeptEntry(rows[old_path].timed_module, timed))
    return kept


def as_evidence(
    entries: list[Entry], kept: Kept, assumed: Modules, parsers: Parsers
) -> list[Entry]:
    """Leave out the entries that timed older modules, which say nothing of what the rest timed."""
    return [
        entry
        for entry in entries
        if entry.path not in kept or parsers.same(kept[entry.path].module, assumed.get(entry.path))
    ]


def correct_for_kept(
    provenance: Provenance, modules: Modules, kept: Kept, parsers: Parsers
) -> tuple[Provenance, Modules]:
    """Correct what a file as a whole timed, for the entries that timed something else."""
    whole = provenance.timed
    exceptions = {}
    for path, entry in kept.items():
        is_other_module = not parsers.same(entry.module, modules.get(path))
        # An inference holds for every entry that fits it, however little was known before.
        is_known_otherwise = whole.by != INFERRED and entry.timed.by != whole.by
        if is_other_module or is_known_otherwise:
            exceptions[path] = entry
    return with_exceptions(provenance, modules, exceptions)


def with_exceptions(
    provenance: Provenance, modules: Modules, exceptions: Kept
) -> tuple[Provenance, Modules]:
    """Record that these entries timed something else than their file as a whole."""
    if not exceptions:
        return provenance, modules
    corrected = {path: module for path, module in modules.items() if path not in exceptions}
    corrected |= {path: entry.module for path, entry in exceptions.items() if entry.module}
    timed = {path: entry.timed for path, entry in exceptions.items()}
    return replace(provenance, exceptions={**provenance.exceptions, **timed}), corrected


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
