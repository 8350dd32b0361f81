"""Weighs a file's figures against the timings in a source's history, to tell what it timed."""

from collections.abc import Iterator
from typing import NamedTuple

from etl.core.binding import Modules, Options
from etl.core.models import UNIT, Commit, Entry, Finding, Snapshot
from etl.core.modes import file_mode
from etl.core.text import count, three_digits
from etl.fetch.history import FileVersion
from etl.provenance.lineage import Lineage
from etl.transform import evidence
from etl.transform.evidence import Distance, Profile
from etl.transform.rows import with_levels, with_stated

UNCOMMITTED = -1
"""The position of a file that is newer than all of history."""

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
    options: Options
    assumed: Snapshot
    modules: Modules
    position: int = UNCOMMITTED
    """Index in `history.commits`. Only older commits serve as references."""


class Match(NamedTuple):
    """A reference, and how far the file's profile is from it."""

    version: FileVersion
    distance: Distance

    def __str__(self) -> str:
        path, commit = self.version.path, self.version.commit
        name = f"{path.host}/{file_mode(path.file)}"
        return f"{name} at {commit.sha[:7]}" if commit.sha else name


class Inference(NamedTuple):
    """What the figures tell. By default, nothing."""

    nearest: Match | None = None
    fits: Snapshot | None = None
    """The modules that the evidence points to, which may be the assumed ones."""
    other_sizes: bool = False
    """Whether those are of another generation than the assumed ones."""
    evidence: str = ""
    unit: Finding | None = None

    @property
    def fits_nothing(self) -> bool:
        """Whether there were references to judge by, and the file is like none of them."""
        return self.nearest is not None and not self.nearest.distance.fits


def infer(lineage: Lineage, question: Question, *, always: bool = False) -> Inference:
    """Search history for the modules that a file fits, on a sign of trouble or `always`."""
    entries = with_levels(question.entries, question.modules)
    entries = [with_stated(entry, question.options) for entry in entries]
    profile = evidence.time_profile(entries)
    if len(profile) < evidence.FEWEST_TIMINGS:
        return Inference()
    search = _Search(lineage, question._replace(entries=entries), profile)
    if always or search.sees_trouble():
        return search.run()
    return Inference()


class _Search:
    def __init__(self, lineage: Lineage, question: Question, profile: Profile) -> None:
        self._lineage = lineage
        self._releases = lineage.releases
        self._question = question
        self._profile = profile
        self._sizes: dict[Commit, Profile] = {}
        self._impossible_as_assumed = self._count_impossible(question.entries, question.modules)
        self._unknown_as_assumed = sum(e.path not in question.modules for e in question.entries)

    def sees_trouble(self) -> bool:
        """Tell whether anything speaks against the assumed modules."""
        if self._impossible_as_assumed or self._unknown_as_assumed:
            return True
        matches = self._matches(self._neighbours())
        first = next(matches, None)
        return first is not None and not (_is_near(first) or any(map(_is_near, matches)))

    def run(self) -> Inference:
        """Find the nearest reference, and take its generation unless another is nearly as near."""
        matches = sorted(self._matches(self._references()), key=lambda m: m.distance.spread)
        best = next((match for match in matches if self._is_sound(match.version)), None)
        if best is None or not best.distance.fits:
            return Inference(best)
        undecided = Inference(best, unit=self._other_unit(best, matches))
        sizes = self._sizes_at(best.version.commit)
        rival = self._nearest_of_other_sizes(sizes, matches)
        if rival and not _is_clearly_nearer(best, rival):
            return undecided
        fits = self._best_named_commit(sizes, matches)
        impossible = self._count_impossible(self._question.entries, self._releases.modules(fits))
        assumed_sizes = self._size_profile(self._question.modules)
        other_sizes = not evidence.same_generation(sizes, assumed_sizes)
        if other_sizes:
            # The first file of a generation has no rival to be likened to, and breaks no bound.
            if rival is None and impossible >= self._impossible_as_assumed:
                return undecided
            if impossible > self._impossible_as_assumed and not undecided.unit:
                return undecided
        elif not self._beats_assumed(fits, impossible):
            fits = self._question.assumed
        described = self._describe_evidence(best, rival)
        return undecided._replace(fits=fits, other_sizes=other_sizes, evidence=described)

    def _neighbours(self) -> list[FileVersion]:
        """List a few of the other hosts' files that the assumed tree had already."""
        question = self._question
        written_together = set()
        if question.position != UNCOMMITTED:
            written_together = {v.path for v in self._lineage.history.written(question.position)}
        neighbours = [
            FileVersion(question.position, question.assumed.commit, path, blob)
            for path, blob in question.assumed.timings.items()
            if path.host != question.host and path not in written_together
        ][:_MOST_NEIGHBOURS]
        self._lineage.prefetch(neighbours)
        return neighbours

    def _references(self) -> list[FileVersion]:
        older = self._lineage.history.versions(self._question.position + 1)
        references = [version for version in older if version.path.host != self._question.host]
        # Oldest first, so that of a file and its copy the file comes first.
        references.reverse()
        del references[_REFERENCES_AT_EACH_END:-_REFERENCES_AT_EACH_END]
        self._lineage.prefetch(references)
        return references

    def _matches(self, versions: list[FileVersion]) -> Iterator[Match]:
        for version in versions:
            distance = evidence.distance(self._profile, self._lineage.profile(version))
            if distance:
                yield Match(version, distance)

    def _is_sound(self, reference: FileVersion) -> bool:
        """Tell whether a reference timed the modules of its own commit, as a copy may not have."""
        modules = self._modules_at(reference.commit)
        if not modules or self._count_impossible(self._lineage.entries(reference), modules):
            return False
        return self._lineage.original(reference) == reference

    def _nearest_of_other_sizes(self, sizes: Profile, matches: list[Match]) -> Match | None:
        for match in matches:
            is_other = not evidence.same_generation(sizes, self._sizes_at(match.version.commit))
            if is_other and self._is_sound(match.version):
                return match
        return None

    def _best_named_commit(self, sizes: Profile, matches: list[Match]) -> Snapshot:
        """Choose a reference's commit of these sizes: by problem names, then the newest."""
        commits = {match.version.commit for match in matches}
        newest_first = [commit for commit in self._lineage.history.commits if commit in commits]
        by_names = sorted(newest_first, key=self._count_unknown_at)
        fitting = (c for c in by_names if evidence.same_generation(sizes, self._sizes_at(c)))
        return self._releases.snapshot(next(fitting))

    def _beats_assumed(self, other: Snapshot, impossible: int) -> bool:
        """Tell whether a commit of the same sizes has more of the names, or mends the bound."""
        unknown = self._count_unknown_at(other.commit)
        if unknown != self._unknown_as_assumed:
            return unknown < self._unknown_as_assumed
        return impossible == 0 and self._impossible_as_assumed > 0

    def _count_impossible(self, entries: list[Entry], modules: Modules) -> int:
        impossible = 0
        for entry in entries:
            facts = self._lineage.parsers.known_facts(modules.get(entry.path))
            if facts and evidence.is_impossible(entry, facts):
                impossible += 1
        return impossible

    def _count_unknown_at(self, commit: Commit) -> int:
        modules = self._releases.snapshot(commit).modules
        return sum(e.path not in modules for e in with_levels(self._question.entries, modules))

    def _modules_at(self, commit: Commit) -> Modules:
        return self._releases.modules(self._releases.snapshot(commit))

    def _size_profile(self, modules: Modules) -> Profile:
        return evidence.size_profile(self._lineage.parsers.problems(modules))

    def _sizes_at(self, commit: Commit) -> Profile:
        if commit not in self._sizes:
            self._sizes[commit] = self._size_profile(self._modules_at(commit))
        return self._sizes[commit]

    def _other_unit(self, best: Match, matches: list[Match]) -> Finding | None:
        if best.distance.offset < evidence.OTHER_UNIT_FACTOR or any(map(_is_near, matches)):
            return None
        if best.distance.factor > 1:
            way, unit = "slower", "microseconds"
        else:
            way, unit = "faster", "seconds"
        message = (
            f"the whole file is {three_digits(best.distance.offset)} times {way} than {best}, "
            f"so its unit is in doubt: if these are {unit}, convert them to milliseconds"
        )
        timed = [entry.path for entry in self._question.entries if entry.mean]
        return Finding(UNIT, timed, message)

    def _describe_evidence(self, best: Match, rival: Match | None) -> str:
        against = f", against {rival.distance.spread:.2f} for other sizes" if rival else ""
        signs = [f"its profile is that of {best} (spread {best.distance.spread:.2f}{against})"]
        assumed = self._question.assumed.commit.sha[:7] or "the source"
        if self._impossible_as_assumed:
            timings = count(self._impossible_as_assumed, "timing")
            signs.append(f"{timings} would be impossible at {assumed}")
        if self._unknown_as_assumed:
            signs.append(f"{assumed} lacks {self._unknown_as_assumed:,} of its names")
        return "; ".join(signs)


def _is_near(match: Match) -> bool:
    """Tell whether the reference could be the same problems on another GPU."""
    return match.distance.fits and match.distance.offset < _WIDEST_GPU_FACTOR


def _is_clearly_nearer(best: Match, rival: Match) -> bool:
    spread = best.distance.spread
    return rival.distance.spread >= max(spread * _MARGIN_FACTOR, spread + _LEAST_MARGIN)
