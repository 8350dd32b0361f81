"""Weighs a file's figures against the timings in a source's history, to tell what it timed."""

from collections.abc import Iterable
from typing import NamedTuple

from etl.core.binding import Modules, Options
from etl.core.models import UNIT, Entry, Finding, Snapshot
from etl.core.text import count, three_digits
from etl.fetch.history import FileVersion
from etl.provenance.generations import Generation, count_unknown, timed_rather
from etl.provenance.kept import kept_paths
from etl.provenance.lineage import Lineage
from etl.provenance.references import (
    Match,
    ProblemsAtCommit,
    count_impossible,
    matches,
    newest_edits,
    references,
)
from etl.transform import evidence
from etl.transform.evidence import Profile
from etl.transform.rows import with_levels, with_stated

UNCOMMITTED = -1
"""The position of a file that is newer than all of history."""

_MOST_NEIGHBOURS = 8


class Question(NamedTuple):
    """A file, and the modules that it would be bound to for want of evidence."""

    host: str
    entries: list[Entry]
    options: Options
    assumed: Snapshot
    modules: Modules
    position: int = UNCOMMITTED
    """Index in `history.commits`. Only older commits serve as references."""
    has_history: bool = False
    """Whether history vouches for the assumed modules, so that only others would be news."""


class Inference(NamedTuple):
    """What the figures tell. By default, nothing."""

    nearest: Match | None = None
    unit: Finding | None = None
    is_prompted: bool = False
    """Whether something spoke against the assumed modules before history was searched."""
    fits: ProblemsAtCommit | None = None
    """The problems that the evidence points to, which may be the assumed ones."""
    other_sizes: bool = False
    """Whether those are of another generation than the assumed ones."""
    evidence: str = ""
    edited: frozenset[str] = frozenset()
    """The problems with several versions in that generation, which figures cannot tell apart."""

    @property
    def fits_nothing(self) -> bool:
        """Whether there were references to judge by, and the file is like none of them."""
        return self.nearest is not None and not self.nearest.distance.fits


def infer(
    lineage: Lineage, question: Question, *, always: bool = False, lead: Lineage | None = None
) -> Inference:
    """Search history for the modules that a file fits, on a sign of trouble or `always`."""
    entries = with_levels(question.entries, question.modules)
    entries = [with_stated(entry, question.options) for entry in entries]
    profile = evidence.time_profile(entries)
    if len(profile) < evidence.FEWEST_TIMINGS:
        return Inference()
    search = _Search(lineage, question._replace(entries=entries), profile)
    is_prompted = search.sees_trouble()
    if not (is_prompted or always):
        return Inference()
    own = list(matches(profile, lineage, references(lineage, question.host, question.position)))
    inference = search.run(own)
    if lead and question.modules and inference.fits is None:
        # The file itself may be among the lead's, under any name, and is no evidence for itself.
        leads = matches(profile, lead, references(lead, None, UNCOMMITTED))
        others = [m for m in leads if not kept_paths(entries, lead.entries(m.version))]
        inference = search.run(own + others)
    return inference._replace(is_prompted=is_prompted)


class _Search:
    def __init__(self, lineage: Lineage, question: Question, profile: Profile) -> None:
        self._lineage = lineage
        self._parsers = lineage.parsers
        self._question = question
        self._entries = question.entries
        self._profile = profile
        self._assumed = ProblemsAtCommit(lineage, question.assumed.commit)
        self._impossible_as_assumed = self._count_impossible(question.modules)
        self._unknown_as_assumed = sum(e.path not in question.modules for e in question.entries)

    def sees_trouble(self) -> bool:
        """Tell whether anything speaks against the assumed modules."""
        if self._impossible_as_assumed or self._unknown_as_assumed:
            return True
        neighbours = matches(self._profile, self._lineage, self._neighbours())
        first = next(neighbours, None)
        return first is not None and not (
            first.is_near or any(match.is_near for match in neighbours)
        )

    def run(self, found: list[Match]) -> Inference:
        """Find the generation that all the evidence points to, and the commit in it."""
        nearest_first = sorted(found, key=lambda match: match.distance.spread)
        best = next((match for match in nearest_first if match.is_sound), None)
        if best is None or not best.distance.fits:
            return Inference(best)
        undecided = Inference(best, self._other_unit(best, nearest_first))
        assumed_sizes = self._parsers.sizes(self._question.modules)
        contenders = self._contenders(nearest_first, assumed_sizes)
        winner = self._winner(contenders, trusts_unit=undecided.unit is None)
        if winner is None:
            return undecided
        fits = winner.best_named
        other_sizes = not evidence.same_generation(winner.nearest.state.sizes, assumed_sizes)
        if other_sizes and not self._outweighs_assumed(fits, len(contenders) > 1, undecided):
            return undecided
        if not other_sizes and not self._beats_assumed(fits):
            if self._question.has_history:
                return undecided
            fits = self._assumed
        return undecided._replace(
            nearest=winner.nearest,
            fits=fits,
            other_sizes=other_sizes,
            evidence=self._describe_evidence(winner.nearest),
            edited=self._edited_problems(fits, nearest_first),
        )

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

    def _contenders(self, nearest_first: list[Match], assumed_sizes: Profile) -> list[Generation]:
        """List the two nearest generations, and the assumed one if it has a reference."""
        found: list[Match] = []
        has_assumed = False
        for match in nearest_first:
            if len(found) >= 2 and has_assumed:
                break
            sizes = match.state.sizes
            is_assumed = evidence.same_generation(sizes, assumed_sizes)
            is_new = not any(evidence.same_generation(sizes, each.state.sizes) for each in found)
            if is_new and (len(found) < 2 or is_assumed) and match.is_sound:
                found.append(match)
                has_assumed = has_assumed or is_assumed
        return [Generation(match, self._best_named(match, nearest_first)) for match in found]

    def _best_named(self, match: Match, all_matches: list[Match]) -> ProblemsAtCommit:
        """Choose a reference's commit of the same sizes: by problem names, then the newest."""
        lineage = match.lineage
        commits = {each.version.commit for each in all_matches if each.lineage is lineage}
        newest_first = [
            ProblemsAtCommit(lineage, c) for c in lineage.history.commits if c in commits
        ]
        by_names = sorted(newest_first, key=lambda state: count_unknown(self._entries, state))
        alike = (s for s in by_names if evidence.same_generation(match.state.sizes, s.sizes))
        return next(alike, match.state)

    def _winner(self, contenders: list[Generation], *, trusts_unit: bool) -> Generation | None:
        for one in contenders:
            rivals = (other for other in contenders if other is not one)
            if one.nearest.distance.fits and all(
                timed_rather(self._entries, one, rival, trusts_unit=trusts_unit) for rival in rivals
            ):
                return one
        return None

    def _outweighs_assumed(
        self, fits: ProblemsAtCommit, has_rival: bool, undecided: Inference
    ) -> bool:
        """Tell whether other sizes explain the file at least as well as the assumed ones."""
        impossible = self._count_impossible(fits.modules)
        # The first file of a generation has no rival to be likened to, and breaks no bound.
        if not has_rival and impossible >= self._impossible_as_assumed:
            return False
        if impossible > self._impossible_as_assumed and not undecided.unit:
            return False
        return count_unknown(self._entries, fits) <= self._unknown_as_assumed

    def _beats_assumed(self, other: ProblemsAtCommit) -> bool:
        """Tell whether a commit of the same sizes has more of the names, or mends the bound."""
        unknown = count_unknown(self._entries, other)
        if unknown != self._unknown_as_assumed:
            return unknown < self._unknown_as_assumed
        return self._impossible_as_assumed > 0 and self._count_impossible(other.modules) == 0

    def _edited_problems(self, fits: ProblemsAtCommit, all_matches: list[Match]) -> frozenset[str]:
        """Find the file's problems that have another version at a commit that it may have timed."""
        timed = self._question.modules if fits == self._assumed else fits.modules
        states = {match.state for match in all_matches} | {self._assumed}
        states.update(newest_edits(self._assumed))
        edited: set[str] = set()
        for state in sorted(states, key=lambda state: state.commit):
            edited |= self._few_differences(timed, state)
        return frozenset(edited.intersection(entry.path for entry in self._entries))

    def _few_differences(self, timed: Modules, state: ProblemsAtCommit) -> set[str]:
        """List where a commit's problems differ. If most do, it is of another generation."""
        blobs = state.snapshot.modules
        shared = [path for path in timed if path in blobs]
        other_bytes = [path for path in shared if blobs[path] != timed[path].id]
        if not other_bytes:
            return set()
        modules = state.modules
        differing = set()
        for path in other_bytes:
            if not self._parsers.same(timed[path], modules[path]):
                differing.add(path)
                if len(differing) * 2 > len(shared):
                    return set()
        return differing

    def _count_impossible(self, modules: Modules) -> int:
        return count_impossible(self._entries, modules, self._parsers)

    def _other_unit(self, best: Match, all_matches: Iterable[Match]) -> Finding | None:
        if best.distance.offset < evidence.OTHER_UNIT_FACTOR or any(m.is_near for m in all_matches):
            return None
        if best.distance.factor > 1:
            way, unit = "long", "microseconds"
        else:
            way, unit = "short", "seconds"
        message = (
            f"The times are about {three_digits(best.distance.offset)} times as {way} as those of "
            f"{best}, so they are probably not milliseconds. If they are {unit}, convert them."
        )
        return Finding(UNIT, [entry.path for entry in self._entries if entry.mean], message)

    def _describe_evidence(self, nearest: Match) -> str:
        signs = [f"Its slow and fast problems match those of {nearest}, which timed the same."]
        assumed = self._question.assumed.commit.sha[:7] or "the source"
        if self._impossible_as_assumed:
            timings = count(self._impossible_as_assumed, "timing")
            signs.append(f"With the problems of {assumed}, {timings} would be impossibly fast.")
        if self._unknown_as_assumed:
            problems = count(self._unknown_as_assumed, "problem")
            signs.append(f"The file names {problems} that {assumed} does not have.")
        return " ".join(signs)
