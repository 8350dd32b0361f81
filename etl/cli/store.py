"""The commands that need only the store."""

import sys
from contextlib import closing
from typing import Any

import click

import etl
from etl.cli.options import (
    Command,
    fail,
    filter_options,
    format_options,
    json_option,
    output_option,
    store_option,
)
from etl.cli.output import complain, note, open_output, print_report, warn
from etl.cli.progress import ShownProgress
from etl.core.defaults import EXPORT_FORMATS
from etl.core.summaries import BatchSummary
from etl.errors import KbetlError, MismatchError, StoreError, UsageError
from etl.reports import upkeep
from etl.reports.status import status_report
from etl.reports.stored import take_care

_distinct_option = click.option(
    "--distinct",
    is_flag=True,
    help="Write a timing only once, even if it is stored with several commits.",
)
_own_option = click.option(
    "--own", is_flag=True, help="Publish your own files and folders too, which are left out."
)


@click.command(cls=Command)
@filter_options
@format_options()
@output_option
@store_option
def status(form: str, output: str | None, store: str, **filters: Any) -> None:
    """List the timing files that you have loaded.

    Each line is a batch: one timing file, stored with the problems of one commit.

    \b
    Example:
      kbetl status --host H100_Modal
    """
    result = etl.status(store=store, **filters)
    print_report(status_report(result, store, is_filtered=any(filters.values())), form, output)


@click.command(cls=Command)
@click.argument("gpu", required=False)
@click.option("--mode", metavar="MODE", help="How PyTorch ran, such as inductor. Default: eager.")
@format_options()
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write the best baseline's timings of today's problems, for KernelBench's scripts.",
)
@store_option
def baseline(form: str, output: str | None, **options: Any) -> None:
    """Say which loaded baseline to use for your GPU.

    Name the GPU by some of its words, such as 4090, a100 or "h100 pcie". Without a name, every
    GPU's baselines are listed. Exits with 3 if no baseline holds for today's problems.

    \b
    Example:
      kbetl baseline 4090 -o baseline.json
    """
    from etl.reports.baseline import baseline_report  # Loads the transform.

    if output == "-":
        if form != "text":
            raise UsageError("With -o -, the baseline is all that is printed. Pass -o FILE.")
        with open_output(None) as file:
            written = etl.baseline(output=file, **options)
        warn(*written.warnings, *take_care(written.best["cautions"] if written.best else []))
        return
    try:
        result = etl.baseline(output=output, **options)
    except MismatchError as error:
        complain(error.message)
        result = etl.baseline(**options)
    print_report(baseline_report(result, options["store"], output), form)
    if result.best is None:
        sys.exit(MismatchError.exit_code)


@click.command(cls=Command)
@click.argument("name", metavar="PROBLEM|TIMING")
@click.option("--commit", metavar="SHA", help="Only timings stored with this commit's problems.")
@click.option(
    "--origin",
    metavar="ORIGIN",
    help="Only timings from here: OWNER/REPO, 'file' (your own files), 'folder' or 'sample'.",
)
@click.option("--gpu", metavar="GPU", help="Only a problem's timings on this GPU, such as 4090.")
@click.option(
    "--mode", metavar="MODE", help="Only a problem's timings in this mode, such as eager."
)
@click.option("--current", is_flag=True, help="Only timings that hold today.")
@format_options()
@output_option
@store_option
def show(form: str, output: str | None, **options: Any) -> None:
    """Show a problem's loaded timings, or one in detail.

    Name a PROBLEM as level1/19, as 19_ReLU or by its file. Name a TIMING as
    HOST/MODE/LEVEL/PROBLEM, such as H100_Modal/torch/level1/19_ReLU, or by the name or the first
    digits of the digest that an export gives it. Of several such timings, the newest is shown.

    \b
    Example:
      kbetl show level1/19
    """
    # These load the transform.
    from etl.reports.problem import problem_report
    from etl.reports.run import describe_other_runs, run_report

    found = etl.show(**options)
    if isinstance(found, etl.Run):
        print_report(run_report(found), form, output)
        for line in describe_other_runs(found):
            note(line)
    else:
        is_filtered = any(value for name, value in options.items() if name not in ("name", "store"))
        print_report(problem_report(found, is_filtered=is_filtered), form, output)


@click.command(cls=Command)
@click.option(
    "--format",
    "form",
    type=click.Choice(EXPORT_FORMATS),
    default="jsonl",
    show_default=True,
    help="csv or parquet: a table with a row for each timing. "
    "baseline: one timing file, as KernelBench's scripts read it. "
    "jsonl: a KernelIndex record on each line. submission: the records as one document. "
    "kernelindex: files ready to submit to KernelIndex, in the folder that -o names.",
)
@output_option
@filter_options
@_distinct_option
@click.option(
    "--current",
    is_flag=True,
    help="Only timings that hold: current, and neither doubted nor withdrawn.",
)
@click.option("--history", is_flag=True, help="For kernelindex: everything, not only what holds.")
@_own_option
@store_option
def export(form: str, output: str | None, **options: Any) -> None:
    """Write loaded timings as a table, a baseline or records.

    Without a filter, everything in the store is written. The sample is left out once the store
    holds anything else. kernelindex is for publishing: it has only the timings that hold, each
    once, and none of your own.

    \b
    Example:
      kbetl export --format csv -o timings.csv
    """
    to_stdout = output in (None, "-")
    if form == "parquet" and to_stdout and sys.stdout.isatty():
        raise UsageError("Parquet cannot be shown in a terminal. Pass -o FILE.")
    if output and not to_stdout:
        result = etl.export(output, form, **options)
    else:
        with open_output(None) as file:
            result = etl.export(file, form, **options)
    if form == "kernelindex" and output:
        print_report(upkeep.export_report(result, output))
    else:
        warn(*result.warnings)


@click.command(cls=Command)
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to build it in.")
@filter_options
@_distinct_option
@_own_option
@click.option(
    "--kbetl-url", metavar="URL", help="The repository from which visitors can get kbetl."
)
@json_option
@store_option
def site(form: str, **options: Any) -> None:
    """Build a web site of the loaded timings.

    The site is plain files, with a page for each GPU, timing file, problem and timing. Open its
    index.html in a browser, or put the folder on any web server. A build replaces an earlier one
    whole, with whatever was added to its subfolders. It refuses a DIR with other files at its top.

    \b
    Example:
      kbetl site -o site
    """
    with closing(ShownProgress()) as progress:
        result = etl.site(progress=progress, **options)
    print_report(upkeep.site_report(result), form)


@click.command(cls=Command)
@json_option
@store_option
def verify(form: str, store: str) -> None:
    """Check that no file in the store is damaged.

    Works offline and changes nothing. Exits with 1 if a file is damaged. To judge the timings
    themselves, use `kbetl check`.

    \b
    Example:
      kbetl verify --store output
    """
    result = etl.verify(store)
    print_report(upkeep.verify_report(result, store), form)
    if result.problems:
        fail(StoreError(upkeep.repair_advice(store)))


@click.command(cls=Command)
@json_option
@store_option
def rebuild(form: str, store: str) -> None:
    """Repair the store, or update it after upgrading kbetl.

    Works offline, from the copies of the timing files and problems that the store keeps.

    \b
    Example:
      kbetl rebuild --store output
    """
    result = etl.rebuild(store)
    print_report(upkeep.rebuild_report(result), form)
    for error in result.errors:
        complain(error)
    if result.errors:
        sys.exit(StoreError.exit_code)


@click.command(cls=Command)
@filter_options
@click.option("--yes", is_flag=True, help="Remove without asking first.")
@store_option
def remove(yes: bool, **options: Any) -> None:
    """Delete loaded timings from the store.

    Choose the timings with at least one filter. The command lists them and asks before it
    deletes. Your original timing files are not touched.

    \b
    Example:
      kbetl remove --host my-host
    """

    def confirm(batches: list[BatchSummary]) -> bool:
        print_report(upkeep.removal_report(batches))
        if yes:
            return True
        try:
            return click.confirm("Remove these timings from the store?", err=True)
        except click.Abort:
            return False

    removed, warnings = etl.remove(confirm=confirm, **options)
    warn(*warnings)
    if not removed:
        raise KbetlError("Nothing was removed. To remove without being asked, pass --yes.")
    print_report(upkeep.removed_report(removed))
