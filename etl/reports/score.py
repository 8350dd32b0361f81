"""Puts a score into words: fast_1 with its denominator, then what to look at twice."""

from typing import Literal

from etl.analysis.score import BaselineScore, FlaggedResult, Score
from etl.core.models import FILE
from etl.core.text import count
from etl.core.today import name_today
from etl.reports.document import Curves, Document, Section
from etl.reports.phrases import listed, times
from etl.reports.report import Report
from etl.reports.short_names import NamedFile, short_names

_Flag = Literal["near_ties", "suspect", "unscored"]
_FLAG_SECTIONS: tuple[tuple[_Flag, str, str], ...] = (
    ("near_ties", "Near ties", "These kernels win by under 5%, or by less than the timings vary."),
    ("suspect", "Suspect results", "These results count in the score, so check them first."),
    ("unscored", "Not scored", "Each of these counts as a loss if the baseline has the problem."),
)


class ScoreReport(Score, Report):
    """What `score` found, in every format."""

    def document(self, *, everything: bool) -> Document:
        """Give fast_p against each baseline, the flagged results, and a line to cite."""
        named = _name_baselines(self.baselines)
        sections = [_fast_p_section(named)]
        for flag, heading, note in _FLAG_SECTIONS:
            sections.append(Section(heading, ("problem", ""), _flagged_rows(named, flag), note))
        sections.append(_sources_section(named))
        attempted, correct = self.counts["attempted"], self.counts["correct"]
        title = f"Correct kernels in {self.label}, {self.level}: {correct:,} of {attempted:,}."
        citations = [_citation(self.level, baseline) for baseline in self.baselines]
        ran_on = [baseline["ran_on"] for baseline in self.baselines if baseline["ran_on"]]
        closing = [
            f"The score assumes that the kernels ran on the problems of {name}."
            for name in dict.fromkeys(map(name_today, ran_on))
        ]
        return Document(title, _answer(self, named), self.warnings, sections, closing, citations)

    def plot(self) -> Curves:
        """Plot fast_p over p, with a curve for each baseline."""
        named = _name_baselines(self.baselines)
        curves = []
        for name, speedups in zip(named, self.speedups, strict=True):
            curves.append((name, speedups, named[name]["problems"]))
        return Curves(curves)


def _name_baselines(baselines: list[BaselineScore]) -> dict[str, BaselineScore]:
    files = [
        NamedFile(each["label"], each["host"], each["mode"], each["origin"], each["commit"])
        for each in baselines
    ]
    return dict(zip(short_names(files), baselines, strict=True))


def _answer(score: Score, named: dict[str, BaselineScore]) -> str:
    thresholds = list(score.baselines[0]["wins"])
    p = "1.0" if "1.0" in thresholds else thresholds[0]
    shares = [f"{_describe_share(baseline, p)} against {name}" for name, baseline in named.items()]
    sentence = f"{_metric_name(p)} is {listed(shares)}."
    if score.forced:
        return f"Forced: the results and the baseline do not match. {sentence}"
    return sentence


def _metric_name(p: str) -> str:
    return f"fast_{float(p):g}"


def _describe_share(baseline: BaselineScore, p: str) -> str:
    return f"{baseline['fast_p'][p]:.0%} ({baseline['wins'][p]:,} of {baseline['problems']:,})"


def _describe_geomean(baseline: BaselineScore) -> str:
    if not baseline["geomean"]:
        return "none"
    return f"{times(baseline['geomean'])} over {count(baseline['scored'], 'kernel')}"


def _sources_section(named: dict[str, BaselineScore]) -> Section:
    rows = [(baseline["label"],) for baseline in named.values()]
    return Section("Baselines", ("",), rows, brief=len(rows), counted=False)


def _fast_p_section(named: dict[str, BaselineScore]) -> Section:
    baselines = list(named.values())
    rows = []
    for p in baselines[0]["wins"]:
        shares = [_describe_share(baseline, p) for baseline in baselines]
        rows.append((_metric_name(p), *shares))
    rows.append(("geomean speedup", *map(_describe_geomean, baselines)))
    title = "fast_p: the share of problems with a correct kernel over p times as fast"
    return Section(title, ("", *named), rows, brief=len(rows), figures=True, counted=False)


def _flagged_rows(named: dict[str, BaselineScore], flag: _Flag) -> list[tuple[str, str]]:
    rows = []
    for name, baseline in named.items():
        for result in baseline[flag]:
            problem = result["problem"] or f"problem {result['number']}"
            if len(named) > 1:
                problem = f"{problem} against {name}"
            rows.append((problem, _describe_flagged(result)))
    return rows


def _describe_flagged(result: FlaggedResult) -> str:
    parts = []
    if "speedup" in result:
        parts.append(times(result["speedup"]))
    if "reason" in result:
        parts.append(result["reason"])
    return ", ".join(parts)


def _citation(level: str, baseline: BaselineScore) -> str:
    if baseline["commit"]:
        source = f"{baseline['repository'] or 'the sample'} at {baseline['commit'][:12]}"
    else:
        source = baseline["repository"] or "no repository"
    host = baseline["host"]
    if baseline["origin"] == FILE:
        host += " (own file)"
    mode = baseline["mode"] or "not stated"
    gpu = baseline["hardware"] or "GPU not stated"
    return f"Baseline: {source}, {level}, host {host}, mode {mode}, {gpu}"
