"""Puts a check into words: whether to trust each file, and what to do if not."""

from etl.analysis.check import Check, FileSummary, NearestFile
from etl.core.models import HISTORY, INFERRED, PASSED, STATED, Finding
from etl.core.text import count, row_tally, some
from etl.core.today import describe_today
from etl.reports.document import Document, Section
from etl.reports.phrases import alarms, times
from etl.reports.report import Report
from etl.transform.findings import is_alarm

_EVIDENCE = {STATED: "as stated", HISTORY: "by its history", INFERRED: "inferred from its figures"}
_GENERATIONS = {
    "current": "today's sizes",
    "other": "other sizes than today's",
    None: "the problems",
}


class CheckReport(Check, Report):
    """What `check` found, in every format."""

    def document(self, *, everything: bool) -> Document:
        """Answer for all files together, then give each file a section."""
        labels = [file["label"] for file in self.files]
        title = f"Check of {some(labels, 3)}"
        sections = [_file_section(file, everything) for file in self.files]
        todays = list(dict.fromkeys(describe_today(file["today"]) for file in self.files))
        answer = _answer(self.files)
        return Document(title, answer, self.warnings, sections, closing=todays, is_titled=False)


def _answer(files: list[FileSummary]) -> str:
    passed = sum(file["counts"][PASSED] for file in files)
    current = sum(file["current"] for file in files)
    holding = f"{current:,} of {count(passed, 'timing')} hold for today's problems"
    if current and any(file["timed_by"] in (None, INFERRED) for file in files):
        holding += ", as far as can be told"
    alarm_clause = _describe_alarms(files)
    if alarm_clause:
        return f"Take care: {alarm_clause}; {holding}."
    if not current:
        return f"No baseline for today: {holding}."
    pronoun = "it" if len(files) == 1 else "them"
    return f"Nothing is wrong with {pronoun}: {holding}."


def _describe_alarms(files: list[FileSummary]) -> str:
    found = []
    for file in files:
        name = "it" if len(files) == 1 else f"{file['host']}/{file['mode']}"
        found += [(finding["kind"], name) for finding in file["findings"]]
    return alarms(found)


def _file_section(file: FileSummary, everything: bool) -> Section:
    rows = [
        ("rows", row_tally(file["counts"], file["doubted"])),
        ("GPU", ", ".join(file["hardware"]) or "not stated"),
        ("timed", _describe_what_was_timed(file)),
        ("today", count(file["current"], "timing holds", "timings hold")),
    ]
    if file["nearest"]:
        rows.append(("nearest", _describe_nearest(file["nearest"])))
    for finding in file["findings"]:
        rows.append(_finding_row(Finding(**finding), everything))
    return Section(file["label"], ("", ""), rows, brief=len(rows), counted=False)


def _describe_what_was_timed(file: FileSummary) -> str:
    if not file["timed_by"]:
        return "unknown: neither history nor its figures tell"
    place = file["timed_commit"][:7] if file["timed_commit"] else "the folder"
    if file["timed_at"]:
        place += f" ({file['timed_at'][:10]})"
    return f"{_GENERATIONS[file['generation']]}, at {place}, {_EVIDENCE[file['timed_by']]}"


def _describe_nearest(nearest: NearestFile) -> str:
    fit = f"{times(nearest['ratio'])} its time" if nearest["fits"] else "which is no fit"
    return f"{nearest['host']}/{nearest['mode']}, {fit} (spread {nearest['spread']:.2f})"


def _finding_row(finding: Finding, everything: bool) -> tuple[str, str]:
    name = finding.kind if is_alarm(finding.kind) else f"note, {finding.kind}"
    if everything and finding.problems:
        return name, f"{finding.message}. {', '.join(finding.problems)}"
    return name, finding.message
