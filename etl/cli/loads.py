"""ingest, backfill and hosts."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import click

import etl
from etl.cli.options import (
    Command,
    fail,
    failure_json,
    json_option,
    source_options,
    stated_options,
    store_option,
    together,
)
from etl.cli.output import print_json, say, say_todays, warn
from etl.cli.progress import ShownProgress
from etl.core.models import Json
from etl.core.text import count
from etl.errors import InputError, LoadError, TryLaterError
from etl.reports.hosts import print_hosts
from etl.reports.load import print_load
from etl.results import LoadReport

_load_options = together(
    stated_options,
    click.option("--dry-run", is_flag=True, help="Do everything but write."),
    click.option("--strict", is_flag=True, help="On a rejected or doubted row, exit 3."),
    json_option,
    store_option,
    source_options,
)


@click.command(cls=Command)
@click.option("--ref", help="Load exactly this commit or branch.")
@click.option("--host", "hosts", multiple=True, help="Only this host; or the host of --file.")
@click.option("--mode", "modes", multiple=True, help="Only this mode; or the mode of --file.")
@click.option("--file", metavar="F", help="Your own timing file, or your host's folder.")
@click.option("--torch-version", metavar="V", help="The PyTorch that was timed.")
@click.option("--cuda-version", metavar="V", help="The CUDA toolkit that was timed.")
@click.option("--observed-at", metavar="DATE", help="When; by default the file's time.")
@_load_options
def ingest(as_json: bool, **options: Any) -> None:
    """Load the newest timings, one commit's, or your own.

    Without --ref it takes the newest commit that touched the timings or the problems, and loads
    nothing if the store has those same files and modules.
    """
    _run_load(etl.ingest, options, as_json)


@click.command(cls=Command)
@click.argument("hosts", metavar="[HOST]...", nargs=-1)
@click.option("--all", "all_hosts", is_flag=True, help="Every host that ever existed.")
@click.option("--ref", help="Only history that this commit or branch descends from.")
@click.option("--since", metavar="DATE", help="Only versions written from then on.")
@click.option("--until", metavar="DATE", help="Only versions written up to then.")
@_load_options
def backfill(as_json: bool, **options: Any) -> None:
    """Load a host's timings from all of history.

    Each version of each file is loaded with the problems that it timed. Batches are committed as
    it goes, so running it again resumes.
    """
    _run_load(etl.backfill, options, as_json)


@click.command(cls=Command)
@click.option("--ref", help="Only history that this commit or branch descends from.")
@together(json_option, store_option, source_options)
def hosts(as_json: bool, **options: Any) -> None:
    """List every host in the source's history."""
    result = etl.hosts(progress=ShownProgress(), **options)
    warn(*result.warnings)
    if as_json:
        print_json(result.hosts)
    else:
        print_hosts(result.hosts)
        say()
        say_todays(result.todays)
    if result.errors:
        fail(InputError("; ".join(result.errors)))


def _run_load(load: Callable[..., LoadReport], options: dict[str, Any], as_json: bool) -> None:
    progress = ShownProgress()
    try:
        with closing(progress):
            report = load(progress=progress, **options)
    except LoadError as error:
        _print_report(error.report, as_json, failure_json(str(error), error))
        fail(error)
    except TryLaterError as error:
        if not progress.batches:
            raise
        kept = count(progress.batches, "batch", "batches")
        raise type(error)(f"{error}; {kept} stored, and the same command resumes") from error
    _print_report(report, as_json, {})


def _print_report(report: LoadReport, as_json: bool, failure: Json) -> None:
    warn(*report.warnings)
    if as_json:
        print_json(report.to_dict() | failure)
    else:
        print_load(report)
