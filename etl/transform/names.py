"""Families, names and titles, all from file and host names."""

import difflib
import hashlib
from functools import lru_cache

from etl.core.text import shorten

# What a word must contain, in order of precedence. ^ and $ stand for the word's ends.
_FAMILIES = {
    "attention": "attention",
    "layernorm": "layernorm",
    "rmsnorm": "rmsnorm",
    "groupnorm": "groupnorm",
    "batchnorm": "batchnorm",
    "instancenorm": "instancenorm",
    "normalization": "norm",
    "gemm": "matmul matrix gemm linear ^bmm$ ^mm$",
    "conv": "conv",
    "softmax": "softmax",
    "pooling": "pool",
    "cross-entropy": "crossentropy",
    "kl-divergence": "^kl",
    "cosine-similarity-loss": "cosine",
    "loss": "loss mse hinge huber triplet smoothl1",
    "scan": "cumsum cumprod scan exclusive",
    "reduction": "^sum$ ^mean$ ^max$ ^min$ ^argmax$ ^argmin$ ^product$ ^reduction$ ^reduce$",
    "activation": "elu sigmoid tanh swish silu softplus softsign mish swiglu geglu",
}
_MARKS = [(mark, name) for name, marks in _FAMILIES.items() for mark in marks.split()]
_PROVIDERS = {
    "_modal": "Modal",
    "_lambdalabs": "Lambda Labs",
    "_together": "Together.ai",
    "_matx3": "Stanford matx3",
}
_NAME_LENGTH = 100
_TITLE_LENGTH = 200
# Of upstream's twelve renames, ten are over 0.7 alike, and two under 0.4.
_LEAST_LIKENESS = 0.5


@lru_cache(maxsize=4096)
def family(level: str, problem: str) -> str:
    """Classify a problem by the first word of its title that names a family.

    The numbered levels other than 1 and 2 hold whole models.
    """
    number = level.removeprefix("level").lstrip("0")
    if number.isdecimal() and number not in ("1", "2"):
        return "model"
    for word in problem_title(problem).lower().split():
        for mark, name in _MARKS:
            if mark in f"^{word}$":
                return name
    return "other"


@lru_cache(maxsize=4096)
def problem_title(problem: str) -> str:
    """Turn a problem's file name into words, without its number."""
    words = [word for word in problem.removesuffix(".py").split("_") if word]
    if len(words) > 1 and words[0].isdecimal():
        words = words[1:]
    return " ".join(words)


def are_unrelated(problem: str, other: str) -> bool:
    """Tell two problems' file names from two spellings of one, or one with a step dropped."""
    titles = problem_title(problem).casefold(), problem_title(other).casefold()
    return difflib.SequenceMatcher(None, *titles).ratio() < _LEAST_LIKENESS


def provider(host: str) -> str:
    """Name the provider that a host's name ends in, or else return the host's name."""
    for ending, name in _PROVIDERS.items():
        if host.lower().endswith(ending):
            return name
    return host


def metadata(own_slug: str, title: str) -> dict[str, str]:
    """Build a manifest's name and title, each cut to the length that the format allows."""
    name = f"kernelbench-{own_slug}"
    if len(name) > _NAME_LENGTH:
        # The hash keeps apart long names that start alike.
        ending = "-" + hashlib.sha256(name.encode()).hexdigest()[:8]
        name = name[: _NAME_LENGTH - len(ending)] + ending
    return {"name": name, "title": shorten(title, _TITLE_LENGTH)}
