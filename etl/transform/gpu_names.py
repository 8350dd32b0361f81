"""Tells which names mean one GPU, and which GPUs a user's name for one may mean."""

import re
from collections.abc import Collection, Iterable
from functools import cache, lru_cache

from etl.errors import UsageError
from etl.transform.gpu_table import all_cards

BRANDS = {"nvidia", "tesla", "geforce", "amd", "instinct"}
# Each of these words makes another card of the same number.
_VARIANTS = {"d", "ti", "super", "laptop", "mobile", "notebook", "max", "mig"}
_JOINED = re.compile(r"(?<=rtx|gtx|sxm)(?=\d)|(?<=\d{4})(?=[a-z])")


@lru_cache(maxsize=1024)
def name_words(name: str) -> tuple[str, ...]:
    """Split a GPU's name into words, whatever its case and punctuation."""
    return tuple(re.findall(r"[^\W_]+", _JOINED.sub(" ", name.casefold())))


def model_words(name: str) -> list[str]:
    """List a name's words without its brands. Another name of a card gives that card's words."""
    words = _without_brands(name)
    return _words_by_other_name().get(frozenset(words), words)


@lru_cache(maxsize=1024)
def gpu_key(name: str | None) -> str:
    """Identify a GPU. Two names mean one GPU if, and only if, their keys are equal."""
    return " ".join(sorted(model_words(name or ""))) or name or ""


def is_same_gpu(a: str | None, b: str | None) -> bool:
    """Tell whether two names are both known, and mean one GPU."""
    return bool(a and b) and gpu_key(a) == gpu_key(b)


def chip_key(name: str | None) -> str:
    """Identify a GPU together with its twin, which is the same chip under another name."""
    return _twin_keys().get(gpu_key(name), gpu_key(name))


def is_same_chip(a: str | None, b: str | None) -> bool:
    """Tell whether two names are both known, and mean one GPU or twins."""
    return bool(a and b) and chip_key(a) == chip_key(b)


def with_twins(gpus: Collection[str]) -> set[str]:
    """Add to these names the twins that they lack."""
    names = {gpu_key(gpu): gpu for gpu in gpus}
    chips = set(map(chip_key, names.values()))
    twins = [card for card in all_cards() if chip_key(card.name) in chips]
    lacking = {f"NVIDIA {card.name}" for card in twins if gpu_key(card.name) not in names}
    return {*gpus, *lacking}


def other_names(name: str) -> list[str]:
    """List the other names in use for a GPU, such as `H100 SXM`."""
    return [
        other for card in all_cards() if is_same_gpu(card.name, name) for other in card.other_names
    ]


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
    written = _typed_words(name)
    if not written:
        raise UsageError(f"'{name}' names no GPU. Write a name such as 4090 or 'h100 pcie'.")
    gpus = sorted(set(known))
    exact = [gpu for gpu in gpus if is_same_gpu(gpu, name)]
    if exact and written & BRANDS:
        return exact
    wanted = written - BRANDS or written
    fitting = [gpu for gpu in gpus if wanted <= {*_typed_words(gpu), *model_words(gpu)}]
    fitting = fitting or [gpu for gpu in gpus if wanted <= words_for(gpu)]
    plain = [gpu for gpu in fitting if not (set(name_words(gpu)) - wanted) & _VARIANTS]
    return plain or fitting


@lru_cache(maxsize=1024)
def words_for(gpu: str) -> set[str]:
    """Give every word that a user's name for a GPU may have, such as `sxm` or `24gb`."""
    cards = [card for card in all_cards() if is_same_gpu(card.name, gpu)]
    names = [gpu, *model_words(gpu), *other_names(gpu), *(card.memory for card in cards)]
    return _typed_words(" ".join(names))


def gpu_words(known: Iterable[str]) -> set[str]:
    """Give the words that GPUs' names are made of, whether or not such a GPU is known."""
    gpus = [*known, *(card.name for card in all_cards())]
    return BRANDS.union(_VARIANTS, *map(words_for, gpus))


def _typed_words(name: str) -> set[str]:
    return set(name_words(re.sub(r"(?i)(?<=\d) (?=gb\b)", "", name)))


def _without_brands(name: str) -> list[str]:
    """Drop the brands, unless the name has no number, and so nothing else to go by."""
    has_number = any(letter.isdigit() for letter in name)
    return [word for word in name_words(name) if word not in BRANDS or not has_number]


@cache
def _words_by_other_name() -> dict[frozenset[str], list[str]]:
    return {
        frozenset(name_words(other)): _without_brands(card.name)
        for card in all_cards()
        for other in card.other_names
    }


@cache
def _twin_keys() -> dict[str, str]:
    return {gpu_key(card.name): gpu_key(card.twin) for card in all_cards() if card.twin}
