"""The short names and marks that the site's pages share."""

import re
from functools import lru_cache

from markupsafe import Markup

from etl.core.modes import COMPILED, EAGER, short_mode, usual_mode
from etl.core.problem_path import level_of, name_of, number_of
from etl.core.text import duration
from etl.core.today import name_origin
from etl.transform import names
from etl.transform.rows import STATE_THE_GPU, STATE_THE_PROBLEMS

_FITS_A_PHONE = 32
_BETWEEN_PARTS = re.compile(r"(?<=[_/])(?!_)|(?<=[a-z])(?=[A-Z][a-z])")


def mode_name(mode: str, precision: str | None = None) -> str:
    """Name a mode for a table or a chart, with the precision if one is stated."""
    return f"{_mode_name(mode)}, {precision}" if precision else _mode_name(mode)


def _mode_name(mode: str) -> str:
    if mode == EAGER:
        return "eager"
    if mode == COMPILED:
        return "compiled"
    setting = short_mode(mode)
    return mode if setting == mode else f"compiled ({setting.removeprefix('inductor-')})"


def mode_order(mode: str) -> tuple[bool, bool, str]:
    """Make a key that puts eager first, and then the default compilation."""
    return usual_mode(mode) != EAGER, mode != COMPILED, mode


def source_name(origin: str, commit: str | None = None) -> str:
    """Name where timings came from, for a visitor, to whom no files are "your own"."""
    return name_origin(origin, commit).replace("your own", "this site's own")


def level_name(level: str) -> str:
    """Write `level1` as "Level 1"."""
    return f"Level {level.removeprefix('level')}"


def problem_title(path: str) -> str:
    """Write `level1/19_ReLU.py` as "ReLU"."""
    name = name_of(path)
    return names.problem_title(name) or name.removesuffix(".py")


def problem_id(path: str) -> str:
    """Write `level1/19_ReLU.py` as "level1/19"."""
    level, number = level_of(path), number_of(path)
    return level if number is None else f"{level}/{number}"


@lru_cache(maxsize=4096)
def breakable(text: str, longest: int = _FITS_A_PHONE) -> Markup:
    """Let a line end between the parts of each long name, which then need not break inside one."""
    words = [
        Markup("<wbr>").join(_BETWEEN_PARTS.split(word)) if len(word) > longest else word
        for word in text.split(" ")
    ]
    return Markup(" ").join(words)


def without_advice(rejection: str) -> str:
    """Cut from a row's rejection the options that only the site's builder could pass."""
    return rejection.removesuffix(STATE_THE_GPU).removesuffix(STATE_THE_PROBLEMS).rstrip()


def stated_time(nanoseconds: int | None) -> str:
    """Write a time that a timing file may leave out."""
    return "not stated" if nanoseconds is None else duration(nanoseconds)


def thousands(number: int) -> str:
    """Write 4280000 as "4,280,000"."""
    return f"{number:,}"
