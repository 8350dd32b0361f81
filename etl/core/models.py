"""What passes between the stages."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from etl.core.summaries import BatchSummary

FILE, FOLDER, SAMPLE = "file", "folder", "sample"
PASSED, FAILED, REJECTED = "passed", "failed", "rejected"
COUNTS = (PASSED, FAILED, REJECTED, "stale")
STATED, HISTORY, INFERRED = "stated", "history", "inferred"
OTHER_SIZES, UNIT, IMPOSSIBLE = "other_sizes", "unit", "impossible"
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
    skipped: list[str]
    unread: list[str]
    """Messages about links, submodules and ambiguous names."""

    def placed_modules(self) -> dict[str, str]:
        """Equal for two snapshots only if the same modules lie in the same places."""
        return self.modules | {n: f"{self.modules[n]} {path}" for n, path in self.nested.items()}


class Inputs(NamedTuple):
    """The upstream bytes that a batch is derived from. A plain file has no modules."""

    timing: bytes
    modules: Mapping[str, Blob] | None
    licence: bytes | None = None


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
    device: str | None = None

    @property
    def path(self) -> str:
        return f"{self.level}/{self.problem}"

    @property
    def values(self) -> tuple[object, ...]:
        """From the mean to the precision."""
        return self[4:-1]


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


class Row(NamedTuple):
    """An entry as the status rule left it, with its module and what is known of both."""

    entry: Entry
    module: Blob | None
    facts: Problem | None
    stale: bool | None
    doubt: str | None

    @property
    def path(self) -> str:
        return self.entry.path

    @property
    def status(self) -> str:
        return self.entry.status


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Which timing file is joined to which modules, and why. docs/store.md explains each field."""

    id: str = ""
    origin: str
    host: str
    mode: str
    file: str
    repository: str | None = None
    root: str = ""
    commit: str | None = None
    committed_at: str | None = None
    sequence: int = 0
    observed_at: str = ""
    measured_commit: str | None = None
    measured_at: str | None = None
    stale: list[str] | None = None
    options: dict[str, str] = field(default_factory=dict)
    timing_blob: str = ""
    modules: str = ""
    files_present: int | None = None
    files_written: int | None = None
    timed_commit: str | None = None
    timed_by: str | None = None
    doubt: str | None = None
    uncommitted: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    rerun: int = 0
    traced: bool = True

    @property
    def path(self) -> TimingPath:
        return TimingPath(self.host, self.file)

    @property
    def release(self) -> tuple[str, int]:
        """Orders the commits of one origin."""
        return self.committed_at or "", self.sequence

    @property
    def age(self) -> tuple[tuple[str, int], str, int, str]:
        """Orders batches, oldest first."""
        return self.release, self.observed_at, self.rerun, self.file

    @property
    def label(self) -> str:
        return f"{self.host}/{self.mode}" + (f" at {self.commit[:7]}" if self.commit else "")


@dataclass(frozen=True, kw_only=True)
class Batch(Plan):
    """A plan that was carried out. `files` has digests once a store holds it."""

    transform: int
    counts: dict[str, int]
    doubted: int = 0
    measurements: dict[str, str] | None = None
    """None in a batch from before doubts and measurements were recorded."""
    files: dict[str, str] = field(default_factory=dict)

    def summary(self) -> BatchSummary:
        return {
            "batch": self.id,
            "origin": self.origin,
            "host": self.host,
            "mode": self.mode,
            "commit": self.commit,
            "measured_commit": self.measured_commit,
            "measured_at": self.measured_at,
            "counts": self.counts,
            "root": self.root,
            "file": self.file,
            "timed_commit": self.timed_commit,
            "timed_by": self.timed_by,
            "doubted": self.doubted,
        }


class Finding(NamedTuple):
    """Something against a timing file, the problems that it touches, and what to do."""

    kind: str
    problems: list[str]
    message: str

    @property
    def is_alarm(self) -> bool:
        return self.kind not in ("noisy", "too_short")


class Job(NamedTuple):
    """All that a TimingSet is built from. `place` is how messages name the file."""

    plan: Plan
    inputs: Inputs
    place: str
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    """What must be said aloud about how it was bound."""


class TimingSet(NamedTuple):
    """The rows of one timing file."""

    plan: Plan
    place: str
    rows: list[Row]
    modules: Mapping[str, Blob] | None
    measurements: dict[str, str]
    """The key of each level's measurement."""
    warnings: list[str]
    findings: tuple[Finding, ...]


class Release(NamedTuple):
    """One side of a diff. `modules` is None when they are not known."""

    label: str
    commit: str | None
    sets: list[TimingSet]
    modules: Mapping[str, Blob] | None


class StoredRow(NamedTuple):
    """A row with the figures and digests of its run, which only a passed row has."""

    level: str
    problem: str
    status: str
    reason: str | None
    family: str
    stale: bool | None
    mean_ns: int | None = None
    min_ns: int | None = None
    max_ns: int | None = None
    median_ns: int | None = None
    std_ns: int | None = None
    ci_low_ns: int | None = None
    ci_high_ns: int | None = None
    samples: int | None = None
    hardware: str | None = None
    precision: str | None = None
    shapes: str | None = None
    run_name: str | None = None
    run_digest: str | None = None
    comparison_key: str | None = None
    module_digest: str | None = None
    environment_digest: str | None = None
    protocol_digest: str | None = None
    doubt: str | None = None

    @property
    def path(self) -> str:
        return f"{self.level}/{self.problem}"


def row_counts(rows: Sequence[Row | StoredRow]) -> dict[str, int]:
    counts = Counter(row.status for row in rows)
    counts["stale"] = sum(bool(row.stale) for row in rows)
    return {name: counts[name] for name in COUNTS}


class Derived(NamedTuple):
    """What the transform makes of a TimingSet. Manifests are canonical JSON, keyed by digest."""

    batch: Batch
    manifests: dict[str, bytes]
    rows: list[StoredRow]
    warnings: list[str]


class Result(NamedTuple):
    """One generated kernel's outcome, in milliseconds. `fault` says why it could not be read."""

    correct: bool = False
    runtime: float | None = None
    std: float = 0
    hardware: str | None = None
    fault: str | None = None
