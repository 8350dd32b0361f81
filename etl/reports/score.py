"""Puts a score into words: fast_1 with its denominator, then what to look at twice."""

from typing import Literal

from etl.analysis.score import BaselineScore, Score
from etl.core.models import FILE
from etl.core.text import count
from etl.reports.document import Curves, Document, Section
from etl.reports.phrases import listed, times
from etl.reports.report import Report


class ScoreReport(Score, Report):
    def document(self, *, everything: bool) -> Document:
        names = _names(self.baselines)
        pairs = list(zip(names, self.baselines, strict=True))
        key = [(name, each["label"]) for name, each in pairs]
        sections = [
            Section("Baselines", ("", "baseline"), key, brief=len(key), counted=False),
            _table(names, self.baselines),
            _listing("Near ties", pairs, "near_ties", "Wins within 5% or within the noise."),
            _listing("Suspect results", pairs, "suspect", "They count, so check them first."),
            _listing(
                "Not scored", pairs, "unscored", "The baseline's problems among them are losses."
            ),
        ]
        attempted, correct = self.counts["attempted"], self.counts["correct"]
        title = f"{self.label}, {self.level}: {correct:,} of {count(attempted, 'result')} correct."
        citations = [_citation(self.level, each) for each in self.baselines]
        return Document(title, _answer(self), self.warnings, sections, citations=citations)

    def plot(self) -> Curves:
        problems = (each["problems"] for each in self.baselines)
        return Curves(list(zip(_names(self.baselines), self.speedups, problems, strict=True)))


def _names(baselines: list[BaselineScore]) -> list[str]:
    return [f"B{number}" for number in range(1, len(baselines) + 1)]


def _answer(score: Score) -> str:
    thresholds = list(score.baselines[0]["wins"])
    p = "1.0" if "1.0" in thresholds else thresholds[0]
    shares = [
        f"{_share(each, p)} against {each['label'].split(', ')[0]}" for each in score.baselines
    ]
    forced = "Forced, though results and baseline do not match: " * bool(score.forced)
    return f"{forced}fast_{float(p):g} is {listed(shares)}."


def _share(baseline: BaselineScore, p: str) -> str:
    return f"{baseline['fast_p'][p]:.0%} ({baseline['wins'][p]:,} of {baseline['problems']:,})"


def _table(names: list[str], baselines: list[BaselineScore]) -> Section:
    rows = [
        (f"fast_{float(p):g}", *(_share(each, p) for each in baselines))
        for p in baselines[0]["wins"]
    ]
    means = (
        f"{times(b['geomean'])} over {b['scored']:,}" if b["geomean"] else "none" for b in baselines
    )
    rows.append(("geomean", *means))
    title = "Correct, and over p times as fast as the baseline"
    return Section(title, ("", *names), rows, brief=len(rows), figures=True, counted=False)


def _listing(
    title: str,
    baselines: list[tuple[str, BaselineScore]],
    key: Literal["near_ties", "suspect", "unscored"],
    note: str,
) -> Section:
    rows = []
    for name, baseline in baselines:
        for item in baseline[key]:
            problem = item["problem"] or f"problem {item['number']}"
            about = [times(item["speedup"])] if "speedup" in item else []
            against = f"{name} " * (len(baselines) > 1)
            rows.append((against + problem, ", ".join(filter(None, [*about, item.get("reason")]))))
    return Section(title, ("problem", ""), rows, note)


def _citation(level: str, baseline: BaselineScore) -> str:
    where = baseline["repository"] or ("the sample" if baseline["commit"] else "no repository")
    at = f" at {baseline['commit'][:12]}" if baseline["commit"] else ""
    own = " (own file)" * (baseline["origin"] == FILE)
    mode, gpu = baseline["mode"] or "not stated", baseline["hardware"] or "GPU not stated"
    return f"Baseline: {where}{at}, {level}, host {baseline['host']}{own}, mode {mode}, {gpu}"
