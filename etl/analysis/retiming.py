"""How a host's new timings differ from those that they replace."""

from statistics import median

from etl.analysis.diff import find_shifts
from etl.analysis.pairs import Files
from etl.analysis.verdicts import judge
from etl.core.defaults import SIGMA, THRESHOLD
from etl.core.models import PASSED
from etl.core.rows import TimingSet
from etl.core.setup import USUAL_PRECISION
from etl.core.text import count, three_digits


def describe_retiming(old: TimingSet, new: TimingSet) -> tuple[str, str]:
    """Give the kind of change and its figures, as `diff` has them."""
    if not any(row.status == PASSED for row in new.rows):
        return "retimed", "No timing is left."
    if not any(row.status == PASSED for row in old.rows):
        return "retimed", "The file had no timing before."
    rows = judge(_side(old), _side(new), THRESHOLD, SIGMA)
    verdicts, ratios = rows["verdict"].to_list(), rows["ratio"].drop_nulls().to_list()
    if not ratios:
        cause = "another GPU or setup" if "setup_changed" in verdicts else "other code"
        return "retimed", f"The new timings are of {cause}."
    message = (
        f"The new times are {three_digits(median(ratios))} times the old at the median. Of "
        f"{count(len(ratios), 'problem')}, {verdicts.count('slower'):,} got slower and "
        f"{verdicts.count('faster'):,} faster."
    )
    return "shifted" if find_shifts(rows, THRESHOLD) else "retimed", message


def _side(timings: TimingSet) -> Files:
    """Drop what would hide the figures: a doubt, or that only one file spells out fp32."""
    rows = [
        row._replace(doubt=None, entry=row.entry.at_precision(USUAL_PRECISION))
        for row in timings.rows
    ]
    return {("", ""): timings._replace(rows=rows)}
