"""What is known of a GPU from the `hardware` string of a timing entry."""

import re
from functools import lru_cache
from typing import NamedTuple

from etl.core.limits import MIB

UNKNOWN = "unknown"


class _Model(NamedTuple):
    """A GPU model's entry in the table below."""

    vendor: str
    architecture: str
    gigabytes_per_second: int
    cache_mib: int


class Memory(NamedTuple):
    """A GPU's memory bandwidth, and the size of its last-level cache."""

    bytes_per_ms: float
    cache_bytes: int


# Nominal figures. Where a name covers several cards, they are those of the fastest.
_MODELS = {
    "V100": _Model("nvidia", "sm_70", 900, 6),
    "T4": _Model("nvidia", "sm_75", 320, 4),
    "A100": _Model("nvidia", "sm_80", 2039, 40),
    "A800": _Model("nvidia", "sm_80", 2039, 40),
    "A10": _Model("nvidia", "sm_86", 600, 6),
    "A10G": _Model("nvidia", "sm_86", 600, 6),
    "A40": _Model("nvidia", "sm_86", 696, 6),
    "RTX A5000": _Model("nvidia", "sm_86", 768, 6),
    "RTX A6000": _Model("nvidia", "sm_86", 768, 6),
    "RTX 3090": _Model("nvidia", "sm_86", 936, 6),
    "RTX 3090 Ti": _Model("nvidia", "sm_86", 1008, 6),
    "L4": _Model("nvidia", "sm_89", 300, 48),
    "L40": _Model("nvidia", "sm_89", 864, 96),
    "L40S": _Model("nvidia", "sm_89", 864, 96),
    "RTX 4070 Ti SUPER": _Model("nvidia", "sm_89", 672, 48),
    "RTX 4090": _Model("nvidia", "sm_89", 1008, 72),
    "RTX 6000 Ada": _Model("nvidia", "sm_89", 960, 96),
    "RTX 6000 Ada Generation": _Model("nvidia", "sm_89", 960, 96),
    "H20": _Model("nvidia", "sm_90", 4800, 60),
    "H100": _Model("nvidia", "sm_90", 3350, 50),
    "H800": _Model("nvidia", "sm_90", 3350, 50),
    "H200": _Model("nvidia", "sm_90", 4800, 50),
    "GH200": _Model("nvidia", "sm_90", 4900, 60),
    "B200": _Model("nvidia", "sm_100", 8000, 126),
    "GB200": _Model("nvidia", "sm_100", 8000, 126),
    "RTX 5090": _Model("nvidia", "sm_120", 1792, 96),
    "MI250": _Model("amd", "gfx90a", 3277, 16),
    "MI250X": _Model("amd", "gfx90a", 3277, 16),
    "MI250X/MI250": _Model("amd", "gfx90a", 3277, 16),
    "MI300X": _Model("amd", "gfx942", 5300, 256),
    "MI325X": _Model("amd", "gfx942", 6000, 256),
    "MI350X": _Model("amd", "gfx950", 8000, 256),
    "MI355X": _Model("amd", "gfx950", 8000, 256),
}
_VARIANT_BANDWIDTHS = {
    ("A100", "40GB"): 1555,
    ("A800", "40GB"): 1555,
    ("H100", "PCIe"): 2039,
    ("H800", "PCIe"): 2039,
    ("H100", "NVL"): 3938,
    ("H800", "NVL"): 3938,
}
_VENDORS = {"nvidia": "nvidia", "tesla": "nvidia", "amd": "amd"}

# The longest name is tried first, so that "RTX 3090 Ti" is not read as a form of "RTX 3090".
_KNOWN = (
    "(?P<product>(?:(?:NVIDIA|Tesla|GeForce|AMD|Instinct) )*"
    f"(?P<model>{'|'.join(sorted(_MODELS, key=len, reverse=True))}))"
    "(?:(?P<separator>[ -])(?P<form>.+))?"
)
# These share a desktop card's number, and are another chip.
_PORTABLE = r"(?i)laptop|mobile|notebook|max-q"
_NON_CUDA_DEVICE = r"cpu|mps|xla|xpu|npu|hpu|musa|mlu|tpu"
_NON_CUDA_HARDWARE = (
    r"(?i)\b(tpu|cpu|npu|xpu|mps|mtt|apple|intel|xeon|epyc|ascend|gaudi|trainium)(?![a-uw-z])"
)


def profile(hardware: str) -> dict[str, str]:
    """Describe a GPU as the `hardware` of an environment's manifest."""
    match = _match_known_gpu(hardware)
    if match is None:
        return {"vendor": _named_vendor(hardware), "product": hardware, "architecture": UNKNOWN}
    model = _MODELS[match["model"]]
    described = {"vendor": model.vendor, "product": hardware, "architecture": model.architecture}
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
    """Look up a GPU's bandwidth and cache.

    An unknown GPU gets twice the best bandwidth and the largest cache, so that its timings are
    never wrongly doubted.
    """
    match = _match_known_gpu(hardware or "")
    if match is None:
        gigabytes_per_second = 2 * max(model.gigabytes_per_second for model in _MODELS.values())
        cache_mib = max(model.cache_mib for model in _MODELS.values())
    else:
        gigabytes_per_second = _bandwidth(match["model"], match["form"] or "")
        cache_mib = _MODELS[match["model"]].cache_mib
    return Memory(bytes_per_ms=gigabytes_per_second * 1e6, cache_bytes=cache_mib * MIB)


def lacks_cuda(hardware: str | None, device: str | None) -> bool:
    """Tell whether an entry names a device that CUDA events cannot time.

    PyTorch calls AMD's GPUs `cuda` too, and times them with the same events.
    """
    if device and re.match(_NON_CUDA_DEVICE, device.lower()):
        return True
    return re.search(_NON_CUDA_HARDWARE, hardware or "") is not None


def _match_known_gpu(hardware: str) -> re.Match[str] | None:
    """Split a known GPU's name into `product`, `model`, `separator` and `form`."""
    if re.search(_PORTABLE, hardware):
        return None
    return re.fullmatch(_KNOWN, hardware)


def _named_vendor(hardware: str) -> str:
    for word in re.findall(r"[a-z]+", hardware.lower()):
        if word in _VENDORS:
            return _VENDORS[word]
    return UNKNOWN


def _bandwidth(model: str, form: str) -> int:
    """Look up gigabytes per second, for the variant that `form` names if there is one."""
    for (variant_model, mark), gigabytes_per_second in _VARIANT_BANDWIDTHS.items():
        if variant_model == model and mark in form:
            return gigabytes_per_second
    return _MODELS[model].gigabytes_per_second
