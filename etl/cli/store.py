"""status, show, export, verify, rebuild and remove: the commands that need only the store."""

import sys
from itertools import groupby
from operator import itemgetter
from typing import Any

import click

import etl
from etl.cli.options import Command, fail, filter_options, json_option, output_option, store_option
from etl.cli.output import (
    at_commit,
    complain,
    note,
    open_output,
    print_json,
    print_table,
    say,
    say_todays,
    short_digest,
    warn,
)
from etl.core.advice import Advice
from etl.core.defaults import EXPORT_FORMATS
from etl.core.models import FAILED, PASSED, REJECTED
from etl.core.modes import short_mode
from etl.core.summaries import BatchSummary
from etl.core.text import count, row_tally
from etl.errors import KbetlError, StoreError, UsageError
from etl.reports.run import print_problem, print_run
from etl.results import Rebuilt

_LISTED = 20


@click.command(cls=Command)
@filter_options
@json_option
@store_option
def status(as_json: bool, **options: Any) -> None:
    """List the batches that the store holds."""
    result = etl.status(**options)
    warn(*result.warnings)
    if as_json:
        print_json(result.to_dict())
        return
    rows = sum(_count_rows(batch) for batch in result.batches)
    held = f"{count(len(result.batches), 'batch', 'batches')}, {count(rows, 'row')}"
    say(f"{options['store']} has format {result.format}: {held}.")
    say_todays(result.todays)
    if result.batches:
        _print_batches(result.batches)


@click.command(cls=Command)
@click.argument("name", metavar="PROBLEM|RUN")
@click.option("--commit", help="Only at this commit; for a run, rather than the newest.")
@click.option("--origin", help="Only from this origin.")
@json_option
@store_option
def show(as_json: bool, **options: Any) -> None:
    """Show every measurement of a problem, or one run.

    A PROBLEM is level1/19, 19_ReLU or its file's name. A RUN is HOST/MODE/LEVEL/PROBLEM, a run's
    name or the start of its digest.
    """
    found = etl.show(**options)
    warn(*found.warnings)
    if isinstance(found, etl.Run):
        _show_run(found, as_json)
    elif as_json:
        print_json(found.to_dict())
    else:
        print_problem(found)
        say()
        say_todays(found.todays)


@click.command(cls=Command)
@click.option(
    "--format",
    "form",
    type=click.Choice(EXPORT_FORMATS),
    default="jsonl",
    show_default=True,
    help="Records, a submission, parts for KernelIndex, the row table, or a timing file.",
)
@output_option
@filter_options
@click.option("--distinct", is_flag=True, help="One row for each measurement.")
@store_option
def export(form: str, output: str | None, **options: Any) -> None:
    """Write records, submissions, the row table or a baseline."""
    to_stdout = output in (None, "-")
    if form == "parquet" and to_stdout and sys.stdout.isatty():
        raise UsageError("Parquet is binary: pass -o FILE")
    if output and not to_stdout:
        result = etl.export(output, form, **options)
    else:
        with open_output(None) as file:
            result = etl.export(file, form, **options)
    warn(*result.warnings)
    if form == "kernelindex":
        say(f"Wrote {count(len(result.files), 'part')} to {output}.")


@click.command(cls=Command)
@json_option
@store_option
def verify(as_json: bool, store: str) -> None:
    """Check every digest, reference and stored file, offline."""
    result = etl.verify(store)
    warn(*result.warnings)
    if as_json:
        print_json(result._asdict())
    elif not result.problems:
        say(f"OK: {count(result.batches, 'batch', 'batches')}, {count(result.rows, 'row')}.")
    else:
        for problem in result.problems:
            say(problem)
    if result.problems:
        rebuild = Advice(store).command("rebuild")
        fail(StoreError(f"{count(len(result.problems), 'fault')} in {store}; run {rebuild}"))


@click.command(cls=Command)
@json_option
@store_option
def rebuild(as_json: bool, store: str) -> None:
    """Repair or update the store from its own bytes, offline."""
    result = etl.rebuild(store)
    warn(*result.warnings)
    if as_json:
        print_json(result._asdict())
    else:
        _print_rebuilt(result)
    for error in result.errors:
        complain(error)
    if result.errors:
        sys.exit(StoreError.exit_code)


@click.command(cls=Command)
@filter_options
@click.option("--yes", is_flag=True, help="Do not ask.")
@store_option
def remove(yes: bool, **options: Any) -> None:
    """Take batches out, after listing them and asking."""

    def confirm(batches: list[BatchSummary]) -> bool:
        _print_batches(batches)
        if yes:
            return True
        try:
            return click.confirm(f"Remove {count(len(batches), 'batch', 'batches')}?", err=True)
        except click.Abort:
            return False

    removed, warnings = etl.remove(confirm=confirm, **options)
    warn(*warnings)
    if not removed:
        raise KbetlError("nothing was removed; --yes removes without asking")
    say(f"Removed {count(len(removed), 'batch', 'batches')}.")


def _show_run(run: etl.Run, as_json: bool) -> None:
    if as_json:
        print_json(run.record)
    else:
        print_run(run)
        say_todays(run.todays)
    for other in run.others:
        source = other["origin"] + at_commit(other["commit"])
        note(f"also: {short_digest(other['run_digest'])}, {other['host']} from {source}")


def _print_rebuilt(result: Rebuilt) -> None:
    say(
        f"Went through {count(result.batches, 'batch', 'batches')}: "
        f"{count(len(result.repaired), 'file')} repaired, "
        f"{result.upgraded:,} brought up to date, "
        f"{count(len(result.changed), 'run digest')} changed."
    )
    for path in result.repaired:
        say(f"  repaired {path}")
    for run in result.changed[:_LISTED]:
        say(f"  {run['external_id']}: {short_digest(run['old'])} is now {short_digest(run['new'])}")
    if len(result.changed) > _LISTED:
        say(f"  and {len(result.changed) - _LISTED:,} more")


def _count_rows(batch: BatchSummary) -> int:
    counts = batch["counts"]
    return counts[PASSED] + counts[FAILED] + counts[REJECTED]


def _print_batches(batches: list[BatchSummary]) -> None:
    for (origin, root), group in groupby(batches, key=itemgetter("origin", "root")):
        say(f"{origin} below {root}" if root else origin)
        print_table(("batch", "file", "measured", "rows"), map(_batch_row, group), "  ")


def _batch_row(batch: BatchSummary) -> tuple[str, ...]:
    file = f"{batch['host']}/{short_mode(batch['mode'])}{at_commit(batch['commit'])}"
    measured_at = batch["measured_at"] or "unknown"
    # A commit only bounds when a file was timed, so its time of day is left out.
    date = measured_at[:10] if batch["measured_commit"] else measured_at[:16]
    return batch["batch"], file, date, row_tally(batch["counts"], batch["doubted"])
