"""What changed between two releases."""

from collections import Counter
from collections.abc import Callable

from etl.analysis.pairs import Files, renames
from etl.analysis.verdicts import judge, shifts
from etl.defaults import VERDICTS
from etl.models import Blob, Json, Problem, Release
from etl.text import problem_order

Facts = dict[str, Problem | str]
"""For each module that differs between the sides, its facts or why they are unknown."""


class Diff:
    """`counts` by verdict, `problems` and `files` that changed, `shifts`, and `rows` as a frame."""

    def __init__(
        self,
        old: Release,
        new: Release,
        read: Callable[[Blob], Problem | str],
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
        was, now = _by_host_and_mode(old, new), _by_host_and_mode(new, old)
        self.rows = judge(was, now, threshold, sigma)
        self.counts = dict.fromkeys(VERDICTS, 0) | dict(self.rows["verdict"].value_counts().rows())
        self.shifts = shifts(self.rows, threshold).to_dicts()
        self.files = {"added": _only_in(now, was), "removed": _only_in(was, now)}
        self.problems = _problems(_differing(old, new, read), _differing(new, old, read))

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


def _by_host_and_mode(side: Release, other: Release) -> Files:
    # Two files of one mode, such as baseline_time.json and baseline_time_torch.json, stay apart.
    own, theirs = (Counter((s.plan.host, s.plan.mode) for s in each.sets) for each in (side, other))
    files = {}
    for timings in side.sets:
        host, mode = key = timings.plan.host, timings.plan.mode
        shared = max(own[key], theirs[key]) > 1
        files[host, f"{mode} ({timings.plan.file})" if shared else mode] = timings
    return files


def _differing(own: Release, other: Release, read: Callable[[Blob], Problem | str]) -> Facts:
    theirs = {path: module.id for path, module in (other.modules or {}).items()}
    return {path: read(m) for path, m in (own.modules or {}).items() if theirs.get(path) != m.id}


def _only_in(side: Files, other: Files) -> list[Json]:
    hosts = {host for host, _ in other}
    return [
        {"host": host, "mode": mode, "entries": len(timings.rows), "whole_host": host not in hosts}
        for (host, mode), timings in sorted(side.items())
        if (host, mode) not in other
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
