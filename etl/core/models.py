"""What the sources, the readers and the transform hand to each other."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from etl.core.problem_path import name_of
from etl.core.setup import UNKNOWN_SETUP, Setup

FILE, FOLDER, SAMPLE = "file", "folder", "sample"
"""The origins that are no repository."""
SAMPLE_NOTICE = "The sample's figures are made up: nobody measured them."

PASSED, FAILED, REJECTED = "passed", "failed", "rejected"
COUNTS = (PASSED, FAILED, REJECTED, "stale")
STATED, HISTORY, INFERRED = "stated", "history", "inferred"
"""How it is known what a timing timed. Where it is not known, it is assumed."""
OTHER_SIZES, UNIT, IMPOSSIBLE, PRECISION = "other_sizes", "unit", "impossible", "precision"
"""The doubts that a row can have."""
FLOATS = ("fp16", "bf16", "fp32", "fp64")

Json = dict[str, Any]
AnyPath = str | os.PathLike[str]
Names = str | Sequence[str]
"""One name or several, as the Python API takes them."""


class Commit(NamedTuple):
    """A state of a source. A plain folder has just one, whose sha and date are empty."""

    sha: str
    date: str
    """Empty too if it cannot be read, as when a tool has written milliseconds for seconds."""
    parents: tuple[str, ...] = ()
    tree: str = ""
    authored: str = ""
    """The author date, which a rebase keeps. Empty if it is not known."""


class TimingPath(NamedTuple):
    """Where a timing file lies below results/timing/."""

    host: str
    file: str

    def __str__(self) -> str:
        return f"{self.host}/{self.file}"


class Blob(NamedTuple):
    """A file's git id and its bytes, which are None when it is over its size limit."""

    id: str
    data: bytes | None
    nested: str | None = None
    """Where a module lies, if that is in a subfolder of its level."""


class Snapshot(NamedTuple):
    """The blob ids that matter at one commit. Modules are keyed `level1/1_Name.py`."""

    commit: Commit
    timings: dict[TimingPath, str]
    modules: dict[str, str]
    nested: dict[str, str]
    """Where those modules lie that are in a subfolder of their level."""
    licence: dict[str, str]
    skipped: dict[str, str]
    unread: list[str]
    """Messages about links and submodules."""
    ambiguous: dict[str, str]
    """A warning for each problem that has a module in several subfolders of its level."""

    def warn_of_ambiguous(self, entries: Iterable["Entry"]) -> list[str]:
        """Warn of the ambiguous problems that these entries name.

        Pass a generator: no entry is read unless some problem is ambiguous.
        """
        if not self.ambiguous:
            return []
        named = {entry.path for entry in entries}
        # The entries of a file without level keys have an empty level.
        return [
            warning
            for path, warning in self.ambiguous.items()
            if path in named or f"/{name_of(path)}" in named
        ]

    def placed_modules(self) -> dict[str, str]:
        """Return each module's blob id, followed by its place if that is in a subfolder."""
        nested = {name: f"{self.modules[name]} {path}" for name, path in self.nested.items()}
        return self.modules | nested


class Entry(NamedTuple):
    """One entry of a timing file, in milliseconds. Only a passed entry has values."""

    level: str
    problem: str
    status: str
    reason: str | None = None
    mean: float | None = None
    std: float | None = None
    min: float | None = None
    max: float | None = None
    median: float | None = None
    trials: int | None = None
    hardware: str | None = None
    setup: Setup = UNKNOWN_SETUP
    device: str | None = None
    measured_at: str | None = None
    module_sha256: str | None = None

    @property
    def precision(self) -> str | None:
        """The precision, if it is stated."""
        return self.setup.precision

    @property
    def path(self) -> str:
        """The problem with its level, as `level1/1_Name.py`."""
        return f"{self.level}/{self.problem}"

    @property
    def figures(self) -> tuple[float | None, ...]:
        """The numbers that the timer produced."""
        return self.mean, self.std, self.min, self.max, self.median, self.trials

    @property
    def values(self) -> tuple[object, ...]:
        """All that identifies a measurement: its figures, its GPU and its setup."""
        precision, *others = self.setup
        # Stores hold digests of these, so a file that states no more than a precision adds nothing.
        is_stated = others.count(None) < len(others)
        return *self.figures, self.hardware, precision, *(others if is_stated else ())

    def at_precision(self, precision: str | None) -> "Entry":
        """Return it at this precision, unless it states one."""
        return self._replace(setup=self.setup._replace(precision=self.precision or precision))


class Input(NamedTuple):
    """A tensor that a problem is timed on. A dim is a number, or the name of an axis."""

    name: str
    dims: tuple[int | str, ...]
    shape: tuple[int, ...]
    dtype: str

    def dtype_at(self, precision: str | None) -> str:
        """Return the dtype in a run at this precision, which replaces only floating ones."""
        return precision if precision and self.dtype in FLOATS else self.dtype


class Problem(NamedTuple):
    """What the module reader found in one module."""

    sha256: str
    size: int
    inputs: tuple[Input, ...]
    axes: dict[str, int]
    scalars: dict[str, int | float]
    doubt: str | None = None
    """Why a scalar may be missing."""

    def shapes(self, precision: str | None = None) -> str:
        """Describe the inputs, as in `16x256 fp32, 256 fp32`."""
        return ", ".join(
            f"{'x'.join(map(str, tensor.shape))} {tensor.dtype_at(precision)}"
            for tensor in self.inputs
        )


class Finding(NamedTuple):
    """Something against a timing file, the problems that it touches, and what to do."""

    kind: str
    problems: list[str]
    message: str


class Result(NamedTuple):
    """One generated kernel's outcome, in milliseconds. `fault` says why it could not be read."""

    correct: bool = False
    runtime: float | None = None
    std: float = 0
    hardware: str | None = None
    fault: str | None = None
    sample: int | None = 0
    """None if the id cannot be read, so that it may be any sample."""
    compiled: bool | None = None
    ref_runtime: float | None = None
    """PyTorch's time in the same evaluation, if the result states it."""
    ref_std: float = 0
    ref_trials: int | None = None
    trials: int | None = None
    setup: Setup = UNKNOWN_SETUP
    name: str | None = None
    """Its problem's name, if its key gives one."""
