"""Weighs a file's figures against the timings in a source's history, to tell what it timed."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from etl.core.models import UNIT, Blob, Commit, Entry, Finding, Problem, Snapshot
from etl.core.modes import file_mode
from etl.core.text import count, three_digits
from etl.fetch.history import FileVersion
from etl.provenance.lineage import Lineage
from etl.transform import evidence
from etl.transform.evidence import Distance, Profile
from etl.transform.rows import with_levels, with_stated

_MARGIN_FACTOR = 1.6
# Between two very small spreads, a factor alone would be met by chance.
_LEAST_MARGIN = 0.1
# No two GPUs are further apart than this.
_WIDEST_GPU_FACTOR = 30
_MOST_NEIGHBOURS = 8
_REFERENCES_AT_EACH_END = 40


class Question(NamedTuple):
    """A file, and the modules that it would be bound to for want of evidence."""

    host: str
    entries: list[Entry]
    options: dict[str, str]
    assumed: Snapshot
    modules: Mapping[str, Blob]
    position: int = -1
    """That of its commit, if it has one. Only what history held before counts."""


class Match(NamedTuple):
    version: FileVersion
    distance: Distance

    def __str__(self) -> str:
        path, commit = self.version.path, self.version.commit
        return f"{path.host}/{file_mode(path.file)}" + f" at {commit.sha[:7]}" * bool(commit.sha)


class Inference(NamedTuple):
    nearest: Match | None = None
    fits: Snapshot | None = None
    """The modules that the evidence points to, which may be the assumed ones."""
    other_sizes: bool = False
    evidence: str = ""
    unit: Finding | None = None


def infer(lineage: Lineage, question: Question, *, always: bool = False) -> Inference:
    """Searches history on a sign of trouble, or `always`."""
    entries = with_levels(question.entries, question.modules)
    entries = [with_stated(entry, question.options) for entry in entries]
    profile = evidence.time_profile(entries)
    if len(profile) < evidence.FEWEST_TIMINGS:
        return Inference()
    weighing = _Weighing(lineage, question._replace(entries=entries), profile)
    if always or weighing.broken or weighing.unknown or weighing.is_unlike_its_neighbours():
        return weighing.search()
    return Inference()


class _Weighing:
    def __init__(self, lineage: Lineage, question: Question, profile: Profile) -> None:
        self._lineage = lineage
        self._releases = lineage.releases
        self._question = question
        self._profile = profile
        self._sizes: dict[Commit, Profile] = {}
        self.broken = self._impossible(question.entries, question.modules)
        self.unknown = sum(entry.path not in question.modules for entry in question.entries)

    def is_unlike_its_neighbours(self) -> bool:
        question, history = self._question, self._lineage.history
        own = {v.path for v in history.written(question.position)} if question.position >= 0 else ()
        beside = (
            FileVersion(question.position, question.assumed.commit, path, blob)
            for path, blob in question.assumed.timings.items()
            if path.host != question.host and path not in own
        )
        neighbours = list(islice(beside, _MOST_NEIGHBOURS))
        self._lineage.prefetch(neighbours)
        compared = False
        for _, distance in self._matches(neighbours):
            if distance.fits and distance.offset < _WIDEST_GPU_FACTOR:
                return False
            compared = True
        return compared

    def search(self) -> Inference:
        matches = sorted(self._matches(self._references()), key=lambda m: m.distance.spread)
        best = next((match for match in matches if self._is_sound(match.version)), None)
        if best is None or not best.distance.fits:
            return Inference(best)
        found = Inference(best, unit=self._other_unit(best, matches))
        sizes = self._sizes_at(best.version.commit)
        rivals = (
            match
            for match in matches
            if not evidence.same_generation(sizes, self._sizes_at(match.version.commit))
            and self._is_sound(match.version)
        )
        rival, spread = next(rivals, None), best.distance.spread
        if rival and rival.distance.spread < max(spread * _MARGIN_FACTOR, spread + _LEAST_MARGIN):
            return found
        assumed = evidence.size_profile(self._lineage.parsers.problems(self._question.modules))
        other_sizes = not evidence.same_generation(sizes, assumed)
        fits = self._best_named(sizes, [match.version.commit for match in matches])
        broken = self._impossible(self._question.entries, self._releases.modules(fits))
        if other_sizes:
            # The first file of a generation has no rival to be likened to, and breaks no bound.
            if not (rival or broken < self.broken) or (broken > self.broken and not found.unit):
                return found
        elif (self._unknown_at(fits.commit), bool(broken)) >= (self.unknown, bool(self.broken)):
            fits = self._question.assumed
        return found._replace(fits=fits, other_sizes=other_sizes, evidence=self._told(best, rival))

    def _references(self) -> list[FileVersion]:
        versions = self._lineage.history.versions(self._question.position + 1)
        # Oldest first, so that of a file and its copy the file comes first.
        others = [version for version in versions if version.path.host != self._question.host][::-1]
        del others[_REFERENCES_AT_EACH_END:-_REFERENCES_AT_EACH_END]
        self._lineage.prefetch(others)
        return others

    def _matches(self, versions: list[FileVersion]) -> Iterator[Match]:
        for version in versions:
            if distance := evidence.distance(self._profile, self._lineage.profile(version)):
                yield Match(version, distance)

    def _is_sound(self, version: FileVersion) -> bool:
        """A reference must have timed the modules of its own commit."""
        modules = self._releases.modules(self._releases.snapshot(version.commit))
        if not modules or self._impossible(self._lineage.entries(version), modules):
            return False
        return self._lineage.original(version) == version

    def _impossible(self, entries: list[Entry], modules: Mapping[str, Blob]) -> int:
        timed = ((entry, modules.get(entry.path)) for entry in entries if entry.mean)
        read = ((entry, self._lineage.parsers.facts(module)) for entry, module in timed if module)
        return sum(isinstance(f, Problem) and evidence.is_impossible(entry, f) for entry, f in read)

    def _sizes_at(self, commit: Commit) -> Profile:
        if commit not in self._sizes:
            modules = self._releases.modules(self._releases.snapshot(commit))
            self._sizes[commit] = evidence.size_profile(self._lineage.parsers.problems(modules))
        return self._sizes[commit]

    def _unknown_at(self, commit: Commit) -> int:
        modules = self._releases.snapshot(commit).modules
        return sum(e.path not in modules for e in with_levels(self._question.entries, modules))

    def _best_named(self, sizes: Profile, commits: list[Commit]) -> Snapshot:
        """Of the commits of this generation, the newest of those whose names fit best."""
        listed = set(commits)
        newest_first = [commit for commit in self._lineage.history.commits if commit in listed]
        by_names = sorted(newest_first, key=self._unknown_at)
        fitting = (c for c in by_names if evidence.same_generation(sizes, self._sizes_at(c)))
        return self._releases.snapshot(next(fitting))

    def _other_unit(self, best: Match, matches: list[Match]) -> Finding | None:
        near = (m.distance.fits and m.distance.offset < _WIDEST_GPU_FACTOR for m in matches)
        if best.distance.offset < evidence.OTHER_UNIT or any(near):
            return None
        way, unit = (
            ("slower", "microseconds") if best.distance.factor > 1 else ("faster", "seconds")
        )
        message = (
            f"the whole file is {three_digits(best.distance.offset)} times {way} than {best}, "
            f"so its unit is in doubt: if these are {unit}, convert them to milliseconds"
        )
        return Finding(
            UNIT, [entry.path for entry in self._question.entries if entry.mean], message
        )

    def _told(self, best: Match, rival: Match | None) -> str:
        against = f", against {rival.distance.spread:.2f} for other sizes" if rival else ""
        signs = [f"its profile is that of {best} (spread {best.distance.spread:.2f}{against})"]
        at = self._question.assumed.commit.sha[:7] or "the source"
        if self.broken:
            signs.append(f"{count(self.broken, 'timing')} would be impossible at {at}")
        if self.unknown:
            signs.append(f"{at} lacks {self.unknown:,} of its names")
        return "; ".join(signs)
