"""What the public functions return, beside the reports on an analysis."""

from dataclasses import dataclass, field
from typing import NamedTuple

from etl.core.models import COUNTS, Json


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
    doubted: int = 0
    advice: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def to_dict(self) -> Json:
        return dict(vars(self))


class Hosts(NamedTuple):
    """`errors` names the files that could not be read."""

    hosts: list[Json]
    warnings: list[str]
    errors: list[str]


class Run(NamedTuple):
    """A run with its line of the row table and all its manifests. `others` fit the name too."""

    row: Json
    record: Json
    workload: Json
    operation: Json
    implementation: Json
    others: list[Json]
    warnings: list[str]


class ProblemHistory(NamedTuple):
    """Each stored measurement of a problem, as a line of the row table with its `version`."""

    problem: str
    versions: list[Json]
    rows: list[Json]
    warnings: list[str]


class Status(NamedTuple):
    format: int
    batches: list[Json]
    warnings: list[str]


class Removed(NamedTuple):
    batches: list[Json]
    warnings: list[str]


class Exported(NamedTuple):
    """`files` are the parts of a KernelIndex export."""

    batches: int
    files: list[str]
    warnings: list[str]


class Verification(NamedTuple):
    batches: int
    rows: int
    problems: list[str]
    uncommitted: list[str]
    warnings: list[str]


class Rebuilt(NamedTuple):
    """`changed` has each run whose digest changed, came or went."""

    batches: int
    repaired: list[str]
    upgraded: int
    changed: list[Json]
    errors: list[str]
    warnings: list[str]
