"""Decides which of two generations of problems a file timed, or that it cannot be told."""

from typing import NamedTuple

from etl.core.binding import Modules
from etl.core.models import Entry
from etl.core.problem_path import level_of, number_of
from etl.provenance.references import Match, ProblemsAtCommit, count_impossible
from etl.transform import evidence
from etl.transform.parsers import Parsers
from etl.transform.rows import with_levels

_MARGIN_FACTOR = 1.6
# Between two very small spreads, a factor alone would be met by chance.
_LEAST_MARGIN = 0.1

_Number = tuple[str, int | None]


class Generation(NamedTuple):
    """Problems of about the same sizes, as a file sees them."""

    nearest: Match
    """The reference of these sizes that is most like the file."""
    best_named: ProblemsAtCommit
    """The commit of these sizes that has the most of the file's problem names."""


def timed_rather(
    entries: list[Entry], one: Generation, other: Generation, *, trusts_unit: bool
) -> bool:
    """Tell whether a file timed one generation and not the other.

    The pattern of its times or its problem names must say so, and no kind of evidence otherwise.
    """
    by_times = _vote_by_times(entries, one, other)
    by_names = _fewer(
        count_unknown(entries, one.best_named), count_unknown(entries, other.best_named)
    )
    votes = [by_times, by_names]
    if trusts_unit:
        # A reference that is further off than any two GPUs are speaks against its generation.
        by_speed = _fewer(one.nearest.is_too_far_off, other.nearest.is_too_far_off)
        votes += [_vote_by_bound(entries, one, other), by_speed]
    return True in (by_times, by_names) and False not in votes


def count_unknown(entries: list[Entry], state: ProblemsAtCommit) -> int:
    """Count the entries whose problem names a commit lacks."""
    modules = state.snapshot.modules
    return sum(entry.path not in modules for entry in with_levels(entries, modules))


def _vote_by_times(entries: list[Entry], one: Generation, other: Generation) -> bool | None:
    """Compare the spreads on the resized problems alone. The others tell only of the GPU."""
    parsers = one.nearest.lineage.parsers
    sizes = _dimensions(one.nearest.state.modules, parsers)
    other_sizes = _dimensions(other.nearest.state.modules, parsers)
    resized = {
        number: logarithm
        for number, logarithm in evidence.time_profile(entries).items()
        if sizes.get(number) != other_sizes.get(number)
    }
    spreads = []
    for match in (one.nearest, other.nearest):
        distance = evidence.distance(resized, match.lineage.profile(match.version))
        if distance is None:
            return None
        spreads.append(distance.spread)
    near, far = sorted(spreads)
    if far < max(near * _MARGIN_FACTOR, near + _LEAST_MARGIN):
        return None
    return _fewer(*spreads)


def _vote_by_bound(entries: list[Entry], one: Generation, other: Generation) -> bool | None:
    """Compare the impossible timings at 16 bits, so that half precision is not taken for size."""
    parsers = one.nearest.lineage.parsers
    halved = [entry.at_precision("bf16") for entry in entries]
    return _fewer(
        count_impossible(halved, one.best_named.modules, parsers),
        count_impossible(halved, other.best_named.modules, parsers),
    )


def _fewer(ours: float, theirs: float) -> bool | None:
    return None if ours == theirs else ours < theirs


def _dimensions(modules: Modules, parsers: Parsers) -> dict[_Number, object]:
    """Give each problem's input shapes and constructor arguments, by level and number."""
    dimensions: dict[_Number, object] = {}
    for path, facts in parsers.problems(modules).items():
        shapes = [tensor.shape for tensor in facts.inputs]
        dimensions[level_of(path), number_of(path)] = shapes, sorted(facts.scalars.values())
    return dimensions
