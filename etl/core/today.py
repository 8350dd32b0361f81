"""Today: the one version of each problem that timings are judged against."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from etl.core.binding import Tree, TreeKey
from etl.core.models import FILE, FOLDER, SAMPLE
from etl.core.problem_path import group_by_number, level_and_number, level_of
from etl.core.summaries import TodaySummary

_ORIGINS = {SAMPLE: "the sample", FOLDER: "the folder", FILE: "your own files"}


@dataclass(frozen=True, kw_only=True)
class Head:
    """The commit at the head of a tree's default branch."""

    key: TreeKey
    commit: str | None
    committed_at: str | None
    modules_id: str


@dataclass(frozen=True, kw_only=True)
class Today(Head):
    """The problems at a head."""

    versions: Mapping[str, str]
    """By the problem's path."""
    is_guess: bool = False
    """Whether a store's newest commit stands in, for want of a record."""

    @classmethod
    def of_tree(cls, tree: Tree | Head, versions: Mapping[str, str]) -> "Today":
        """Take the problems of a recorded head, or of a batch's tree, as today's."""
        return cls(
            key=tree.key,
            commit=tree.commit,
            committed_at=tree.committed_at,
            modules_id=tree.modules_id,
            versions=versions,
        )

    @cached_property
    def usually_timed(self) -> frozenset[str]:
        """The problems of the levels that KernelBench's own script times."""
        levels = "level1", "level2", "level3"
        return frozenset(path for path in self.versions if level_of(path) in levels)

    def path_of(self, path: str) -> str | None:
        """Find today's name of a problem. After a rename, a unique level and number tell."""
        if path in self.versions:
            return path
        key = level_and_number(path)
        namesakes = self._paths_by_number.get(key, []) if key else []
        return namesakes[0] if len(namesakes) == 1 else None

    def version_of(self, path: str) -> str | None:
        """Return today's version of a problem, or None if the problem is gone."""
        return self.versions.get(self.path_of(path) or path)

    def summary(self) -> TodaySummary:
        """Name it for JSON."""
        return {
            "origin": self.key.origin,
            "root": self.key.root,
            "commit": self.commit,
            "committed_at": self.committed_at,
            "guessed": self.is_guess,
        }

    @cached_property
    def _paths_by_number(self) -> dict[tuple[str, int], list[str]]:
        return group_by_number(self.versions)


@dataclass(frozen=True, kw_only=True)
class RecordedToday(Head):
    """A today as a store's index names it. Its versions and modules are in its `files`."""

    files: dict[str, str]


def name_origin(origin: str, commit: str | None = None) -> str:
    """Name where timings came from, as in "the sample at 1a2b3c4"."""
    name = _ORIGINS.get(origin, origin)
    if not commit:
        return name
    if origin == FILE:
        return f"{name}, with the problems at {commit[:7]}"
    return f"{name} at {commit[:7]}"


def name_today(today: TodaySummary) -> str:
    """Name a today's repository and commit."""
    name = name_origin(today["origin"])
    if today["root"]:
        name += f" below {today['root']}"
    if today["commit"] and today["committed_at"]:
        name += f" at {today['commit'][:7]} ({today['committed_at'][:10]})"
    return name


def describe_today(today: TodaySummary) -> str:
    """Say in one sentence which problems are meant by today's."""
    if today["guessed"]:
        return f"Today's problems are guessed to be those of {name_today(today)}."
    return f"Today's problems are those of {name_today(today)}."
