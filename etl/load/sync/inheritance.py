"""Tells which of a fork's timing files hold nothing that an earlier source has not stored."""

from collections.abc import Mapping

from etl.core.batch import Batch
from etl.core.models import TimingPath
from etl.fetch.history import FileVersion
from etl.provenance.lineage import Lineage
from etl.transform import values
from etl.transform.rows import with_levels


class EarlierMeasurements:
    """The timing files and measurements of the sources that a sync has been through."""

    def __init__(self) -> None:
        self.files: set[tuple[TimingPath, str]] = set()
        self.keys: set[tuple[str, str]] = set()

    def add(self, batch: Batch, keys: Mapping[str, str]) -> None:
        """Note a batch, with the key of each level's measurement."""
        self.files.add((batch.path, batch.timing_file.blob))
        self.keys.update(keys.items())


class Inheritance:
    """One fork's history, held against the measurements of the sources before it."""

    def __init__(self, earlier: EarlierMeasurements, lineage: Lineage) -> None:
        self._earlier = earlier
        self._lineage = lineage
        self._answers: dict[FileVersion, bool] = {}

    @property
    def inherited(self) -> int:
        """How many of the files that were asked about are inherited."""
        return sum(self._answers.values())

    def is_inherited(self, version: FileVersion) -> bool:
        """Tell whether the earlier sources have every measurement in a file."""
        if version not in self._answers:
            is_same_file = (version.path, version.blob) in self._earlier.files
            self._answers[version] = is_same_file or self._has_only_known_levels(version)
        return self._answers[version]

    def _has_only_known_levels(self, version: FileVersion) -> bool:
        lineage = self._lineage
        lineage.prefetch(lineage.history.written(version.position))
        entries = lineage.entries(version)
        if not values.has_timings(entries):
            return False
        if not all(entry.level for entry in entries):
            entries = with_levels(entries, lineage.releases.snapshot(version.commit).modules)
        return self._earlier.keys.issuperset(values.measurements(entries).items())
