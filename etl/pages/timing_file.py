"""A timing file's page: can I trust it? Also the list of all timing files."""

from collections.abc import Mapping

from etl.analysis.check import FileSummary, check_timings, summarize_file
from etl.core.batch import Batch
from etl.core.defaults import FILE_VERDICTS
from etl.core.problem_path import path_order
from etl.pages import addresses, words
from etl.pages.catalogue import Catalogue
from etl.pages.publisher import Publisher
from etl.provenance.standing import CURRENT
from etl.reports.check import describe_file
from etl.resolve.resolver import resolve_stored
from etl.resolve.session import problems_judging
from etl.store.table import Part
from etl.transform.rows import timing_set, with_rejections

Checked = Mapping[str, FileSummary]
"""What `check` says of each batch, by its id."""


def publish_timing_file(publisher: Publisher, batch: Batch) -> FileSummary:
    """Write a batch's page, and return what `check` says of it."""
    catalogue = publisher.catalogue
    checked = _check(catalogue, batch)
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


def _check(catalogue: Catalogue, batch: Batch) -> FileSummary:
    table, pool = catalogue.table, catalogue.pool
    problems, resolved = problems_judging(table, batch), resolve_stored(table, batch)
    timings = timing_set(resolved.job, table.parsers, for_runs=True)
    timings = with_rejections(timings, table.stored(Part(batch)))
    candidate = pool.judge(pool.named(resolved, timings, problems.today))
    return summarize_file(check_timings(batch.label, timings, candidate, problems, table.parsers))
