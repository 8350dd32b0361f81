"""ingest, backfill and hosts."""

import sys
from collections.abc import Callable
from contextlib import closing
from typing import Any

import click

import etl
from etl.cli.options import (
    Command,
    fail,
    failure_json,
    format_options,
    json_option,
    network_options,
    output_option,
    source_options,
    stated_options,
    store_option,
    together,
)
from etl.cli.output import complain, print_report
from etl.cli.progress import ShownProgress, SyncProgress
from etl.core.advice import joined
from etl.core.text import count
from etl.errors import InputError, LoadError, TryLaterError
from etl.reports.hosts import hosts_report
from etl.reports.load import load_report
from etl.reports.sync import sync_errors, sync_report
from etl.results import LoadReport

_load_options = together(
    stated_options,
    click.option("--dry-run", is_flag=True, help="Say what would be loaded, and store nothing."),
    click.option(
        "--strict",
        is_flag=True,
        help="Store nothing and exit with 3 if any timing is unusable or looks wrong.",
    ),
    json_option,
    store_option,
    source_options,
)


@click.command(cls=Command)
@click.option(
    "--ref",
    metavar="REF",
    help="Load this commit or branch, not the newest. With --file: the commit that you timed.",
)
@click.option(
    "--host",
    "hosts",
    metavar="HOST",
    multiple=True,
    help="Load only this machine's timings; may be repeated. With --file: a name for your machine.",
)
@click.option(
    "--mode",
    "modes",
    metavar="MODE",
    multiple=True,
    help="Load only this way of running PyTorch, such as torch (eager) or inductor; "
    "may be repeated. With --file: how you ran PyTorch.",
)
@click.option("--file", metavar="PATH", help="Load your own timing file, or a folder of them.")
@click.option("--torch-version", metavar="VERSION", help="Record which PyTorch you timed with.")
@click.option("--cuda-version", metavar="VERSION", help="Record which CUDA toolkit you timed with.")
@click.option(
    "--observed-at",
    metavar="DATE",
    help="When you took the timings. Default: when the file was last changed.",
)
@_load_options
def ingest(form: str, **options: Any) -> None:
    """Load KernelBench's newest timings, or your own.

    The timings go into the store, a local folder, each with the code of its problem. Running the
    command again loads only what has changed.

    \b
    Example:
      kbetl ingest --source sample
    """
    _run_load(etl.ingest, options, form)


@click.command(cls=Command)
@click.argument("hosts", metavar="[HOST]...", nargs=-1)
@click.option("--all", "all_hosts", is_flag=True, help="Load every host, deleted ones too.")
@click.option("--ref", metavar="REF", help="Read history only up to this commit or branch.")
@click.option("--since", metavar="DATE", help="Only timing files committed on or after this date.")
@click.option("--until", metavar="DATE", help="Only timing files committed up to this date.")
@_load_options
def backfill(form: str, **options: Any) -> None:
    """Load older timings from KernelBench's git history.

    A HOST is a machine's name, as `kbetl hosts` lists it. Every version of its timing files is
    stored with the problems as they were when timed. If the command is interrupted, run it again
    to continue.

    \b
    Example:
      kbetl backfill H100_PCIe_LambdaLabs
    """
    _run_load(etl.backfill, options, form)


@click.command(cls=Command)
@click.option("--ref", metavar="REF", help="Read history only up to this commit or branch.")
@together(format_options(), output_option, store_option, source_options)
def hosts(form: str, output: str | None, **options: Any) -> None:
    """List the machines that KernelBench has timings for.

    Shows each machine's GPU, and how many of its timings are for today's problems. Machines whose
    timings have been deleted from the repository are listed too.

    \b
    Example:
      kbetl hosts --source sample
    """
    result = etl.hosts(progress=ShownProgress(), **options)
    print_report(hosts_report(result), form, output)
    if result.errors:
        fail(InputError(joined(result.errors)))


@click.command(cls=Command)
@click.argument("file", required=False)
@click.option("--dry-run", is_flag=True, help="Say what would be loaded, and store nothing.")
@together(json_option, store_option, network_options)
def sync(form: str, **options: Any) -> None:
    """Load the timings of KernelBench and of its forks, from a list.

    FILE lists the repositories. Without it, kbetl reads sources.toml if there is one, and else the
    list of public repositories that it comes with. The first source has today's problems, and each
    later one adds only timings that are new. A source that fails stops no other. Over GitHub, set
    GITHUB_TOKEN.

    \b
    Example:
      kbetl sync
    """
    with closing(SyncProgress()) as progress:
        report = etl.sync(progress=progress, **options)
    print_report(sync_report(report, options["store"]), form)
    for error in sync_errors(report):
        complain(error)
    if report.exit_code:
        sys.exit(report.exit_code)


def _run_load(load: Callable[..., LoadReport], options: dict[str, Any], form: str) -> None:
    progress = ShownProgress()
    try:
        with closing(progress):
            report = load(progress=progress, **options)
    except LoadError as error:
        print_report(load_report(error.report, failure_json(str(error), error)), form)
        fail(error)
    except TryLaterError as error:
        if not progress.batches:
            raise
        kept = count(progress.batches, "timing file")
        raise type(error)(f"{error} {kept} stored, and the same command resumes.") from error
    print_report(load_report(report, {}), form)
