"""Puts a check into words: each file's verdict, the reason for it, and the next step."""

from etl.analysis.check import Check, FileSummary, FindingSummary, NearestFile
from etl.core.advice import joined
from etl.core.defaults import FILE_VERDICTS, OUTDATED, UNRELIABLE, UNVERIFIED, USABLE
from etl.core.models import HISTORY, INFERRED, OTHER_SIZES, PASSED, STATED
from etl.core.modes import EAGER, short_mode
from etl.core.summaries import Caution
from etl.core.text import count, some
from etl.core.today import describe_today
from etl.reports.document import Document, Section
from etl.reports.phrases import listed
from etl.reports.report import Report
from etl.reports.short_names import named_file, short_names
from etl.reports.stored import describe_setup, take_care
from etl.transform.findings import KINDS, Severity, is_alarm

_EVIDENCE = {
    STATED: "as --ref or the file itself states",
    HISTORY: "by the repository's history",
    INFERRED: "judging by the file's times",
}
_PROBLEMS_SHOWN = 3
_NAMES_IN_OPENING = 4
# Below this factor, two GPUs are called equally fast.
_NOTICEABLE = 1.05

_Fact = tuple[str, str]


class CheckReport(Check, Report):
    """What `check` found, in every format."""

    def document(self, *, everything: bool) -> Document:
        """Give the verdicts, then a section on each file."""
        names = short_names([named_file(each.label, each.timings.binding) for each in self.checked])
        is_alone = len(self.files) == 1
        sections = []
        for name, file in zip(names, self.files, strict=True):
            facts = describe_file(file, everything)
            if not is_alone:
                facts = [("Why", file["reason"]), *_trust_facts(file), *facts]
            title = file["label"] if is_alone else f"{name} is {file['verdict']}"
            sections.append(Section(title, ("", ""), facts, brief=len(facts), counted=False))
        answer = _answer_alone(names[0], self.files[0]) if is_alone else _answer(names, self.files)
        todays = list(dict.fromkeys(describe_today(file["today"]) for file in self.files))
        title = f"Check of {some(names, 3)}"
        return Document(title, answer, self.warnings, sections, closing=todays)


def describe_file(file: FileSummary, everything: bool) -> list[_Fact]:
    """List what is known of a file: the next step, findings, exceptions, and then the evidence."""
    facts = [("Next step", file["next_step"])]
    for finding in file["findings"]:
        if is_alarm(finding["kind"]):
            facts.append(_finding_fact(finding, everything))
    facts += _exception_facts(file, everything)
    facts.append(("GPU", ", ".join(file["hardware"]) or "not stated"))
    facts.append(("Setup", describe_setup(file["setup"])))
    facts.append(("Timed", _describe_what_was_timed(file)))
    if file["nearest"]:
        facts.append(("Compared", _describe_nearest(file["nearest"])))
    for finding in file["findings"]:
        if not is_alarm(finding["kind"]):
            facts.append(_finding_fact(finding, everything))
    return facts


def _trust_facts(file: FileSummary) -> list[_Fact]:
    facts = [(f"Caution ({each['kind']})", each["message"]) for each in _beyond_findings(file)]
    if file["verdict"] in (USABLE, UNVERIFIED):
        facts.append(("Other machines", file["agreement"]))
    return facts


def _beyond_findings(file: FileSummary) -> list[Caution]:
    """List the cautions that no finding says already."""
    found = {finding["kind"] for finding in file["findings"]}
    return [caution for caution in file["cautions"] if caution["kind"] not in found]


def _answer_alone(name: str, file: FileSummary) -> str:
    sentences = [f"{name} is {file['verdict']}.", file["reason"]]
    for finding in file["findings"]:
        kind = KINDS[finding["kind"]]
        is_the_reason = kind.severity == Severity.UNRELIABLE or (
            kind.name == OTHER_SIZES and file["verdict"] == OUTDATED
        )
        if is_alarm(kind.name) and not is_the_reason:
            sentences.append(f"Take care: the file {kind.wording}.")
    if file["verdict"] in (USABLE, UNVERIFIED):
        sentences.append(file["agreement"])
    return " ".join(sentences + take_care(_beyond_findings(file)))


def _answer(names: list[str], files: list[FileSummary]) -> str:
    clauses = []
    for verdict in FILE_VERDICTS:
        these = [
            name for name, file in zip(names, files, strict=True) if file["verdict"] == verdict
        ]
        if these:
            number = count(len(these), "file is", "files are")
            clauses.append(f"{number} {verdict} ({some(these, _NAMES_IN_OPENING)})")
    sentences = [f"{listed(clauses)}."]
    for name, file in zip(names, files, strict=True):
        if file["verdict"] not in (OUTDATED, UNRELIABLE):
            kinds = [KINDS[each["kind"]] for each in file["findings"] if is_alarm(each["kind"])]
            sentences += [f"Take care: {name} {kind.wording}." for kind in kinds]
            if others := [each["kind"] for each in _beyond_findings(file)]:
                sentences.append(f"Take care with {name}: {listed(others)}.")
    return " ".join(sentences)


def _finding_fact(finding: FindingSummary, everything: bool) -> _Fact:
    kind, problems, message = finding["kind"], finding["problems"], finding["message"]
    name = f"Finding ({kind})" if is_alarm(kind) else f"Note ({kind})"
    if everything and problems:
        return name, joined([f"{', '.join(problems)}.", message])
    return name, message


def _exception_facts(file: FileSummary, everything: bool) -> list[_Fact]:
    """Count and name the exceptions. Where the verdict covers them all, a count says enough."""
    exceptions = file["exceptions"]
    groups = (
        ("Outdated", exceptions["outdated"], file["verdict"] == OUTDATED),
        ("Unverified", exceptions["assumed"], file["verdict"] == UNVERIFIED),
        ("Doubted", exceptions["doubted"], False),
        ("Stalled", file["stalled"], False),
        ("No timing", exceptions["failed"], False),
        ("Rejected", exceptions["rejected"], False),
    )
    timings = file["counts"][PASSED]
    facts = []
    for name, problems, is_the_verdict in groups:
        if problems and is_the_verdict and not everything:
            facts.append((name, f"{len(problems):,} of {count(timings, 'timing')}"))
        elif problems:
            shown = len(problems) if everything else _PROBLEMS_SHOWN
            facts.append((f"{name} ({len(problems):,})", some(problems, shown)))
    return facts


def _describe_what_was_timed(file: FileSummary) -> str:
    if not file["timed_by"]:
        return "Not known. kbetl assumes the problems as the source has them."
    place = f"commit {file['timed_commit'][:7]}" if file["timed_commit"] else "the folder"
    if file["timed_at"]:
        place += f" ({file['timed_at'][:10]})"
    return f"The problems of {place}, {_EVIDENCE[file['timed_by']]}."


def _describe_nearest(nearest: NearestFile) -> str:
    if not (nearest["fits"] or nearest["is_peer"]):
        return "No earlier published file has the same slow and fast problems."
    name = nearest["host"]
    if nearest["mode"] != EAGER:
        name += f"/{short_mode(nearest['mode'])}"
    ratio = nearest["ratio"]
    if ratio >= _NOTICEABLE:
        speed = f"takes about {ratio:,.1f} times as long"
    elif 1 / ratio >= _NOTICEABLE:
        speed = f"about {1 / ratio:,.1f} times as fast"
    else:
        speed = "about as fast"
    if nearest["is_peer"]:
        return f"Beside {name}, which has the same GPU: {speed} at the median."
    return f"Most like {name}, and {speed}."
