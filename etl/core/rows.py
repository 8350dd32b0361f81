"""A timing file's rows, as they are analysed and as they are stored."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from etl.core.binding import Binding, Modules
from etl.core.models import COUNTS, Blob, Entry, Finding, Problem
from etl.core.setup import UNKNOWN_SETUP, Setup
from etl.core.summaries import Written


class Row(NamedTuple):
    """An entry as the status rule left it, with its module and what is known of both."""

    entry: Entry
    module: Blob | None
    """The tree's, which its manifests cite."""
    module_version: str | None
    facts: Problem | None
    timed_module: Blob | None
    """The same as `module`, unless the row is stale."""
    timed_facts: Problem | None
    problem_version: str | None
    stale: bool | None
    doubt: str | None

    @property
    def path(self) -> str:
        """The problem with its level, as `level1/1_Name.py`."""
        return self.entry.path

    @property
    def status(self) -> str:
        """Passed, failed or rejected."""
        return self.entry.status


class TimingSet(NamedTuple):
    """The rows of one timing file."""

    binding: Binding
    place: str
    rows: list[Row]
    modules: Modules | None
    measurements: dict[str, str]
    """The key of each level's measurement."""
    warnings: list[str]
    findings: tuple[Finding, ...]
    written: Written | None
    """What the file says of itself, if `baseline -o` wrote it."""
    stated: Setup
    """What the file states of its setup, without the user's options."""


class Release(NamedTuple):
    """One side of a diff. `modules` is None when they are not known."""

    label: str
    commit: str | None
    sets: list[TimingSet]
    modules: Modules | None


class StoredRow(NamedTuple):
    """A row with the figures and digests of its run, which only a passed row has."""

    level: str
    problem: str
    status: str
    reason: str | None
    family: str
    stale: bool | None
    problem_version: str | None = None
    mean_ns: int | None = None
    min_ns: int | None = None
    max_ns: int | None = None
    median_ns: int | None = None
    std_ns: int | None = None
    ci_low_ns: int | None = None
    ci_high_ns: int | None = None
    samples: int | None = None
    hardware: str | None = None
    setup: Setup = UNKNOWN_SETUP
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
        """The problem with its level, as `level1/1_Name.py`."""
        return f"{self.level}/{self.problem}"

    @property
    def precision(self) -> str | None:
        """The precision, if it is stated."""
        return self.setup.precision


def row_counts(rows: Sequence[Row | StoredRow]) -> dict[str, int]:
    """Count the rows of each status, and the stale ones among them all."""
    counts = Counter(row.status for row in rows)
    counts["stale"] = sum(1 for row in rows if row.stale)
    return {name: counts[name] for name in COUNTS}
