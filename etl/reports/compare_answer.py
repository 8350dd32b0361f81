"""The sentences that open a comparison: which side is faster, and why to doubt that."""

from etl.analysis.compare import Comparison, GroupRatio
from etl.analysis.ratios import FEWEST_FOR_A_SHIFT
from etl.core.text import count
from etl.reports.phrases import by_medians, change, listed, spread, times
from etl.transform.findings import KINDS

# Files of one generation are this far apart only when GPUs or modes differ a great deal.
_TELLING_SPREAD = 0.8


def answer(comparison: Comparison) -> str:
    """Say which side is faster, after anything that must be known before any ratio."""
    reservation = _describe_reservations(comparison)
    if comparison.overall is None:
        cause = f": {reservation}" if reservation else ""
        return f"No problem can be compared between the two sides{cause}."
    result = _describe_result(comparison, comparison.overall)
    if not reservation:
        return result
    return f"{reservation[0].upper()}{reservation[1:]}. With that in mind: {result}"


def cautions(comparison: Comparison) -> list[str]:
    """List the warnings that concern the two sides together."""
    warnings = []
    mismatch = _suspected_mismatch(comparison)
    if mismatch:
        warnings.append(f"{mismatch}. Check each against its source to find out.")
    if comparison.renamed:
        warnings.append(
            f"{count(len(comparison.renamed), 'problem is', 'problems are')} renamed between the "
            "sides: a sign that the two were timed on different releases, where a problem of one "
            "name may have other sizes."
        )
    if not comparison.modules_checked:
        warnings.append("Modules were not checked: plain files do not say which code they timed.")
    if comparison.doubted:
        warnings.append(f"Left out as doubted: {count(comparison.doubted, 'problem')}.")
    if comparison.a["precision"] != comparison.b["precision"]:
        warnings.append("The sides do not state the same precision.")
    return warnings


def _describe_reservations(comparison: Comparison) -> str:
    counts = comparison.counts
    reasons = []
    other_versions = counts["not_comparable"] - comparison.doubted
    if other_versions > counts["matched"]:
        reasons.append(f"A and B timed different versions of {count(other_versions, 'problem')}")
    for name, side in (("A", comparison.a), ("B", comparison.b)):
        for finding in side["findings"]:
            # A file that was bound to the sizes that it timed is as good as any other.
            if finding["kind"] == "other_sizes" and not counts["not_comparable"]:
                continue
            reasons.append(f"{name} {KINDS[finding['kind']].wording}")
    mismatch = _suspected_mismatch(comparison)
    if mismatch:
        reasons.append(mismatch)
    return listed(reasons)


def _suspected_mismatch(comparison: Comparison) -> str | None:
    """Say what the figures of two plain files give away: another unit, or other sizes."""
    likeness = comparison.likeness
    if likeness is None:
        return None
    if likeness.other_unit:
        return "A and B are probably not in the same unit, being hundreds of times apart throughout"
    if likeness.fits:
        return None
    signs = f"their slow problems are not the same ones (spread {likeness.spread:.2f})"
    renamed = len(comparison.renamed)
    if renamed:
        return f"A and B probably timed other problem sizes: {signs}, and {renamed:,} are renamed"
    if likeness.spread < _TELLING_SPREAD:
        return None
    certainty = "probably" if _is_same_setup(comparison) else "may have"
    return f"A and B {certainty} timed other problem sizes: {signs}"


def _is_same_setup(comparison: Comparison) -> bool:
    """Tell whether GPU and mode agree, as far as both sides state them."""
    a, b = comparison.a, comparison.b
    if a["hardware"] and b["hardware"] and a["hardware"] != b["hardware"]:
        return False
    if a["mode"] and b["mode"]:
        return a["mode"] == b["mode"]
    return True


def _describe_result(comparison: Comparison, overall: GroupRatio) -> str:
    # Every figure here is a median, so that none seems to contradict another.
    outliers = by_medians(overall["median"], comparison.by_medians, comparison.threshold)
    headline = _headline(comparison, overall, is_shift=comparison.shifted and not outliers)
    figures = (
        f"Over {count(overall['matched'], 'problem')}, B/A has median {times(overall['median'])}; "
        f"{spread(overall['p05'], overall['p95'])}."
    )
    return f"{headline}{outliers}. {figures}"


def _headline(comparison: Comparison, overall: GroupRatio, *, is_shift: bool) -> str:
    bound = 1 + comparison.threshold
    by_duration = _disagreement_by_duration(comparison)
    if by_duration and not _suspected_mismatch(comparison):
        return f"Which is faster depends on how long a problem takes: B/A has median {by_duration}"
    if not 1 / bound <= overall["median"] <= bound:
        shift = ", a file-wide shift" if is_shift else ""
        return f"B is {change(overall['median'])} than A at the median{shift}"
    if 1 / bound <= overall["p05"] and overall["p95"] <= bound:
        if _is_same_setup(comparison):
            return "A and B read as the same machine"
        return "A and B are equally fast"
    ratios = comparison.deviations["ratio"]
    faster = int((ratios < 1 / bound).sum())
    slower = int((ratios > bound).sum())
    return (
        f"B is about as fast as A at the median, but over {comparison.threshold * 100:g}% "
        f"faster on {count(faster, 'problem')} and that much slower on {slower:,}"
    )


def _disagreement_by_duration(comparison: Comparison) -> str | None:
    """List the median ratio of short and of long problems, if they clearly tell another story."""
    bound = 1 + comparison.threshold
    medians = {
        name: group["median"]
        for name, group in comparison.by_duration.items()
        if group["matched"] >= FEWEST_FOR_A_SHIFT
    }
    directions = {_direction(median, bound) for median in medians.values()}
    if len(directions) < 2 or max(medians.values()) <= min(medians.values()) * bound**2:
        return None
    parts = []
    for name, median in medians.items():
        durations = name if name.startswith("under") else f"of {name}"
        parts.append(f"{median:.2f}x on those {durations}")
    return listed(parts)


def _direction(ratio: float, bound: float) -> str:
    if ratio > bound:
        return "slower"
    if ratio < 1 / bound:
        return "faster"
    return "as fast"
