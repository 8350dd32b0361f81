"""Every stored timing of one problem, in words."""

from etl.baselines.standing import CURRENT, DOUBTED, MEANINGS
from etl.core.defaults import UPSTREAM
from etl.core.models import FAILED, PASSED, REJECTED, Json
from etl.core.text import count, duration
from etl.core.today import describe_today
from etl.reports.document import Document, Section, plain_table
from etl.reports.report import PlainReport, Report
from etl.reports.stored import date_column, describe_doubt, name_file
from etl.results import ProblemHistory, ProblemVersion
from etl.transform.gpu_names import short_gpu

_CHANGES = {"resized": "input sizes changed", "edited": "code edited"}


def problem_report(history: ProblemHistory, *, is_filtered: bool = False) -> Report:
    """Say which version of the problem is today's, and list each version's timings."""
    sections = [_version_section(version, history.rows) for version in history.versions]
    used = {word for row in history.rows for word in _words(row)}
    legend = [(mark, meaning) for mark, meaning in MEANINGS.items() if mark in used]
    sections.append(plain_table("Key", ("", ""), legend))
    closing = [describe_today(today) for today in history.todays]
    answer = _answer(history, is_filtered)
    document = Document(history.problem, answer, [], sections, closing)
    return PlainReport(document, history.to_dict(), history.warnings)


def _answer(history: ProblemHistory, is_filtered: bool) -> str:
    timings = [row for row in history.rows if row["status"] == PASSED]
    versions = count(len(history.versions), "version")
    subject = "The filters choose" if is_filtered else "The store has"
    stored = f"{subject} {count(len(timings), 'timing')} of {history.problem}"
    stored += f", in {versions}." if history.versions else "."
    numbers = [str(version["version"]) for version in history.versions if version["current"]]
    if not any(row["current"] for row in timings):
        which = "that fits the filters" if is_filtered else "in the store"
        return f"{stored} Today's version of the problem has no timing {which}."
    current = count(sum(1 for row in timings if row["current"]), "timing")
    if len(numbers) == 1:
        return f"{stored} Version {numbers[0]} is today's, and has {current}."
    return f"{stored} Versions {' and '.join(numbers)} have today's code, and {current}."


def _version_section(version: ProblemVersion, all_rows: list[Json]) -> Section:
    rows = [row for row in all_rows if row["version"] == version["version"]]
    date_header, dates = date_column(rows)
    header = ["mean time", "GPU", date_header, "host/mode", "mark"]
    table = []
    for row, date in zip(rows, dates, strict=True):
        gpu = short_gpu(row["hardware"] or "")
        table.append([_describe_time(row), gpu, date, _name_row(row), _describe_mark(row)])
    if not any(line[-1] for line in table):
        header, table = header[:-1], [line[:-1] for line in table]
    inputs = f"Inputs: {version['shapes'] or 'not known'}"
    return plain_table(_version_title(version), header, table, inputs)


def _version_title(version: ProblemVersion) -> str:
    title = f"Version {version['version']}"
    if version["current"]:
        title += ", today's"
    title += f": {version['problem']}"
    if version["commit"]:
        title += f" at {version['commit'][:7]}"
    return f"{title} ({describe_changes(version['changes'])})" if version["changes"] else title


def describe_changes(changes: list[str]) -> str:
    """Word how one version of a problem differs from another."""
    return ", ".join(_CHANGES.get(change, change) for change in changes)


def _describe_time(row: Json) -> str:
    if row["status"] == FAILED:
        return "no timing"
    time = duration(row["mean_ns"]) if row["mean_ns"] else "unusable"
    return f"{time} in {row['precision']}" if row["precision"] else time


def _name_row(row: Json) -> str:
    return name_file(row) if row["origin"] == UPSTREAM else f"{row['origin']}:{name_file(row)}"


def _describe_mark(row: Json) -> str:
    if row["status"] == REJECTED:
        return f"{REJECTED}: {row['reason']}"
    marks = [
        f"{word}: {describe_doubt(row['doubt'])}" if word == DOUBTED else word
        for word in _words(row)
    ]
    return ", ".join(marks)


def _words(row: Json) -> list[str]:
    """List what there is to say against a timing."""
    words = [row["standing"], *row["flags"]] if row["status"] == PASSED else []
    return [word for word in words if word != CURRENT]
