"""Sets a file beside other machines' files of its GPU, mode and setup."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from etl.baselines.agreement import Agreement, Pair
from etl.baselines.files import BaselineFile, fingerprint
from etl.baselines.judgement import Judgement, Peer
from etl.baselines.ranking import best_first
from etl.core.binding import TreeKey
from etl.core.problem_path import level_and_number
from etl.core.setup import Setup

_FEWEST_SHARED = 20
# Keeps the cost of a ranking linear in its files.
_MOST_PEERS = 20


class _Figures(NamedTuple):
    family: str
    mean_ns: int
    fingerprint: int


_ByVersion = dict[object, _Figures]


class Peers:
    """The files of one GPU, mode and setup that may serve as a measure for another."""

    def __init__(self, judged: Iterable[Judgement], conditions: Setup) -> None:
        sound = [
            each
            for each in judged
            if each.conditions == conditions and not (each.faults or each.has_other_mode)
        ]
        # None has peers yet, so this is the ranking without the tests that need them.
        self._by_host: dict[tuple[TreeKey, str], list[Judgement]] = defaultdict(list)
        for each in best_first(sound, conditions):
            self._by_host[each.file.owner, each.file.host].append(each)
        self._by_version: dict[BaselineFile, _ByVersion] = {}

    def of(self, own: Judgement, original: Judgement | None) -> list[Peer]:
        """Compare a file with each of its peers. An edited copy's original is one of them."""
        timings = _by_version(own)
        peers = self._choose(own.file, timings)
        if original and not own.file.fingerprints <= original.file.fingerprints:
            peers.append(original)
        return [
            Peer(other.file, other.hardware, _compare(timings, self._timings_of(other)))
            for other in peers
        ]

    def _timings_of(self, other: Judgement) -> _ByVersion:
        if other.file not in self._by_version:
            self._by_version[other.file] = _by_version(other)
        return self._by_version[other.file]

    def _choose(self, own: BaselineFile, timings: _ByVersion) -> list[Judgement]:
        """Take each other host's best file, and one of each repository first."""
        repositories = set()
        firsts: list[Judgement] = []
        others: list[Judgement] = []
        for (owner, host), files in self._by_host.items():
            chosen = others if owner.origin in repositories else firsts
            if len(chosen) >= _MOST_PEERS or (owner, host) == (own.owner, own.host):
                continue
            for other in (each for each in files if _may_be_peer(each.file, own)):
                if len(timings.keys() & self._timings_of(other).keys()) >= _FEWEST_SHARED:
                    repositories.add(owner.origin)
                    chosen.append(other)
                    break
        return [*firsts, *others][:_MOST_PEERS]


def _may_be_peer(other: BaselineFile, own: BaselineFile) -> bool:
    if other.is_withdrawn and not own.is_withdrawn:
        return False
    return other.measurement != own.measurement


def _by_version(judged: Judgement) -> _ByVersion:
    """Return the undoubted timings by problem version."""
    return {
        (level_and_number(row.path) or row.path, row.problem_version): _Figures(
            row.family, row.mean_ns, fingerprint(row)
        )
        for row, _ in judged.timings
        if row.problem_version and row.mean_ns and not row.doubt
    }


def _compare(own: _ByVersion, other: _ByVersion) -> Agreement:
    pairs = []
    for version, ours in own.items():
        if theirs := other.get(version):
            is_identical = ours.fingerprint == theirs.fingerprint
            pairs.append(Pair(ours.family, ours.mean_ns / theirs.mean_ns, is_identical))
    return Agreement(pairs)
