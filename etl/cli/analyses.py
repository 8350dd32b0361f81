"""diff and compare."""

from __future__ import annotations

import sys
from typing import Any

import click

import etl
from etl import defaults
from etl.cli.options import Command, output_option, source_options, store_option, together
from etl.cli.output import note, opened, warn
from etl.cli.progress import ShownProgress
from etl.defaults import REPORT_FORMATS, VERDICTS
from etl.errors import StrictError, UsageError

_report_options = together(
    click.option(
        "--threshold",
        default=defaults.THRESHOLD,
        show_default=True,
        help="The smallest change that counts, as a fraction.",
    ),
    click.option(
        "--format", "form", type=click.Choice(REPORT_FORMATS), default="text", help="Default: text."
    ),
    click.option("--all", "everything", is_flag=True, help="List every row, not the first few."),
    output_option,
    source_options,
)


@click.command(cls=Command)
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option(
    "--sigma",
    default=defaults.SIGMA,
    show_default=True,
    help="How many combined standard deviations a change must pass.",
)
@click.option("--fail-on", metavar="V,V", default="", help="Exit 3 on one of these verdicts.")
@store_option
@_report_options
def diff(fail_on: str, form: str, everything: bool, output: str | None, **options: Any) -> None:
    """Report what changed between two releases.

    OLD and NEW are refs or folders. NEW defaults to the default branch, and OLD to the newest
    commit in the store.
    """
    gates = [verdict.strip() for verdict in fail_on.split(",") if verdict.strip()]
    if unknown := [verdict for verdict in gates if verdict not in VERDICTS]:
        raise UsageError(f"--fail-on: '{unknown[0]}' is none of {', '.join(VERDICTS)}")
    result = etl.diff(progress=ShownProgress(), **options)
    _print(result, form, everything, output)
    if met := [f"{result.counts[gate]:,} {gate}" for gate in gates if result.counts[gate]]:
        note(f"--fail-on: {', '.join(met)}")
        sys.exit(StrictError.exit_code)


@click.command(cls=Command)
@click.argument("a")
@click.argument("b")
@click.option("--ref", help="The ref of a side that names none, and of a file's modules.")
@store_option
@_report_options
def compare(form: str, everything: bool, output: str | None, **options: Any) -> None:
    """Compare two hosts, modes or timing files.

    A and B are each a timing file or [ORIGIN:]HOST[/MODE][@REF]. Ratios are B's time over A's.
    """
    _print(etl.compare(progress=ShownProgress(), **options), form, everything, output)


def _print(report: etl.Report, form: str, everything: bool, output: str | None) -> None:
    if form == "csv":
        warn(*report.warnings)
    with opened(output) as file:
        file.write(report.render(form, everything=everything).encode())


COMMANDS = diff, compare
