"""What an ingest or a backfill did, in words."""

from etl.core.models import FAILED, INFERRED, PASSED, REJECTED, SAMPLE, Json
from etl.core.problem_path import path_order
from etl.core.summaries import BatchSummary
from etl.core.text import count
from etl.core.today import name_origin
from etl.reports.changes import describe_changes_of_load
from etl.reports.document import Document, Section, plain_table
from etl.reports.report import PlainReport, Report
from etl.reports.stored import date_column, describe_timings, name_file
from etl.results import LoadReport

_LISTED = 12


def load_report(report: LoadReport, failure: Json) -> Report:
    """Say what was loaded from where, and which problems were edited after they were timed."""
    closing = []
    if report.stale:
        closing += report.advice
    if report.origin == SAMPLE:
        closing.append("The sample's figures are made up.")
    sections = [_files_section(report.loaded), _edited_section(report)]
    opening = [*describe_changes_of_load(report.changes), _answer(report), *_notes(report)]
    document = Document("Load", opening[0], opening[1:], sections, closing)
    return PlainReport(document, report.to_dict() | failure, report.warnings)


def _answer(report: LoadReport) -> str:
    source = name_origin(report.origin, _only_commit(report))
    if not report.batches["new"]:
        if not report.batches["existing"]:
            return f"Nothing was loaded from {source}."
        files = count(report.batches["existing"], "timing file")
        return f"Nothing new from {source}. The store already has the {files}."
    verb = "Would load" if report.dry_run else "Loaded"
    answer = f"{verb} {count(report.counts[PASSED], 'timing')} from {source}."
    if report.counts[FAILED]:
        missing = count(report.counts[FAILED], "more is", "more are")
        files = "file" if report.batches["new"] == 1 else "files"
        answer += f" {missing} missing from the {files}."
    return answer


def _only_commit(report: LoadReport) -> str | None:
    """Find the commit that the load read, unless its batches come from several."""
    if not report.loaded:
        return report.commit
    commits = {batch["commit"] for batch in report.loaded}
    return commits.pop() if len(commits) == 1 else None


def _notes(report: LoadReport) -> list[str]:
    notes = []
    if report.counts[REJECTED]:
        entries = count(report.counts[REJECTED], "entry was", "entries were")
        notes.append(f"{entries} rejected as unusable. The warnings say why.")
    if report.doubted:
        timings = count(report.doubted, "timing is", "timings are")
        notes.append(
            f"{timings} doubted, which means kept but left out of comparisons and scores. "
            "The warnings say why."
        )
    if len(report.loaded) > _LISTED:
        files = count(len(report.loaded), "timing file")
        hosts = count(len({batch["host"] for batch in report.loaded}), "host")
        notes.append(f"The timings come from {files} of {hosts}.")
    if report.batches["new"] and report.batches["existing"]:
        files = count(report.batches["existing"], "other timing file")
        notes.append(f"The store already had {files}.")
    return notes


def _files_section(batches: list[BatchSummary]) -> Section:
    if len(batches) > _LISTED:
        batches = []
    date_header, dates = date_column(batches)
    rows = []
    for batch, date in zip(batches, dates, strict=True):
        timings = describe_timings(batch)
        if batch["timed_by"] == INFERRED:
            timed = batch["timed_commit"][:7] if batch["timed_commit"] else "the folder"
            timings += f", inferred to have timed {timed}"
        rows.append((name_file(batch), batch["batch"][:8], date, timings))
    return plain_table("", ("host/mode", "stored as", date_header, "timings"), rows)


def _edited_section(report: LoadReport) -> Section:
    problems = sorted(report.stale, key=path_order)
    rows = [(problem, ", ".join(report.stale[problem])) for problem in problems[:_LISTED]]
    if len(problems) > _LISTED:
        rows.append((f"and {count(len(problems) - _LISTED, 'more problem')}", ""))
    timings = count(report.counts["stale"], "timing is", "timings are")
    edited = count(len(problems), "problem was", "problems were")
    title = f"{timings} for older code, because {edited} edited after being timed:"
    return plain_table(title, ("problem", "timed on"), rows)
