"""How much input kbetl accepts. docs/limits.md says what happens beyond each bound."""

import math

from etl.errors import InputError, UsageError

KIB = 1024
MIB = 1024 * KIB

TIMING_FILE_BYTES = 64 * MIB
MODULE_BYTES = 1 * MIB
CONFIG_BYTES = 64 * KIB
LIST_BYTES = 256 * KIB
ARCHIVE_BYTES = 256 * MIB
API_ANSWER_BYTES = 32 * MIB

# Tiny values take twenty times their text in memory, so a file's size alone bounds too little.
JSON_VALUES = 5_000_000
EXACT_INTEGER = 2**53 - 1

LIST_LINE_LENGTH = 4000
# A dotted key of TOML takes memory by the square of its parts, and nesting takes stack.
LIST_LINE_MARKS = 200

READER_STEPS = 100_000
READER_DEPTH = 60
READER_SEQUENCE = 10_000
READER_INTEGER_BITS = 128


def size_limit(path: str) -> int:
    """Return the most bytes that the timing file or module at this path may have."""
    return TIMING_FILE_BYTES if path.endswith(".json") else MODULE_BYTES


def over(limit: int) -> str:
    """Say that a limit in bytes was exceeded, as the end of a message."""
    size = f"{limit // MIB} MiB" if limit >= MIB else f"{limit // KIB} KiB"
    return f"over the limit of {size}"


def require_timing_bytes(data: bytes | None, place: str) -> bytes:
    """Return a timing file's bytes. Refuse None, which stands for a file that is too large."""
    if data is None:
        raise InputError(f"{place} is {over(TIMING_FILE_BYTES)} for a timing file.")
    return data


def require_amount(option: str, value: float) -> None:
    """Refuse an option's value unless it is a finite number of 0 or more."""
    if not (math.isfinite(value) and value >= 0):
        raise UsageError(f"{option} must be a number of 0 or more, not {value}.")
