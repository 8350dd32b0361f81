"""The model of a comparison between two timing files."""

from collections.abc import Callable

import polars as pl

from etl.changes.compare_story import tell
from etl.changes.document import Document, Plot
from etl.changes.pairs import FEWEST_FOR_A_SHIFT, SUMMARY, beyond, joined, nanoseconds, renames
from etl.changes.report import Report
from etl.models import PASSED, Json, Side

OUTCOMES = ("matched", "left_only", "right_only", "failed", "not_comparable")
_DEVIATIONS = 10


class Comparison(Report):
    """Five disjoint `counts`, the `ratio` of B to A overall and by group, and `rows` as a frame."""

    def __init__(
        self,
        a: Side,
        b: Side,
        family: Callable[[str, str], str],
        threshold: float,
        warnings: list[str],
    ) -> None:
        self.a, self.b = _about(a), _about(b)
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

    def document(self, *, everything: bool) -> Document:
        return tell(self)

    def plot(self) -> Plot:
        ratio = pl.col("ratio")
        direction = pl.when(ratio > 1).then(pl.lit("slower")).otherwise(pl.lit("faster"))
        group = pl.when(beyond(ratio, self.threshold)).then(direction)
        points = self.deviations.select(
            "a_mean_ns", "b_mean_ns", group.fill_null("no clear change")
        )
        return Plot(("A", "B"), points.rows(), self.threshold)


def _about(side: Side) -> Json:
    ((_, mode), entries), *_ = side.files.items()
    return {
        "label": side.label,
        "mode": mode or None,
        "commit": side.commit,
        "hardware": sorted({entry.hardware for entry in entries if entry.hardware}),
        "precision": sorted({entry.precision for entry in entries if entry.precision}),
    }


def _rows(a: Side, b: Side, family: Callable[[str, str], str]) -> pl.DataFrame:
    left, right = (
        side._replace(files={("", ""): next(iter(side.files.values()))}) for side in (a, b)
    )
    rules = {
        "left_only": pl.col("b_status").is_null(),
        "right_only": pl.col("a_status").is_null(),
        "failed": (pl.col("a_status") != PASSED) | (pl.col("b_status") != PASSED),
        "not_comparable": pl.col("a_module").ne_missing(pl.col("b_module")),
    }
    outcome = pl.coalesce(
        *(pl.when(fits).then(pl.lit(name)) for name, fits in rules.items()), pl.lit("matched")
    )
    rows = joined(left, right, ("a", "b")).with_columns(outcome=outcome)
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
