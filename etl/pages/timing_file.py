"""A timing file's page: can I trust it? Also the list of all timing files."""

from collections.abc import Mapping

from etl.analysis.check import FileSummary, check_timings, summarize_file
from etl.baselines.judgement import Judgement
from etl.baselines.ranking import is_shard
from etl.baselines.standing import CURRENT
from etl.core import defaults
from etl.core.advice import Advice, Advised
from etl.core.batch import Batch
from etl.core.defaults import FILE_VERDICTS, UNVERIFIED, USABLE
from etl.core.modes import usual_mode
from etl.core.problem_path import path_order
from etl.pages import addresses, words
from etl.pages.catalogue import Catalogue
from etl.pages.publisher import Publisher
from etl.reports.check import describe_file
from etl.resolve.resolver import resolve_stored
from etl.resolve.session import problems_judging
from etl.transform.findings import record_warnings
from etl.transform.rows import timing_set


class CheckedBatch(FileSummary):
    """What `check` says of a batch, with the warnings that it prints beside its report."""

    warnings: list[str]


Checked = Mapping[str, CheckedBatch]
"""By the batch's id."""


def publish_timing_file(publisher: Publisher, batch: Batch) -> CheckedBatch:
    """Write a batch's page, and return what `check` says of it."""
    catalogue = publisher.catalogue
    checked = _check(catalogue, batch)
    rows = sorted(catalogue.rows[batch.id], key=lambda r: path_order(r.stored.path))
    judged = _judged_as(catalogue, batch)
    options = batch.timing_file.options
    alike = [each for each in judged if each.batch.timing_file.options == options]
    is_usable = checked["verdict"] in (USABLE, UNVERIFIED)
    publisher.page(
        "timing_file.html",
        addresses.timing_file(batch),
        batch=batch,
        checked=checked,
        facts=describe_file(checked, everything=False),
        licence=publisher.licence(batch),
        gpus=sorted({row.stored.hardware for row in rows if row.stored.run_digest}, key=str),
        baselines=[each for each in alike if each.serves and is_usable],
        restated=judged[0].batch if judged and not alike else None,
        whole=_whole_of(catalogue, batch),
        successors=[each for each in catalogue.pool.successors(batch) if each.id in catalogue.rows],
        with_check=_advise_check(catalogue, batch),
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


def _judged_as(catalogue: Catalogue, batch: Batch) -> list[Judgement]:
    """Find a batch's measurement among the files of each GPU that it timed."""
    candidates = (each for gpu in catalogue.gpus for each in gpu.candidates)
    return [each for each in candidates if _is_of(catalogue, each, batch) and not each.is_twin]


def _whole_of(catalogue: Catalogue, batch: Batch) -> Batch | None:
    """Find the file that a shard repeats some levels of."""
    for gpu in catalogue.gpus:
        for shard in gpu.shards:
            if _is_of(catalogue, shard, batch):
                return next(c.batch for c in gpu.candidates if is_shard(shard.file, [c.file]))
    return None


def _is_of(catalogue: Catalogue, candidate: Judgement, batch: Batch) -> bool:
    file, keys = candidate.file, catalogue.table.keys(batch)
    return file.batch.measurements == keys and file.mode == usual_mode(batch.mode)


def _advise_check(catalogue: Catalogue, batch: Batch) -> Advised:
    """Name the batch, or else the same file as it is stored with another commit."""
    same_file = [each for each in catalogue.batches if each.stated_file == batch.stated_file]
    label = next(filter(None, map(catalogue.pool.label_of, [batch, *same_file])), None)
    advice = Advice(defaults.STORE)
    if label:
        command = advice.command("check", str(label), root=label.root)
    else:
        command = advice.command("check", origin=batch.origin)
    return Advised("To get this verdict from kbetl, run on a store that holds the file", command)


def _check(catalogue: Catalogue, batch: Batch) -> CheckedBatch:
    table, pool = catalogue.table, catalogue.pool
    problems, resolved = problems_judging(table, batch), resolve_stored(table, batch)
    timings = timing_set(resolved.job, table.parsers, for_runs=True)
    checked = check_timings(batch.label, timings, pool.judge_batch(batch), problems, table.parsers)
    return {**summarize_file(checked), "warnings": [*timings.warnings, *record_warnings(timings)]}
