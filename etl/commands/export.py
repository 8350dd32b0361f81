"""Export: writes chosen batches in each format."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Unpack

import polars as pl

from etl.baselines.written import render_timing_file
from etl.core import defaults
from etl.core.batch import Batch
from etl.core.files import output_file
from etl.core.licence import is_mit, licence_name
from etl.core.models import PASSED, SAMPLE, AnyPath
from etl.core.rows import StoredRow
from etl.core.text import count, some
from etl.errors import UsageError
from etl.exports import kernelindex
from etl.exports.row_table import RowTable
from etl.exports.submission import ExportCaveats, record_lines, submission
from etl.results import Exported
from etl.store.notices import guess_notices, store_notices
from etl.store.selection import FilterOptions, Filters, select, select_to_publish
from etl.store.store import Store
from etl.store.table import Part, Table
from etl.transform.rows import timing_set


def export(
    output: AnyPath | BinaryIO,
    format: str = "jsonl",
    *,
    store: AnyPath = defaults.STORE,
    distinct: bool = False,
    current: bool = False,
    history: bool = False,
    own: bool = False,
    **filters: Unpack[FilterOptions],
) -> Exported:
    """Write the chosen batches to a path or an open binary file.

    `kernelindex` goes to a folder. It has what holds, each measurement once, unless `history` asks
    for everything. It leaves out your own files and folders, unless `own` or `origins` asks.
    """
    if format not in defaults.EXPORT_FORMATS:
        raise UsageError(f"The format '{format}' is none of {', '.join(defaults.EXPORT_FORMATS)}.")
    if format == "kernelindex" and not isinstance(output, str | os.PathLike):
        raise UsageError("--format kernelindex writes several files. Pass -o DIR.")
    rows = RowTable(Table(Store.existing(store)))
    stored, wanted = rows.table.store.batches.values(), Filters.of(**filters)
    is_publishing = format == "kernelindex"
    chosen, left_out = select_to_publish(stored, wanted, own=own or not is_publishing)
    if is_publishing and not history:
        distinct = current = True
    parts = rows.parts(chosen, distinct=distinct, current=current)
    if is_publishing and isinstance(output, str | os.PathLike):
        exported = _to_kernelindex(rows, parts, Path(output))
        return exported._replace(warnings=left_out + exported.warnings)
    with output_file(output) as file:
        return _to_stream(rows, parts, format, file)


def table(
    store: AnyPath = defaults.STORE,
    *,
    distinct: bool = False,
    current: bool = False,
    **filters: Unpack[FilterOptions],
) -> pl.DataFrame:
    """Return the row table, as `kbetl export --format parquet` writes it."""

    from etl.exports import frames  # Loads polars.

    rows = RowTable(Table(Store.existing(store)))
    chosen = select(rows.table.store.batches.values(), Filters.of(**filters))
    return frames.frame(rows, rows.parts(chosen, distinct=distinct, current=current))


def _to_stream(rows: RowTable, parts: list[Part], form: str, output: BinaryIO) -> Exported:
    """Write any format that is one file."""
    table, batches = rows.table, [part.batch for part in parts]
    warnings = _opening_warnings(table, batches)
    doubts: Counter[str] = Counter()
    runs = _runs(table, parts, doubts, with_doubted=True)
    if form == "jsonl":
        output.writelines(record_lines(table.store, runs))
    elif form == "submission":
        document, refusals = submission(rows, runs)
        output.write(document)
        warnings += refusals
    elif form == "baseline":
        warnings += _write_baseline(table, parts, output)
    else:
        from etl.exports import frames  # Loads polars.

        write = frames.write_csv if form == "csv" else frames.write_parquet
        write(rows, parts, output)
        warnings += guess_notices(table.store, table.todays.judging(batches))
    if form in ("jsonl", "submission"):
        warnings += _warn_of_licences(table, batches)
    if doubts:
        doubted = count(doubts.total(), "run")
        warnings.append(
            f"The export holds {doubted} whose time looks wrong. KernelIndex manifests cannot "
            "mark such runs as doubted. The table from --format csv marks each one."
        )
    return Exported(len(parts), [], warnings)


def _to_kernelindex(rows: RowTable, parts: list[Part], folder: Path) -> Exported:
    """Write submissions that KernelIndex accepts into a folder, with the modules that they cite."""
    table = rows.table
    by_commit = sorted(parts, key=lambda part: (part.batch.tree.release, part.batch.commit or ""))
    doubts: Counter[str] = Counter()
    runs, caveats = _runs(table, by_commit, doubts, with_doubted=False), ExportCaveats(rows)
    modules: set[bytes] = set()
    documents = kernelindex.parts(kernelindex.runs(table.store, runs, caveats, modules))
    names, folder_warnings = kernelindex.write_folder(folder, documents, modules)
    batches = [part.batch for part in parts]
    warnings = _opening_warnings(table, batches) + folder_warnings
    warnings += _warn_of_licences(table, batches)
    if doubts:
        warnings.append(f"Left out {count(doubts.total(), 'run')} whose time looks wrong.")
    if modules:
        warnings.append(
            "A submission cannot carry the problems' code, so the code lies beside the parts, in "
            f"{count(len(modules), 'file')} named kbetl-<digest>.py. KernelIndex's maintainers "
            "must attach each file to its implementations, or KernelIndex's weekly import fails. "
            "Agree on that with the maintainers before you send any part."
        )
    files = [str(folder / name) for name in names]
    return Exported(len(parts), files, warnings + caveats.warnings())


def _runs(
    table: Table, parts: list[Part], doubts: Counter[str], *, with_doubted: bool
) -> Iterator[tuple[Batch, list[StoredRow]]]:
    """Yield each batch with its runs' rows, and count their `doubts` as it goes."""
    for part in parts:
        rows = [row for row in table.stored(part) if row.run_digest]
        doubts.update(row.doubt for row in rows if row.doubt)
        yield part.batch, [row for row in rows if with_doubted or not row.doubt]


def _opening_warnings(table: Table, batches: list[Batch]) -> list[str]:
    warnings = store_notices(table.store, batches)
    if not batches:
        warnings.append("No stored timing file fits the filters, so the export is empty.")
    return warnings


def _warn_of_licences(table: Table, batches: list[Batch]) -> list[str]:
    """Name the origins for which the manifests' declaration of MIT has no ground."""
    origins_by_licence = defaultdict(set)
    for batch in batches:
        notice = table.store.licence(batch)
        if batch.origin != SAMPLE and batch.counts[PASSED] and not is_mit(notice):
            origins_by_licence[licence_name(notice)].add(batch.origin)
    warnings = []
    for name, origins in origins_by_licence.items():
        stated = f"the licence '{name}'" if name else "no licence"
        warnings.append(
            f"Timings from {some(sorted(origins), 20)} came with {stated}, but KernelIndex "
            "manifests always declare MIT. Check that you may publish these timings and their "
            "problems so, or choose other origins with --origin."
        )
    return warnings


def _write_baseline(table: Table, parts: list[Part], output: BinaryIO) -> list[str]:
    """Write one batch as upstream's scripts read it, and warn of what that cannot say."""
    batch = _only_measurement(table, [part.batch for part in parts])
    rows = timing_set(table.job(batch), table.parsers).rows
    wanted = next(part.paths for part in parts if part.batch is batch)
    rows = [row for row in rows if wanted is None or row.path in wanted]
    output.write(render_timing_file(row.entry for row in rows if row.entry.mean))
    untimed = [row.path for row in rows if not row.entry.mean]
    unsound = [row.path for row in rows if row.status == PASSED and (row.doubt or row.stale)]
    warnings = []
    if untimed:
        warnings.append(
            f"Left out {count(len(untimed), 'problem')} with no timing: {some(untimed)}. "
            "KernelBench's scoring would crash on such entries. "
            "That scoring now divides by fewer problems."
        )
    if unsound:
        these = count(len(unsound), "timing is", "timings are")
        warnings.append(
            f"{these} for a problem that has changed since, or implausible: {some(unsound)}. "
            "The baseline format cannot mark such timings."
        )
    return warnings


def _only_measurement(table: Table, batches: list[Batch]) -> Batch:
    best: dict[tuple[str, ...], Batch] = {}
    for batch in sorted(batches, key=table.binding_order):
        best.setdefault((batch.host, batch.mode, *table.keys(batch).values()), batch)
    fitting = [batch for batch in batches if batch in best.values()]
    if len(fitting) != 1:
        choices = some([f"--batch {batch.id[:8]} for {batch.label}" for batch in fitting], 12)
        raise UsageError(
            f"A baseline is one timing file, and {len(fitting)} fit. Choose with {choices}."
        )
    return fitting[0]
