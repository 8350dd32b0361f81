"""The commands that need only the store."""

import sys
from contextlib import closing
from typing import Any

import click

import etl
from etl.cli.options import (
    Command,
    chosen_format,
    fail,
    filter_options,
    format_options,
    json_option,
    output_option,
    store_option,
)
from etl.cli.output import (
    complain,
    note,
    open_output,
    print_document,
    print_json,
    warn,
    write_result,
)
from etl.cli.progress import ShownProgress
from etl.core.defaults import EXPORT_FORMATS
from etl.core.summaries import BatchSummary
from etl.errors import KbetlError, MismatchError, StoreError, UsageError
from etl.reports import upkeep
from etl.reports.problem import problem_document
from etl.reports.run import describe_other_runs, run_document
from etl.reports.status import status_document

_distinct_option = click.option(
    "--distinct",
    is_flag=True,
    help="Write a timing only once, even if it is stored with several commits.",
)


@click.command(cls=Command)
@filter_options
@format_options
@store_option
def status(form: str | None, as_json: bool, output: str | None, store: str, **filters: Any) -> None:
    """List the timing files that you have loaded.

    Each line is a batch: one timing file, stored with the problems of one commit.

    \b
    Example:
      kbetl status --host H100_Modal
    """
    form = chosen_format(form, as_json)
    result = etl.status(store=store, **filters)
    document = status_document(result, store, is_filtered=any(filters.values()))
    write_result(document, result.to_dict(), result.warnings, form, output)


@click.command(cls=Command)
@click.argument("gpu", required=False)
@click.option("--mode", metavar="MODE", help="How PyTorch ran, such as inductor. Default: eager.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "html", "json"]),
    help="How to print the answer. Default: text.",
)
@json_option
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write the best baseline's timings of today's problems, for KernelBench's scripts.",
)
@store_option
def baseline(form: str | None, as_json: bool, output: str | None, **options: Any) -> None:
    """Say which loaded baseline to use for your GPU.

    Name the GPU by some of its words, such as 4090, a100 or "h100 pcie". Without a name, every
    GPU's baselines are listed. Exits with 3 if no baseline holds for today's problems.

    \b
    Example:
      kbetl baseline 4090 -o baseline.json
    """
    from etl.reports.baseline import baseline_document  # Loads the transform.

    form = chosen_format(form, as_json)
    if output == "-":
        if form != "text":
            raise UsageError("With -o -, the baseline is all that is printed. Pass -o FILE.")
        with open_output(None) as file:
            warn(*etl.baseline(output=file, **options).warnings)
        return
    try:
        result = etl.baseline(output=output, **options)
    except MismatchError as error:
        complain(error.message)
        result = etl.baseline(**options)
    document = baseline_document(result, options["store"], output)
    write_result(document, result.to_dict(), result.warnings, form, None)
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
@click.option("--current", is_flag=True, help="Only timings of today's version of the problem.")
@format_options
@store_option
def show(form: str | None, as_json: bool, output: str | None, **options: Any) -> None:
    """Show a problem's loaded timings, or one in detail.

    Name a PROBLEM as level1/19, as 19_ReLU or by its file. Name a TIMING as
    HOST/MODE/LEVEL/PROBLEM, such as H100_Modal/torch/level1/19_ReLU, or by the name or the first
    digits of the digest that an export gives it. Of several such timings, the newest is shown.

    \b
    Example:
      kbetl show level1/19
    """
    form = chosen_format(form, as_json)
    found = etl.show(**options)
    if isinstance(found, etl.Run):
        write_result(run_document(found), found.record, found.warnings, form, output)
        for line in describe_other_runs(found):
            note(line)
    else:
        is_filtered = any(value for name, value in options.items() if name not in ("name", "store"))
        document = problem_document(found, is_filtered=is_filtered)
        write_result(document, found.to_dict(), found.warnings, form, output)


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
@store_option
def export(form: str, output: str | None, **options: Any) -> None:
    """Write loaded timings as a table, a baseline or records.

    Without a filter, everything in the store is written. The sample is left out once the store
    holds anything else.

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
    warn(*result.warnings)
    if form == "kernelindex" and output:
        print_document(upkeep.export_document(result, output))


@click.command(cls=Command)
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to build it in.")
@filter_options
@_distinct_option
@json_option
@store_option
def site(as_json: bool, **options: Any) -> None:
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
    warn(*result.warnings)
    if as_json:
        print_json(result._asdict())
    else:
        print_document(upkeep.site_document(result))


@click.command(cls=Command)
@json_option
@store_option
def verify(as_json: bool, store: str) -> None:
    """Check that no file in the store is damaged.

    Works offline and changes nothing. Exits with 1 if a file is damaged. To judge the timings
    themselves, use `kbetl check`.

    \b
    Example:
      kbetl verify --store output
    """
    result = etl.verify(store)
    warn(*result.warnings)
    if as_json:
        print_json(result._asdict())
    else:
        print_document(upkeep.verify_document(result, store))
    if result.problems:
        fail(StoreError(upkeep.repair_advice(store)))


@click.command(cls=Command)
@json_option
@store_option
def rebuild(as_json: bool, store: str) -> None:
    """Repair the store, or update it after upgrading kbetl.

    Works offline, from the copies of the timing files and problems that the store keeps.

    \b
    Example:
      kbetl rebuild --store output
    """
    result = etl.rebuild(store)
    warn(*result.warnings)
    if as_json:
        print_json(result._asdict())
    else:
        print_document(upkeep.rebuild_document(result))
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
        print_document(upkeep.removal_document(batches))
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
    print_document(upkeep.removed_document(removed))
