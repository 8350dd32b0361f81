"""What the public functions return, beside the reports on an analysis."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

from etl.core.messages import REMARK, kind_of
from etl.core.models import COUNTS, Json
from etl.core.summaries import BatchSummary, Change, TodaySummary, Trust

_TRY_LATER = 75


@dataclass(frozen=True, kw_only=True)
class JudgedResult:
    """A result with the todays that it was judged against."""

    todays: list[TodaySummary]
    warnings: list[str]

    @property
    def today(self) -> TodaySummary | None:
        """The lead's today or, in a store without a lead, that of the first repository."""
        return self.todays[0] if self.todays else None

    def to_dict(self) -> Json:
        """Return the fields, and `today`."""
        return vars(self) | {"today": self.today}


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
    changes: list[Change] = field(default_factory=list)
    """Only an ingest that stores can tell them."""

    def to_dict(self) -> Json:
        """Return what `--json` prints."""
        return dict(vars(self))


class SourceReport(TypedDict):
    """What a sync did with one source. `counts` is over the rows of its new batches."""

    repo: str
    root: str
    batches: dict[str, int]
    """How many are `new`, were `existing`, and are `inherited` from a source before it."""
    counts: dict[str, int]
    licence: str | None
    """None if its newest stored batch came with no licence, or nothing of it is stored."""
    error: str | None
    exit_code: int
    files_with_findings: int
    """How many of its new files `check` has something to say against."""


@dataclass
class SyncReport:
    """What a sync did. A source's failure is in its own `error`, and raises nothing."""

    sources: list[SourceReport] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    dry_run: bool = False
    changes: list[Change] = field(default_factory=list)

    @property
    def remarks(self) -> list[str]:
        """Those of the warnings that are about single files, and need nothing of the operator."""
        return [warning for warning in self.warnings if kind_of(warning) == REMARK]

    @property
    def exit_code(self) -> int:
        """1 if any source needs a person, else 75 if any must wait, else 0."""
        codes = {source["exit_code"] for source in self.sources}
        if codes - {0, _TRY_LATER}:
            return 1
        return _TRY_LATER if _TRY_LATER in codes else 0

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


@dataclass(frozen=True, kw_only=True)
class Hosts(JudgedResult):
    """Every host in a source's history. `errors` names the files that could not be read."""

    hosts: list[HostSummary]
    errors: list[str]
    other_origins: list[str]
    """The other repositories, such as forks, whose timings the store holds."""
    store: str
    """The path of that store."""


class OtherRun(BatchSummary):
    """The batch and digest of another run that fits the name given to `show`."""

    run_digest: str


@dataclass(frozen=True, kw_only=True)
class Run(JudgedResult):
    """A run with its line of the row table and all its manifests. `others` fit the name too."""

    row: Json
    record: Json
    workload: Json
    operation: Json
    implementation: Json
    others: list[OtherRun]
    licence: str | None = None
    """The first line of its source's licence notice, if the source has one."""


class ProblemVersion(TypedDict):
    """A version of a problem, numbered from 1. `changes` says how it differs from the last."""

    version: int
    problem: str
    commit: str | None
    shapes: str | None
    current: bool
    changes: list[str]
    problem_version: str | None


@dataclass(frozen=True, kw_only=True)
class ProblemHistory(JudgedResult):
    """Each stored measurement of a problem, as a line of the row table with its `version`."""

    problem: str
    versions: list[ProblemVersion]
    rows: list[Json]


@dataclass(frozen=True, kw_only=True)
class Status(JudgedResult):
    """The store's format, and its batches that fit the filters."""

    format: int
    batches: list[BatchSummary]


class BaselineSummary(Trust):
    """A stored timing file as one GPU's baseline. `current` and `timings` count that GPU's.

    `assumed` counts the current timings of which nothing shows the version.
    `label` is what `score` and `check` take, together with `root` where that is not None.
    `faults` are the kinds of finding that make the file unreliable.
    It has `covered` of the `problems` of levels 1 to 3, and belongs to the repository `source`.
    """

    label: str
    origin: str
    host: str
    mode: str
    hardware: str | None
    precision: str | None
    verdict: str
    current: int
    assumed: int
    timings: int
    serves: bool
    faults: list[str]
    date: str | None
    licence: str | None
    batch: str
    root: str | None
    source: str
    own: bool
    twin: bool
    problems: int
    covered: int


class GpuSummary(TypedDict):
    """A GPU model with its best baseline, if it has one. `description` tells it from namesakes."""

    gpu: str
    description: str
    best: BaselineSummary | None


@dataclass(frozen=True, kw_only=True)
class Baselines(JudgedResult):
    """The stored baselines, best first, of the `models` that the name `gpu` fits."""

    baselines: list[BaselineSummary]
    gpu: str | None
    mode: str
    models: list[str]
    stored_models: list[str]
    gpus: list[GpuSummary]
    """Each of the `models` with its own best."""

    @property
    def best(self) -> BaselineSummary | None:
        """The baseline to use, or None if no stored file serves for today's problems."""
        return next((baseline for baseline in self.baselines if baseline["serves"]), None)

    def to_dict(self) -> Json:
        """Return what `--json` prints."""
        return super().to_dict() | {"best": self.best}


class Removed(NamedTuple):
    """The batches that were taken out: none if the removal was declined."""

    batches: list[BatchSummary]
    warnings: list[str]


class Exported(NamedTuple):
    """How many batches were exported. `files` are the parts of a KernelIndex export."""

    batches: int
    files: list[str]
    warnings: list[str]


class Site(NamedTuple):
    """A site that was built. `home` is the path of its first page, and `files` counts pages too."""

    home: str
    pages: int
    files: int
    measurements: int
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
