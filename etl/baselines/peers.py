"""Sets a file beside other machines' files of its GPU, mode and precision."""

from collections.abc import Iterable

from etl.baselines.agreement import Agreement, Pair
from etl.baselines.files import figures_of
from etl.baselines.judgement import Candidate, Peer
from etl.baselines.ranking import best_first
from etl.core.models import USUAL_PRECISION

_FEWEST_SHARED = 20
# Keeps the cost of a ranking linear in its files.
_MOST_PEERS = 20


class Peers:
    """The files of one GPU, mode and precision that may serve as a measure for another."""

    def __init__(self, candidates: Iterable[Candidate], precision: str | None) -> None:
        sound = [
            each
            for each in candidates
            if (each.precision or USUAL_PRECISION) == (precision or USUAL_PRECISION)
            and not (each.faults or each.file.is_tf32)
        ]
        # None has peers yet, so this is the ranking without its steps 4 and 5.
        self._best_first = best_first(sound, precision)

    def of(self, own: Candidate) -> list[Peer]:
        """Compare a candidate with each of its peers."""
        return [
            Peer(other.file, other.hardware, _compare(own, other)) for other in self._choose(own)
        ]

    def _choose(self, own: Candidate) -> list[Candidate]:
        """Take each other host's best file, and one of each repository first."""
        hosts, repositories = {(own.file.owner, own.file.host)}, set()
        firsts: list[Candidate] = []
        others: list[Candidate] = []
        for other in self._best_first:
            file = other.file
            is_first = file.owner.origin not in repositories
            has_room = len(firsts if is_first else others) < _MOST_PEERS
            if has_room and (file.owner, file.host) not in hosts and _may_be_peer(other, own):
                hosts.add((file.owner, file.host))
                repositories.add(file.owner.origin)
                (firsts if is_first else others).append(other)
        return [*firsts, *others][:_MOST_PEERS]


def _may_be_peer(other: Candidate, own: Candidate) -> bool:
    if other.file.is_withdrawn and not own.file.is_withdrawn:
        return False
    if other.file.measurement == own.file.measurement:
        return False
    return len(own.by_version.keys() & other.by_version.keys()) >= _FEWEST_SHARED


def _compare(own: Candidate, other: Candidate) -> Agreement:
    pairs = []
    for version, row in own.by_version.items():
        theirs = other.by_version.get(version)
        if theirs and row.mean_ns and theirs.mean_ns:
            pairs.append(
                Pair(
                    row.family, row.mean_ns / theirs.mean_ns, figures_of(row) == figures_of(theirs)
                )
            )
    return Agreement(pairs)
