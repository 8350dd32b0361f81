"""diff, compare, check and score."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import click

import etl
from etl.cli.options import (
    Command,
    output_option,
    source_options,
    stated_options,
    store_option,
    together,
)
from etl.cli.output import note, open_output, warn
from etl.cli.progress import ShownProgress
from etl.core import defaults
from etl.errors import StrictError, UsageError

_threshold_option = click.option(
    "--threshold",
    default=defaults.THRESHOLD,
    show_default=True,
    help="The smallest change that counts, as a fraction.",
)
_ref_option = click.option(
    "--ref", help="The commit that a file timed, and of a host without @REF."
)
_report_options = together(
    click.option(
        "--format",
        "form",
        type=click.Choice(defaults.REPORT_FORMATS),
        default="text",
        help="Default: text.",
    ),
    click.option("--all", "everything", is_flag=True, help="List every row, not the first few."),
    output_option,
    store_option,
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
@_threshold_option
@_report_options
def diff(fail_on: str, form: str, everything: bool, output: str | None, **options: Any) -> None:
    """Report what changed between two releases.

    OLD and NEW are refs or folders. NEW defaults to the default branch, and OLD to the last
    ingest. A...B is B against its merge base with A, as for a pull request.
    """
    fatal = _parse_fail_on(fail_on, defaults.VERDICTS)
    result = etl.diff(progress=ShownProgress(), **options)
    _write_report(result, form, everything, output)
    _exit_if_found(fatal, result.counts)


@click.command(cls=Command)
@click.argument("a")
@click.argument("b")
@_ref_option
@_threshold_option
@_report_options
def compare(form: str, everything: bool, output: str | None, **options: Any) -> None:
    """Compare two hosts, modes or timing files.

    A and B are each a timing file or [ORIGIN:]HOST[/MODE][@REF]. Ratios are B's time over A's.
    """
    result = etl.compare(progress=ShownProgress(), **options)
    _write_report(result, form, everything, output)


@click.command(cls=Command)
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option("--fail-on", metavar="K,K", default="", help="Exit 3 on one of these findings.")
@_ref_option
@stated_options
@_report_options
def check(
    targets: Sequence[str],
    fail_on: str,
    form: str,
    everything: bool,
    output: str | None,
    **options: Any,
) -> None:
    """Say whether a baseline can be trusted.

    A TARGET is a timing file, a host's folder or [ORIGIN:]HOST[/MODE][@REF]. Nothing is written.
    """
    from etl.transform.findings import KINDS  # Late, to spare --help.

    fatal = _parse_fail_on(fail_on, list(KINDS))
    result = etl.check(*targets, progress=ShownProgress(), **options)
    _write_report(result, form, everything, output)
    if "impossible" in fatal:
        # As they are stated, these timings are impossible too.
        fatal.append("half_precision")
    _exit_if_found(fatal, result.counts)


@click.command(cls=Command)
@click.argument("results")
@click.option("--level", required=True, metavar="N", help="The level that the results are of.")
@click.option("--baseline", "baselines", metavar="B", multiple=True, help="May be repeated.")
@click.option("--p", metavar="P,P", multiple=True, help="Default: 0,0.5,0.8,1,1.5,2.")
@click.option("--sample", default=0, show_default=True, help="Which sample of each problem.")
@click.option("--force", is_flag=True, help="Score against another GPU or other sizes too.")
@_ref_option
@stated_options
@_report_options
def score(
    p: Sequence[str], form: str, everything: bool, output: str | None, **options: Any
) -> None:
    """Score kernels' results against the right baseline.

    RESULTS is an eval_results.json, or sample. B is a timing file or [ORIGIN:]HOST[/MODE][@REF];
    by default, every eager and compiled baseline of the same GPU and problem sizes.
    """
    result = etl.score(p=_parse_thresholds(p), progress=ShownProgress(), **options)
    _write_report(result, form, everything, output)


def _parse_thresholds(values: Sequence[str]) -> list[float]:
    if not values:
        return []
    written = ",".join(values)
    try:
        return [float(number) for number in written.split(",")]
    except ValueError:
        raise UsageError(f"--p takes numbers, such as 1,1.5, not '{written}'") from None


def _parse_fail_on(written: str, known: Sequence[str]) -> list[str]:
    names = [name.strip() for name in written.split(",") if name.strip()]
    for name in names:
        if name not in known:
            raise UsageError(f"--fail-on: '{name}' is none of {', '.join(known)}")
    return names


def _exit_if_found(fatal: Sequence[str], counts: Mapping[str, int]) -> None:
    found = [f"{counts[name]:,} {name}" for name in dict.fromkeys(fatal) if counts[name]]
    if found:
        note(f"--fail-on: {', '.join(found)}")
        sys.exit(StrictError.exit_code)


def _write_report(report: etl.Report, form: str, everything: bool, output: str | None) -> None:
    if form == "csv":
        warn(*report.warnings)
    with open_output(output) as file:
        file.write(report.render(form, everything=everything).encode())
