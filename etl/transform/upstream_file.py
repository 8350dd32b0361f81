"""Writes timings as upstream's scripts read them."""

from collections.abc import Iterable

import orjson

from etl.core.models import Entry, Json


def render_timing_file(entries: Iterable[Entry]) -> bytes:
    """Write entries in plain UTF-8, with numbers as numbers and no nulls."""
    levels: dict[str, Json] = {}
    for entry in entries:
        fields = {
            "mean": entry.mean,
            "std": entry.std,
            "min": entry.min,
            "max": entry.max,
            "median": entry.median,
            "num_trials": entry.trials,
            "hardware": entry.hardware,
            "precision": entry.precision,
            "device": entry.device,
        }
        stated = {key: value for key, value in fields.items() if value is not None}
        levels.setdefault(entry.level, {})[entry.problem] = stated
    return orjson.dumps(levels, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
