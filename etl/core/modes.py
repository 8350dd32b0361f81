"""Modes, such as eager or compiled: read from the names of timing files, and named for people."""

from collections.abc import Collection, Iterable
from itertools import takewhile

from etl.core.setup import NOT_COMPILED, Setup
from etl.core.text import match_name, slug

EAGER = "torch"
COMPILED = "torch-compile-inductor"
_COMPILE_PREFIX = "torch-compile-"
_FILE_PREFIX = "baseline_time"
_INDUCTOR_PREFIX = "torch_compile_inductor_"
_USUAL_WORDS = {
    "torch",
    "compile",
    "inductor",
    "default",
    "cudagraphs",
    "max",
    "autotune",
    "no",
    "reduce",
    "overhead",
}
_TITLES = {
    EAGER: "PyTorch eager",
    COMPILED: "torch.compile (inductor)",
    "torch-compile-cudagraphs": "torch.compile (cudagraphs)",
}


def _mode_as_written(file: str) -> str | None:
    """Return the MODE of `baseline_time_MODE.json`, or None for another kind of name."""
    if file == f"{_FILE_PREFIX}.json":
        return EAGER
    if file.startswith(f"{_FILE_PREFIX}_") and file.endswith(".json"):
        return file.removeprefix(f"{_FILE_PREFIX}_").removesuffix(".json")
    return None


def mode_key(written: str) -> str:
    """Normalise a mode, as a file's name or a user writes it, to the key that is stored."""
    key = slug(written)
    return COMPILED if key == f"{COMPILED}-default" else key


def usual_mode(mode: str) -> str:
    """Give the mode that a stored key stands for. A file's name may say `eager` for `torch`."""
    return EAGER if mode == "eager" else mode


def full_mode(written: str) -> str:
    """Give the key of a mode that a user typed, who may write `eager` or a `short_mode`."""
    key = mode_key(written)
    is_short = key.partition("-")[0] == "inductor" or key == "cudagraphs"
    return mode_key(_COMPILE_PREFIX + key) if is_short else usual_mode(key)


def short_mode(mode: str) -> str:
    """Drop `torch-compile-` from a mode, if `full_mode` can restore it."""
    short = mode.removeprefix(_COMPILE_PREFIX)
    return short if full_mode(short) == mode else mode


def modes_named(written: str, known: Collection[str]) -> list[str]:
    """List the known keys of the mode that a user means, the one that was typed first.

    Raises UnknownNameError if there is none.
    """
    typed = mode_key(written)
    meant = usual_mode(typed) if typed in known else full_mode(written)
    keys = {key for key in known if usual_mode(key) == meant}
    return sorted(keys, key=lambda key: key != typed) or [match_name("mode", written, known)]


def file_mode(file: str) -> str:
    """Read the mode from a timing file's name. Return "" if the name does not tell."""
    return mode_key(_mode_as_written(file) or "")


def stated_mode(setup: Setup) -> str:
    """Read the mode from a setup's compile keys. Return "" if they do not tell."""
    if setup.compile_backend is None:
        return ""
    if setup.compile_backend == NOT_COMPILED:
        return EAGER
    setting = "" if setup.compile_mode in (None, "default") else setup.compile_mode
    return mode_key(f"{_COMPILE_PREFIX}{setup.compile_backend} {setting}")


def without_suffix(mode: str) -> str:
    """Give the usual mode that a key starts with: `torch-new` and `l4` are taken to be eager."""
    usual = takewhile(_USUAL_WORDS.__contains__, full_mode(mode).split("-"))
    return full_mode("-".join(usual)) or EAGER


def contradicts(named: str, stated: str) -> bool:
    """Tell whether a file's name gives another mode than its setup. An odd name gives none."""
    meant = full_mode(named)
    if not (named and stated and _USUAL_WORDS.issuperset(meant.split("-"))):
        return False
    return stated == EAGER if meant == "torch-compile" else stated != meant


def mode_title(mode: str, file: str) -> str:
    """Name a mode for a manifest's title. An unusual mode keeps its file's spelling."""
    if mode in _TITLES:
        return _TITLES[mode]
    written = mode
    if file_mode(file) == mode:
        written = _mode_as_written(file) or mode
    if written.replace("-", "_").startswith(_INDUCTOR_PREFIX):
        setting = written[len(_INDUCTOR_PREFIX) :]
        return f"torch.compile (inductor, {setting})"
    return written


def interface(mode: str) -> str:
    """Spell a mode as the `callable.interface` of a manifest, which must start with a letter."""
    if mode == EAGER:
        return "torch_eager"
    spelled = mode.replace("-", "_")
    return spelled if spelled[:1].isalpha() else f"mode_{spelled}"


def strip_names_from_mode(mode: str, names: Iterable[str]) -> str | None:
    """Take the words of these host or GPU names out of a mode: `torch-h100` becomes `torch`.

    Returns None if the mode has no such word, or if what is left is no usual mode.
    """
    if not mode:
        return None
    name_words: set[str] = set()
    for name in names:
        name_words.update(slug(name).split("-"))
    name_words -= _USUAL_WORDS
    words = mode.split("-")
    kept = [word for word in words if word not in name_words]
    if kept == words or not _USUAL_WORDS.issuperset(kept):
        return None
    return full_mode("-".join(kept)) or EAGER
