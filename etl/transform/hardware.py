"""The `hardware` string of a timing entry as an environment's hardware profile."""

import re

UNKNOWN = "unknown"

_ARCHITECTURES = {
    ("nvidia", "sm_70"): ["V100"],
    ("nvidia", "sm_75"): ["T4"],
    ("nvidia", "sm_80"): ["A100", "A800"],
    ("nvidia", "sm_86"): ["A10", "A10G", "RTX A5000", "RTX A6000", "RTX 3090", "RTX 3090 Ti"],
    ("nvidia", "sm_89"): [
        "L4",
        "L40S",
        "RTX 4070 Ti SUPER",
        "RTX 4090",
        "RTX 6000 Ada",
        "RTX 6000 Ada Generation",
    ],
    ("nvidia", "sm_90"): ["H100", "H200", "GH200"],
    ("nvidia", "sm_100"): ["B200"],
    ("nvidia", "sm_120"): ["RTX 5090"],
    ("amd", "gfx90a"): ["MI250", "MI250X", "MI250X/MI250"],
    ("amd", "gfx942"): ["MI300X"],
}
_MODELS = {model: key for key, models in _ARCHITECTURES.items() for model in models}
_VENDORS = {"nvidia": "nvidia", "tesla": "nvidia", "amd": "amd"}

_KNOWN = (
    "(?P<product>(?:(?:NVIDIA|Tesla|GeForce|AMD|Instinct) )*"
    f"(?P<model>{'|'.join(sorted(_MODELS, key=len, reverse=True))}))"
    "(?:(?P<separator>[ -])(?P<form>.+))?"
)


def profile(hardware: str) -> dict[str, str]:
    known = re.fullmatch(_KNOWN, hardware)
    if known is None:
        words = re.findall(r"[a-z]+", hardware.lower())
        vendor = next((_VENDORS[word] for word in words if word in _VENDORS), UNKNOWN)
        return {"vendor": vendor, "product": hardware, "architecture": UNKNOWN}
    vendor, architecture = _MODELS[known["model"]]
    found = {"vendor": vendor, "product": hardware, "architecture": architecture}
    # Splitting loses the separator, so only the usual one splits: "A100-SXM4-80GB", "H100 PCIe".
    # Two strings then never share a profile.
    if (form := known["form"]) and known["separator"] == ("-" if "-" in form else " "):
        found |= {"product": known["product"], "formFactor": form}
    return found
