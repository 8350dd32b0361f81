"""Names and figures as people read them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from etl.core.models import PASSED, Commit, Json
from etl.errors import UnknownNameError

_NOT_SLUG = re.compile(r"[^a-z0-9]+")


@lru_cache(maxsize=4096)
def slug(text: str) -> str:
    return _NOT_SLUG.sub("-", text.lower()).strip("-")


def well_formed(text: str) -> str:
    """Spell out lone surrogates, which JSON escapes and file names allow and UTF-8 does not."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal or forge a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def row_tally(file: Json) -> str:
    """As in "248 passed, 2 failed", from a file's `counts` and `doubted`."""
    counts = file["counts"] | {"doubted": file["doubted"]}
    return ", ".join(f"{n:,} {name}" for name, n in counts.items() if n or name == PASSED)


def duration(nanoseconds: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= size * 0.9995:
            return f"{three_digits(nanoseconds / size)} {unit}"
    return f"{nanoseconds:.0f} ns"


def dated(commit: Commit) -> str:
    return f"{commit.sha[:7]} ({commit.date[:10]})"


def three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


@lru_cache(maxsize=4096)
def problem_number(problem: str) -> int | None:
    digits = problem.partition("_")[0].removesuffix(".py")
    return int(digits) if digits.isdecimal() and len(digits) < 16 else None


@lru_cache(maxsize=4096)
def problem_order(level: str, problem: str) -> tuple[str, int, str]:
    number = problem_number(problem)
    return level, -1 if number is None else number, problem


def renames(gone: Iterable[str], came: Iterable[str]) -> dict[str, str]:
    """Pairs problems that are alone on each side with their level and number."""
    before, after = _by_number(gone), _by_number(came)
    return {
        paths[0]: after[key][0]
        for key, paths in before.items()
        if len(paths) == 1 and len(after.get(key, ())) == 1
    }


def _by_number(paths: Iterable[str]) -> dict[tuple[str, int], list[str]]:
    found: dict[tuple[str, int], list[str]] = {}
    for path in paths:
        level, _, problem = path.partition("/")
        if (number := problem_number(problem)) is not None:
            found.setdefault((level, number), []).append(path)
    return found


def commonest(names: Iterable[str | None]) -> str | None:
    return next((name for name, _ in Counter(filter(None, names)).most_common(1)), None)


def names_like(wanted: str, known: Iterable[str]) -> list[str]:
    """The name itself if it is known, else those that differ from it just in case."""
    alike = sorted({name for name in known if name.casefold() == wanted.casefold()})
    return [wanted] if wanted in alike else alike


def match_name(kind: str, wanted: str, known: Collection[str], hint: str = "") -> str:
    alike = names_like(wanted, known)
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise UnknownNameError(f"{kind} '{wanted}' is ambiguous: write {' or '.join(alike)}")
    listed = some(sorted(set(known)), 50) or "none"
    raise UnknownNameError(f"unknown {kind} '{wanted}'; known: {listed}{hint}")
