"""What a sync did, in words: the answer, then a line for each source."""

from collections import defaultdict

from etl.core.advice import Advice, Advised, about
from etl.core.messages import REMARK, kind_of
from etl.core.models import PASSED
from etl.core.text import count, some
from etl.errors import TryLaterError
from etl.reports.changes import describe_changes_of_load
from etl.reports.document import Document, plain_table
from etl.reports.report import PlainReport, Report
from etl.results import SourceReport, SyncReport

_HEADER = ("source", "new timings", "new files", "stored before", "inherited", "licence", "outcome")
_INHERITED = "Inherited files repeat a source further up, and are stored only there."


def sync_report(report: SyncReport, store: str) -> Report:
    """Sum up a sync, and end with its table."""
    rows = [_line(source, report.dry_run, store) for source in report.sources]
    has_inherited = any(source["batches"]["inherited"] for source in report.sources)
    table = plain_table("", _HEADER, rows, _INHERITED if has_inherited else "")
    answer, *notes = *describe_changes_of_load(report.changes), _answer(report)
    document = Document("Sync", answer, notes, [table])
    warnings = [warning for warning in report.warnings if kind_of(warning) != REMARK]
    return PlainReport(document, report.to_dict(), warnings)


def sync_errors(report: SyncReport, *, with_waiting: bool) -> list[str]:
    """Give each error once, under the names of the sources that it stopped."""
    names_by_error = defaultdict(list)
    for source in report.sources:
        if source["error"] and (with_waiting or not _must_wait(source)):
            names_by_error[source["error"]].append(source["repo"])
    return [about(some(names, 3), error) for error, names in names_by_error.items()]


def _answer(report: SyncReport) -> str:
    sources = report.sources
    giving = [source for source in sources if source["batches"]["new"]]
    failed = [source for source in sources if source["error"]]
    if giving:
        timings = count(sum(source["counts"][PASSED] for source in giving), "timing")
        verb = "Would load" if report.dry_run else "Loaded"
        answer = f"{verb} {timings} from {len(giving):,} of {count(len(sources), 'source')}."
    elif failed or report.changes:
        answer = "Nothing new was loaded."
    else:
        answer = f"Nothing is new in {count(len(sources), 'source')}."
    waiting = [source for source in failed if _must_wait(source)]
    if len(failed) > len(waiting):
        broken = count(len(failed) - len(waiting), "source has", "sources have")
        answer += f" {broken} an error. Nothing that was stored is lost."
    if waiting:
        unfinished = count(len(waiting), "source is", "sources are")
        answer += f" {unfinished} not finished. Run the same command later to resume."
    return answer


def _must_wait(source: SourceReport) -> bool:
    return source["exit_code"] == TryLaterError.exit_code


def _line(source: SourceReport, dry_run: bool, store: str) -> tuple[str, ...]:
    batches = source["batches"]
    name = f"{source['repo']} ({source['root']})" if source["root"] else source["repo"]
    outcome = "ok"
    if source["error"]:
        outcome = "try later" if _must_wait(source) else "error"
    if source["files_with_findings"]:
        outcome += f", {count(source['files_with_findings'], 'file has', 'files have')} findings"
        if not dry_run:
            outcome = Advised(outcome, Advice(store).command("check", origin=source["repo"]))
    figures = source["counts"][PASSED], batches["new"], batches["existing"], batches["inherited"]
    is_stored = batches["existing"] or (batches["new"] and not dry_run)
    licence = source["licence"] or ("states none" if is_stored else "")
    return name, *(f"{figure:,}" for figure in figures), licence, outcome
