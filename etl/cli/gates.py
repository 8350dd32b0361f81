"""--fail-on: the names that it takes, and the exit when one is found."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import click

from etl.cli.options import F
from etl.cli.output import note
from etl.core.defaults import FILE_VERDICTS
from etl.core.summaries import Change
from etl.errors import StrictError, UsageError

# As they are stated, 16-bit timings are impossible too, and a shift is a retiming.
_INCLUDED = {"impossible": "half_precision", "retimed": "shifted"}


def fail_on_option(text: str) -> Callable[[F], F]:
    """Make the option, with a command's own help."""
    return click.option("--fail-on", metavar="NAME,...", default="", help=text)


def names_against_a_file() -> list[str]:
    """List the verdicts, findings and cautions."""
    from etl.baselines.cautions import CAUTIONS  # Late, to spare --help.
    from etl.transform.findings import KINDS

    return [*FILE_VERDICTS, *KINDS, *CAUTIONS]


def parse_fail_on(written: str, known: Sequence[str]) -> list[str]:
    """Read the option's names, and add those that they include."""
    names = [name.strip() for name in written.split(",") if name.strip()]
    for name in names:
        if name not in known:
            choices = ", ".join(dict.fromkeys(known))
            raise UsageError(f"--fail-on does not know '{name}'. Choose from: {choices}.")
    return names + [_INCLUDED[name] for name in names if name in _INCLUDED]


def count_changes(changes: list[Change]) -> Counter[str]:
    """Count a load's changes by kind, and its changed files by all that `check` says of them."""
    counts: Counter[str] = Counter()
    for change in changes:
        cautions = [caution["kind"] for caution in change.get("cautions", ())]
        verdict = change.get("verdict", "")
        counts.update({change["kind"], verdict, *cautions, *change.get("findings", ())})
    return counts


def exit_if_found(fatal: Sequence[str], counts: Mapping[str, int]) -> None:
    """Exit with 3 if any of these names was counted."""
    found = [f"{counts[name]:,} {name}" for name in dict.fromkeys(fatal) if counts.get(name, 0)]
    if found:
        note(f"Failed, as --fail-on asks. Found: {', '.join(found)}.")
        sys.exit(StrictError.exit_code)
