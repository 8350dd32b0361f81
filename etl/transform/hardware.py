"""What is known of a GPU from the `hardware` string of a timing entry."""

import re
from functools import lru_cache
from typing import NamedTuple

from etl.core.limits import MIB

UNKNOWN = "unknown"


class _Model(NamedTuple):
    vendor: str
    architecture: str
    gigabytes_per_second: int
    cache_mib: int


class Memory(NamedTuple):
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

_KNOWN = (
    "(?P<product>(?:(?:NVIDIA|Tesla|GeForce|AMD|Instinct) )*"
    f"(?P<model>{'|'.join(sorted(_MODELS, key=len, reverse=True))}))"
    "(?:(?P<separator>[ -])(?P<form>.+))?"
)
# These share a desktop card's number, and are another chip.
_PORTABLE = r"(?i)laptop|mobile|notebook|max-q"
_NO_CUDA = (
    r"(?i)\b(tpu|cpu|npu|xpu|mps|mtt|apple|intel|xeon|epyc|ascend|gaudi|trainium)(?![a-uw-z])"
)


def profile(hardware: str) -> dict[str, str]:
    """The hardware of an environment."""
    known = _recognised(hardware)
    if known is None:
        words = re.findall(r"[a-z]+", hardware.lower())
        vendor = next((_VENDORS[word] for word in words if word in _VENDORS), UNKNOWN)
        return {"vendor": vendor, "product": hardware, "architecture": UNKNOWN}
    model = _MODELS[known["model"]]
    found = {"vendor": model.vendor, "product": hardware, "architecture": model.architecture}
    # Splitting loses the separator, so only the usual one splits: "A100-SXM4-80GB", "H100 PCIe".
    # Two strings then never share a profile.
    if (form := known["form"]) and known["separator"] == ("-" if "-" in form else " "):
        found |= {"product": known["product"], "formFactor": form}
    return found


@lru_cache(maxsize=256)
def memory(hardware: str | None) -> Memory:
    """An unknown GPU is given twice the best bandwidth, so that it is never wrongly doubted."""
    known = _recognised(hardware or "")
    if known is None:
        fastest = max(model.gigabytes_per_second for model in _MODELS.values())
        return Memory(2 * fastest * 1e6, max(model.cache_mib for model in _MODELS.values()) * MIB)
    model = _MODELS[known["model"]]
    variants = (
        bandwidth
        for (name, mark), bandwidth in _VARIANT_BANDWIDTHS.items()
        if name == known["model"] and mark in (known["form"] or "")
    )
    return Memory(next(variants, model.gigabytes_per_second) * 1e6, model.cache_mib * MIB)


def lacks_cuda(hardware: str | None, device: str | None) -> bool:
    """PyTorch calls AMD's GPUs `cuda` too, and times them with the same events."""
    other_device = re.match(r"cpu|mps|xla|xpu|npu|hpu|musa|mlu|tpu", (device or "").lower())
    return bool(other_device or re.search(_NO_CUDA, hardware or ""))


def _recognised(hardware: str) -> re.Match[str] | None:
    return None if re.search(_PORTABLE, hardware) else re.fullmatch(_KNOWN, hardware)
