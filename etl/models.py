"""What passes between the stages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

FILE, FOLDER, SAMPLE = "file", "folder", "sample"
PASSED, FAILED, REJECTED = "passed", "failed", "rejected"
COUNTS = (PASSED, FAILED, REJECTED, "stale")
FLOATS = ("fp16", "bf16", "fp32", "fp64")

Json = dict[str, Any]


class Commit(NamedTuple):
    """A state of a source. A plain folder has just one, whose sha and date are empty."""

    sha: str
    date: str
    parents: tuple[str, ...] = ()
    tree: str = ""


class TimingPath(NamedTuple):
    host: str
    file: str

    def __str__(self) -> str:
        return f"{self.host}/{self.file}"


class Blob(NamedTuple):
    """A file's git id and its bytes, which are None when it is over its size limit."""

    id: str
    data: bytes | None


class Snapshot(NamedTuple):
    """The blob ids that matter at one commit. Modules are keyed `level1/1_Name.py`."""

    commit: Commit
    timings: dict[TimingPath, str]
    modules: dict[str, str]
    licence: dict[str, str]
    skipped: list[str]


class Inputs(NamedTuple):
    """The upstream bytes that a batch is derived from."""

    timing: bytes
    modules: Mapping[str, Blob]
    licence: bytes | None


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
    precision: str | None = None

    @property
    def path(self) -> str:
        return f"{self.level}/{self.problem}"


class Input(NamedTuple):
    """A tensor that a problem is timed on. A dim is a number, or the name of an axis."""

    name: str
    dims: tuple[int | str, ...]
    shape: tuple[int, ...]
    dtype: str

    def dtype_at(self, precision: str | None) -> str:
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
        return ", ".join(
            f"{'x'.join(map(str, tensor.shape))} {tensor.dtype_at(precision)}"
            for tensor in self.inputs
        )


class Batch(NamedTuple):
    """One timing file joined to the modules of one commit. docs/store.md explains each field."""

    id: str
    origin: str
    host: str
    mode: str
    file: str
    repository: str | None
    root: str
    commit: str | None
    committed_at: str | None
    sequence: int
    observed_at: str
    measured_commit: str | None
    measured_at: str | None
    stale: list[str] | None
    options: dict[str, str]
    timing_blob: str
    modules: str
    files_present: int | None
    files_written: int | None
    transform: int
    counts: dict[str, int]
    files: dict[str, str]

    @property
    def path(self) -> TimingPath:
        return TimingPath(self.host, self.file)

    @property
    def release(self) -> tuple[str, int]:
        """Orders the commits of one origin."""
        return self.committed_at or "", self.sequence

    @property
    def age(self) -> tuple[tuple[str, int], str, str]:
        """Orders batches, oldest first."""
        return self.release, self.observed_at, self.id

    @property
    def label(self) -> str:
        return f"{self.host}/{self.mode}" + (f" at {self.commit[:7]}" if self.commit else "")

    def summary(self) -> Json:
        shown = ("origin", "host", "mode", "commit", "measured_commit", "measured_at", "counts")
        return {"batch": self.id} | {name: getattr(self, name) for name in shown}


class Derived(NamedTuple):
    """What the transform makes of a batch. Manifests are canonical JSON, keyed by digest."""

    manifests: dict[str, bytes]
    rows: list[Json]
    warnings: list[str]


class Side(NamedTuple):
    """One side of a diff or a comparison: entries by host and mode, and the modules they timed."""

    label: str
    commit: str | None
    files: dict[tuple[str, str], list[Entry]]
    modules: Mapping[str, str] | None
    """Blob ids, or None when they are not known."""


@dataclass
class LoadReport:
    """What an ingest or a backfill did. `counts` is over the rows of the new batches."""

    origin: str
    commit: str | None = None
    dry_run: bool = False
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTS, 0))
    batches: dict[str, int] = field(default_factory=lambda: {"new": 0, "existing": 0})
    loaded: list[Json] = field(default_factory=list)
    stale: dict[str, list[str]] = field(default_factory=dict)
    passed_over: list[Json] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def to_dict(self) -> Json:
        return dict(vars(self))
