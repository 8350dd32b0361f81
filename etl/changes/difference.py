"""The model of a diff between two releases."""

from collections.abc import Mapping

import polars as pl

from etl.changes import VERDICTS
from etl.changes.diff_story import tell
from etl.changes.document import Document, Plot
from etl.changes.pairs import renames
from etl.changes.report import Report
from etl.changes.verdicts import judge, shifts
from etl.models import Json, Problem, Side
from etl.text import problem_order

Facts = Mapping[str, Problem | str]
"""For each module that differs between the sides, its facts or why they are unknown."""


class Diff(Report):
    """`counts` by verdict, `problems` and `files` that changed, `shifts`, and `rows` as a frame."""

    def __init__(
        self,
        old: Side,
        new: Side,
        facts: tuple[Facts, Facts],
        threshold: float,
        sigma: float,
        warnings: list[str],
    ) -> None:
        self.old = {"label": old.label, "commit": old.commit}
        self.new = {"label": new.label, "commit": new.commit}
        self.threshold = threshold
        self.sigma = sigma
        self.warnings = warnings
        self.modules_checked = old.modules is not None and new.modules is not None
        self.rows = judge(old, new, threshold, sigma)
        self.counts = dict.fromkeys(VERDICTS, 0) | dict(self.rows["verdict"].value_counts().rows())
        self.shifts = shifts(self.rows, threshold).to_dicts()
        self.files = {"added": _only_in(new, old), "removed": _only_in(old, new)}
        self.problems = _problems(*facts)

    def to_dict(self) -> Json:
        return {
            "old": self.old,
            "new": self.new,
            "rule": {"threshold": self.threshold, "sigma": self.sigma},
            "counts": self.counts,
            "modules_checked": self.modules_checked,
            "files": self.files,
            "problems": self.problems,
            "shifts": self.shifts,
            "warnings": self.warnings,
            "rows": self.rows.to_dicts(),
        }

    def document(self, *, everything: bool) -> Document:
        return tell(self, everything)

    def plot(self) -> Plot:
        moved = pl.col("verdict").is_in(["slower", "faster"])
        group = pl.when(moved).then("verdict").otherwise(pl.lit("no clear change"))
        points = self.rows.drop_nulls("ratio").select("old_mean_ns", "new_mean_ns", group)
        return Plot(("old", "new"), points.rows(), self.threshold)


def _only_in(side: Side, other: Side) -> list[Json]:
    hosts = {host for host, _ in other.files}
    return [
        {"host": host, "mode": mode, "entries": len(entries), "whole_host": host not in hosts}
        for (host, mode), entries in sorted(side.files.items())
        if (host, mode) not in other.files
    ]


def _problems(old: Facts, new: Facts) -> dict[str, list[Json]]:
    problems: dict[str, list[Json]] = {"added": [], "removed": [], "changed": []}
    for path in sorted(old.keys() | new.keys(), key=lambda path: problem_order(*path.split("/"))):
        kind = "added" if path not in old else "changed" if path in new else "removed"
        problems[kind].append(
            {
                "problem": path,
                "old_shapes": _shapes(old.get(path)),
                "new_shapes": _shapes(new.get(path)),
            }
        )
    gone, came = ([each["problem"] for each in problems[kind]] for kind in ("removed", "added"))
    problems["renamed"] = [
        {"old": a, "new": b, "old_shapes": _shapes(old[a]), "new_shapes": _shapes(new[b])}
        for a, b in renames(gone, came).items()
    ]
    return problems


def _shapes(facts: Problem | str | None) -> str | None:
    return facts.shapes() if isinstance(facts, Problem) else None
