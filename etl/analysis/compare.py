"""Two sets of timings against each other."""

from collections.abc import Callable

import polars as pl

from etl.analysis.pairs import FEWEST_FOR_A_SHIFT, SUMMARY, beyond, joined, nanoseconds, renames
from etl.models import PASSED, Json, TimingSet

OUTCOMES = ("matched", "left_only", "right_only", "failed", "not_comparable")
_DEVIATIONS = 10


class Comparison:
    """Five disjoint `counts`, the `ratio` of B to A overall and by group, and `rows` as a frame."""

    def __init__(
        self,
        sides: tuple[TimingSet, TimingSet],
        labels: tuple[str, str],
        family: Callable[[str, str], str],
        threshold: float,
        warnings: list[str],
    ) -> None:
        a, b = sides
        self.a, self.b = map(_about, sides, labels)
        self.threshold = threshold
        self.warnings = warnings
        self.modules_checked = a.modules is not None and b.modules is not None
        self.rows = _rows(a, b, family)
        self.counts = dict.fromkeys(OUTCOMES, 0) | dict(self.rows["outcome"].value_counts().rows())
        matched = self.rows.drop_nulls("ratio")
        self.ratio: Json = matched.select(**SUMMARY).row(0, named=True)
        self.by_level, self.by_family = _grouped(matched, "level"), _grouped(matched, "family")
        shifted = matched.select(beyond(SUMMARY["median"], threshold)).item()
        self.shifted = len(matched) >= FEWEST_FOR_A_SHIFT and bool(shifted)
        distance = (pl.col("ratio") / SUMMARY["median"]).log().abs()
        self.deviations = matched.sort(distance, descending=True, maintain_order=True)
        self.renamed = renames(self.paths("left_only"), self.paths("right_only"))

    def paths(self, outcome: str) -> list[str]:
        rows = self.rows.filter(pl.col("outcome") == outcome)
        return [f"{level}/{problem}" for level, problem in rows.select("level", "problem").rows()]

    def to_dict(self) -> Json:
        return {
            "a": self.a,
            "b": self.b,
            "counts": self.counts,
            "ratio": self.ratio,
            "shifted": self.shifted,
            "modules_checked": self.modules_checked,
            "by_level": self.by_level,
            "by_family": self.by_family,
            "renamed": [{"a": a, "b": b} for a, b in self.renamed.items()],
            "deviations": self.deviations.head(_DEVIATIONS).to_dicts(),
            "warnings": self.warnings,
            "rows": self.rows.to_dicts(),
        }


def _about(side: TimingSet, label: str) -> Json:
    entries = [row.entry for row in side.rows]
    return {
        "label": label,
        "mode": side.plan.mode or None,
        "commit": side.plan.commit,
        "hardware": sorted({entry.hardware for entry in entries if entry.hardware}),
        "precision": sorted({entry.precision for entry in entries if entry.precision}),
    }


def _rows(a: TimingSet, b: TimingSet, family: Callable[[str, str], str]) -> pl.DataFrame:
    # A stale row timed another module than the one that it is joined to.
    stale = pl.any_horizontal(pl.col("a_stale", "b_stale").fill_null(False))
    rules = {
        "left_only": pl.col("b_status").is_null(),
        "right_only": pl.col("a_status").is_null(),
        "failed": (pl.col("a_status") != PASSED) | (pl.col("b_status") != PASSED),
        "not_comparable": pl.col("a_module").ne_missing(pl.col("b_module")) | stale,
    }
    outcome = pl.coalesce(
        *(pl.when(fits).then(pl.lit(name)) for name, fits in rules.items()), pl.lit("matched")
    )
    rows = joined({("", ""): a}, {("", ""): b}, ("a", "b")).with_columns(outcome=outcome)
    families = [family(*key) for key in rows.select("level", "problem").rows()]
    ratio = pl.when(pl.col("outcome") == "matched").then(pl.col("b_mean") / pl.col("a_mean"))
    return rows.with_columns(family=pl.Series(families, dtype=pl.String)).select(
        *("level", "problem", "family", "outcome"),
        ratio.alias("ratio"),
        *map(nanoseconds, ("a_mean", "b_mean", "a_std", "b_std")),
        *("a_hardware", "b_hardware", "a_reason", "b_reason"),
    )


def _grouped(matched: pl.DataFrame, key: str) -> dict[str, Json]:
    groups = matched.group_by(key).agg(matched=pl.len(), **SUMMARY).sort(key)
    return {group.pop(key): group for group in groups.to_dicts()}
