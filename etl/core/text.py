"""Names and figures as people read them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from etl.core.models import Commit, Names
from etl.errors import UnknownNameError

_NOT_SLUG = re.compile(r"[^a-z0-9]+")


@lru_cache(maxsize=4096)
def slug(text: str) -> str:
    """Reduce text to lower-case ASCII letters and digits, with hyphens between the words."""
    return _NOT_SLUG.sub("-", text.lower()).strip("-")


def well_formed(text: str) -> str:
    """Spell out lone surrogates, which JSON escapes and file names allow and UTF-8 does not."""
    return text.encode("utf-8", "backslashreplace").decode()


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal or forge a line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def shorten(text: str, width: int) -> str:
    """Cut text to `width` characters, the last of which is then an ellipsis."""
    if len(text) <= width:
        return text
    return text[: width - 1] + "…"


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Write a number with its noun, as in "1 row" or "1,200 rows"."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def some(names: Sequence[str], most: int = 5) -> str:
    """List the first names and count the rest, as in "a, b and 3 more"."""
    listed = ", ".join(names[:most])
    if len(names) > most:
        return f"{listed} and {len(names) - most:,} more"
    return listed


def duration(nanoseconds: float) -> str:
    """Write a time in the largest unit that it reaches, as in "4.28 ms"."""
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= size * 0.9995:  # From here on, three digits round to 1.00.
            return f"{three_digits(nanoseconds / size)} {unit}"
    return f"{nanoseconds:.0f} ns"


def dated(commit: Commit) -> str:
    """Name a commit by its short sha and its day, as in "1a2b3c4 (2025-01-31)"."""
    return f"{commit.sha[:7]} ({commit.date[:10]})"


def three_digits(value: float) -> str:
    """Write a number with three significant digits, or as a whole number from 100 up."""
    if value >= 99.95:
        return f"{value:,.0f}"
    return f"{value:#.3g}"


def commonest(names: Iterable[str | None]) -> str | None:
    """Return the most frequent name that is not empty. The first one seen wins a tie."""
    counts = Counter(name for name in names if name)
    return max(counts, key=lambda name: counts[name], default=None)


def names_like(wanted: str, known: Iterable[str]) -> list[str]:
    """List the wanted name if it is known, else the known names that differ only in case."""
    alike = sorted({name for name in known if name.casefold() == wanted.casefold()})
    return [wanted] if wanted in alike else alike


def match_name(kind: str, wanted: str, known: Collection[str], hint: str = "") -> str:
    """Find the one known name that a user means, or raise UnknownNameError.

    `kind` says what is named, such as "host". `hint` ends the message about an unknown name.
    """
    alike = names_like(wanted, known)
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise UnknownNameError(f"The {kind} '{wanted}' is ambiguous. Write {' or '.join(alike)}.")
    listed = some(sorted(set(known)), 50) or "none"
    raise UnknownNameError(f"There is no {kind} '{wanted}'. The known names are: {listed}{hint}.")


def as_list(given: Names) -> list[str]:
    """Take one name, or several."""
    return [given] if isinstance(given, str) else list(given)
