"""CSV that a spreadsheet opens as data."""

import polars as pl

_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"


def to_csv(table: pl.DataFrame, *, header: bool = True) -> str:
    """Write a table as CSV, with an apostrophe before text that would start a formula."""
    guarded = table.with_columns(pl.col(pl.String).str.replace(_FORMULA_START, "'$1"))
    return guarded.write_csv(include_header=header, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ")
