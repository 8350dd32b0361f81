"""Gathers the two sides of a comparison from timing files or a source's hosts."""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from etl import limits
from etl.errors import UsageError
from etl.fetch.folder import read_file
from etl.fetch.history import History, Step
from etl.fetch.locate import Location, open_releases
from etl.fetch.release import Releases
from etl.fetch.sample import NOTICE
from etl.models import SAMPLE, Side, TimingPath
from etl.pipeline.diffing import check_amount, looks_like_path
from etl.pipeline.progress import Progress
from etl.text import match_name, well_formed
from etl.transform.modes import EAGER, file_mode, mode_key
from etl.transform.names import family
from etl.transform.timings import read_timings

if TYPE_CHECKING:
    from etl.changes.comparison import Comparison

FileOrHost = str | os.PathLike[str]


def compare_sides(
    a: FileOrHost,
    b: FileOrHost,
    location: Location,
    ref: str | None,
    threshold: float,
    progress: Progress,
) -> Comparison:
    from etl.changes.comparison import Comparison

    check_amount("--threshold", threshold)
    warnings: list[str] = []
    files = [_file(Path(name), warnings) if _is_file(name) else None for name in (a, b)]
    sides = [side for side in files if side]
    if len(sides) < 2:
        with closing(open_releases(location, progress.say)) as releases:
            hosts = _Hosts(releases, ref, warnings)
            sides = [
                hosts.with_modules(side) if side else hosts.side(os.fspath(name))
                for name, side in zip((a, b), files, strict=True)
            ]
    return Comparison(sides[0], sides[1], family, threshold, list(dict.fromkeys(warnings)))


def _is_file(name: FileOrHost) -> bool:
    exists = os.path.exists(name) and not os.path.isdir(name)
    return exists or looks_like_path(name) or os.fspath(name).lower().endswith(".json")


def _file(path: Path, warnings: list[str]) -> Side:
    label = well_formed(str(path))
    entries, notes = read_timings(read_file(path, limits.TIMING_FILE_BYTES), label)
    warnings += [f"{label}: {note}" for note in notes]
    return Side(label, None, {("", file_mode(path.name)): entries}, None)


class _Hosts:
    def __init__(self, releases: Releases, ref: str | None, warnings: list[str]) -> None:
        self._releases = releases
        self._ref = ref
        self._warnings = warnings
        self._histories: dict[str | None, History] = {}
        if releases.source.origin == SAMPLE:
            warnings.append(f"{NOTICE.capitalize()}.")

    def with_modules(self, file: Side) -> Side:
        commit = self._releases.source.resolve(self._ref)
        modules = self._releases.snapshot(commit).modules
        self._warnings.append(
            f"{file.label} is taken to have timed the modules of "
            f"{commit.sha[:7] or self._releases.source.name}; --ref names another commit."
        )
        return file._replace(commit=commit.sha or None, modules=modules)

    def side(self, name: str) -> Side:
        file, _, ref = name.partition("@")
        host, _, mode = file.partition("/")
        if not host:
            raise UsageError(f"'{name}' is neither a timing file nor HOST[/MODE][@REF]")
        step, path = self._last_measurement(host, mode_key(mode) or EAGER, ref or self._ref)
        commit, source = step.snapshot.commit, self._releases.source
        ((_, data),) = source.blobs(commit, {self._releases.timing_path(path): step.written[path]})
        place = self._releases.place(path, commit)
        entries, notes = read_timings(data, place)
        self._warnings += [f"{place}: {note}" for note in notes]
        label = f"{path.host}/{file_mode(path.file)}"
        if step.cut_off:
            self._warnings.append(f"The clone is shallow, so {label} may have timed older modules.")
        elif commit.sha:
            label += f", measured by {commit.date[:10]} ({commit.sha[:7]})"
        files = {(path.host, file_mode(path.file)): entries}
        return Side(label, commit.sha or None, files, step.snapshot.modules)

    def _last_measurement(self, host: str, mode: str, ref: str | None) -> tuple[Step, TimingPath]:
        source = self._releases.source
        if ref not in self._histories:
            self._histories[ref] = History.behind(self._releases, ref)
        current: dict[TimingPath, str] | None = None
        last: dict[tuple[str, str], tuple[Step, TimingPath]] = {}
        for step in self._histories[ref].steps():
            current = step.snapshot.timings if current is None else current
            for path, blob in sorted(step.written.items(), reverse=True):
                # A merge may have discarded a newer version from the other branch.
                if current.get(path, blob) == blob:
                    last.setdefault((path.host, file_mode(path.file)), (step, path))
            if (host, mode) in last:
                return last[host, mode]
        if not last:
            raise self._releases.no_timings(source.resolve(ref))
        host = match_name("host", host, (known for known, _ in last), " (nor is it a file)")
        return last[host, match_name("mode", mode, (its for known, its in last if known == host))]
