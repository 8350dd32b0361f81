"""What the public functions return, beside the reports on an analysis."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

from etl.core.models import COUNTS, Json
from etl.core.summaries import BatchSummary


class PassedOverVersion(TypedDict):
    """A version of a timing file that came and went between two ingests."""

    host: str
    mode: str
    file: str
    commit: str


@dataclass
class LoadReport:
    """What an ingest or a backfill did. `counts` is over the rows of the new batches."""

    origin: str
    commit: str | None = None
    dry_run: bool = False
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTS, 0))
    batches: dict[str, int] = field(default_factory=lambda: {"new": 0, "existing": 0})
    loaded: list[BatchSummary] = field(default_factory=list)
    stale: dict[str, list[str]] = field(default_factory=dict)
    passed_over: list[PassedOverVersion] = field(default_factory=list)
    doubted: int = 0
    advice: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def to_dict(self) -> Json:
        """Return what `--json` prints."""
        return dict(vars(self))


class HostSummary(TypedDict):
    """A host in a source's history. `timings` and `current` count each file's last version."""

    host: str
    gpus: list[str]
    modes: list[str]
    first: str | None
    last: str | None
    upstream: bool
    stored: bool
    versions: int
    versions_stored: int
    timings: int
    current: int


class Hosts(NamedTuple):
    """Every host in a source's history. `errors` names the files that could not be read."""

    hosts: list[HostSummary]
    warnings: list[str]
    errors: list[str]


class OtherRun(BatchSummary):
    """The batch and digest of another run that fits the name given to `show`."""

    run_digest: str


class Run(NamedTuple):
    """A run with its line of the row table and all its manifests. `others` fit the name too."""

    row: Json
    record: Json
    workload: Json
    operation: Json
    implementation: Json
    others: list[OtherRun]
    warnings: list[str]


class ProblemVersion(TypedDict):
    """A version of a problem, numbered from 1. `changes` says how it differs from the last."""

    version: int
    problem: str
    commit: str | None
    shapes: str | None
    current: bool
    changes: list[str]


class ProblemHistory(NamedTuple):
    """Each stored measurement of a problem, as a line of the row table with its `version`."""

    problem: str
    versions: list[ProblemVersion]
    rows: list[Json]
    warnings: list[str]


class Status(NamedTuple):
    """The store's format, and its batches that fit the filters."""

    format: int
    batches: list[BatchSummary]
    warnings: list[str]


class Removed(NamedTuple):
    """The batches that were taken out: none if the removal was declined."""

    batches: list[BatchSummary]
    warnings: list[str]


class Exported(NamedTuple):
    """How many batches were exported. `files` are the parts of a KernelIndex export."""

    batches: int
    files: list[str]
    warnings: list[str]


class Verification(NamedTuple):
    """What `verify` checked. `problems` are faults, and `uncommitted` lie outside the index."""

    batches: int
    rows: int
    problems: list[str]
    uncommitted: list[str]
    warnings: list[str]


class ChangedRun(TypedDict):
    """A run's digest before and after a rebuild, which is None where there was no run."""

    batch: str
    external_id: str
    old: str | None
    new: str | None


class Rebuilt(NamedTuple):
    """What a rebuild did. `changed` has each run whose digest changed, came or went."""

    batches: int
    repaired: list[str]
    upgraded: int
    changed: list[ChangedRun]
    errors: list[str]
    warnings: list[str]
