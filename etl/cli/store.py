"""show, export, verify, rebuild and remove: the commands that need only the store."""

import sys
from typing import Any

import click

import etl
from etl.cli.options import Command, filter_options, json_option, output_option, store_option
from etl.cli.output import complain, note, opened, print_json, print_table, say, warn
from etl.cli.page import page
from etl.defaults import EXPORT_FORMATS
from etl.errors import KbetlError, StoreError, UsageError
from etl.models import Json
from etl.text import count

_LISTED = 20


@click.command(cls=Command)
@click.argument("run_id", metavar="ID")
@click.option("--commit", help="The run at this commit, rather than the newest.")
@click.option("--origin", help="The run from this origin.")
@json_option
@store_option
def show(run_id: str, commit: str | None, origin: str | None, as_json: bool, store: str) -> None:
    """Show one run, by external id, name or digest prefix."""
    run = etl.show(run_id, store=store, commit=commit, origin=origin)
    warn(*run.warnings)
    if as_json:
        print_json(run.record)
    else:
        say(run.record["run"]["metadata"]["title"])
        print_table(("", ""), page(run))
    for other in run.others:
        at = f" at {other['commit'][:7]}" if other["commit"] else ""
        note(f"also: {other['run_digest'][7:19]}, {other['host']} from {other['origin']}{at}")


@click.command(cls=Command)
@click.option(
    "--format",
    "form",
    type=click.Choice(EXPORT_FORMATS),
    default="jsonl",
    show_default=True,
    help="Records, one KernelIndex submission, or the row table.",
)
@output_option
@filter_options
@click.option("--distinct", is_flag=True, help="One row for each measurement.")
@store_option
def export(form: str, output: str | None, **options: Any) -> None:
    """Write records, a submission or the row table."""
    if form == "parquet" and not output and sys.stdout.isatty():
        raise UsageError("Parquet is binary: pass -o FILE")
    with opened(output) as file:
        warn(*etl.export(file, form, **options).warnings)


@click.command(cls=Command)
@json_option
@store_option
def verify(as_json: bool, store: str) -> None:
    """Check every digest, reference and stored upstream file, offline."""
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
        raise StoreError(f"{count(len(result.problems), 'fault')} in {store}; run `kbetl rebuild`")


@click.command(cls=Command)
@json_option
@store_option
def rebuild(as_json: bool, store: str) -> None:
    """Repair or update the store from its own upstream bytes, offline."""
    result = etl.rebuild(store)
    if as_json:
        print_json(result._asdict())
    else:
        say(
            f"Went through {count(result.batches, 'batch', 'batches')}: "
            f"{count(len(result.repaired), 'file')} repaired, "
            f"{result.upgraded:,} brought up to date, "
            f"{count(len(result.changed), 'run digest')} changed."
        )
        for path in result.repaired:
            say(f"  repaired {path}")
        for run in result.changed[:_LISTED]:
            old, new = (run[side][7:19] if run[side] else "none" for side in ("old", "new"))
            say(f"  {run['external_id']}: {old} is now {new}")
        if len(result.changed) > _LISTED:
            say(f"  and {len(result.changed) - _LISTED:,} more")
    for error in result.errors:
        complain(error)
    if result.errors:
        sys.exit(StoreError.exit_code)


@click.command(cls=Command)
@filter_options
@click.option("--yes", is_flag=True, help="Do not ask.")
@store_option
def remove(yes: bool, **options: Any) -> None:
    """Take batches out of the store, after listing them and asking."""

    def confirm(batches: list[Json]) -> bool:
        print_table(("batch", "origin", "file", "measured", "passed"), map(_batch_line, batches))
        try:
            return yes or click.confirm(
                f"Remove {count(len(batches), 'batch', 'batches')}?", err=True
            )
        except click.Abort:
            return False

    if not (removed := etl.remove(confirm=confirm, **options)):
        raise KbetlError("nothing was removed; --yes removes without asking")
    say(f"Removed {count(len(removed), 'batch', 'batches')}.")


def _batch_line(batch: Json) -> tuple[str, ...]:
    at = f" at {batch['commit'][:7]}" if batch["commit"] else ""
    file, passed = f"{batch['host']}/{batch['mode']}{at}", f"{batch['counts']['passed']:,}"
    return batch["batch"], batch["origin"], file, (batch["measured_at"] or "")[:19], passed


COMMANDS = show, export, verify, rebuild, remove
