"""Puts a comparison into words: the answer first, then the evidence."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from etl.analysis.compare import Comparison, GroupRatio, SideSummary
from etl.analysis.ratios import FEWEST_FOR_A_SHIFT, SUMMARY, beyond_threshold
from etl.core.models import Json
from etl.core.text import count, shorten
from etl.reports.document import Document, Plot, Section
from etl.reports.phrases import ALARMS, by_medians, change, listed, movement, spread, times
from etl.reports.report import Report

# Files of one generation are this far apart only when GPUs or modes differ a great deal.
_TELLING_SPREAD = 0.8


class ComparisonReport(Comparison, Report):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.warnings = list(dict.fromkeys([*self.warnings, *_cautions(self)]))

    def document(self, *, everything: bool) -> Document:
        counts = self.counts
        overall = {"all": self.overall} if self.overall else {}
        families = sorted(self.by_large_family.items(), key=lambda item: -item[1]["matched"])
        deviations = [
            (_path(row), movement(row["ratio"], row["a_mean_ns"], row["b_mean_ns"]))
            for row in self.deviations.iter_rows(named=True)
            if row["ratio"] != self.ratio["median"]
        ]
        sections = [
            _ratios("level", overall | _several(self.by_level)),
            _ratios("A's duration", _several(self.by_duration)),
            _ratios("family", _several(dict(families))),
            Section(
                "Deviations from the median, largest first",
                ("problem", "B against A"),
                deviations,
                brief=8,
            ),
            Section("Left out of the ratios", ("problem", "why"), _left_out(self)),
        ]
        tally = ", ".join(
            f"{n:,} {outcome.replace('_', ' ')}" for outcome, n in counts.items() if n
        )
        notes = [f"Problems: {tally or 'none'}.", *self.warnings]
        title = f"A is {_side(self.a)}. B is {_side(self.b)}."
        return Document(title, _answer(self), notes, sections)

    def plot(self) -> Plot:
        ratio = pl.col("ratio")
        direction = pl.when(ratio > 1).then(pl.lit("slower")).otherwise(pl.lit("faster"))
        group = (
            pl.when(beyond_threshold(ratio, self.threshold))
            .then(direction)
            .fill_null("no clear change")
        )
        points = self.deviations.select("a_mean_ns", "b_mean_ns", group)
        return Plot(("A", "B"), points.rows(), self.threshold)


def _path(row: Json) -> str:
    return f"{row['level']}/{row['problem']}"


def _side(side: SideSummary) -> str:
    stated = listed(side["hardware"] + side["precision"])
    return str(side["label"]) + f", on {stated}" * bool(stated)


def _answer(comparison: Comparison) -> str:
    counts, reservation = comparison.counts, _reservation(comparison)
    if not counts["matched"]:
        cause = f": {reservation}" if reservation else ""
        return f"No problem can be compared between the two sides{cause}."
    finding = _finding(comparison)
    if not reservation:
        return finding
    return f"{reservation[0].upper()}{reservation[1:]}. With that in mind: {finding}"


def _reservation(comparison: Comparison) -> str:
    """What must be known before any ratio."""
    counts, reasons = comparison.counts, []
    differing = counts["not_comparable"] - comparison.doubted
    if differing > counts["matched"]:
        reasons.append(f"A and B timed different versions of {count(differing, 'problem')}")
    for name, side in (("A", comparison.a), ("B", comparison.b)):
        for kind in (finding["kind"] for finding in side["findings"]):
            # A file that was bound to the sizes that it timed is as good as any other.
            if kind != "other_sizes" or differing or comparison.doubted:
                reasons.append(f"{name} {ALARMS[kind]}")
    if suspicion := _suspicion(comparison):
        reasons.append(suspicion)
    return listed(reasons)


def _suspicion(comparison: Comparison) -> str | None:
    """What two plain files give away."""
    likeness, renamed = comparison.likeness, len(comparison.renamed)
    if likeness and likeness.other_unit:
        return "A and B are probably not in the same unit, being hundreds of times apart throughout"
    if not likeness or likeness.fits or not (renamed or likeness.spread >= _TELLING_SPREAD):
        return None
    signs = f"their slow problems are not the same ones (spread {likeness.spread:.2f})"
    if renamed:
        return f"A and B probably timed other problem sizes: {signs}, and {renamed:,} are renamed"
    sure = "probably" if _is_same_setup(comparison) else "may have"
    return f"A and B {sure} timed other problem sizes: {signs}"


def _is_same_setup(comparison: Comparison) -> bool:
    a, b = comparison.a, comparison.b
    return all(a[key] == b[key] or not (a[key] and b[key]) for key in ("hardware", "mode"))


def _finding(comparison: Comparison) -> str:
    """Every figure here is a median, so that none seems to contradict another."""
    assert comparison.overall
    ratio, bound = comparison.overall, 1 + comparison.threshold
    middle, matched = ratio["median"], count(comparison.counts["matched"], "problem")
    figures = (
        f"Over {matched}, B/A has median {times(middle)}; {spread(ratio['p05'], ratio['p95'])}."
    )
    other_story = by_medians(middle, comparison.by_medians, comparison.threshold)
    if not _suspicion(comparison) and (split := _disagreement(comparison)):
        lead = f"Which is faster depends on how long a problem takes: B/A has median {split}"
    elif not 1 / bound <= middle <= bound:
        shift = ", a file-wide shift" * (comparison.shifted and not other_story)
        lead = f"B is {change(middle)} than A at the median{shift}"
    elif 1 / bound <= ratio["p05"] and ratio["p95"] <= bound:
        alike = "read as the same machine" if _is_same_setup(comparison) else "are equally fast"
        lead = f"A and B {alike}"
    else:
        ratios = comparison.deviations["ratio"]
        faster, slower = int((ratios < 1 / bound).sum()), int((ratios > bound).sum())
        lead = (
            f"B is about as fast as A at the median, but over {comparison.threshold * 100:g}% "
            f"faster on {count(faster, 'problem')} and that much slower on {slower:,}"
        )
    return f"{lead}{other_story}. {figures}"


def _disagreement(comparison: Comparison) -> str | None:
    bound = 1 + comparison.threshold
    groups = comparison.by_duration.items()
    medians = {name: g["median"] for name, g in groups if g["matched"] >= FEWEST_FOR_A_SHIFT}
    ways = {(middle > bound) - (middle < 1 / bound) for middle in medians.values()}
    if len(ways) < 2 or max(medians.values()) <= min(medians.values()) * bound**2:
        return None
    phrases = {name: name if name.startswith("under") else f"of {name}" for name in medians}
    return listed([f"{middle:.2f}x on those {phrases[name]}" for name, middle in medians.items()])


def _cautions(comparison: Comparison) -> list[str]:
    cautions = []
    if suspicion := _suspicion(comparison):
        cautions.append(f"{suspicion}. Check each against its source to find out.")
    if comparison.renamed:
        cautions.append(
            f"{count(len(comparison.renamed), 'problem is', 'problems are')} renamed between the "
            "sides: a sign that the two were timed on different releases, where a problem of one "
            "name may have other sizes."
        )
    if not comparison.modules_checked:
        cautions.append("Modules were not checked: plain files do not say which code they timed.")
    if comparison.doubted:
        cautions.append(f"Left out as doubted: {count(comparison.doubted, 'problem')}.")
    if comparison.a["precision"] != comparison.b["precision"]:
        cautions.append("The sides do not state the same precision.")
    return cautions


def _several(groups: dict[str, GroupRatio]) -> dict[str, GroupRatio]:
    """One group would only repeat the whole."""
    return groups if len(groups) > 1 else {}


def _ratios(key: str, groups: Mapping[str, GroupRatio]) -> Section:
    rows = [
        (
            name,
            f"{group['matched']:,}",
            *(times(group[figure]) for figure in ("median", "geomean", "p05", "p95")),
        )
        for name, group in groups.items()
    ]
    header = key.removeprefix("A's "), "matched", *SUMMARY
    return Section(
        f"B's time over A's, by {key}", header, rows, brief=10, figures=True, counted=False
    )


def _left_out(comparison: Comparison) -> list[tuple[str, str]]:
    renamed = comparison.renamed
    paired = {*renamed, *renamed.values()}
    items = [(a, f"named {b} in B") for a, b in renamed.items()]
    why = {
        "not_comparable": "the modules differ",
        "left_only": "only in A",
        "right_only": "only in B",
    }
    for row in comparison.rows.filter(pl.col("outcome") != "matched").iter_rows(named=True):
        if row["outcome"] == "failed":
            side = "a" if row["a_reason"] else "b"
            items.append(
                (_path(row), f"failed in {side.upper()}: {shorten(row[f'{side}_reason'], 140)}")
            )
        elif row["outcome"] == "not_comparable" and (doubt := row["a_doubt"] or row["b_doubt"]):
            items.append((_path(row), f"doubted in {'A' if row['a_doubt'] else 'B'}: {doubt}"))
        elif _path(row) not in paired:
            items.append((_path(row), why[row["outcome"]]))
    return items
