"""An entry's `module_sha256` states which module it timed, which beats all other evidence."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from etl.core.binding import Modules, Timed
from etl.core.models import PASSED, STATED, Blob, Commit, Entry
from etl.core.problem_path import path_order
from etl.core.text import count, some
from etl.provenance.inference import Inference
from etl.provenance.kept import KeptEntry, with_exceptions
from etl.provenance.references import ProblemsAtCommit
from etl.provenance.trace import Trace
from etl.transform.rows import with_levels

# Over GitHub each costs two requests.
_MOST_EDITS_OVER_GITHUB = 10


class _Fit(NamedTuple):
    """A commit's modules, and the entries whose digests they fit."""

    commit: Commit
    modules: Modules
    paths: set[str]

    @property
    def timed(self) -> Timed:
        return Timed(self.commit.sha or None, STATED)


def all_have_digests(entries: Sequence[Entry]) -> bool:
    """Tell whether a file states the module of every timing, so that no search can add to that."""
    return {bool(entry.module_sha256) for entry in entries if entry.status == PASSED} == {True}


def believe_digests(
    trace: Trace,
    entries: list[Entry],
    assumed: ProblemsAtCommit,
    modules: Modules,
    *newer: str | None,
) -> Trace:
    """Correct a trace by the entries' digests. `modules` are the assumed ones, edits included.

    The history behind the assumed commit is searched, and then that behind the `newer` ones.
    """
    timings = [entry for entry in with_levels(entries, modules) if entry.status == PASSED]
    digests = {entry.path: entry.module_sha256 for entry in timings if entry.module_sha256}
    if not digests:
        return trace
    fits = _find_fits(digests, _known_modules(assumed, modules, newer))
    stated = dict.fromkeys(digests, KeptEntry(None, Timed()))
    for fit in reversed(fits):
        stated |= {path: KeptEntry(fit.modules[path], fit.timed) for path in fit.paths}
    unknown = sorted((path for path in stated if not stated[path].module), key=path_order)

    best = max(fits, key=lambda fit: len(fit.paths))
    if len(best.paths) * 2 > len(timings):
        undigested = {entry.path: Timed() for entry in timings if not entry.module_sha256}
        trace = trace._replace(
            provenance=replace(trace.provenance, timed=best.timed, exceptions=undigested),
            snapshot=ProblemsAtCommit(assumed.lineage, best.commit).snapshot,
            modules=best.modules,
            inference=Inference(unit=trace.inference.unit),
            notes=(),
        )
        stated = {path: entry for path, entry in stated.items() if path not in best.paths}
    provenance, timed_modules = with_exceptions(trace.provenance, trace.modules, stated)
    notes = trace.notes + _note_unknown(unknown)
    return trace._replace(provenance=provenance, modules=timed_modules, notes=notes)


def _find_fits(digests: dict[str, str], states: Iterator[tuple[Commit, Modules]]) -> list[_Fit]:
    """Go back through the known modules until every digest has fitted."""
    fits, missing = [], set(digests)
    for commit, known in states:
        paths = {path for path in digests if _digest(known.get(path)) == digests[path]}
        fits.append(_Fit(commit, known, paths))
        missing -= paths
        if not missing:
            break
    return fits


def _known_modules(
    assumed: ProblemsAtCommit, modules: Modules, newer: Sequence[str | None]
) -> Iterator[tuple[Commit, Modules]]:
    """Yield the assumed modules, and then those after each edit of the problems, newest first."""
    yield assumed.commit, modules
    releases = assumed.lineage.releases
    most = _MOST_EDITS_OVER_GITHUB if releases.source.is_metered else None
    for start in dict.fromkeys([assumed.commit.sha or None, *newer]):
        for commit in islice(releases.source.log(start, releases.module_folder), most):
            yield commit, ProblemsAtCommit(assumed.lineage, commit).modules


@lru_cache(maxsize=1024)
def _digest(module: Blob | None) -> str | None:
    if module is None or module.data is None:
        return None
    return hashlib.sha256(module.data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")).hexdigest()


def _note_unknown(paths: list[str]) -> tuple[str, ...]:
    if not paths:
        return ()
    timings = count(len(paths), "timing")
    return (
        f"The module_sha256 of {timings} fits no module that kbetl finds in the source: "
        f"{some(paths, 3)}. Pass the checkout that was timed as --source.",
    )
