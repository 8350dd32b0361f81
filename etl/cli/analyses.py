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
from etl.cli.output import note, opened, warn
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
    gates = _gates(fail_on, defaults.VERDICTS)
    result = etl.diff(progress=ShownProgress(), **options)
    _print(result, form, everything, output)
    _stop_at(gates, result.counts)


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
    _print(etl.compare(progress=ShownProgress(), **options), form, everything, output)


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
    gates = _gates(fail_on, defaults.FINDINGS)
    result = etl.check(*targets, progress=ShownProgress(), **options)
    _print(result, form, everything, output)
    # As they are stated, these timings are impossible too.
    _stop_at([*gates, *["half_precision"] * ("impossible" in gates)], result.counts)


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
    try:
        thresholds = [float(each) for given in p for each in given.split(",")]
    except ValueError:
        raise UsageError(f"--p takes numbers, such as 1,1.5, not '{','.join(p)}'") from None
    _print(etl.score(p=thresholds, progress=ShownProgress(), **options), form, everything, output)


def _gates(written: str, known: Sequence[str]) -> list[str]:
    gates = [gate.strip() for gate in written.split(",") if gate.strip()]
    if unknown := [gate for gate in gates if gate not in known]:
        raise UsageError(f"--fail-on: '{unknown[0]}' is none of {', '.join(known)}")
    return gates


def _stop_at(gates: Sequence[str], counts: Mapping[str, int]) -> None:
    if met := [f"{counts[gate]:,} {gate}" for gate in dict.fromkeys(gates) if counts[gate]]:
        note(f"--fail-on: {', '.join(met)}")
        sys.exit(StrictError.exit_code)


def _print(report: etl.Report, form: str, everything: bool, output: str | None) -> None:
    if form == "csv":
        warn(*report.warnings)
    with opened(output) as file:
        file.write(report.render(form, everything=everything).encode())
