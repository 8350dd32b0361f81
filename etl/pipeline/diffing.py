"""Gathers the two sides of a diff from refs, folders or the store."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from etl.errors import InputError, UnknownRefError, UsageError
from etl.fetch.locate import Location, open_releases
from etl.fetch.release import Releases
from etl.fetch.sample import NOTICE
from etl.load.store import Store, StorePath
from etl.models import (
    FOLDER,
    PASSED,
    REJECTED,
    SAMPLE,
    Batch,
    Blob,
    Commit,
    Entry,
    Problem,
    Side,
    TimingPath,
)
from etl.pipeline.background import reading
from etl.pipeline.plans import modules_id
from etl.pipeline.progress import Progress
from etl.pipeline.stored import adopt_spelling, ingested_commits
from etl.text import count, well_formed
from etl.transform.modes import file_mode
from etl.transform.problems import ProblemReader
from etl.transform.timings import read_timings

if TYPE_CHECKING:
    from etl.changes.difference import Diff

RefOrFolder = str | os.PathLike[str] | None


class _Release(NamedTuple):
    label: str
    commit: str | None
    timings: dict[TimingPath, list[Entry]]
    modules: Mapping[str, Blob]


def looks_like_path(name: str | os.PathLike[str]) -> bool:
    """No ref or host starts so, and a missing path must not turn into a request to GitHub."""
    return (
        not isinstance(name, str)
        or os.path.isabs(name)
        or name.startswith(("./", "../", "~", ".\\"))
    )


def diff_releases(
    old: RefOrFolder,
    new: RefOrFolder,
    location: Location,
    store: StorePath,
    threshold: float,
    sigma: float,
    progress: Progress,
) -> Diff:
    check_amount("--threshold", threshold)
    check_amount("--sigma", sigma)
    with ExitStack() as stack:
        gatherer = _Gatherer(location, store, progress, stack)
        after = gatherer.named(new)
        before = gatherer.last_ingest(after) if old is None else gatherer.named_or_stored(old)
    differing = _differing(before, after), _differing(after, before)
    reader = ProblemReader()
    with reading(reader, (module for each in differing for module in each.values())):
        from etl.changes.difference import Diff
    was, now = ({path: reader.read(module) for path, module in each.items()} for each in differing)
    sides = _side(before, after, was), _side(after, before, now)
    return Diff(*sides, (was, now), threshold, sigma, list(dict.fromkeys(gatherer.warnings)))


def check_amount(option: str, value: float) -> None:
    if not (math.isfinite(value) and value >= 0):
        raise UsageError(f"{option} must be a number of 0 or more, not {value}")


class _Gatherer:
    def __init__(
        self, location: Location, store: StorePath, progress: Progress, stack: ExitStack
    ) -> None:
        self.warnings: list[str] = []
        self._location = location
        self._store_path = store
        self._progress = progress
        self._stack = stack
        self._entries: dict[str, list[Entry]] = {}

    def named(self, name: RefOrFolder) -> _Release:
        if name is not None and (looks_like_path(name) or os.path.isdir(name)):
            releases = self._open(self._location._replace(source=Path(name)), work_tree=True)
            return self._read(releases, releases.source.resolve(None), os.fspath(name))
        ref = None if name is None else os.fspath(name)
        return self._read(self._releases, self._releases.source.resolve(ref), ref)

    def named_or_stored(self, name: str | os.PathLike[str]) -> _Release:
        try:
            return self.named(name)
        except UnknownRefError:
            ref = os.fspath(name)
            batches = [batch for batch in self._stored if (batch.commit or "").startswith(ref)]
            if len(ref) < 7 or len({batch.commit for batch in batches}) != 1:
                raise
        return self._stored_commit(batches, "is no longer in the source")

    def last_ingest(self, new: _Release) -> _Release:
        if not self._stored:
            self.warnings.append("The store has nothing from this source, so all of it is new.")
            return _Release("an empty store", None, {}, {})
        if self._releases.source.origin == FOLDER:
            # Nothing orders the batches of an edited module, so those that match come last.
            current = modules_id({path: module.id for path, module in new.modules.items()})
            batches = sorted(self._stored, key=lambda batch: batch.modules == current)
            return self._from_store(batches, "the last ingest")
        commits = ingested_commits(self._stored) or [self._stored[-1].commit or ""]
        commit = new.commit if new.commit and new.commit in commits else commits[-1]
        try:
            return self.named_or_stored(commit)
        except InputError:
            # That ingest has already failed for it, and the source may have mended it since.
            batches = [batch for batch in self._stored if batch.commit == commit]
            return self._stored_commit(batches, "has an unreadable file")

    def _stored_commit(self, batches: list[Batch], because: str) -> _Release:
        commit = (batches[0].commit or "")[:7]
        self.warnings.append(
            f"{commit} {because}, so it is read from the store, "
            "which holds only the files that were loaded."
        )
        return self._from_store(batches, commit)

    @cached_property
    def _releases(self) -> Releases:
        return self._open(self._location)

    @cached_property
    def _store(self) -> Store:
        store = Store(self._store_path)
        store.require_index()
        return store

    @cached_property
    def _stored(self) -> list[Batch]:
        return self._store.of_origin(
            adopt_spelling(self._releases, self._store), self._releases.root
        )

    def _open(self, location: Location, work_tree: bool = False) -> Releases:
        opened = open_releases(location, self._progress.say, work_tree=work_tree)
        releases = self._stack.enter_context(closing(opened))
        if releases.source.origin == SAMPLE:
            self.warnings.append(f"{NOTICE.capitalize()}.")
        return releases

    def _read(self, releases: Releases, commit: Commit, name: str | None) -> _Release:
        snapshot = releases.snapshot(commit)
        if not (snapshot.timings or snapshot.modules):
            raise releases.no_timings(commit)
        if not (snapshot.modules or commit.sha):
            self.warnings.append(
                f"{name or 'The new side'} has no modules, so they were not checked."
            )
        if snapshot.skipped:
            self.warnings.append(
                f"Skipped {count(len(snapshot.skipped), 'file')} belonging to no host, "
                f"such as {snapshot.skipped[0]}."
            )
        unread = {
            path: blob for path, blob in snapshot.timings.items() if blob not in self._entries
        }
        modules, _, contents = releases.read(snapshot, unread)
        for (path, blob), data in zip(unread.items(), contents, strict=True):
            place = releases.place(path, commit)
            self._entries[blob], warnings = read_timings(data, place)
            self.warnings += [f"{place}: {warning}" for warning in warnings]
        label = well_formed(name or releases.source.name)
        if commit.sha:
            known_as = "" if name is None or commit.sha.startswith(name) else f"{label}, "
            label = f"{commit.sha[:7]} ({known_as}{commit.date[:10]})"
        timings = {path: self._entries[blob] for path, blob in snapshot.timings.items()}
        return _Release(label, commit.sha or None, timings, modules)

    def _from_store(self, batches: list[Batch], label: str) -> _Release:
        newest = {batch.path: batch for batch in batches}
        timings = {
            path: read_timings(self._store.inputs(batch).timing, batch.label).entries
            for path, batch in newest.items()
        }
        return _Release(label, batches[-1].commit, timings, self._store.inputs(batches[-1]).modules)


def _differing(own: _Release, other: _Release) -> dict[str, Blob]:
    """Only modules that differ need reading."""
    if _unchecked(own, other):
        return {}
    return {
        path: module
        for path, module in own.modules.items()
        if path not in other.modules or other.modules[path].id != module.id
    }


def _unchecked(*releases: _Release) -> bool:
    """A folder may hold timings alone, which does not mean that the problems are gone."""
    return any(release.timings and not (release.modules or release.commit) for release in releases)


def _side(own: _Release, other: _Release, facts: Mapping[str, Problem | str]) -> Side:
    unusable = {path: reason for path, reason in facts.items() if isinstance(reason, str)}
    checked = not _unchecked(own, other)
    if checked:
        unusable |= dict.fromkeys(other.modules.keys() - own.modules.keys(), "it has no module")
    # Two files of one mode, such as baseline_time.json and baseline_time_torch.json, stay apart.
    sharing = Counter((path.host, file_mode(path.file)) for path in own.timings)
    sharing |= Counter((path.host, file_mode(path.file)) for path in other.timings)
    files = {}
    for path, entries in own.timings.items():
        mode = file_mode(path.file)
        files[path.host, mode if sharing[path.host, mode] == 1 else f"{mode} ({path.file})"] = [
            entry._replace(status=REJECTED, reason=unusable[entry.path])
            if entry.status == PASSED and entry.path in unusable
            else entry
            for entry in entries
        ]
    modules = {path: module.id for path, module in own.modules.items()} if checked else None
    return Side(own.label, own.commit, files, modules)
