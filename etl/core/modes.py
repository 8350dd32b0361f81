"""Modes, such as eager or compiled: read from the names of timing files, and named for people."""

from collections.abc import Collection, Iterable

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


def full_mode(written: str) -> str:
    """Normalise a mode as `mode_key` does, and expand the short names of `short_mode`."""
    key = mode_key(written)
    is_short = key.partition("-")[0] == "inductor" or key == "cudagraphs"
    return mode_key(_COMPILE_PREFIX + key) if is_short else key


def short_mode(mode: str) -> str:
    """Drop `torch-compile-` from a mode, if `full_mode` can restore it."""
    short = mode.removeprefix(_COMPILE_PREFIX)
    return short if full_mode(short) == mode else mode


def match_mode(written: str, known: Collection[str]) -> str:
    """Find the known mode that a user means, or raise UnknownNameError."""
    wanted = mode_key(written)
    if wanted not in known:
        wanted = full_mode(written) or written
    return match_name("mode", wanted, known)


def file_mode(file: str) -> str:
    """Read the mode from a timing file's name. Return "" if the name does not tell."""
    return mode_key(_mode_as_written(file) or "")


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
    """Spell a mode as the `callable.interface` of an implementation's manifest."""
    return "torch_eager" if mode == EAGER else mode.replace("-", "_")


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


def choose_mode(written: str, stored: set[str]) -> str:
    """Find the stored mode that a user means. Eager is known even to a store without it."""
    if written.casefold() == "eager":
        return EAGER
    return match_mode(written, stored | {EAGER})
