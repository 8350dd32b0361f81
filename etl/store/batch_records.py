"""A batch as the one flat record that the index and its batch.json hold, and back."""

from collections import defaultdict
from dataclasses import dataclass

from etl.core.batch import Batch
from etl.core.binding import Binding, Coverage, Provenance, Timed, TimingFile, Tree
from etl.core.models import HISTORY, Json
from etl.errors import StoreError
from etl.store import fields
from etl.store.fields import FORMAT


@dataclass(frozen=True, kw_only=True)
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
    binding, file, tree = batch.binding, batch.timing_file, batch.tree
    provenance, coverage = batch.provenance, batch.binding.coverage
    return {
        "format": FORMAT,
        "id": binding.id,
        "origin": file.origin,
        "host": file.host,
        "mode": file.mode,
        "file": file.name,
        "timing_blob": file.blob,
        "observed_at": file.observed_at,
        "options": file.options,
        "rerun": file.rerun,
        "repository": tree.repository,
        "root": tree.root,
        "problems": tree.problems,
        "commit": tree.commit,
        "committed_at": tree.committed_at,
        "sequence": tree.sequence,
        "modules": tree.modules_id,
        "uncommitted": tree.uncommitted,
        "measured_commit": provenance.measured_commit,
        "measured_at": provenance.measured_at,
        **_timed_record(provenance.timed),
        "kept": _kept_records(provenance),
        "rules": provenance.rules,
        "stale": binding.stale,
        "timed_modules": binding.timed_modules_id,
        "doubt": binding.doubt,
        "outdated": binding.outdated,
        "files_present": coverage.present if coverage else None,
        "files_written": coverage.written if coverage else None,
        "transform": batch.transform,
        "counts": batch.counts,
        "doubted": batch.doubted,
        "measurements": batch.measurements,
        "tf32": batch.tf32,
        "files": batch.files,
    }


def from_record(record: Json, place: str) -> Batch:
    """Read a batch of any format. `place` names the file in an error."""
    # Batches state their format from 3 on.
    version = record.get("format", 2 if "measurements" in record else 1)
    if version not in fields.BATCH:
        raise StoreError(f"{place}: 'format' does not fit the store's format.")
    fields.check(record, fields.BATCH[version], place)
    as_written = record
    for newer, added_fields in _UPGRADES.items():
        if version < newer:
            record = record | added_fields(record)
    coverage = None
    if record["files_present"] is not None:
        coverage = Coverage(record["files_present"], record["files_written"])
    binding = Binding(
        id=record["id"],
        timing_file=_timing_file(record),
        tree=_tree(record),
        provenance=_provenance(record, place),
        stale=record["stale"] or [],
        timed_modules_id=record["timed_modules"],
        doubt=record["doubt"],
        coverage=coverage,
        outdated=record["outdated"],
    )
    batch = Batch(
        binding=binding,
        transform=record["transform"],
        counts=record["counts"],
        doubted=record["doubted"],
        measurements=record["measurements"],
        tf32=record["tf32"],
        files=record["files"],
    )
    if version == FORMAT:
        return batch
    return OlderBatch(**vars(batch), format=version, record=as_written)


def _added_in_2(record: Json) -> Json:
    """Give the fields that format 1 lacks. It took the measured commit as timed."""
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
        "traced": False,
    }


def _added_in_3(record: Json) -> Json:
    rules = 2 if record["traced"] else 1
    return {
        "rules": rules,
        "fits_nothing": False,
        "kept": [],
        "timed_modules": None,
        "problems": "",
    }


def _added_in_4(record: Json) -> Json:
    return {"tf32": False}


_UPGRADES = {2: _added_in_2, 3: _added_in_3, 4: _added_in_4}
"""For each format, what a record of the format before it lacks."""


def _timing_file(record: Json) -> TimingFile:
    return TimingFile(
        origin=record["origin"],
        host=record["host"],
        mode=record["mode"],
        name=record["file"],
        blob=record["timing_blob"],
        observed_at=record["observed_at"],
        options=record["options"],
        rerun=record["rerun"],
    )


def _tree(record: Json) -> Tree:
    return Tree(
        repository=record["repository"],
        root=record["root"],
        problems=record["problems"],
        commit=record["commit"],
        committed_at=record["committed_at"],
        sequence=record["sequence"],
        modules_id=record["modules"],
        uncommitted=record["uncommitted"],
    )


def _provenance(record: Json, place: str) -> Provenance:
    kept: dict[str, Timed] = {}
    for group in record["kept"]:
        fields.check(group, fields.KEPT, place)
        kept |= dict.fromkeys(group["problems"], _timed(group))
    return Provenance(
        measured_commit=record["measured_commit"],
        measured_at=record["measured_at"],
        timed=_timed(record),
        exceptions=kept,
        rules=record["rules"],
    )


def _timed(record: Json) -> Timed:
    return Timed(record["timed_commit"], record["timed_by"], record["fits_nothing"])


def _timed_record(timed: Timed) -> Json:
    return {"timed_commit": timed.commit, "timed_by": timed.by, "fits_nothing": timed.fits_nothing}


def _kept_records(provenance: Provenance) -> list[Json]:
    problems = defaultdict(list)
    for path in sorted(provenance.exceptions):
        problems[provenance.exceptions[path]].append(path)
    return [_timed_record(timed) | {"problems": paths} for timed, paths in problems.items()]
