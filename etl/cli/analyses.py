"""diff, compare, check and score."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

import etl
from etl.cli.gates import exit_if_found, fail_on_option, names_against_a_file, parse_fail_on
from etl.cli.options import (
    Command,
    F,
    format_options,
    hardware_option,
    output_option,
    source_options,
    stated_options,
    store_option,
    together,
)
from etl.cli.output import complain, note, print_report
from etl.cli.progress import ShownProgress
from etl.core import defaults
from etl.errors import MismatchError, UsageError

if TYPE_CHECKING:
    from etl.reports.score import ScoreReport

N = TypeVar("N")

_threshold_option = click.option(
    "--threshold",
    default=defaults.THRESHOLD,
    show_default=True,
    help="The smallest difference in time that counts. 0.1 is 10%.",
)
_ref_option = click.option(
    "--ref",
    metavar="REF",
    help="The KernelBench commit that your files were timed on. A host without @REF is read there.",
)


def _report_options(formats: Sequence[str] = defaults.REPORT_FORMATS) -> Callable[[F], F]:
    return together(
        format_options(formats),
        click.option("--all", "everything", is_flag=True, help="Show each list in full."),
        output_option,
        store_option,
        source_options,
    )


@click.command(cls=Command)
@click.argument("old", required=False)
@click.argument("new", required=False)
@fail_on_option("Exit with code 3 if one of these is found. The names are listed above.")
@_threshold_option
@click.option(
    "--sigma",
    default=defaults.SIGMA,
    show_default=True,
    help="A difference must also exceed this many standard deviations of the two runs combined.",
)
@_report_options()
def diff(fail_on: str, form: str, everything: bool, output: str | None, **options: Any) -> None:
    """Report which problems and timings changed between two commits.

    \b
      kbetl diff v0 main                     between two commits, tags or branches
      kbetl diff main...refs/pull/108/head   what a pull request changes
      kbetl diff                             what is new since the last ingest

    OLD and NEW may also be folders. NEW defaults to the default branch.

    \b
    --fail-on takes these names:
      edited          a problem's code changed
      stale           a problem was edited, and its timing was not measured again
      redefined       the old and the new timing are for different code
      slower, faster  a timing changed by more than --threshold and --sigma
      within_noise    a timing changed by less than that
      setup_changed   a timing is now from another GPU or setup
      doubted         a timing changed, and the old or the new one looks wrong
      newly_failing   a problem had a usable timing, and now has none
      recovered       a problem had no usable timing, and now has one
      added, removed  an entry of a timing file came or went
      unchanged       an entry of a timing file stayed the same

    --fail-on also takes the findings of `kbetl check`, such as impossible. They count for the
    timing files that NEW adds or changes.
    """
    from etl.transform.findings import KINDS  # Late, to spare --help.

    fatal = parse_fail_on(fail_on, ["edited", *defaults.VERDICTS, *KINDS])
    result = etl.diff(progress=ShownProgress(), **options)
    print_report(result, form, output, everything)
    exit_if_found(fatal, result.gate_counts)


@click.command(cls=Command)
@click.argument("a", metavar="FIRST")
@click.argument("b", metavar="SECOND")
@_ref_option
@_threshold_option
@_report_options()
def compare(form: str, everything: bool, output: str | None, **options: Any) -> None:
    """Say which of two hosts, modes or timing files is faster.

    \b
      kbetl compare H100_Modal results/timing/my-host
      kbetl compare H100_Modal H100_Modal/torch-compile-inductor

    FIRST and SECOND are each a timing file, a host's folder or a host's name. `kbetl hosts` lists
    the names. A name in full is [ORIGIN:]HOST[/MODE][@REF]. MODE defaults to torch, which is eager
    PyTorch. REF is a commit, tag or branch. ORIGIN picks stored timings by where they came from,
    such as file or owner/repo.

    In JSON and CSV, a is FIRST and b is SECOND. A ratio there is SECOND's time divided by FIRST's.
    """
    result = etl.compare(progress=ShownProgress(), **options)
    print_report(result, form, output, everything)


@click.command(cls=Command)
@click.argument("targets", metavar="TARGET...", nargs=-1)
@click.option(
    "--origin",
    "origins",
    metavar="ORIGIN",
    multiple=True,
    help="Check every stored file that was loaded from here, such as OWNER/REPO.",
)
@fail_on_option("Exit with code 3 if a file has one of these verdicts, findings or cautions.")
@_ref_option
@stated_options
@_report_options()
def check(
    targets: Sequence[str],
    fail_on: str,
    form: str,
    everything: bool,
    output: str | None,
    **options: Any,
) -> None:
    """Say whether timings can be trusted as a baseline.

    \b
      kbetl check results/timing/my-host
      kbetl check H100_Modal --fail-on outdated,unreliable

    A TARGET is a timing file, a host's folder, a folder of hosts, or a name from `kbetl hosts`.
    HOST/MODE, such as H100_Modal/torch, picks one file of a host. Nothing is stored.

    Today's problems are those on the source's default branch.

    \b
    Each timing file gets one verdict:
      usable      it fits today's problems, and nothing speaks against it
      unverified  kbetl cannot tell which version of the problems was timed
      outdated    it was timed on an earlier version of the problems
      unreliable  its timings look wrong

    The report also lists findings, such as impossible for a time that the GPU cannot reach, and
    cautions, such as slower for a file that another machine of its GPU clearly beats.
    --fail-on takes verdicts, findings and cautions, and lists them if given an unknown name.
    """
    fatal = parse_fail_on(fail_on, names_against_a_file())
    result = etl.check(*targets, progress=ShownProgress(), **options)
    print_report(result, form, output, everything)
    exit_if_found(fatal, result.counts)


@click.command(cls=Command)
@click.argument("results", metavar="RUN...", nargs=-1, required=True)
@click.option("--level", metavar="N", help="The results' level, if the run's folder does not tell.")
@click.option(
    "--baseline",
    "baselines",
    metavar="BASELINE",
    multiple=True,
    help="The timings to score against, or in-run for each result's ref_runtime. May be repeated.",
)
@click.option(
    "--p",
    metavar="P,...",
    multiple=True,
    help="The speedups to give fast_p for. Default: 0,0.5,0.8,1,1.5,2.",
)
@click.option(
    "--k", metavar="K,...", multiple=True, help="Add pass@k and fast_p@k, over all samples."
)
@click.option(
    "--out-of",
    type=click.Choice(defaults.DENOMINATORS),
    default="all",
    show_default=True,
    help="Divide by all of the level's problems, or by those that have a result.",
)
@click.option(
    "--skip",
    metavar="PROBLEM,...",
    multiple=True,
    help="Leave out these problems, such as level2/23, or 'constant' for those that return zeros.",
)
@click.option(
    "--sample",
    default=0,
    show_default=True,
    help="The sample id to score, where a problem has several kernels.",
)
@click.option(
    "--ran-on",
    metavar="REF",
    help="The KernelBench commit that the kernels ran on. Default: their checkout's, else today's.",
)
@click.option(
    "--force", is_flag=True, help="Score even if the level, GPU, precision or problems differ."
)
@_ref_option
@hardware_option
@click.option(
    "--precision",
    metavar="P",
    help="The precision that the kernels ran in, and that of your own baseline if it states none.",
)
@_report_options(defaults.SCORE_FORMATS)
def score(
    p: Sequence[str],
    k: Sequence[str],
    form: str,
    everything: bool,
    output: str | None,
    **options: Any,
) -> None:
    """Score your kernels, and make the paper's table.

    \b
      kbetl score runs/* --format latex

    The score is fast_p: the share of a level's problems whose kernel is correct and over p times
    as fast as the baseline. Each run and level gets a line, and each run a pooled total. A win is
    firm if nothing speaks against it.

    RUN is a folder with KernelBench's eval_results.json, a file of results, or sample for a made-up
    one. NAME=PATH names a run, and runs of one name are pooled. BASELINE is a timing file, a host's
    folder or a host's name, as for `kbetl compare`. Without --baseline, kbetl takes a timing file
    in the run's folder, else the best one of the same GPU, precision and problems, your own first.

    A run whose score would mislead is refused, and the exit code is 3.
    """
    thresholds, sizes = _parse_numbers("--p", p, float), _parse_numbers("--k", k, int)
    result = etl.score(p=thresholds, k=sizes, progress=ShownProgress(), **options)
    print_report(result, form, output, everything)
    if result.refused:
        _complain_of_refused(result, form)
        sys.exit(MismatchError.exit_code)


def _complain_of_refused(report: ScoreReport, form: str) -> None:
    refused = report.refused
    if form in ("csv", "latex"):
        # These formats hold the table alone.
        for refusal in report.refusal_lines():
            complain(refusal)
        for advice in report.advice:
            note(advice)
    else:
        runs = ", ".join(refusal["results"] for refusal in refused)
        complain(f"No score for {runs}. The report says why.")


def _parse_numbers(option: str, values: Sequence[str], kind: Callable[[str], N]) -> list[N]:
    if not values:
        return []
    written = ",".join(values)
    try:
        return [kind(number) for number in written.split(",")]
    except ValueError:
        raise UsageError(f"{option} takes numbers, such as 1,2, not '{written}'.") from None
