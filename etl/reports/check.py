"""Puts a check into words: whether to trust each file, and what to do if not."""

from etl.analysis.check import Check, FileSummary
from etl.core.models import HISTORY, INFERRED, PASSED, STATED, Finding
from etl.core.text import count, row_tally, some
from etl.reports.document import Document, Section
from etl.reports.phrases import alarms, times
from etl.reports.report import Report

_KNOWN = {STATED: "as stated", HISTORY: "by its history", INFERRED: "inferred from its figures"}
_GENERATIONS = {
    "current": "today's sizes",
    "other": "other sizes than today's",
    None: "the problems",
}


class CheckReport(Check, Report):
    def document(self, *, everything: bool) -> Document:
        title = f"Check of {some([file['label'] for file in self.files], 3)}"
        sections = [_section(file, everything) for file in self.files]
        return Document(title, _answer(self.files), self.warnings, sections, is_titled=False)


def _answer(files: list[FileSummary]) -> str:
    passed, current = sum(f["counts"][PASSED] for f in files), sum(f["current"] for f in files)
    holding = f"{current:,} of {count(passed, 'timing')} hold for today's problems"
    if current and any(file["timed_by"] in (None, INFERRED) for file in files):
        holding += ", as far as can be told"
    found = [
        (finding["kind"], "it" if len(files) == 1 else f"{file['host']}/{file['mode']}")
        for file in files
        for finding in file["findings"]
    ]
    if said := alarms(found):
        return f"Take care: {said}; {holding}."
    if not current:
        return f"No baseline for today: {holding}."
    return f"Nothing is wrong with {'it' if len(files) == 1 else 'them'}: {holding}."


def _section(file: FileSummary, everything: bool) -> Section:
    rows = [
        ("rows", row_tally(dict(file))),
        ("GPU", ", ".join(file["hardware"]) or "not stated"),
        ("timed", _timed(file)),
        ("today", f"{count(file['current'], 'timing holds', 'timings hold')}"),
    ]
    if nearest := file["nearest"]:
        like = f"{times(nearest['ratio'])} its time" if nearest["fits"] else "which is no fit"
        name = f"{nearest['host']}/{nearest['mode']}"
        rows.append(("nearest", f"{name}, {like} (spread {nearest['spread']:.2f})"))
    for finding in (Finding(**each) for each in file["findings"]):
        name = finding.kind if finding.is_alarm else f"note, {finding.kind}"
        listing = [", ".join(finding.problems)] if everything and finding.problems else []
        rows.append((name, ". ".join([finding.message, *listing])))
    return Section(file["label"], ("", ""), rows, brief=len(rows), counted=False)


def _timed(file: FileSummary) -> str:
    if not file["timed_by"]:
        return "unknown: neither history nor its figures tell"
    commit = (file["timed_commit"] or "the folder")[: 10 if not file["timed_commit"] else 7]
    date = f" ({file['timed_at'][:10]})" if file["timed_at"] else ""
    return f"{_GENERATIONS[file['generation']]}, at {commit}{date}, {_KNOWN[file['timed_by']]}"
