"""Tells which names mean one GPU, and which GPUs a user's name for one may mean."""

import re
from collections.abc import Iterable
from functools import lru_cache

from etl.errors import UsageError

_BRANDS = {"nvidia", "tesla", "geforce", "amd", "instinct"}
# Each of these words makes another card of the same number.
_VARIANTS = {"d", "ti", "super", "laptop", "mobile", "notebook", "max", "mig"}
_JOINED = re.compile(r"(?<=rtx|gtx|sxm)(?=\d)|(?<=\d{4})(?=[a-z])")


@lru_cache(maxsize=1024)
def name_words(name: str) -> tuple[str, ...]:
    """Split a GPU's name into words, whatever its case and punctuation."""
    return tuple(re.findall(r"[^\W_]+", _JOINED.sub(" ", name.casefold())))


def model_words(name: str) -> list[str]:
    """List a name's words without its brands. A name without a number has nothing else to go by."""
    words = name_words(name)
    has_number = any(letter.isdigit() for letter in name)
    return [word for word in words if word not in _BRANDS or not has_number]


@lru_cache(maxsize=1024)
def gpu_key(name: str | None) -> str:
    """Identify a GPU. Two names mean one GPU if, and only if, their keys are equal."""
    return " ".join(sorted(model_words(name or ""))) or name or ""


def is_same_gpu(a: str | None, b: str | None) -> bool:
    """Tell whether two names are both known, and mean one GPU."""
    return bool(a and b) and gpu_key(a) == gpu_key(b)


def gpu_models(gpus: Iterable[str]) -> list[str]:
    """List each GPU once, by the first of its names in the alphabet."""
    by_key: dict[str, str] = {}
    for gpu in sorted(gpus):
        by_key.setdefault(gpu_key(gpu), gpu)
    return list(by_key.values())


def short_gpu(name: str) -> str:
    """Drop the brands from a GPU's name, as people say it."""
    return name.removeprefix("NVIDIA ").removeprefix("GeForce ").removeprefix("Tesla ")


def gpus_named(name: str, known: Iterable[str]) -> list[str]:
    """List the known GPUs that have every word of the name, each in all its spellings.

    A GPU's full name, with its vendor, means that GPU alone. A variant that the name does not ask
    for, such as a laptop's, fits only if nothing else does.
    """
    written = set(name_words(name))
    if not written:
        raise UsageError(f"'{name}' names no GPU. Write a name such as 4090 or 'h100 pcie'.")
    gpus = sorted(set(known))
    exact = [gpu for gpu in gpus if is_same_gpu(gpu, name)]
    if exact and written & _BRANDS:
        return exact
    wanted = written - _BRANDS or written
    fitting = [gpu for gpu in gpus if wanted.issubset(name_words(gpu))]
    plain = [gpu for gpu in fitting if not (set(name_words(gpu)) - wanted) & _VARIANTS]
    return plain or fitting
