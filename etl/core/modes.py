"""Timing file names as modes."""

from collections.abc import Collection, Iterable

from etl.core.text import match_name, slug

EAGER = "torch"
COMPILED = "torch-compile-inductor"
_COMPILE = "torch-compile-"
_PREFIX = "baseline_time"
_INDUCTOR = "torch_compile_inductor_"
_USUAL_WORDS = {
    *("torch", "compile", "inductor", "default", "cudagraphs"),
    *("max", "autotune", "no", "reduce", "overhead"),
}
_TITLES = {
    EAGER: "PyTorch eager",
    COMPILED: "torch.compile (inductor)",
    "torch-compile-cudagraphs": "torch.compile (cudagraphs)",
}


def _written(file: str) -> str | None:
    if file == f"{_PREFIX}.json":
        return EAGER
    if file.startswith(f"{_PREFIX}_") and file.endswith(".json"):
        return file[len(_PREFIX) + 1 : -len(".json")]
    return None


def mode_key(written: str) -> str:
    """The key for a mode as a file's name or a user writes it."""
    key = slug(written)
    return COMPILED if key == f"{COMPILED}-default" else key


def full_mode(written: str) -> str:
    """As `mode_key`, for a user who may also write the short names that `short_mode` gives."""
    key = mode_key(written)
    is_short = key.partition("-")[0] == "inductor" or key == "cudagraphs"
    return mode_key(_COMPILE + key) if is_short else key


def short_mode(mode: str) -> str:
    short = mode.removeprefix(_COMPILE)
    return short if full_mode(short) == mode else mode


def match_mode(written: str, known: Collection[str]) -> str:
    key = mode_key(written)
    return match_name("mode", key if key in known else full_mode(written) or written, known)


def file_mode(file: str) -> str:
    """Empty when the file's name does not tell its mode."""
    return mode_key(_written(file) or "")


def mode_title(mode: str, file: str) -> str:
    if mode in _TITLES:
        return _TITLES[mode]
    written = (_written(file) if file_mode(file) == mode else None) or mode
    if written.replace("-", "_").startswith(_INDUCTOR):
        return f"torch.compile (inductor, {written[len(_INDUCTOR) :]})"
    return written


def interface(mode: str) -> str:
    return "torch_eager" if mode == EAGER else mode.replace("-", "_")


def mode_without(mode: str, names: Iterable[str]) -> str | None:
    """The usual mode that is left when words from these names are taken out of this one."""
    foreign = {word for name in names for word in slug(name).split("-")} - _USUAL_WORDS
    rest = [word for word in mode.split("-") if word not in foreign]
    if not mode or len(rest) == len(mode.split("-")) or not _USUAL_WORDS.issuperset(rest):
        return None
    return full_mode("-".join(rest)) or EAGER
