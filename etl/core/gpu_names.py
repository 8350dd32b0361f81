"""Matches the name that a user gives a GPU to the names in timing files."""

import re
from collections.abc import Iterable
from functools import lru_cache

from etl.errors import UsageError

_BRANDS = {"nvidia", "tesla", "geforce", "amd", "instinct"}
# Each of these words makes another card of the same number.
_VARIANTS = {"d", "ti", "super", "laptop", "mobile", "notebook", "max", "mig"}
_JOINED = re.compile(r"(?<=rtx|gtx|sxm)(?=\d)|(?<=\d{4})(?=[a-z])")


def gpus_named(name: str, known: Iterable[str]) -> list[str]:
    """List the known GPUs that have every word of the name.

    A GPU's full name, with its vendor, means that GPU alone. A variant that the name does not ask
    for, such as a laptop's, fits only if nothing else does.
    """
    written = _words(name)
    if not written:
        raise UsageError(f"'{name}' names no GPU. Write a name such as 4090 or 'h100 pcie'.")
    gpus = sorted(set(known))
    exact = [gpu for gpu in gpus if _words(gpu) == written]
    if exact and written & _BRANDS:
        return exact
    wanted = written - _BRANDS or written
    fitting = [gpu for gpu in gpus if wanted <= _words(gpu)]
    plain = [gpu for gpu in fitting if not (_words(gpu) - wanted) & _VARIANTS]
    return plain or fitting


def gpu_models(gpus: Iterable[str]) -> list[str]:
    """List each model once, where names differ only in case and punctuation."""
    by_words: dict[frozenset[str], str] = {}
    for gpu in sorted(gpus):
        by_words.setdefault(_words(gpu), gpu)
    return list(by_words.values())


@lru_cache(maxsize=256)
def model_key(name: str) -> str:
    """Reduce a GPU's name to its words, whatever its case and punctuation."""
    return " ".join(re.findall(r"[^\W_]+", _JOINED.sub(" ", name.casefold())))


def _words(name: str) -> frozenset[str]:
    return frozenset(model_key(name).split())
