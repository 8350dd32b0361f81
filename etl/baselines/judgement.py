"""A file's judgement: its verdict, counts, peers and cautions, for one GPU and some problems."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple, Self

from etl.baselines.agreement import Agreement
from etl.baselines.convolutions import SlowConvolutions
from etl.baselines.files import BaselineFile
from etl.baselines.standing import Standing, standing
from etl.baselines.verdict import Assessment, assess, verdict_of
from etl.core.batch import Batch
from etl.core.defaults import UNRELIABLE, UNVERIFIED, USABLE
from etl.core.models import FILE, PASSED
from etl.core.modes import contradicts, stated_mode, without_suffix
from etl.core.problem_path import level_of, path_order
from etl.core.rows import StoredRow
from etl.core.setup import Setup, common_setup
from etl.core.summaries import Caution
from etl.core.text import commonest
from etl.core.today import Today
from etl.transform.findings import stored_faults
from etl.transform.gpu_names import gpu_key, is_same_chip, is_same_gpu
from etl.transform.hardware import has_tf32_cores


class Wanted(NamedTuple):
    """The problems that a baseline is needed for, in the versions of one today."""

    today: Today
    problems: frozenset[str]

    @classmethod
    def usually(cls, today: Today) -> Self:
        """Want levels 1 to 3."""
        return cls(today, today.usually_timed)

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
class Judgement:
    """A file as judged for a GPU. Only the pool knows the last three fields.

    It keeps no row, so that all files of a large store can be judged in little memory.
    """

    file: BaselineFile
    wanted: Wanted
    hardware: str | None
    is_twin: bool
    """Whether it timed the twin of the GPU that it is judged for."""
    stated: Setup
    """What the file, the user's options and the list state of its timings of the GPU."""
    has_other_mode: bool
    """Whether it states another mode than it is filed under."""
    faults: list[str]
    """The kinds of finding that make the file unreliable."""
    verdict: str
    standings: list[Standing]
    """Of each of the file's rows, in their order."""
    serves: bool
    """Whether it may be recommended."""
    missing: list[str]
    """The wanted problems that it has no usable timing of."""
    unverified: list[str]
    """The usable timings that rest on an assumption, under today's names."""
    slow_convolutions: SlowConvolutions | None = None
    peers: Sequence[Peer] = ()
    cautions: Sequence[Caution] = ()

    @property
    def batch(self) -> Batch:
        """The file with the problems that it is bound to."""
        return self.file.batch

    @property
    def precision(self) -> str | None:
        """The one that most of its timings state, if any state one."""
        return self.stated.precision

    @property
    def caution_kinds(self) -> list[str]:
        """The kind of each of its cautions."""
        return [caution["kind"] for caution in self.cautions]

    @property
    def mode_of_peers(self) -> str:
        """The file's mode. A suffix in the name of a user's file makes no mode of its own."""
        if self.batch.origin != FILE:
            return self.file.mode
        return stated_mode(self.stated) or without_suffix(self.file.mode)

    @cached_property
    def setup(self) -> Setup:
        """What is stated of its setup, with what its figures show."""
        setup = self.stated
        if self.batch.tf32:
            setup = setup._replace(tf32_matmul=True)
        return setup._replace(tf32_convolution=False) if self.slow_convolutions else setup

    @cached_property
    def conditions(self) -> Setup:
        """What another file must share to be its peer. Without TF32, a GPU heeds no switch."""
        setup = self.setup
        if has_tf32_cores(self.hardware) is False and not self.batch.tf32:
            setup = setup._replace(tf32_matmul=None, tf32_convolution=None)
        return setup.conditions

    @property
    def rows(self) -> list[tuple[StoredRow, Standing]]:
        """Each of the file's rows with its standing."""
        return list(zip(self.file.rows, self.standings, strict=True))

    @property
    def assessment(self) -> Assessment:
        """The counts of the whole file, whichever GPU."""
        return assess({row.path: its for row, its in self.rows})

    @property
    def timings(self) -> list[tuple[StoredRow, Standing]]:
        """Its timings of the GPU."""
        key = gpu_key(self.hardware)
        return [
            (row, its)
            for row, its in self.rows
            if row.status == PASSED and gpu_key(row.hardware) == key
        ]

    @property
    def usable(self) -> list[StoredRow]:
        """Those that a speedup may divide by."""
        return [row for row, its in self.timings if its.is_usable]

    @property
    def stalled(self) -> list[str]:
        """The problems whose timing is stalled."""
        return [row.path for row, its in self.timings if its.is_stalled]

    @property
    def covered(self) -> int:
        """How many of the wanted problems have a usable timing."""
        return len(self.wanted.problems) - len(self.missing)

    @property
    def known(self) -> int:
        """How many of those rest on no assumption."""
        return self.covered - len(self.wanted.problems.intersection(self.unverified))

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


def judge_file(file: BaselineFile, gpu: str | None, wanted: Wanted | None = None) -> Judgement:
    """Judge a file for a GPU or its twin. Without one, take that of most of its usable timings."""
    wanted = wanted or Wanted.usually(file.today)
    rows = file.rows
    faults = stored_faults(rows)
    judge = partial(standing, is_withdrawn=file.is_withdrawn, is_unreliable=bool(faults))
    standings = [_shared(judge(row, file.batch.provenance, wanted.today)) for row in rows]
    usable = [(row, its) for row, its in zip(rows, standings, strict=True) if its.is_usable]
    hardware = _hardware(rows if gpu or not usable else [row for row, _ in usable], gpu)
    key, today = gpu_key(hardware), wanted.today
    timed = {
        today.path_of(row.path) or row.path: its
        for row, its in usable
        if gpu_key(row.hardware) == key
    }
    verdict = UNRELIABLE if faults else verdict_of(standings)
    stated = common_setup(row.setup for row in rows if row.mean_ns and gpu_key(row.hardware) == key)
    has_other_mode = contradicts(file.mode, stated_mode(stated))
    return Judgement(
        file=file,
        wanted=wanted,
        hardware=hardware,
        is_twin=bool(gpu and hardware) and not is_same_gpu(hardware, gpu),
        stated=stated,
        has_other_mode=has_other_mode,
        faults=faults,
        verdict=verdict,
        standings=standings,
        serves=verdict in (USABLE, UNVERIFIED) and bool(timed) and not has_other_mode,
        missing=sorted(wanted.problems.difference(timed), key=path_order),
        unverified=[path for path, its in timed.items() if its.is_assumed],
    )


def _hardware(rows: list[StoredRow], gpu: str | None) -> str | None:
    """Find how most rows spell a GPU, or else its twin. Without a GPU, any name counts."""
    names = [row.hardware for row in rows]
    same = [name for name in names if gpu is None or is_same_gpu(name, gpu)]
    return commonest(same or [name for name in names if is_same_chip(name, gpu)])


@cache
def _shared(its: Standing) -> Standing:
    """Keep one object for all rows of equal standing, which saves memory."""
    return its
