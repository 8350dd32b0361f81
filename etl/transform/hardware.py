"""What is known of a GPU from the `hardware` string of a timing entry.

Figures serve as limits that no timing can beat. So where a name leaves a choice, the highest
figure is the safe one.
"""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from etl.core.limits import MIB
from etl.transform.gpu_names import is_same_gpu, model_words, name_words
from etl.transform.gpu_table import Card, all_cards, cards_by_model

UNKNOWN = "unknown"


class Memory(NamedTuple):
    """A GPU's memory bandwidth, and the size of its last-level cache."""

    bytes_per_ms: float
    cache_bytes: int


_VENDORS = {"nvidia": "nvidia", "tesla": "nvidia", "amd": "amd"}
# These share a desktop card's number, and are another chip.
_PORTABLE = r"(?i)laptop|mobile|notebook|max[ -]q(?! workstation)"
_MIG_SLICE = r"\bmig (?:\d+c )?(?P<units>[1-7])g \d+gb"
# A card has four or seven MIG units, and no unit gets over a quarter of its bandwidth or cores.
_LARGEST_SHARE_OF_A_MIG_UNIT = 1 / 4
_FIRST_WITH_TF32 = 80
_NON_CUDA_DEVICE = r"cpu|mps|xla|xpu|npu|hpu|musa|mlu|tpu"
_NON_CUDA_HARDWARE = (
    r"(?i)\b(tpu|cpu|npu|xpu|mps|mtt|apple|intel|xeon|epyc|ascend|gaudi|trainium)(?![a-uw-z])"
)


def profile(hardware: str) -> dict[str, str]:
    """Describe a GPU as the `hardware` of an environment's manifest.

    A MIG slice's size stays in the description, so a slice never shares its card's environment.
    """
    match = _match_known_gpu(hardware)
    if match is None:
        return {"vendor": _named_vendor(hardware), "product": hardware, "architecture": UNKNOWN}
    card = cards_by_model()[match["model"]][0]
    described = {"vendor": card.vendor, "product": hardware, "architecture": card.architecture}
    form = match["form"]
    if form:
        # Splitting loses the separator, so only the usual one splits: "A100-SXM4-80GB",
        # "H100 PCIe". Two strings then never share a profile.
        usual_separator = "-" if "-" in form else " "
        if match["separator"] == usual_separator:
            described["product"] = match["product"]
            described["formFactor"] = form
    return described


@lru_cache(maxsize=256)
def memory(hardware: str | None) -> Memory:
    """Look up the most bandwidth and cache that a GPU of this name can have.

    An unknown GPU gets twice the best bandwidth and the largest cache, so that its timings are
    never wrongly doubted.
    """
    cards = _possible_cards(hardware or "")
    if cards:
        factor = _largest_share_of_card(hardware or "")
    else:
        cards = all_cards()
        factor = 2
    gigabytes_per_second = factor * max(card.gigabytes_per_second for card in cards)
    cache_mib = max(card.cache_mib for card in cards)
    return Memory(bytes_per_ms=gigabytes_per_second * 1e6, cache_bytes=cache_mib * MIB)


@lru_cache(maxsize=256)
def fp32_peak(hardware: str | None) -> float | None:
    """Look up the most TFLOPS that a GPU of this name does without tensor cores, if known."""
    cards = _possible_cards(hardware or "")
    peaks = [card.fp32_tflops for card in cards if card.fp32_tflops]
    if not cards or len(peaks) < len(cards):
        return None
    return max(peaks) * _largest_share_of_card(hardware or "")


def is_known(hardware: str | None) -> bool:
    """Tell whether the GPU table has figures for a GPU of this name."""
    return bool(_possible_cards(hardware or ""))


def has_tf32_cores(hardware: str | None) -> bool | None:
    """Tell whether an NVIDIA GPU is from sm_80 on. Of any other GPU, that is not known."""
    cards = _possible_cards(hardware or "")
    if not (cards and cards[0].architecture.startswith("sm_")):
        return None
    return int(cards[0].architecture.removeprefix("sm_")) >= _FIRST_WITH_TF32


def describe_card(hardware: str) -> str:
    """Say what tells a GPU from its namesakes, or nothing if the table does not tell."""
    cards = _possible_cards(hardware)
    if len(cards) == 1 and is_same_gpu(hardware, cards[0].name):
        bandwidth = f"Its memory moves {cards[0].gigabytes_per_second:,} GB a second."
        return f"{cards[0].description} {bandwidth}".lstrip()
    if len(cards) > 1 and is_same_gpu(hardware, cards[0].model):
        return f"This name covers several cards, and does not say which {cards[0].model} it is."
    return ""


def model_of(hardware: str) -> str | None:
    """Name the model that a GPU shares with its namesakes, such as `H100`, if the table has it."""
    cards = _possible_cards(hardware)
    return cards[0].model if cards else None


def lacks_cuda(hardware: str | None, device: str | None) -> bool:
    """Tell whether an entry names a device that CUDA events cannot time.

    PyTorch calls AMD's GPUs `cuda` too, and times them with the same events.
    """
    if device and re.match(_NON_CUDA_DEVICE, device.lower()):
        return True
    return re.search(_NON_CUDA_HARDWARE, hardware or "") is not None


@cache
def _known_names() -> re.Pattern[str]:
    # The longest model is tried first, so that "RTX 3090 Ti" is not read as a form of "RTX 3090".
    models = "|".join(map(re.escape, sorted(cards_by_model(), key=len, reverse=True)))
    return re.compile(
        f"(?P<product>(?:(?:NVIDIA|Tesla|GeForce|AMD|Instinct) )*(?P<model>{models}))"
        "(?:(?P<separator>[ -])(?P<form>.+))?"
    )


def _match_known_gpu(hardware: str) -> re.Match[str] | None:
    """Split a name into `product`, `model`, `separator` and `form`, as manifests fix that."""
    match = _known_names().fullmatch(hardware)
    if match is None or not match["form"]:
        return match
    return match if _is_form_of(match["model"], " ".join(name_words(match["form"]))) else None


@lru_cache(maxsize=256)
def _possible_cards(hardware: str) -> list[Card]:
    """List the cards that a name may mean: all of its model, unless it names a variant."""
    words = model_words(hardware)
    fitting = [model for model in cards_by_model() if set(name_words(model)).issubset(words)]
    if not fitting:
        return []
    model = max(fitting, key=len)
    form = " ".join(word for word in words if word not in name_words(model))
    if form and not _is_form_of(model, form):
        return []
    return _cards_named(model, form) or cards_by_model()[model]


def _is_form_of(model: str, form: str) -> bool:
    """Tell whether a model with these further words is still that model."""
    if re.search(_PORTABLE, form):
        return False
    takes_any = any(card.other_variants for card in cards_by_model()[model])
    return takes_any or bool(_cards_named(model, form))


def _cards_named(model: str, form: str) -> list[Card]:
    """Pick the model's cards whose variant `form` names most fully."""
    cards = cards_by_model()[model]
    # The "40gb" of a slice is not the memory of its card.
    words = set(re.sub(_MIG_SLICE, "", form).split())
    if not words:
        return [card for card in cards if not card.variant]
    named = [card for card in cards if card.variant and words.issuperset(name_words(card.variant))]
    most_words = max((len(name_words(card.variant)) for card in named), default=0)
    return [card for card in named if len(name_words(card.variant)) == most_words]


def _largest_share_of_card(hardware: str) -> float:
    """Return 1 for a whole card, and the most that a MIG slice can have of its card."""
    mig_slice = re.search(_MIG_SLICE, " ".join(name_words(hardware)))
    if mig_slice is None:
        return 1
    return min(1, int(mig_slice["units"]) * _LARGEST_SHARE_OF_A_MIG_UNIT)


def _named_vendor(hardware: str) -> str:
    for word in re.findall(r"[a-z]+", hardware.lower()):
        if word in _VENDORS:
            return _VENDORS[word]
    return UNKNOWN
