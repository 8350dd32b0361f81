"""show, export, verify, rebuild and remove: the commands that need only the store."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from etl.cli.options import Command, filter_options, json_option, output_option, store_option
from etl.cli.output import complain, note, print_json, print_table, say, warn, write
from etl.errors import StoreError, UnknownNameError, UsageError
from etl.text import count

if TYPE_CHECKING:
    from etl.load.store import Store
    from etl.models import Batch

_FILTERS = ("origin", "host", "mode", "commit", "batch")
_LISTED = 20


@click.command(cls=Command)
@click.argument("run_id", metavar="ID")
@click.option("--commit", help="The run at this commit, rather than the newest.")
@click.option("--origin", help="The run from this origin.")
@json_option
@store_option
def show(run_id: str, commit: str | None, origin: str | None, as_json: bool, store: str) -> None:
    """Show one run, by external id, name or digest prefix."""
    from etl.cli.page import page
    from etl.load.lookup import find_run
    from etl.load.store import Store

    opened = Store.existing(store)
    run = find_run(opened, run_id, commit, origin)
    _warn_about(opened, [run.batch])
    warn(run.superseded and f"a newer batch has no such run: {run.superseded}")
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
    type=click.Choice(["jsonl", "submission", "csv", "parquet"]),
    default="jsonl",
    show_default=True,
    help="Records, one KernelIndex submission, or the row table.",
)
@output_option
@filter_options
@click.option("--distinct", is_flag=True, help="One row for each measurement.")
@store_option
def export(
    form: str, output: str | None, distinct: bool, store: str, **filters: Sequence[str]
) -> None:
    """Write records, a submission or the row table."""
    from etl.load.export import export
    from etl.pipeline.stored import chosen

    if form == "parquet" and not output and sys.stdout.isatty():
        raise UsageError("Parquet is binary: pass -o FILE")
    opened, batches = chosen(store, *(filters[name] for name in _FILTERS), distinct=distinct)
    _warn_about(opened, batches)
    warn(None if batches else "no batch fits, so the export is empty")
    write(export(opened, batches, form, warn), output)


@click.command(cls=Command)
@json_option
@store_option
def verify(as_json: bool, store: str) -> None:
    """Check every digest, reference and stored upstream file, offline."""
    from etl.load.store import Store
    from etl.load.verify import verify

    opened = Store(store)
    opened.require_folder()
    result = verify(opened)
    _warn_about(opened, [])
    if result.uncommitted:
        left = count(len(result.uncommitted), "file or folder", "files or folders")
        warn(f"an unfinished run left {left} outside the index; the next load clears that")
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
    from etl.pipeline.rebuilding import rebuild

    result = rebuild(store)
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
            old, new = (
                (run[side] or "none").removeprefix("sha256:")[:12] for side in ("old", "new")
            )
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
def remove(yes: bool, store: str, **filters: Sequence[str]) -> None:
    """Take batches out of the store, after listing them and asking."""
    from etl.load.writer import Writer
    from etl.pipeline.stored import chosen

    if not any(filters.values()):
        raise UsageError(f"say what to remove, with --{' or --'.join(_FILTERS)}")
    _, batches = chosen(store, *(filters[name] for name in _FILTERS))
    if not batches:
        raise UnknownNameError("no batch fits all of those filters")
    print_table(
        ("batch", "origin", "file", "measured", "passed"),
        (
            (b.id, b.origin, b.label, (b.measured_at or "")[:19], f"{b.counts['passed']:,}")
            for b in batches
        ),
    )
    these = count(len(batches), "batch", "batches")
    try:
        agreed = yes or click.confirm(f"Remove {these}?", err=True)
    except click.Abort:
        agreed = False
    if not agreed:
        complain("nothing was removed; --yes removes without asking")
        sys.exit(1)
    with Writer(store) as writer:
        writer.store.require_index()
        writer.commit(remove=batches)
    say(f"Removed {these}.")


def _warn_about(store: Store, batches: list[Batch]) -> None:
    from etl.fetch.sample import NOTICE
    from etl.models import SAMPLE
    from etl.pipeline.stored import outdated_notice

    warn(outdated_notice(store), NOTICE if any(b.origin == SAMPLE for b in batches) else None)


COMMANDS = show, export, verify, rebuild, remove
