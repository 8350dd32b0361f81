"""A problem's path, such as `level1/7_Name.py`: its parts, its order, and renames."""

from collections.abc import Iterable
from functools import lru_cache


def level_of(path: str) -> str:
    """Read `level1` from `level1/7_Name.py`."""
    return path.partition("/")[0]


def name_of(path: str) -> str:
    """Read `7_Name.py` from `level1/7_Name.py`."""
    return path.partition("/")[2]


def number_of(path: str) -> int | None:
    """Read 7 from `level1/7_Name.py`."""
    return problem_number(name_of(path))


def path_order(path: str) -> tuple[str, int, str]:
    """Make the key of `problem_order` from a path."""
    return problem_order(level_of(path), name_of(path))


@lru_cache(maxsize=4096)
def problem_number(problem: str) -> int | None:
    """Read the number that a problem's file name starts with, such as 7 from `7_Name.py`."""
    digits = problem.partition("_")[0].removesuffix(".py")
    if digits.isdecimal() and len(digits) < 16:
        return int(digits)
    return None


@lru_cache(maxsize=4096)
def problem_order(level: str, problem: str) -> tuple[str, int, str]:
    """Make a key that sorts problems by level and number, with unnumbered ones first."""
    number = problem_number(problem)
    if number is None:
        number = -1
    return level, number, problem


def level_and_number(path: str) -> tuple[str, int] | None:
    """Read what a rename keeps of `level1/7_Name.py`, or None if the problem has no number."""
    number = number_of(path)
    return None if number is None else (level_of(path), number)


def group_by_number(paths: Iterable[str]) -> dict[tuple[str, int], list[str]]:
    """Group problems by their level and number, and leave out those without a number."""
    groups: dict[tuple[str, int], list[str]] = {}
    for path in paths:
        key = level_and_number(path)
        if key:
            groups.setdefault(key, []).append(path)
    return groups


def renames(gone: Iterable[str], came: Iterable[str]) -> dict[str, str]:
    """Map each problem's path that is gone to the new path of the same level and number.

    A number that several problems share, on either side, gives no pair.
    """
    new_by_number = group_by_number(came)
    pairs = {}
    for key, old_paths in group_by_number(gone).items():
        new_paths = new_by_number.get(key, [])
        if len(old_paths) == 1 and len(new_paths) == 1:
            pairs[old_paths[0]] = new_paths[0]
    return pairs


def paths_by_number(paths: Iterable[str], level: str) -> dict[int, str]:
    """Pick one level's numbered problems."""
    numbered = {number_of(path): path for path in paths if level_of(path) == level}
    return {number: path for number, path in numbered.items() if number is not None}
