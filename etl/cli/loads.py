"""ingest, backfill and hosts."""

import sys
from collections.abc import Callable
from contextlib import closing
from typing import Any

import click

import etl
from etl.cli.gates import (
    count_changes,
    exit_if_found,
    fail_on_option,
    names_against_a_file,
    parse_fail_on,
)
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
from etl.core.defaults import CHANGES
from etl.core.summaries import Change
from etl.core.text import count, printable
from etl.errors import InputError, KbetlError, LoadError, TryLaterError, UsageError
from etl.reports.changes import describe_changes_of_load
from etl.reports.load import load_report
from etl.reports.report import Report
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
_job_options = together(
    fail_on_option(
        f"Store everything, then exit with code 3 on one of these changes: {', '.join(CHANGES)}. "
        "Also takes what `check --fail-on` takes, for the files that changed."
    ),
    click.option(
        "--quiet", is_flag=True, help="Print only changes, and failures that need a person."
    ),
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
    help="When you took the timings. Default: the file's measured_at, else its last change.",
)
@_job_options
@_load_options
def ingest(form: str, fail_on: str, quiet: bool, **options: Any) -> None:
    """Load KernelBench's newest timings, or your own.

    The timings go into the store, a local folder, each with the code of its problem. Running the
    command again loads only what is new, and says what that changes.

    \b
    Example:
      kbetl ingest --source sample
    """
    fatal = _parse_job_options(fail_on, quiet, options["dry_run"])
    report = _run_load(etl.ingest, options, form, quiet=quiet)
    exit_if_found(fatal, count_changes(report.changes))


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
    from etl.reports.hosts import hosts_report  # Loads the table of GPUs.

    print_report(hosts_report(result), form, output)
    if result.errors:
        fail(InputError(joined(result.errors)))


@click.command(cls=Command)
@click.argument("file", required=False)
@click.option("--dry-run", is_flag=True, help="Say what would be loaded, and store nothing.")
@together(_job_options, json_option, store_option, network_options)
def sync(form: str, fail_on: str, quiet: bool, **options: Any) -> None:
    """Load the timings of KernelBench and of its forks, from a list.

    FILE lists the repositories. Without it, kbetl reads sources.toml if there is one, and else the
    list of public repositories that it comes with. The first source has today's problems, and each
    later one adds only timings that are new. A source that fails stops no other. Over GitHub, set
    GITHUB_TOKEN.

    \b
    Example:
      kbetl sync
    """
    fatal = _parse_job_options(fail_on, quiet, options["dry_run"])
    with closing(SyncProgress()) as progress:
        report = etl.sync(progress=None if quiet else progress, **options)
    _print_load(sync_report(report, options["store"]), report.changes, form, quiet)
    for error in sync_errors(report, with_waiting=not quiet):
        complain(error)
    # A change is reported only once, so it counts for more than a source that must wait.
    if report.exit_code != KbetlError.exit_code:
        exit_if_found(fatal, count_changes(report.changes))
    if report.exit_code:
        sys.exit(report.exit_code)


def _parse_job_options(fail_on: str, quiet: bool, dry_run: bool) -> list[str]:
    if dry_run and (fail_on or quiet):
        raise UsageError("--fail-on and --quiet go by what a load changes, so drop --dry-run.")
    return parse_fail_on(fail_on, [*CHANGES, *names_against_a_file()]) if fail_on else []


def _run_load(
    load: Callable[..., LoadReport], options: dict[str, Any], form: str, *, quiet: bool = False
) -> LoadReport:
    progress = ShownProgress()
    try:
        with closing(progress):
            report = load(progress=None if quiet else progress, **options)
    except LoadError as error:
        failed = load_report(error.report, failure_json(str(error), error))
        _print_load(failed, error.report.changes, form, quiet)
        fail(error)
    except TryLaterError as error:
        if not progress.batches:
            raise
        kept = count(progress.batches, "timing file")
        raise type(error)(f"{error} {kept} stored, and the same command resumes.") from error
    _print_load(load_report(report, {}), report.changes, form, quiet)
    return report


def _print_load(report: Report, changes: list[Change], form: str, quiet: bool) -> None:
    if not quiet:
        print_report(report, form)
    elif form == "json":
        click.echo(report.render(form), nl=False)
    else:
        for line in describe_changes_of_load(changes):
            click.echo(printable(line))
