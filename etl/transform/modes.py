"""Timing file names as modes."""

from etl.text import slug

EAGER = "torch"
_PREFIX = "baseline_time"
_INDUCTOR = "torch_compile_inductor_"
_TITLES = {
    EAGER: "PyTorch eager",
    "torch-compile-inductor": "torch.compile (inductor)",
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
    return "torch-compile-inductor" if key == "torch-compile-inductor-default" else key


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
