"""The row table as typed polars frames."""

from collections.abc import Sequence

import polars as pl

from etl.load.store import Store
from etl.models import Batch
from etl.pipeline.table import COLUMNS, Table, TableRow

_INTEGERS = [name for name in COLUMNS if name.endswith("_ns")] + ["samples", "rank", "ranked_among"]
_SCHEMA = (
    dict.fromkeys(COLUMNS, pl.String) | dict.fromkeys(_INTEGERS, pl.Int64) | {"stale": pl.Boolean}
)
_INSTANTS = pl.col("measured_at", "observed_at").str.to_datetime(
    "%Y-%m-%dT%H:%M:%S%.3fZ", time_unit="ms", time_zone="UTC"
)


def frame(store: Store, batches: Sequence[Batch]) -> pl.DataFrame:
    table = Table(store)
    parts = [_typed(table.rows(batch)) for batch in batches]
    return pl.concat([_typed([]), *parts], rechunk=True)


def _typed(rows: Sequence[TableRow]) -> pl.DataFrame:
    return pl.DataFrame([row.to_dict() for row in rows], _SCHEMA).with_columns(_INSTANTS)
