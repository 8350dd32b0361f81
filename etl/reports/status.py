"""What a store holds, in words."""

from itertools import groupby
from operator import itemgetter

from etl.core.models import FAILED, PASSED, REJECTED
from etl.core.summaries import BatchSummary
from etl.core.text import count
from etl.core.today import describe_today, name_origin
from etl.reports.document import Document, Section, plain_table
from etl.reports.report import PlainReport, Report
from etl.reports.stored import count_batches, date_column, describe_timings, name_file
from etl.results import Status


def status_report(status: Status, store: str, *, is_filtered: bool) -> Report:
    """Count the stored timings, and list their batches by origin."""
    held = describe_batches(status.batches)
    if is_filtered:
        answer = f"The filters choose {held} from the store {store}."
    else:
        answer = f"The store {store} holds {held}."
    closing = [describe_today(today) for today in status.todays]
    closing.append(f"The store's files are in format {status.format}.")
    sections = batch_sections(status.batches)
    document = Document(f"The store {store}", answer, [], sections, closing)
    return PlainReport(document, status.to_dict(), status.warnings)


def describe_batches(batches: list[BatchSummary]) -> str:
    """Sum up batches, as in "500 timings in 2 batches"."""
    timings = sum(batch["counts"][PASSED] for batch in batches)
    return f"{count(timings, 'timing')} in {count_batches(len(batches))}"


def batch_sections(batches: list[BatchSummary]) -> list[Section]:
    """Make a table of each origin's batches, and a key to the words that the tables use."""
    sections = []
    for (origin, root), group in groupby(batches, key=itemgetter("origin", "root")):
        title = f"From {name_origin(origin)}"
        if root:
            title += f" below {root}"
        sections.append(_batch_table(title, list(group)))
    return [*sections, plain_table("Key", ("", ""), _legend(batches))]


def _batch_table(title: str, batches: list[BatchSummary]) -> Section:
    date_header, dates = date_column(batches)
    rows = []
    for batch, date in zip(batches, dates, strict=True):
        commit = batch["commit"][:7] if batch["commit"] else "no commit"
        rows.append((batch["batch"][:8], name_file(batch), date, commit, describe_timings(batch)))
    return plain_table(title, ("batch", "host/mode", date_header, "code at", "timings"), rows)


def _legend(batches: list[BatchSummary]) -> list[tuple[str, str]]:
    if not batches:
        return []
    legend = [
        ("batch", "One timing file, stored with the problems of one commit."),
        ("code at", "That commit. A file stored with two commits is two batches."),
    ]
    if any(batch["counts"][FAILED] for batch in batches):
        legend.append(("missing", "The file lists the problem without a timing."))
    if any(batch["counts"][REJECTED] for batch in batches):
        legend.append(("rejected", "The entry is unusable. A CSV export gives the reason."))
    if any(batch["counts"]["stale"] for batch in batches):
        legend.append(
            ("for older code", "The problem was edited between the timing and that commit.")
        )
    if any(batch["doubted"] for batch in batches):
        legend.append(("doubted", "The figure looks wrong, so comparisons and scores skip it."))
    return legend
