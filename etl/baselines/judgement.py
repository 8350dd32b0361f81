"""A timing file as the baseline of one GPU, for the problems that are wanted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from etl.baselines.agreement import Agreement
from etl.baselines.files import BaselineFile
from etl.baselines.standing import standing
from etl.baselines.verdict import Assessment, assess
from etl.core.batch import Batch
from etl.core.defaults import UNVERIFIED, USABLE
from etl.core.models import PASSED
from etl.core.problem_path import level_and_number, level_of, path_order
from etl.core.rows import StoredRow
from etl.core.text import commonest
from etl.core.today import Today
from etl.transform.findings import stored_faults
from etl.transform.gpu_names import gpu_key, is_same_chip, is_same_gpu

# The levels that KernelBench's own script times.
_TIMED_LEVELS = "level1", "level2", "level3"


class Wanted(NamedTuple):
    """The problems that a baseline is needed for, in the versions of one today."""

    today: Today
    problems: frozenset[str]

    @classmethod
    def usually(cls, today: Today) -> Self:
        """Want levels 1 to 3."""
        return cls(today, frozenset(p for p in today.versions if level_of(p) in _TIMED_LEVELS))

    @classmethod
    def of_level(cls, today: Today, level: str) -> Self:
        """Want one level."""
        return cls(today, frozenset(path for path in today.versions if level_of(path) == level))


class Peer(NamedTuple):
    """Another machine's file, and how a candidate stands to it."""

    file: BaselineFile
    hardware: str | None
    agreement: Agreement


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A file as judged for a GPU. Only the pool knows its `peers`."""

    file: BaselineFile
    wanted: Wanted
    hardware: str | None
    is_twin: bool
    """Whether it timed the twin of the GPU that it is judged for."""
    precision: str | None
    """The one that most of the file's timings state, if any state one."""
    faults: list[str]
    """The kinds of finding that make the file unreliable."""
    assessment: Assessment
    """Of the whole file."""
    timings: list[StoredRow]
    """Its timings of the GPU."""
    usable: list[StoredRow]
    """Those that a speedup may divide by."""
    peers: Sequence[Peer] = ()

    @property
    def batch(self) -> Batch:
        """The file with the problems that it is bound to."""
        return self.file.batch

    @property
    def serves(self) -> bool:
        """Whether it may be recommended."""
        return bool(self.usable) and self.assessment.verdict in (USABLE, UNVERIFIED)

    @cached_property
    def unverified(self) -> list[str]:
        """The usable timings that rest on an assumption, under today's names."""
        assumed = set(self.assessment.assumed)
        return self._todays_paths(row for row in self.usable if row.path in assumed)

    @cached_property
    def missing(self) -> list[str]:
        """The wanted problems that it has no usable timing of."""
        return sorted(
            self.wanted.problems.difference(self._todays_paths(self.usable)), key=path_order
        )

    @property
    def covered(self) -> int:
        """How many of the wanted problems have a usable timing."""
        return len(self.wanted.problems) - len(self.missing)

    @property
    def known(self) -> int:
        """How many of those rest on no assumption."""
        return self.covered - len(self.wanted.problems.intersection(self.unverified))

    @cached_property
    def by_version(self) -> dict[object, StoredRow]:
        """Its undoubted timings, by a key that another file's of the same problem version have."""
        return {
            (level_and_number(row.path) or row.path, row.problem_version): row
            for row in self.timings
            if row.problem_version and row.mean_ns and not row.doubt
        }

    @property
    def agreeing(self) -> list[Peer]:
        """The peers that confirm it."""
        return [peer for peer in self.peers if peer.agreement.agrees]

    @property
    def agreeing_repositories(self) -> set[str]:
        """The other repositories among those."""
        return {peer.file.owner.origin for peer in self.agreeing} - {self.file.owner.origin}

    @property
    def slower_than(self) -> list[Peer]:
        """The peers that it is slower than."""
        return [peer for peer in self.peers if peer.agreement.is_slower]

    @property
    def faster_than(self) -> list[Peer]:
        """The peers that are slower than it."""
        return [peer for peer in self.peers if peer.agreement.is_faster]

    def _todays_paths(self, rows: Iterable[StoredRow]) -> list[str]:
        return [self.wanted.today.path_of(row.path) or row.path for row in rows]


def judge_file(file: BaselineFile, gpu: str | None, wanted: Wanted | None = None) -> Candidate:
    """Judge a file for a GPU or its twin. Without one, take that of most of its usable timings."""
    wanted = wanted or Wanted.usually(file.today)
    passed = [row for row in file.rows if row.status == PASSED]
    usable = [row for row in passed if standing(row, file.provenance, wanted.today).is_usable]
    names = [row.hardware for row in usable or passed]
    if gpu:
        names = [row.hardware for row in passed if is_same_gpu(row.hardware, gpu)]
        names = names or [row.hardware for row in passed if is_same_chip(row.hardware, gpu)]
    hardware = commonest(names)
    faults = stored_faults(file.rows)
    return Candidate(
        file=file,
        wanted=wanted,
        hardware=hardware,
        is_twin=bool(gpu and hardware) and not is_same_gpu(hardware, gpu),
        precision=commonest(row.precision for row in file.rows),
        faults=faults,
        assessment=assess(file.rows, file.provenance, wanted.today, faults),
        timings=[row for row in passed if gpu_key(row.hardware) == gpu_key(hardware)],
        usable=[row for row in usable if gpu_key(row.hardware) == gpu_key(hardware)],
    )
