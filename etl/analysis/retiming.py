"""How a host's new timings differ from those that they replace."""

from statistics import median

from etl.analysis.diff import find_shifts
from etl.analysis.verdicts import judge
from etl.core.defaults import SIGMA, THRESHOLD
from etl.core.models import PASSED
from etl.core.rows import TimingSet
from etl.core.text import count, three_digits


def describe_retiming(old: TimingSet, new: TimingSet) -> tuple[str, str]:
    """Give the kind of change and its figures, as `diff` has them."""
    # A doubted file's figures are the news here, so its doubts must not hide them.
    sides = [
        {("", ""): side._replace(rows=[row._replace(doubt=None) for row in side.rows])}
        for side in (old, new)
    ]
    rows = judge(sides[0], sides[1], THRESHOLD, SIGMA)
    verdicts, ratios = rows["verdict"].to_list(), rows["ratio"].drop_nulls().to_list()
    timed = sum(row.status == PASSED for row in new.rows)
    if not ratios:
        cause = "another GPU or setup" if "setup_changed" in verdicts else "other code"
        return "retimed", f"The new timings are of {cause}." if timed else "No timing is left."
    message = (
        f"The new times are {three_digits(median(ratios))} times the old at the median. Of "
        f"{count(len(ratios), 'problem')}, {verdicts.count('slower'):,} got slower and "
        f"{verdicts.count('faster'):,} faster."
    )
    return "shifted" if find_shifts(rows, THRESHOLD) else "retimed", message
