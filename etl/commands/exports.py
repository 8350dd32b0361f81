"""Writes chosen batches in each export format."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import orjson

from etl.commands.queries import notices
from etl.core.models import PASSED, Batch, Json, StoredRow
from etl.core.text import count, some
from etl.errors import UsageError
from etl.load import export, kernelindex
from etl.load.selection import best_binding
from etl.load.table import Part, Table
from etl.results import Exported
from etl.transform.rows import timing_set

_UPSTREAM_KEYS = "mean", "std", "min", "max", "median", "num_trials", "hardware", "precision"


def to_stream(table: Table, parts: list[Part], form: str, output: BinaryIO) -> Exported:
    warnings, chosen = _opening(table, parts), _Chosen(table, parts, doubted_too=True)
    if form == "jsonl":
        output.writelines(export.record_lines(table.store, chosen))
    elif form == "submission":
        document, cautions = export.submission(table.store, chosen)
        output.write(document)
        warnings += cautions
    elif form == "baseline":
        document, cautions = _baseline(table, [part.batch for part in parts])
        output.write(document)
        warnings += cautions
    else:
        from etl.load import frames  # Loads polars.

        (frames.write_csv if form == "csv" else frames.write_parquet)(table, parts, output)
    if chosen.doubted:
        runs = count(chosen.doubted, "doubted run")
        warnings.append(f"the export holds {runs}, and manifests cannot say so; the row table does")
    return Exported(len(parts), [], warnings)


def to_kernelindex(table: Table, parts: list[Part], folder: Path) -> Exported:
    by_commit = sorted(parts, key=lambda part: (part.batch.release, part.batch.commit or ""))
    chosen, pooling = _Chosen(table, by_commit, doubted_too=False), export.Pooling()
    documents = kernelindex.parts(kernelindex.runs(table.store, chosen, pooling))
    names, warnings = kernelindex.write_parts(folder, documents)
    if chosen.doubted:
        warnings.append(f"left out {count(chosen.doubted, 'doubted run')}")
    files = [str(folder / name) for name in names]
    return Exported(len(parts), files, _opening(table, parts) + warnings + pooling.warnings())


class _Chosen:
    """Each batch with its runs' rows, counting the doubted ones as it goes."""

    def __init__(self, table: Table, parts: list[Part], *, doubted_too: bool) -> None:
        self.doubted = 0
        self._table, self._parts, self._doubted_too = table, parts, doubted_too

    def __iter__(self) -> Iterator[tuple[Batch, list[StoredRow]]]:
        for part in self._parts:
            rows = [row for row in self._table.stored(part) if row.run_digest]
            self.doubted += sum(bool(row.doubt) for row in rows)
            yield part.batch, [row for row in rows if self._doubted_too or not row.doubt]


def _opening(table: Table, parts: list[Part]) -> list[str]:
    empty = ["no batch fits, so the export is empty"] * (not parts)
    return notices(table.store, (part.batch for part in parts)) + empty


def _baseline(table: Table, batches: list[Batch]) -> tuple[bytes, list[str]]:
    """One batch as upstream's scripts read it: plain UTF-8, numbers as numbers, and no nulls."""
    files: dict[tuple[str, ...], Batch] = {}
    for batch in sorted(batches, key=best_binding):
        files.setdefault((batch.host, batch.mode, *table.keys(batch).values()), batch)
    if len(files) != 1:
        choices = [f"--batch {b.id[:8]} for {b.label}" for b in batches if b in files.values()]
        raise UsageError(f"a baseline is one batch, and {len(files)} fit: {some(choices, 12)}")
    (batch,) = files.values()
    job = table.store.job(batch)
    rows = timing_set(job, table.parsers).rows
    levels: dict[str, Json] = {}
    for entry in (row.entry for row in rows if row.entry.mean):
        fields = dict(zip(_UPSTREAM_KEYS, entry.values, strict=True)) | {"device": entry.device}
        stated = {key: value for key, value in fields.items() if value is not None}
        levels.setdefault(entry.level, {})[entry.problem] = stated
    untimed = [row.path for row in rows if not row.entry.mean]
    unsound = [row.path for row in rows if row.status == PASSED and (row.doubt or row.stale)]
    warnings = []
    if untimed:
        warnings.append(
            f"left out {count(len(untimed), 'entry', 'entries')} with no timing, on which "
            f"upstream's scoring would crash; it now divides by fewer problems: {some(untimed)}"
        )
    if unsound:
        these = count(len(unsound), "timing is", "timings are")
        warnings.append(f"{these} stale or doubted, which this format cannot say: {some(unsound)}")
    return orjson.dumps(levels, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE), warnings
