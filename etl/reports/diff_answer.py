"""The sentences that open a diff: what changed, and whether old speedups still hold."""

import polars as pl

from etl.analysis.diff import Diff
from etl.core.models import FAILED, PASSED, REJECTED
from etl.core.text import count
from etl.reports.phrases import alarms, file_name, listed


def answer(diff: Diff) -> str:
    """Count what changed, and say what that means for speedups against the old timings."""
    timings = _tally_timings(diff)
    untimed_entries = _tally_untimed_entries(diff)
    problems = _tally_problems(diff)
    has_other_changes = (
        diff.counts["removed"]
        or diff.counts["within_noise"]
        or diff.files["added"]
        or diff.files["removed"]
    )
    if not (timings or untimed_entries or problems or has_other_changes):
        return _describe_no_change(diff)
    if not timings:
        timings = "No timing changed"
        if diff.counts["within_noise"]:
            timings += " beyond noise"
    clauses = [timings, untimed_entries, problems, _describe_new_alarms(diff)]
    changes = "; ".join(clause for clause in clauses if clause)
    effect = _describe_effect_on_speedups(diff)
    return f"{changes}. {effect}" if effect else f"{changes}."


def _tally_timings(diff: Diff) -> str:
    counts = diff.counts
    numbers = {
        "slower": counts["slower"],
        "faster": counts["faster"],
        "stale": counts["stale"],
        "not comparable": counts["redefined"] + counts["setup_changed"],
        "doubted": counts["doubted"],
        "changed but unusable": _count_changed_but_unusable(diff),
        "newly failing": counts["newly_failing"],
        "recovered": counts["recovered"],
        "new": len(diff.rows.filter(verdict="added", new_status=PASSED)),
        "gone": len(diff.rows.filter(verdict="removed", old_status=PASSED)),
    }
    return _tally(numbers, "timing")


def _tally_untimed_entries(diff: Diff) -> str:
    numbers = {
        "failed": len(diff.rows.filter(verdict="added", new_status=FAILED)),
        "unusable": len(diff.rows.filter(verdict="added", new_status=REJECTED)),
    }
    return _tally(numbers, "new entry", "new entries")


def _tally_problems(diff: Diff) -> str:
    problems = diff.outline
    renamed = len(problems["renamed"])
    numbers = {
        "edited": len(problems["changed"]),
        "renamed": renamed,
        "new": len(problems["added"]) - renamed,
        "gone": len(problems["removed"]) - renamed,
    }
    return _tally(numbers, "problem")


def _tally(numbers: dict[str, int], noun: str, plural: str | None = None) -> str:
    """Word the numbers that are not zero, as in "6 timings are slower, 4 faster and 9 new"."""
    parts: list[str] = []
    for state, number in numbers.items():
        if not number:
            continue
        if parts:
            parts.append(f"{number:,} {state}")
        elif state == "failed":
            parts.append(f"{count(number, noun, plural)} failed")
        else:
            verb = "is" if number == 1 else "are"
            parts.append(f"{count(number, noun, plural)} {verb} {state}")
    return listed(parts)


def _count_changed_but_unusable(diff: Diff) -> int:
    """Count entries rejected on both sides whose mean moved. Their verdict is `unchanged`."""
    rows = diff.rows.filter(
        pl.col("old_status") != PASSED,
        pl.col("new_status") != PASSED,
        pl.col("old_mean_ns").is_not_null(),
        pl.col("old_mean_ns").ne_missing(pl.col("new_mean_ns")),
    )
    return len(rows)


def _describe_no_change(diff: Diff) -> str:
    timings = count(diff.rows["new_mean_ns"].count(), "timing")
    sentence = f"Nothing changed: each of the {timings} is the same"
    if diff.modules_checked:
        sentence += ", and so is every problem"
    if diff.outline["reformatted"]:
        sentence += f", though {len(diff.outline['reformatted']):,} are laid out anew"
    return f"{sentence}."


def _describe_new_alarms(diff: Diff) -> str:
    new_findings = [finding for finding in diff.findings if finding["side"] == "new"]
    return alarms((finding["kind"], file_name(finding)) for finding in new_findings)


def _describe_effect_on_speedups(diff: Diff) -> str | None:
    old = diff.rows["old_mean_ns"].count()
    if not old:
        return None
    steady = diff.rows.filter(pl.col("verdict").is_in(["unchanged", "within_noise"]))
    holding = steady["old_mean_ns"].count() - _count_changed_but_unusable(diff)
    if holding == old:
        return "Speedups against the old timings are unaffected."
    if not holding:
        return "No old timing carries over, so old speedups must be measured again."
    return f"Speedups are unaffected for {holding:,} of the {count(old, 'old timing')}."
