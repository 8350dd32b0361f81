"""What changed between two releases."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property

from etl.analysis.pairs import Files
from etl.analysis.verdicts import judge, shifts
from etl.core.defaults import VERDICTS
from etl.core.models import PASSED, Json, Release


class Diff:
    """`counts` by verdict, `problems` and `files` that changed, `shifts`, and `rows` as a frame."""

    def __init__(
        self,
        old: Release,
        new: Release,
        problems: dict[str, list[Json]],
        how_changed: Callable[[str], Json],
        reformatted: Mapping[str, str],
        findings: list[Json],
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
        self.rows = judge(was, now, reformatted, threshold, sigma)
        self.counts = dict.fromkeys(VERDICTS, 0) | dict(self.rows["verdict"].value_counts().rows())
        self.shifts = shifts(self.rows, threshold).to_dicts()
        self.files = {"added": _only_in(now, was), "removed": _only_in(was, now)}
        self.outline = problems
        self.how_changed = how_changed
        self.findings = findings

    @cached_property
    def problems(self) -> dict[str, list[Json]]:
        """The `outline` with how each problem changed, which takes long to work out for all."""
        changed = [each | self.how_changed(each["problem"]) for each in self.outline["changed"]]
        return self.outline | {"changed": changed}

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
            "findings": self.findings,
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


def _only_in(side: Files, other: Files) -> list[Json]:
    hosts = {host for host, _ in other}
    return [
        {
            "host": host,
            "mode": mode,
            "entries": len(timings.rows),
            "timings": sum(row.status == PASSED for row in timings.rows),
            "whole_host": host not in hosts,
        }
        for (host, mode), timings in sorted(side.items())
        if (host, mode) not in other
    ]
