"""Words for stored timings and batches, which several commands share. It loads nothing heavy."""

from collections.abc import Mapping, Sequence
from typing import Any

from etl.core.models import (
    FAILED,
    IMPOSSIBLE,
    INFERRED,
    OTHER_SIZES,
    PASSED,
    PRECISION,
    REJECTED,
    STATED,
    UNIT,
)
from etl.core.modes import short_mode
from etl.core.setup import Setup
from etl.core.summaries import BatchSummary, Caution, SetupField
from etl.core.text import count

Dated = Mapping[str, Any]
"""A batch's summary or a line of the row table."""

_DOUBTS = {
    OTHER_SIZES: "seems timed with other input sizes",
    UNIT: "may not be in milliseconds",
    IMPOSSIBLE: "too fast for this GPU at this precision",
    PRECISION: "from a file that was probably timed in bf16 or fp16",
}


def name_file(item: Dated) -> str:
    """Name a timing file by its host and its short mode."""
    return f"{item['host']}/{short_mode(item['mode'])}"


def count_batches(number: int) -> str:
    """Write "1 batch" or "2 batches"."""
    return count(number, "batch", "batches")


def short_digest(digest: str | None) -> str:
    """Cut a digest to its first twelve digits, which `show` accepts."""
    return digest.removeprefix("sha256:")[:12] if digest else "none"


def describe_doubt(doubt: str) -> str:
    """Say why a timing is not trusted."""
    return _DOUBTS.get(doubt, doubt)


def describe_date(item: Dated) -> str:
    """Date a timing file. A commit only bounds when it was timed, so that gets no time of day."""
    if not item["measured_at"]:
        return "unknown"
    if item["measured_commit"]:
        return f"committed {item['measured_at'][:10]}"
    return f"dated {item['measured_at'][:16].replace('T', ' ')}"


def date_column(items: Sequence[Dated]) -> tuple[str, list[str]]:
    """Make a table's header and cells for dates, with a word that all share said once."""
    dates = [describe_date(item) for item in items]
    for word in ("committed", "dated"):
        if all(date.startswith(f"{word} ") for date in dates):
            return word, [date.removeprefix(f"{word} ") for date in dates]
    return "date", dates


def describe_timings(batch: BatchSummary) -> str:
    """Count a batch's timings, and what is amiss, as in "248 (2 missing)"."""
    counts = batch["counts"]
    flaws = {
        "missing": counts[FAILED],
        "rejected": counts[REJECTED],
        "for older code": counts["stale"],
        "doubted": batch["doubted"],
    }
    amiss = ", ".join(f"{number:,} {flaw}" for flaw, number in flaws.items() if number)
    return f"{counts[PASSED]:,} ({amiss})" if amiss else f"{counts[PASSED]:,}"


def take_care(cautions: Sequence[Caution], file: str | None = None) -> list[str]:
    """Word each of a file's cautions for a report's opening, which may have to name the file."""
    start = f"Take care with {file}" if file else "Take care"
    return [f"{start} ({caution['kind']}): {caution['message']}" for caution in cautions]


def describe_setup(setup: Mapping[str, SetupField]) -> str:
    """List what is stated of a file's setup, and then what is inferred."""
    sentences = []
    for by in STATED, INFERRED:
        known = {name: field["value"] for name, field in setup.items() if field["by"] == by}
        if known:
            sentences.append(f"{by.capitalize()}: {', '.join(Setup().filled_from(known).words())}.")
    return " ".join(sentences) or "Not stated. kbetl assumes PyTorch's defaults."
