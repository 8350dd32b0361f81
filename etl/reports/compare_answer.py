"""The sentences that open a comparison: which side is faster, and why to doubt that."""

from typing import NamedTuple

from etl.analysis.compare import Comparison, GroupRatio
from etl.analysis.pairs import FEWEST_FOR_A_SHIFT
from etl.baselines.agreement import MACHINES_DIFFER_BY, Agreement, is_over_a_tenth
from etl.core.text import count
from etl.reports.phrases import factor, listed, medians_disagree, times_as_fast
from etl.transform.evidence import FEWEST_TIMINGS, OTHER_UNIT_FACTOR
from etl.transform.findings import KINDS
from etl.transform.gpu_names import gpu_key

# Files of one generation are this far apart only when GPUs or modes differ a great deal.
_TELLING_SPREAD = 0.8


class SideNames(NamedTuple):
    """The short names of the two sides. A ratio is the second's time over the first's."""

    first: str
    second: str

    @property
    def both(self) -> str:
        """The two names as a sentence's subject."""
        return f"{self.first} and {self.second}"

    def faster_first(self, ratio: float) -> tuple[str, str]:
        """Order the names by who wins at this ratio."""
        if ratio < 1:
            return self.second, self.first
        return self.first, self.second


def answer(comparison: Comparison, names: SideNames) -> str:
    """Say which side is faster, after anything that must be known before any ratio."""
    reservations = _list_reservations(comparison, names)
    if comparison.overall is None:
        return " ".join([f"No problem can be compared between {names.both}.", *reservations])
    result = _describe_result(comparison, names, comparison.overall)
    if reservations:
        return " ".join([*reservations, "So the following may mislead.", result])
    return result


def joint_warnings(comparison: Comparison, names: SideNames) -> list[str]:
    """List the warnings that concern the two sides together."""
    warnings = []
    if comparison.renamed:
        renamed = count(len(comparison.renamed), "problem has", "problems have")
        warnings.append(
            f"{renamed} different names in {names.both}. So the two were probably timed on "
            "different releases of KernelBench, whose problem sizes may differ."
        )
    mismatch = _suspected_mismatch(comparison, names)
    if mismatch:
        warnings.append(mismatch)
        warnings.append("`kbetl check` tells which problems a file timed, and in which unit.")
    elif not comparison.modules_checked:
        warnings.append(
            "Two files alone do not say which version of the problems each timed. "
            "The comparison assumes the same version."
        )
    first, second = comparison.a["precision"], comparison.b["precision"]
    if first != second:
        warnings.append(
            f"{names.first} states {listed(first) or 'no precision'}, "
            f"and {names.second} states {listed(second) or 'no precision'}."
        )
    if comparison.a["departures"] != comparison.b["departures"]:
        for name, side in (names.first, comparison.a), (names.second, comparison.b):
            if side["departures"]:
                warnings.append(f"The setups differ: {name} was timed with {side['departures']}.")
    return warnings


def _list_reservations(comparison: Comparison, names: SideNames) -> list[str]:
    counts = comparison.counts
    sentences = []
    other_versions = counts["not_comparable"] - comparison.doubted
    if other_versions > counts["matched"]:
        problems = count(other_versions, "problem")
        sentences.append(f"{names.both} timed different versions of {problems}.")
    for name, side in ((names.first, comparison.a), (names.second, comparison.b)):
        for finding in side["findings"]:
            # A file that was bound to the sizes that it timed is as good as any other.
            if finding["kind"] == "other_sizes" and not counts["not_comparable"]:
                continue
            sentences.append(f"{name} {KINDS[finding['kind']].wording}.")
    mismatch = _suspected_mismatch(comparison, names)
    if mismatch:
        sentences.append(mismatch)
    return sentences


def _suspected_mismatch(comparison: Comparison, names: SideNames) -> str | None:
    """Say what the figures of two plain files give away: another unit, or other sizes."""
    distance = comparison.distance
    if distance is None:
        return None
    if distance.fits and distance.offset >= OTHER_UNIT_FACTOR:
        return f"{names.both} are probably not in the same unit, being hundreds of times apart."
    if distance.fits or (distance.spread < _TELLING_SPREAD and not comparison.renamed):
        return None
    is_probable = bool(comparison.renamed) or _is_same_setup(comparison)
    certainty = "probably" if is_probable else "may have"
    return (
        f"{names.both} {certainty} timed different problem sizes, "
        "since they disagree on which problems are slow."
    )


def _is_same_setup(comparison: Comparison) -> bool:
    """Tell whether GPU and mode agree, as far as both sides state them."""
    a, b = comparison.a, comparison.b
    gpus_a, gpus_b = set(map(gpu_key, a["hardware"])), set(map(gpu_key, b["hardware"]))
    if gpus_a and gpus_b and gpus_a != gpus_b:
        return False
    if a["mode"] and b["mode"]:
        return a["mode"] == b["mode"]
    return True


def _describe_result(comparison: Comparison, names: SideNames, overall: GroupRatio) -> str:
    # Every figure here is a median, so that none seems to contradict another.
    sentences = [_headline(comparison, names, overall)]
    by_medians = comparison.by_medians
    if by_medians and medians_disagree(overall["median"], by_medians, comparison.threshold):
        lead = _describe_lead(by_medians, names, comparison.threshold)
        sentences.append(f"Outlying trials distort this. By each problem's median trial, {lead}.")
    if not _suspected_mismatch(comparison, names):
        sentences += _disagreement_by_duration(comparison, names)
    return " ".join(sentences)


def _headline(comparison: Comparison, names: SideNames, overall: GroupRatio) -> str:
    limit = 1 + comparison.threshold
    percent = f"{comparison.threshold * 100:g}%"
    problems = count(overall["matched"], "problem")
    median = overall["median"]
    if factor(median) > limit:
        faster, slower = names.faster_first(median)
        return f"{faster} is {times_as_fast(median)} as {slower}, at the median of {problems}."
    if comparison.agreement.differs and overall["matched"] >= FEWEST_TIMINGS:
        lags = _describe_lags(comparison.agreement, names)
        return f"{names.both} are equally fast at the median, but {lags}."
    if 1 / limit <= overall["p05"] and overall["p95"] <= limit:
        return f"{names.both} are equally fast, within {percent} on nearly all of {problems}."
    ratios = comparison.deviations["ratio"]
    first_wins = int((ratios > limit).sum())
    second_wins = int((ratios < 1 / limit).sum())
    return (
        f"{names.both} are about equally fast, at the median of {problems}. "
        f"{names.first} is over {percent} faster on {count(first_wins, 'problem')}, "
        f"and {names.second} on {second_wins:,}."
    )


def _describe_lags(agreement: Agreement, names: SideNames) -> str:
    """Name each side that is much slower on over a tenth of the problems."""
    lags = [
        f"{name} is over {MACHINES_DIFFER_BY} times slower on {agreement.describe(lag)}"
        for name, lag in ((names.first, agreement.fast), (names.second, agreement.slow))
        if is_over_a_tenth(lag.problems, agreement.shared)
    ]
    return "; and ".join(lags)


def _describe_lead(ratio: float, names: SideNames, threshold: float) -> str:
    if factor(ratio) <= 1 + threshold:
        return "the two are about equally fast"
    faster, _ = names.faster_first(ratio)
    return f"{faster} is {times_as_fast(ratio)}"


def _disagreement_by_duration(comparison: Comparison, names: SideNames) -> list[str]:
    """Say who wins on short and on long problems, if those clearly tell different stories."""
    limit = 1 + comparison.threshold
    medians = {
        durations: group["median"]
        for durations, group in comparison.by_duration.items()
        if group["matched"] >= FEWEST_FOR_A_SHIFT
    }
    directions = {(median > limit, median < 1 / limit) for median in medians.values()}
    if len(directions) < 2 or max(medians.values()) <= min(medians.values()) * limit**2:
        return []
    sentences = ["But the result depends on how long a problem takes."]
    for durations, median in medians.items():
        lead = _describe_lead(median, names, comparison.threshold)
        sentences.append(f"On problems that take {durations}, {lead}.")
    return sentences
