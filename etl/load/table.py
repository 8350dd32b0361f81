"""The row table as a typed polars frame."""

from collections.abc import Sequence

import polars as pl

from etl.load.rows import COLUMNS, RowReader
from etl.load.store import Store
from etl.models import Batch

_TYPES = {"text": pl.String, "instant": pl.String, "integer": pl.Int64, "flag": pl.Boolean}
_INSTANTS = [name for name, kind in COLUMNS.items() if kind == "instant"]


def frame(store: Store, batches: Sequence[Batch]) -> pl.DataFrame:
    schema = {name: _TYPES[kind] for name, kind in COLUMNS.items()}
    reader = RowReader(store)
    parts = [pl.DataFrame(reader.rows(batch), schema) for batch in batches]
    table = pl.concat([pl.DataFrame(schema=schema), *parts], rechunk=True)
    return table.with_columns(
        pl.col(_INSTANTS).str.to_datetime("%Y-%m-%dT%H:%M:%S%.3fZ", time_unit="ms", time_zone="UTC")
    )
