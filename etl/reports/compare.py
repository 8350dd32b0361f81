"""Puts a comparison into words: the answer first, then the evidence."""

import polars as pl

from etl.analysis.compare import Comparison
from etl.analysis.pairs import SUMMARY, beyond
from etl.models import Json
from etl.reports.document import Document, Plot, Section, change, listed, movement, spread, times
from etl.reports.report import Report
from etl.text import count, shorten


class ComparisonReport(Comparison, Report):
    def document(self, *, everything: bool) -> Document:
        return _tell(self)

    def plot(self) -> Plot:
        ratio = pl.col("ratio")
        direction = pl.when(ratio > 1).then(pl.lit("slower")).otherwise(pl.lit("faster"))
        group = pl.when(beyond(ratio, self.threshold)).then(direction).fill_null("no clear change")
        points = self.deviations.select("a_mean_ns", "b_mean_ns", group)
        return Plot(("A", "B"), points.rows(), self.threshold)


def _tell(comparison: Comparison) -> Document:
    counts = comparison.counts
    overall = (
        {"all": comparison.ratio | {"matched": counts["matched"]}} if counts["matched"] else {}
    )
    families = dict(sorted(comparison.by_family.items(), key=lambda item: -item[1]["matched"]))
    deviations = [
        (
            f"{row['level']}/{row['problem']}",
            movement(row["ratio"], row["a_mean_ns"], row["b_mean_ns"]),
        )
        for row in comparison.deviations.iter_rows(named=True)
        if row["ratio"] != comparison.ratio["median"]
    ]
    sections = [
        _ratios("B's time over A's, by level", "level", overall | comparison.by_level),
        _ratios("B's time over A's, by family", "family", families),
        Section(
            "Deviations from the median, largest first",
            ("problem", "B against A"),
            deviations,
            brief=8,
        ),
        Section("Left out of the ratios", ("problem", "why"), _left_out(comparison)),
    ]
    title = f"A is {_side(comparison.a)}. B is {_side(comparison.b)}."
    tally = ", ".join(f"{n:,} {outcome.replace('_', ' ')}" for outcome, n in counts.items())
    return Document(
        title, _answer(comparison), [f"Problems: {tally}.", *_cautions(comparison)], sections, []
    )


def _side(side: Json) -> str:
    stated = listed(side["hardware"] + side["precision"])
    return str(side["label"]) + f", on {stated}" * bool(stated)


def _answer(comparison: Comparison) -> str:
    ratio, a, b = comparison.ratio, comparison.a, comparison.b
    if not comparison.counts["matched"]:
        return "No problem can be compared between the two sides."
    matched = count(comparison.counts["matched"], "problem")
    figures = (
        f"Over {matched}, B/A has median {times(ratio['median'])} and geometric mean "
        f"{times(ratio['geomean'])}; {spread(ratio['p05'], ratio['p95'])}."
    )
    bound = 1 + comparison.threshold
    if comparison.shifted:
        return f"B is {_against_a(ratio['median'])} at the median, a file-wide shift. {figures}"
    if not 1 / bound <= ratio["median"] <= bound:
        return f"B is {_against_a(ratio['median'])} at the median. {figures}"
    if 1 / bound <= ratio["p05"] and ratio["p95"] <= bound:
        alike = all(a[key] == b[key] or not (a[key] and b[key]) for key in ("hardware", "mode"))
        return f"A and B {'read as the same machine' if alike else 'are equally fast'}. {figures}"
    ratios = comparison.deviations["ratio"]
    faster, slower = (ratios < 1 / bound).sum(), (ratios > bound).sum()
    return (
        f"On average B is {_against_a(ratio['geomean'])}: over {comparison.threshold * 100:g}% "
        f"faster on {count(int(faster), 'problem')}, and that much slower on {slower:,}. {figures}"
    )


def _against_a(ratio: float) -> str:
    return f"{change(ratio)} {'as' if change(ratio) == change(1) else 'than'} A"


def _cautions(comparison: Comparison) -> list[str]:
    cautions = list(comparison.warnings)
    if comparison.renamed:
        cautions.append(
            f"{count(len(comparison.renamed), 'problem is', 'problems are')} renamed between the "
            "sides: a sign that the two were timed on different releases, where a problem of one "
            "name may have other sizes. If so, the ratios do not compare the machines."
        )
    if not comparison.modules_checked:
        cautions.append("Modules were not checked: plain files do not say which code they timed.")
    if comparison.a["precision"] != comparison.b["precision"]:
        cautions.append("The sides do not state the same precision.")
    cautions += [
        f"{name} mixes several GPUs."
        for name, side in (("A", comparison.a), ("B", comparison.b))
        if len(side["hardware"]) > 1
    ]
    return cautions


def _ratios(title: str, key: str, groups: dict[str, Json]) -> Section:
    rows = [
        (name, f"{group['matched']:,}", *(times(group[figure]) for figure in SUMMARY))
        for name, group in groups.items()
    ]
    return Section(title, (key, "matched", *SUMMARY), rows, brief=10, figures=True)


def _left_out(comparison: Comparison) -> list[tuple[str, str]]:
    renamed = comparison.renamed
    targets = set(renamed.values())
    items = [(a, f"named {b} in B") for a, b in renamed.items()]
    why = {
        "not_comparable": "the modules differ",
        "left_only": "only in A",
        "right_only": "only in B",
    }
    for row in comparison.rows.filter(pl.col("outcome") != "matched").iter_rows(named=True):
        path = f"{row['level']}/{row['problem']}"
        if row["outcome"] == "failed":
            side = "a" if row["a_reason"] else "b"
            items.append((path, f"failed in {side.upper()}: {shorten(row[f'{side}_reason'], 140)}"))
        elif path not in renamed and path not in targets:
            items.append((path, why[row["outcome"]]))
    return items
