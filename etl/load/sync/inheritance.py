"""Tells which of a fork's timing files hold nothing that an earlier source has."""

from collections.abc import Iterable

from etl.core.batch import Batch
from etl.fetch.history import FileVersion
from etl.provenance.lineage import Lineage
from etl.store.sync_record import SyncedSource, file_key
from etl.store.table import Table


class EarlierMeasurements:
    """The keys of the files and measurements that the sources so far answer for."""

    def __init__(self) -> None:
        self.keys: set[str] = set()
        self.lead_state: str | None = None

    def add(self, table: Table, batches: Iterable[Batch], synced: SyncedSource | None) -> None:
        """Note what is stored of a source, less what a force-push has taken from its history."""
        stored = set()
        for batch in batches:
            stored.add(file_key(batch.path, batch.timing_file.blob))
            stored.update(table.keys(batch).values())
        self.keys |= synced.answers_for(stored) if synced else stored

    def have_all_of(self, lineage: Lineage, version: FileVersion) -> bool:
        """Tell whether the sources so far have every measurement in a fork's file."""
        if file_key(version.path, version.blob) in self.keys:
            return True
        lineage.prefetch(lineage.history.written(version.position))
        keys = lineage.measurement_keys(version)
        return bool(keys) and keys <= self.keys
