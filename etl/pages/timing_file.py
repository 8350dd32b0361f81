"""A timing file's page: can I trust it? Also the list of all timing files."""

from collections.abc import Mapping

from etl.analysis.check import FileSummary, check_timings, summarize_file
from etl.core.batch import Batch
from etl.core.defaults import FILE_VERDICTS
from etl.core.problem_path import path_order
from etl.pages import addresses, words
from etl.pages.publisher import Publisher
from etl.provenance.standing import CURRENT
from etl.reports.check import describe_file
from etl.resolve.session import problems_judging
from etl.store.table import Table
from etl.transform.rows import timing_set

Checked = Mapping[str, FileSummary]
"""What `check` says of each batch, by its id."""


def publish_timing_file(publisher: Publisher, batch: Batch) -> FileSummary:
    """Write a batch's page, and return what `check` says of it."""
    catalogue = publisher.catalogue
    checked = _check(catalogue.table, batch)
    rows = sorted(catalogue.rows[batch.id], key=lambda r: path_order(r.stored.path))
    keys = catalogue.table.keys
    serving = (
        each
        for gpu in catalogue.gpus
        for each in gpu.candidates
        if each.serves and not each.is_twin
    )
    publisher.page(
        "timing_file.html",
        addresses.timing_file(batch),
        batch=batch,
        checked=checked,
        facts=describe_file(checked, everything=False),
        licence=publisher.licence(batch),
        gpus=sorted({row.stored.hardware for row in rows if row.stored.run_digest}, key=str),
        baselines=[each for each in serving if keys(each.batch) == keys(batch)],
        timed_shapes=catalogue.timed_shapes,
        current=[row for row in rows if row.standing.mark == CURRENT],
        others=[row for row in rows if row.standing.mark != CURRENT],
    )
    return checked


def publish_timing_files(publisher: Publisher, checked: Checked) -> None:
    """Write the list of all timing files."""

    def order(batch: Batch) -> tuple[object, ...]:
        verdict = FILE_VERDICTS.index(checked[batch.id]["verdict"])
        return verdict, batch.host.casefold(), words.mode_order(batch.mode), batch.age

    files = sorted(publisher.catalogue.files, key=order)
    publisher.page("timing_files.html", addresses.TIMING_FILES, files=files, checked=checked)


def _check(table: Table, batch: Batch) -> FileSummary:
    problems = problems_judging(table, batch)
    timings = timing_set(table.completion.job(batch), table.parsers, for_runs=True)
    return summarize_file(check_timings(batch.label, timings, problems, table.parsers))
