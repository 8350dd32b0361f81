"""A batch as the one flat record that the index and its batch.json hold, and back."""

import dataclasses
from collections import defaultdict
from typing import Any, TypeVar

from etl.core.batch import Batch
from etl.core.binding import Binding, Coverage, Provenance, Timed, TimingFile, Tree
from etl.core.models import HISTORY, Json
from etl.errors import StoreError
from etl.store import fields
from etl.store.fields import FORMAT

Part = TypeVar("Part", bound=Batch | Binding | TimingFile | Tree | Provenance)

_KEYS = {
    "name": "file",
    "blob": "timing_blob",
    "modules_id": "modules",
    "timed_modules_id": "timed_modules",
}
"""The fields whose key in the record is not their own name."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class OlderBatch(Batch):
    """A batch of an older format. `Table` works out what that format lacks."""

    format: int
    record: Json
    """As it was written, which its checksum is of."""


def format_of(batch: Batch) -> int:
    """Give the format that a batch was written in."""
    return batch.format if isinstance(batch, OlderBatch) else FORMAT


def to_record(batch: Batch) -> Json:
    """Write a batch in the format that it was made in."""
    if isinstance(batch, OlderBatch):
        return batch.record
    binding, provenance, coverage = batch.binding, batch.provenance, batch.binding.coverage
    return {
        "format": FORMAT,
        **_flatten(batch, "binding"),
        **_flatten(binding, "timing_file", "tree", "provenance", "coverage"),
        **_flatten(binding.timing_file),
        **_flatten(binding.tree),
        **_flatten(provenance, "timed", "exceptions"),
        **_timed_record(provenance.timed),
        "kept": _kept_records(provenance),
        "files_present": coverage.present if coverage else None,
        "files_written": coverage.written if coverage else None,
    }


def from_record(record: Json, place: str) -> Batch:
    """Read a batch of any format. `place` names the file in an error."""
    # Batches state their format from 3 on.
    version = record.get("format", 2 if "measurements" in record else 1)
    if version not in fields.BATCH:
        raise StoreError(f"{place}: 'format' does not fit the store's format.")
    fields.check(record, fields.BATCH[version], place)
    full = _as_older_formats_meant(record) | record
    kept: dict[str, Timed] = {}
    for group in full["kept"]:
        fields.check(group, fields.KEPT, place)
        kept |= dict.fromkeys(group["problems"], _timed(group))
    coverage = None
    if full["files_present"] is not None:
        coverage = Coverage(full["files_present"], full["files_written"])
    binding = _read(
        Binding,
        full,
        timing_file=_read(TimingFile, full),
        tree=_read(Tree, full),
        provenance=_read(Provenance, full, timed=_timed(full), exceptions=kept),
        stale=full["stale"] or [],
        coverage=coverage,
    )
    if version == FORMAT:
        return _read(Batch, full, binding=binding)
    return _read(OlderBatch, full, binding=binding, format=version, record=record)


def _as_older_formats_meant(record: Json) -> Json:
    """Give the fields that an older format may lack. Format 1 took the measured commit as timed."""
    measured = record["measured_commit"]
    return {
        "rerun": 0,
        "uncommitted": [],
        "timed_commit": measured,
        "timed_by": HISTORY if measured else None,
        "doubt": None,
        "outdated": [],
        "doubted": 0,
        "measurements": {},
        "rules": 2 if record.get("traced") else 1,
        "fits_nothing": False,
        "kept": [],
        "timed_modules": None,
        "problems": "",
        "tf32": False,
    }


def _flatten(part: object, *nested: str) -> Json:
    """Give a dataclass's fields by their keys in the record, but for the `nested` ones."""
    return {
        _KEYS.get(name, name): value for name, value in vars(part).items() if name not in nested
    }


def _read(kind: type[Part], record: Json, /, **given: Any) -> Part:
    """Make a dataclass of the fields that are given, and take the others from the record."""
    names = (field.name for field in dataclasses.fields(kind) if field.name not in given)
    return kind(**{name: record[_KEYS.get(name, name)] for name in names}, **given)


def _timed(record: Json) -> Timed:
    return Timed(record["timed_commit"], record["timed_by"], record["fits_nothing"])


def _timed_record(timed: Timed) -> Json:
    return {"timed_commit": timed.commit, "timed_by": timed.by, "fits_nothing": timed.fits_nothing}


def _kept_records(provenance: Provenance) -> list[Json]:
    problems = defaultdict(list)
    for path in sorted(provenance.exceptions):
        problems[provenance.exceptions[path]].append(path)
    return [_timed_record(timed) | {"problems": paths} for timed, paths in problems.items()]
