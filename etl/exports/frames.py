"""The row table as typed polars frames, written a piece at a time so that memory stays flat."""

import io
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from etl.core.spreadsheet import to_csv
from etl.errors import StoreError
from etl.exports.columns import COLUMNS, TableRow
from etl.exports.row_table import RowTable
from etl.store.table import Part

_ROWS_AT_ONCE = 2000
_ROW_GROUP = 10_000
_READ_AS = {str: pl.String, int: pl.Int64, bool: pl.Boolean, datetime: pl.String}
_SCHEMA = {column.name: _READ_AS[column.type] for column in COLUMNS}
_INSTANTS = pl.col([column.name for column in COLUMNS if column.type is datetime]).str.to_datetime(
    "%Y-%m-%dT%H:%M:%S%.3fZ", time_unit="ms", time_zone="UTC"
)


def frame(table: RowTable, parts: Sequence[Part]) -> pl.DataFrame:
    """Return the parts' rows as one frame."""
    return pl.concat(_pieces(table, parts), rechunk=True)


def write_csv(table: RowTable, parts: Sequence[Part], output: BinaryIO) -> None:
    """Write the parts' rows as CSV."""
    for number, piece in enumerate(_pieces(table, parts)):
        output.write(to_csv(piece, header=number == 0).encode())


def write_parquet(table: RowTable, parts: Sequence[Part], output: BinaryIO) -> None:
    """Write the parts' rows as Parquet."""
    # polars pulls the pieces from its own threads, and would reword an error on the way out.
    failures: list[Exception] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from _pieces(table, parts)
        except Exception as error:
            failures.append(error)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.parquet")
        lazy = register_io_source(source, schema=typed_rows([]).schema)
        try:
            lazy.sink_parquet(path, row_group_size=_ROW_GROUP)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise StoreError(
                f"kbetl cannot write the Parquet file in {Path(folder).parent}, where it is put "
                "together. Make room there, or set TMPDIR to another folder."
            ) from error
        if failures:
            raise failures[0]
        with path.open("rb") as file:
            shutil.copyfileobj(file, output)


def typed_rows(rows: Sequence[TableRow]) -> pl.DataFrame:
    """Make a frame of rows that are in memory already."""
    columns = {column.name: [column.value(row) for row in rows] for column in COLUMNS}
    return pl.DataFrame(columns, _SCHEMA).with_columns(_INSTANTS)


def to_parquet(rows: pl.DataFrame) -> bytes:
    """Write a frame as Parquet in memory, since polars garbles the error of a failed write."""
    buffer = io.BytesIO()
    rows.write_parquet(buffer, row_group_size=_ROW_GROUP)
    return buffer.getvalue()


def csv_pieces(rows: pl.DataFrame) -> Iterator[bytes]:
    """Write a frame as CSV a piece at a time, which takes far less memory than at once."""
    yield to_csv(rows.clear()).encode()
    for piece in rows.iter_slices(_ROWS_AT_ONCE):
        yield to_csv(piece, header=False).encode()


def _pieces(table: RowTable, parts: Sequence[Part]) -> Iterator[pl.DataFrame]:
    """Yield at least one frame, so that an empty table still has its columns."""
    rows: list[TableRow] = []
    for part in parts:
        if len(rows) >= _ROWS_AT_ONCE:
            yield typed_rows(rows)
            rows = []
        rows += table.rows(part)
    yield typed_rows(rows)
