"""CSV that a spreadsheet opens as data."""

import polars as pl


def to_csv(table: pl.DataFrame, *, header: bool = True) -> str:
    """Text that would start a formula gets a leading apostrophe."""
    guarded = table.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1"))
    return guarded.write_csv(include_header=header, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ")
