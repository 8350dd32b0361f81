"""Puts a score into words: the answer, the table, what to look at twice, and how to cite it."""

import shlex
from pathlib import PurePath
from typing import Literal

from etl.core.defaults import IN_RUN
from etl.core.models import FILE, SAMPLE
from etl.core.spreadsheet import to_csv
from etl.core.text import count
from etl.core.today import name_origin, name_today
from etl.reports.document import Curves, Document, Section, plain_table
from etl.reports.latex import to_latex
from etl.reports.phrases import listed, times
from etl.reports.report import Report
from etl.reports.score_table import (
    figures_at_k,
    headline_p,
    metric_name,
    table_cells,
    table_frame,
    typeset_cells,
)
from etl.reports.short_names import NamedFile, short_names
from etl.reports.stored import take_care
from etl.scoring.scores import (
    BaselineScore,
    FlaggedResult,
    RunScore,
    Score,
    TableEntry,
    refusals_by_cause,
)
from etl.scoring.table import TableLine

_Flag = Literal["not_firm", "suspect", "unscored"]
_FLAG_SECTIONS: tuple[tuple[_Flag, str, str], ...] = (
    ("suspect", "Suspect results", "These count in fast_p and are not firm, so check them first."),
    ("unscored", "Not scored", "These kernels have no speedup, and count as no win."),
    ("not_firm", "Wins that are not firm", "These count in fast_p, but prove little."),
)
_RAN_ON = {
    "stated": "The kernels ran on the problems of {}, as stated.",
    "commit": "The kernels are taken to have run on the problems of {}, which added the results.",
    "work tree": "The kernels are taken to have run on the problems as they now lie in {}.",
    "date": "The kernels are taken to have run on the problems of {}, by their file's date.",
    "assumed": "The score assumes that the kernels ran on the problems of {}.",
}
_FIRM = "A firm win is one that nothing speaks against."
_NO_FIRM = "kbetl cannot tell which wins are firm."
_WIDE_RANGE = 0.10
_FAST_P = "fast_p is the share of problems with a correct kernel over p times as fast"


class ScoreReport(Score, Report):
    """What `score` found, in every format."""

    def render(self, format: str = "text", *, everything: bool = False) -> str:
        """Add LaTeX. CSV is the table of several runs, or else a row for each problem."""
        if format == "latex":
            cells = typeset_cells(self.table, self._baseline_names(), everything=everything)
            return to_latex(cells, self._typeset_notes())
        if format == "csv" and not (self.is_single or everything):
            return to_csv(table_frame(self.table))
        return super().render(format, everything=everything)

    def warnings_beside(self, format: str) -> list[str]:
        """Add to a CSV's warnings what the other formats open with."""
        added = []
        if format == "csv":
            reasons = dict.fromkeys(line["firm_reason"] for line in self.table if line["level"])
            added = [f"{_NO_FIRM} {reason}" for reason in reasons if reason]
            added += self._reservations(is_typeset=False)
        return super().warnings_beside(format) + added

    def refusal_lines(self) -> list[str]:
        """Say why runs were refused, for a format that holds the table alone."""
        return [f"{files}: {cause}" for files, cause in refusals_by_cause(self.refused)]

    def document(self, *, everything: bool) -> Document:
        """Give the figures, the flagged results, and a line to cite."""
        if self.is_single:
            sections = [self._single_section()]
        else:
            header, rows, _ = table_cells(self.table, self._baseline_names())
            sections = [
                plain_table(
                    "", header, rows, f"{self._describe_shares()}, with counts in brackets."
                )
            ]
        for flag, heading, note in _FLAG_SECTIONS:
            sections.append(Section(heading, ("problem", ""), self._flagged_rows(flag), note))
        refusals = refusals_by_cause(self.refused)
        sections.append(Section("Refused", ("run", ""), refusals, brief=len(refusals)))
        closing = [*self.advice, *self._other_baselines(), *self._provisos()]
        if any(run["samples"] > 1 for run in self.runs):
            closing.append("--sample picks another sample, and --k uses them all.")
        return Document(
            self._title(),
            self._answer(),
            self.warnings,
            sections,
            closing,
            self._citations(),
            self.is_single,
        )

    def plot(self) -> Curves:
        """Plot fast_p over p, with a curve for each run, pooled over its levels."""
        has_one_baseline = len(set(self._baseline_names())) == 1
        curves = []
        for entry, baseline in self._totals():
            line = entry.line
            name = line["name"] if has_one_baseline else f"{line['name']} against {baseline}"
            curves.append((name, entry.speedups, line["problems"]))
        return Curves(curves)

    def _totals(self) -> list[tuple[TableEntry, str]]:
        """List each run's pooled lines, or its only level's, with their baselines' names."""
        pooled = {entry.line["name"] for entry in self.entries if entry.run is None}
        return [
            (entry, baseline)
            for entry, baseline in zip(self.entries, self._baseline_names(), strict=True)
            if entry.run is None or entry.line["name"] not in pooled
        ]

    def _typeset_notes(self) -> list[str]:
        """Say under a paper's table all that its reader must know."""
        counts = [
            self._count_flagged(name) for name in dict.fromkeys(e["name"] for e in self.table)
        ]
        notes = [f"{self._describe_shares()}, in percent.", *filter(None, counts)]
        if not any(counts):
            notes.append("No result is suspect or unscored.")
        if self.refused:
            names = listed(list(dict.fromkeys(refusal["name"] for refusal in self.refused)))
            runs = count(len(self.refused), "run was refused, and is", "runs were refused, and are")
            notes.append(f"{runs} not in the table: results of {names}.")
        return [*notes, *self._reservations(is_typeset=True), *self._provisos(), *self._citations()]

    def _count_flagged(self, name: str) -> str:
        """Count a run's suspect and unscored kernels, each once whatever its baselines."""
        scores = [
            (e.line["level"], e.baseline)
            for e in self.entries
            if e.baseline and e.line["name"] == name
        ]

        def kernels(flag: _Flag) -> dict[tuple[object, ...], float]:
            return {
                (level, each["number"], each.get("sample")): each.get("speedup", 0)
                for level, baseline in scores
                for each in baseline[flag]
            }

        scored = (None, self.runs[0]["sample"])
        suspect = {key: speedup for key, speedup in kernels("suspect").items() if key[2] in scored}
        unscored, others = kernels("unscored"), len(kernels("suspect")) - len(suspect)
        noun = "win" if all(speedup > 1 for speedup in suspect.values()) else "result"
        sentences = []
        if suspect:
            number = count(len(suspect), f"{noun} is", f"{noun}s are")
            sentences.append(f"{number} suspect, and counted in fast_p and the geomean.")
        if others:
            number = count(others, "kernel of another sample is", "kernels of other samples are")
            sentences.append(f"{number} suspect, and counted in fast_p@k.")
        if unscored:
            number = count(len(unscored), "correct kernel is", "correct kernels are")
            sentences.append(f"{number} unscored, and counted as no win.")
        return " ".join([f"{name}:", *sentences]) if sentences else ""

    def _short_names(self) -> dict[str, str]:
        """Name the table's baselines briefly, by their labels."""
        names = _short_names([entry.baseline for entry in self.entries if entry.baseline])
        for run in self.runs:
            for label in names:
                # The folder of such a file is the run's, and names no host.
                if PurePath(label).parent == PurePath(run["results"]).parent != PurePath():
                    names[label] = PurePath(label).name
        return names

    def _baseline_names(self) -> list[str]:
        names = self._short_names()
        return [names.get(entry.line["baseline"], "several") for entry in self.entries]

    def _title(self) -> str:
        if not self.is_single:
            return "Scores"
        attempted, correct = self.counts["attempted"], self.counts["correct"]
        return f"Correct kernels in {self.label}, {self.level}: {correct:,} of {attempted:,}."

    def _answer(self) -> str:
        p = headline_p(self.table[0])
        if self.is_single:
            shares = [
                f"{_describe_share(entry, p)} against {self._name_in_full(entry)}"
                for entry in self.entries
            ]
            leading = self.entries
            sentences = [f"{metric_name(p)} is {listed(shares)}."]
        else:
            leading, sentences = self._compare_runs(p)
        for entry in leading:
            against = (
                f" against {self._short_names()[entry.line['baseline']]}"
                if len(leading) > 1
                else ""
            )
            sentences += _describe_firm(entry, against)
            sentences += _describe_firm_at_k(entry.line)
        sentences += self._reservations(is_typeset=False)
        if self.refused:
            sentences.append(f"{count(len(self.refused), 'run was', 'runs were')} refused.")
        if self.forced:
            sentences.insert(0, "Forced: the results and the baseline do not match.")
        return " ".join(dict.fromkeys(sentences))

    def _compare_runs(self, p: str) -> tuple[list[TableEntry], list[str]]:
        """Find the best run on the levels that all runs have, and say so."""
        entries, metric = self.on_shared_levels, metric_name(p)
        if not entries:
            return [], ["The runs share no level, so kbetl does not rank them."]
        best = max(entries, key=lambda entry: entry.line["fast_p"][p])
        name, share = best.line["name"], _describe_share(best, p)
        against = f"against {self._name_in_full(best)}"
        if len(entries) == 1:
            return [best], [f"{name} has a {metric} of {share} {against}."]
        sentences = [f"{name} has the highest {metric}: {share} {against}."]
        equal = {e.line["name"] for e in entries if e.line["fast_p"][p] == best.line["fast_p"][p]}
        if others := sorted(equal - {name}):
            sentences.append(f"The {metric} of {listed(others)} is as high.")
        if not self.has_same_levels:
            sentences.insert(
                0, f"The runs are compared on {listed(self.shared_levels)}, which all have."
            )
        return [best], sentences

    def _name_in_full(self, entry: TableEntry) -> str:
        """Name a line's baseline so that a host's name is not taken for a GPU's."""
        name = self._short_names().get(entry.line["baseline"])
        labelled = (each for each in self.baselines if each["label"] == entry.line["baseline"])
        baseline = next(labelled, None)
        if baseline is None or name is None:
            return "several baselines"
        if baseline["origin"] == IN_RUN:
            return "each result's own ref_runtime"
        if _is_copy(baseline):
            return f"{name}, a copy of {baseline['copy_of']}"
        return _name_host(name, baseline["source"], baseline["own"])

    def _reservations(self, *, is_typeset: bool) -> list[str]:
        """Say what a reader of the figures must know: ranges, cautions, and what was skipped."""
        names, said = self._short_names(), []
        for entry, _ in self._totals():
            ends = entry.line["fast_1_range"]
            if ends and (is_typeset or round(ends[1] - ends[0], 12) > _WIDE_RANGE):
                said.append(_describe_range(entry, ends, self.is_single))
        for baseline in (entry.baseline for entry in self.entries if entry.baseline):
            subject = names[baseline["label"]] if len(names) > 1 else None
            said += filter(None, [baseline["twin"], *take_care(baseline["cautions"], subject)])
            if baseline["firm_reason"] and is_typeset:
                said.append(f"{_NO_FIRM} {baseline['firm_reason']}")
        if self.skipped_problems:
            skipped = count(len(self.skipped_problems), "problem is", "problems are")
            said.append(f"{skipped} left out: {', '.join(self.skipped_problems)}.")
        return list(dict.fromkeys(said))

    def _single_section(self) -> Section:
        lines = self.table
        rows = [
            (metric_name(p), *(_describe_share(entry, p) for entry in self.entries))
            for p in lines[0]["wins"]
        ]
        if lines[0]["compiled"] is not None:
            rows.insert(
                0,
                ("compiled", *(f"{line['compiled']:,} of {line['problems']:,}" for line in lines)),
            )
        rows.append(("firm", *(_describe_firm_share(line) for line in lines)))
        for name in ("geomean", "median"):
            speedups = [_describe_speedup(line[name], line["scored"]) for line in lines]
            rows.append((f"{name} speedup", *speedups))
        for heading in figures_at_k(lines[0]):
            rows.append((heading, *(figures_at_k(line)[heading] for line in lines)))
        header = ("", *self._baseline_names())
        return Section(_FAST_P, header, rows, brief=len(rows), figures=True, counted=False)

    def _describe_shares(self) -> str:
        whole = "with a result" if self.settings.out_of == "attempted" else "of the level"
        return f"{_FAST_P}. {_FIRM} Shares are out of all problems {whole}"

    def _flagged_rows(self, flag: _Flag) -> list[tuple[str, str]]:
        names = self._short_names()
        rows = []
        for entry in self.entries:
            for result in entry.baseline[flag] if entry.baseline else ():
                if flag == "not_firm" and _is_said_elsewhere(result, entry):
                    continue
                problem = result["problem"] or f"problem {result['number']}"
                if "sample" in result:
                    problem += f", sample {result['sample']}"
                if not self.is_single:
                    problem = f"{entry.line['name']}, {problem}"
                if len(names) > 1:
                    problem += f" against {names[entry.line['baseline']]}"
                rows.append((problem, _describe_flagged(result)))
        return rows

    def _other_baselines(self) -> list[str]:
        names = dict.fromkeys(shlex.quote(name) for run in self.runs for name in run["also_fit"])
        return [f"These fit too, and --baseline takes them: {', '.join(names)}."] if names else []

    def _provisos(self) -> list[str]:
        """Say which sample was scored, what the kernels ran on, and whether it was forced."""
        said = [_describe_sample(run, self.is_single) for run in self.runs if run["samples"] > 1]
        for entry in self.entries:
            baseline = entry.baseline
            if baseline and baseline["ran_on"] and baseline["ran_on_by"]:
                said.append(_RAN_ON[baseline["ran_on_by"]].format(name_today(baseline["ran_on"])))
        if self.forced:
            said.append("This score was forced, though the results and the baseline do not match.")
        return list(dict.fromkeys(said))

    def _citations(self) -> list[str]:
        cited = (entry.baseline for entry in self.entries if entry.baseline)
        return list(dict.fromkeys(map(_citation, cited)))


def _short_names(baselines: list[BaselineScore]) -> dict[str, str]:
    by_label = {baseline["label"]: baseline for baseline in baselines}
    files = [
        NamedFile(each["label"], each["host"], each["mode"], each["origin"], each["commit"])
        for each in by_label.values()
    ]
    return dict(zip(by_label, short_names(files), strict=True))


def _is_copy(baseline: BaselineScore) -> bool:
    """Tell whether a baseline is a copy that is not cited as its original."""
    return baseline["copy_of"] not in (None, baseline["label"])


def _name_host(name: str, source: str, is_own: bool) -> str:
    if is_own:
        return f"your own {name}"
    return f"the file {name}" if source == FILE else f"the host {name} of {name_origin(source)}"


def _describe_firm(entry: TableEntry, against: str) -> list[str]:
    wins, firm = sum(speedup > 1 for speedup in entry.speedups), entry.line["firm"]
    if not wins:
        return []
    if firm is None:
        return [_NO_FIRM, entry.line["firm_reason"] or ""]
    verb = "is" if firm == 1 else "are"
    return [f"{firm:,} of the {count(wins, 'win')}{against} {verb} firm."]


def _describe_firm_at_k(line: TableLine) -> list[str]:
    """Set the firm share beside fast_1 at the largest k, since other samples may be suspect."""
    for k, fast in reversed(line["fast_p_at"].items()):
        firm = line["firm_at"][k]
        if fast and "1.0" in fast and firm is not None:
            return [f"fast_1@{k} is {fast['1.0']:.1%}, or {firm:.1%} with firm wins alone."]
    return []


def _describe_firm_share(line: TableLine) -> str:
    firm = line["firm"]
    if firm is None:
        return "cannot tell"
    return f"{firm / line['problems']:.0%} ({firm:,} of {line['problems']:,})"


def _describe_range(entry: TableEntry, shares: list[float], is_single: bool) -> str:
    least, most = (f"{share:.0%}" for share in shares)
    if entry.range:
        hosts = [
            _name_host(end.baseline.citation.host, end.baseline.source, end.baseline.is_own)
            for end in entry.range
        ]
        least, most = f"{least} against {hosts[0]}", f"{most} against {hosts[1]}"
    subject = "fast_1" if is_single else f"{entry.line['name']}'s fast_1"
    return f"Over the baselines that fit, {subject} ranges from {least} to {most}."


def _is_said_elsewhere(result: FlaggedResult, entry: TableEntry) -> bool:
    """Tell whether a win that is not firm is listed as suspect, for the same reason."""
    suspects = entry.baseline["suspect"] if entry.baseline else []
    return any(result.items() <= suspect.items() for suspect in suspects)


def _describe_share(entry: TableEntry, p: str) -> str:
    line = entry.line
    return f"{line['fast_p'][p]:.0%} ({line['wins'][p]:,} of {line['problems']:,})"


def _describe_speedup(speedup: float | None, kernels: int) -> str:
    return f"{times(speedup)} over {count(kernels, 'kernel')}" if speedup else "none"


def _describe_flagged(result: FlaggedResult) -> str:
    parts = []
    if "speedup" in result:
        parts.append(times(result["speedup"]))
    if "reason" in result:
        parts.append(result["reason"])
    return ". ".join(parts)


def _describe_sample(run: RunScore, is_single: bool) -> str:
    where = "" if is_single else f" in {run['name']}"
    return f"kbetl scored sample {run['sample']} of {run['samples']}{where}."


def _citation(baseline: BaselineScore) -> str:
    mode = f"mode {baseline['mode'] or 'not stated'}"
    if baseline["origin"] == IN_RUN:
        source = "each result's own ref_runtime"
    elif baseline["digest"]:
        whose = "own file" if baseline["own"] else "file"
        source = f"{whose} {baseline['digest']}, host {baseline['host']}, {mode}"
    else:
        source = "the sample" if baseline["origin"] == SAMPLE else baseline["origin"]
        if baseline["commit"]:
            source += f" at {baseline['commit'][:12]}"
        source += f", host {baseline['host']}, {mode}"
    if baseline["claimed"]:
        source += " (as the file states)"
    elif _is_copy(baseline):
        source += f" (a copy of {baseline['copy_of']})"
    gpu = baseline["hardware"] or "GPU not stated"
    precision = baseline["precision"] or "precision not stated (the problems' own dtypes)"
    return f"Baseline: {source}, {gpu}, {precision}"
