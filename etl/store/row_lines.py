"""Reads single rows of a batch, which is far quicker than checking and building them all."""

from collections.abc import Container

import orjson

from etl.core.batch import Batch
from etl.core.canonical import sha256
from etl.core.rows import StoredRow
from etl.store import layout, records
from etl.store.store import Store


class RowLines:
    """The lines of a batch's rows.jsonl, each of which becomes a row only when asked for."""

    def __init__(self, store: Store, batch: Batch) -> None:
        path = layout.file_of(batch, layout.ROWS)
        data = store.raw(path) or b""
        if sha256(data) != batch.files[layout.ROWS]:
            store.rows(batch)  # Raises the store's own error for the damage.
        self._place = str(store.path / path)
        self._lines = data.splitlines()
        self._paths: list[str] = []

    def paths(self) -> list[str]:
        """List each row's problem with its level."""
        if not self._paths:
            rows = map(orjson.loads, self._lines)
            self._paths = [f"{row.get('level')}/{row.get('problem')}" for row in rows]
        return self._paths

    def of_problems(self, paths: Container[str]) -> list[StoredRow]:
        """Build the rows of these problems."""
        lines = zip(self.paths(), self._lines, strict=True)
        return self._parse([line for path, line in lines if path in paths])

    def mentioning(self, text: str) -> list[StoredRow]:
        """Build the rows whose lines hold this text, such as a run's name or digest."""
        wanted = text.encode(errors="replace")
        return self._parse([line for line in self._lines if wanted in line])

    def _parse(self, lines: list[bytes]) -> list[StoredRow]:
        return records.parse_rows(b"\n".join(lines), self._place)
