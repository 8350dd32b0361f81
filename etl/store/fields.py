"""The fields of each kind of stored record, by format, and the check that a record has them.

A batch keeps the format that it was written in, so a new field never stops an older store from
opening. A batch's fields are those of `Batch` and `Binding`, flattened by batch_records.py. `kept`
has the provenance's exceptions in groups. Format 2 alone sets `outdated`, which counts only while
today is a guess, and `traced`, which is false for a provenance from format 1.
"""

from functools import cache
from types import UnionType

from etl.core.models import PASSED, Json
from etl.errors import StoreError

FORMAT = 5
"""The format in which new batches are written."""

Fields = dict[str, type | UnionType]

_BATCH_1: Fields = {
    "id": str,
    "origin": str,
    "host": str,
    "mode": str,
    "file": str,
    "timing_blob": str,
    "observed_at": str,
    "options": dict,
    "repository": str | None,
    "root": str,
    "commit": str | None,
    "committed_at": str | None,
    "sequence": int,
    "modules": str,
    "measured_commit": str | None,
    "measured_at": str | None,
    "stale": list | None,
    "files_present": int | None,
    "files_written": int | None,
    "transform": int,
    "counts": dict,
    "files": dict,
}
_SINCE_2: Fields = {
    "rerun": int,
    "uncommitted": list,
    "timed_commit": str | None,
    "timed_by": str | None,
    "doubt": str | None,
    "outdated": list,
    "doubted": int,
    "measurements": dict,
}
_SINCE_3: Fields = {
    "format": int,
    "rules": int,
    "fits_nothing": bool,
    "kept": list,
    "timed_modules": str | None,
    "problems": str,
}
_BATCH_4: Fields = _BATCH_1 | _SINCE_2 | _SINCE_3 | {"tf32": bool}
BATCH: dict[int, Fields] = {
    1: _BATCH_1,
    2: _BATCH_1 | _SINCE_2 | {"traced": bool},
    3: _BATCH_1 | _SINCE_2 | _SINCE_3,
    4: _BATCH_4,
    5: _BATCH_4,
}
KEPT: Fields = {
    "timed_commit": str | None,
    "timed_by": str | None,
    "fits_nothing": bool,
    "problems": list,
}
TODAY: Fields = {
    "origin": str,
    "root": str,
    "commit": str | None,
    "committed_at": str | None,
    "modules": str,
    "files": dict,
}

_ROW_1: Fields = {
    "level": str,
    "problem": str,
    "status": str,
    "reason": str | None,
    "family": str,
    "stale": bool | None,
}
_ROW_3: Fields = {"format": int, **_ROW_1, "problem_version": str | None}
_ROW: dict[int, Fields] = {1: _ROW_1, 2: _ROW_1, 3: _ROW_3, 4: _ROW_3, 5: _ROW_3}
_RUN_1: Fields = {
    "mean_ns": int,
    "min_ns": int | None,
    "max_ns": int | None,
    "median_ns": int | None,
    "std_ns": int | None,
    "ci_low_ns": int | None,
    "ci_high_ns": int | None,
    "samples": int | None,
    "hardware": str,
    "precision": str | None,
    "shapes": str,
    "run_name": str,
    "run_digest": str,
    "comparison_key": str,
    "module_digest": str,
    "environment_digest": str,
    "protocol_digest": str,
}
_RUN_5: Fields = _RUN_1 | {"setup": dict}
"""`setup` has the stated fields of a `Setup`, but for the precision."""
_RUN: dict[int, Fields] = {1: _RUN_1, 2: _RUN_1, 3: _RUN_1, 4: _RUN_1, 5: _RUN_5}


@cache
def row_fields(version: int, status: str | None, doubt: str | None) -> Fields:
    """Give the fields of a row in a format. Only a row with a timing has those of a run."""
    if doubt:
        return _ROW[version] | _RUN[version] | {"doubt": str}
    return _ROW[version] | _RUN[version] if status == PASSED else _ROW[version]


def check(record: Json, fields: Fields, place: str) -> None:
    """Raise unless the record has just these fields, each of its type."""
    wrong = record.keys() ^ fields.keys()
    if not wrong:
        wrong = {name for name, kind in fields.items() if not isinstance(record[name], kind)}
    if wrong:
        raise StoreError(f"{place}: '{min(wrong)}' does not fit the store's format.")
