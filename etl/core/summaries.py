"""The plain records that describe a batch, a baseline, a today or a changed problem in JSON."""

from typing import NamedTuple, NotRequired, TypedDict


class BatchSummary(TypedDict):
    """A batch as `status`, `remove` and a load list it. `batch` is its id."""

    batch: str
    origin: str
    host: str
    mode: str
    commit: str | None
    measured_commit: str | None
    measured_at: str | None
    counts: dict[str, int]
    root: str
    file: str
    timed_commit: str | None
    timed_by: str | None
    doubted: int


class Caution(TypedDict):
    """A reason to think twice about a timing file. It changes no verdict."""

    kind: str
    message: str


class SetupField(TypedDict):
    """One fact of a file's setup. `by` is stated or inferred, and both are None if unknown."""

    value: str | int | bool | None
    by: str | None


class Trust(TypedDict):
    """How far a file can be trusted. Its peers are given by their labels."""

    cautions: list[Caution]
    agreement: str
    """Who confirms it, in words."""
    agrees_with: list[str]
    slower_than: list[str]
    faster_than: list[str]
    stalled: list[str]
    """The problems whose timing is stalled, however few."""
    copy_of: str | None
    """The label of the file that most of its timings come from."""
    setup: dict[str, SetupField]
    """Each field of a `Setup`."""


class Change(TypedDict):
    """Something that a load changed. `label` names the file, the GPU or the source of problems."""

    kind: str
    label: str
    message: str
    verdict: NotRequired[str]
    cautions: NotRequired[list[Caution]]
    findings: NotRequired[list[str]]
    """These three are of a file that was added or timed again."""
    problems: NotRequired[list[str]]
    """All that were edited, added or removed."""


class Written(NamedTuple):
    """What a file from `baseline -o` says of itself. KernelBench's scripts ignore it."""

    label: str
    repository: str
    """The origin of the timings."""
    commit: str | None
    host: str
    mode: str
    timing_blob: str
    licence: str | None
    verdict: str
    cautions: list[Caution]
    problems_commit: str | None
    """The commit of the problems that it was written for."""
    assumed: list[str]
    timings_digest: str


class TodaySummary(TypedDict):
    """How JSON names a today."""

    origin: str
    root: str
    commit: str | None
    committed_at: str | None
    guessed: bool


class ProblemChange(TypedDict):
    """A problem that differs between two releases, with its input shapes where they are known."""

    problem: str
    old_shapes: str | None
    new_shapes: str | None


class ProblemRename(TypedDict):
    """A removed and an added problem that have the same level and number."""

    old: str
    new: str
    old_shapes: str | None
    new_shapes: str | None


class CodeChange(TypedDict):
    """The parts of a module that differ, and its changed lines, each starting with - or +."""

    parts: list[str]
    lines: list[str]


class ProblemChanges(TypedDict):
    """All problems that differ. A renamed one is also among the removed and the added."""

    added: list[ProblemChange]
    removed: list[ProblemChange]
    changed: list[ProblemChange]
    reformatted: list[ProblemChange]
    renamed: list[ProblemRename]
