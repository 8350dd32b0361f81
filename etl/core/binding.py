"""A timing file, a tree of problems, what the file timed, and the binding of the three."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from etl.core.models import (
    FOLDER,
    INFERRED,
    OTHER_SIZES,
    SAMPLE,
    STATED,
    Blob,
    Finding,
    TimingPath,
)

Modules = Mapping[str, Blob]
"""By the problem's path, such as `level1/1_Name.py`."""
Options = Mapping[str, str]
"""What the user states about the timings: hardware, precision, versions and date."""

RULES = 4
"""The version of the rules that give a provenance. A load traces an older batch again."""


@dataclass(frozen=True, kw_only=True)
class TimingFile:
    """Whose timing file it is, what it is called, and what was stated about it."""

    origin: str
    host: str
    mode: str
    name: str
    blob: str
    observed_at: str
    options: Options
    rerun: int = 0
    """Orders a user's files of one date, as they were loaded."""

    @property
    def path(self) -> TimingPath:
        """Where it lies below results/timing/."""
        return TimingPath(self.host, self.name)


class TreeKey(NamedTuple):
    """Names a tree of problems through all of its commits."""

    origin: str
    root: str


@dataclass(frozen=True, kw_only=True)
class Tree:
    """The problem modules of one commit, or of a folder."""

    repository: str | None
    root: str
    commit: str | None
    committed_at: str | None
    sequence: int
    """How many commits just before this one have the same second."""
    modules_id: str
    uncommitted: Sequence[str] = ()
    """The modules that are a checkout's edits, and not the commit's."""
    problems: str = ""
    """The folder that holds level1/, from the top, if that is not KernelBench/ below the root."""

    @property
    def key(self) -> TreeKey:
        """The repository or folder that it is a state of."""
        if self.repository:
            return TreeKey(self.repository, self.root)
        return TreeKey(SAMPLE if self.commit else FOLDER, self.root)

    @property
    def release(self) -> tuple[str, int]:
        """A key that orders the commits of one origin."""
        return self.committed_at or "", self.sequence


@dataclass(frozen=True)
class Timed:
    """The commit whose module a timing timed, and how that is known. Both are None if assumed."""

    commit: str | None = None
    by: str | None = None
    fits_nothing: bool = False
    """Whether its figures were set against references, and were like none of them."""

    @property
    def strength(self) -> int:
        """How much is known. A statement or a history beats an inference, and that a guess."""
        if self.by is None:
            return 1 if self.fits_nothing else 0
        return 2 if self.by == INFERRED else 3


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """When a file's values first appeared, and what they timed."""

    measured_commit: str | None = None
    measured_at: str | None = None
    timed: Timed = Timed()
    exceptions: Mapping[str, Timed] = field(default_factory=dict)
    """The entries of which something else holds: kept ones, and those that figures cannot place."""
    rules: int = RULES

    def timed_of(self, path: str) -> Timed:
        """Return what the entry of this problem timed."""
        return self.exceptions.get(path, self.timed)

    def improves_on(self, stored: "Provenance") -> bool:
        """Tell whether this should replace what a store knows of the same batch."""
        if self.measured_commit and self.rules > stored.rules:
            return True
        if self.timed.strength != stored.timed.strength:
            return self.timed.strength > stored.timed.strength
        return self.exceptions.keys() > stored.exceptions.keys()


class Coverage(NamedTuple):
    """How many timing files a commit has, and wrote. A store with them all needs no request."""

    present: int
    written: int


@dataclass(frozen=True, kw_only=True)
class Binding:
    """A timing file joined to a tree, and what its provenance makes of that."""

    id: str
    timing_file: TimingFile
    tree: Tree
    provenance: Provenance
    stale: Sequence[str]
    """The entries that timed another module than the tree has."""
    timed_modules_id: str | None = None
    """Names the modules that the stale entries timed."""
    doubt: str | None = None
    """A doubt that every row has."""
    coverage: Coverage | None = None
    """None unless the tree's commit has the file."""
    outdated: Sequence[str] = ()
    """The modules that were seen not to be the default branch's when it was loaded."""

    @property
    def label(self) -> str:
        """The host and mode, and the commit if there is one."""
        name = f"{self.timing_file.host}/{self.timing_file.mode}"
        return f"{name} at {self.tree.commit[:7]}" if self.tree.commit else name

    @property
    def cited_commit(self) -> str | None:
        """The commit to cite, which is the same with whichever problems it is stored."""
        return self.provenance.measured_commit or self.tree.commit

    @property
    def holding_commit(self) -> str | None:
        """A commit that has the file. The tree's may be one that it timed before it was added."""
        return self.tree.commit if self.coverage else self.provenance.measured_commit

    def denies_module_of(self, path: str) -> bool:
        """Tell whether the figures speak against the module that an entry is bound to."""
        timed = self.provenance.timed_of(path)
        return timed.fits_nothing or (timed.by == STATED and self.doubt == OTHER_SIZES)


class Inputs(NamedTuple):
    """The bytes that a batch is derived from. A plain file has no modules."""

    timing: bytes
    modules: Modules | None
    timed_modules: Modules
    """What the stale entries timed, as far as that is known."""
    licence: bytes | None = None


class Job(NamedTuple):
    """All that a file's rows are built from. `place` is how messages name the file."""

    binding: Binding
    inputs: Inputs
    place: str
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    """What must be said aloud about how it was bound."""

    def with_notes(self, *notes: str) -> "Job":
        """Return the job with these notes after its own."""
        return self._replace(notes=(*self.notes, *notes))

    def with_options(self, **options: str) -> "Job":
        """Return the job with more stated about its file."""
        file = self.binding.timing_file
        file = replace(file, options={**file.options, **options})
        return self._replace(binding=replace(self.binding, timing_file=file))
