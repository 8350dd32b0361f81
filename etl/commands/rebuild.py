"""Rebuild: derives batches again from their stored inputs, offline."""

import shlex

from etl import transform
from etl.core.models import FILE, FOLDER, SAMPLE, Batch, StoredRow
from etl.core.text import count
from etl.errors import InputError, StoreError
from etl.load import layout
from etl.load.store import StorePath
from etl.load.writer import Writer
from etl.results import ChangedRun, Rebuilt
from etl.transform.parsers import Parsers
from etl.transform.rows import timing_set


def rebuild_store(path: StorePath) -> Rebuilt:
    from etl.transform.runs import Deriver  # Loads pydantic.

    deriver, parsers = Deriver(), Parsers()
    repaired: list[str] = []
    changed: list[ChangedRun] = []
    errors: list[str] = []
    upgraded = 0
    with Writer(path) as writer:
        store = writer.store
        store.require_folder()
        if store.has_index or store.index_damage:
            writer.acquire()
        if store.index_damage:
            errors += writer.adopt_strays()
            repaired.append(layout.INDEX)
        for old in sorted(store.batches.values(), key=lambda batch: batch.age):
            if old.transform > transform.VERSION:
                raise StoreError(f"{old.label} came from a newer transform; upgrade kbetl")
            damaged = store.damaged_files(old)
            if lost := [name for name in damaged if layout.is_input(name)]:
                files = " and ".join(str(store.path / name) for name in lost)
                command = _command(old, path)
                errors.append(
                    f"{files} must be fetched again: run `{command}`{_caveat(old)}, then rebuild"
                )
                continue
            job = store.job(old)
            try:
                derived = deriver.derive(timing_set(job, parsers, for_runs=True))
            except InputError as error:
                errors.append(f"{old.label} stays as it was: {error}")
                continue
            if layout.file_of(old, layout.ROWS) not in damaged:
                changed += _changed_runs(old, store.rows(old), derived.rows)
            if writer.stage(derived, job.inputs) != old:
                upgraded += 1
            repaired += damaged
        writer.commit()
        warnings = [notice for notice in writer.notices if notice not in errors]
        if untraced := sum(not batch.traced for batch in store.batches.values()):
            warnings.append(
                f"{count(untraced, 'batch keeps', 'batches keep')} the provenance that an earlier "
                "release took from paths and bytes, which only the source can correct: backfill "
                "again, or remove a batch and load it again"
            )
        return Rebuilt(len(store.batches), repaired, upgraded, changed, errors, warnings)


def _changed_runs(batch: Batch, old: list[StoredRow], new: list[StoredRow]) -> list[ChangedRun]:
    before, after = ({row.path: row.run_digest for row in rows} for rows in (old, new))
    return [
        {
            "batch": batch.id,
            "external_id": f"{batch.host}/{batch.mode}/{path}",
            "old": before.get(path),
            "new": after.get(path),
        }
        for path in before | after
        if before.get(path) != after.get(path)
    ]


def _command(batch: Batch, store: StorePath) -> str:
    """The load that fetches this batch's inputs, and so restores them."""
    words = ["ingest", "--host", batch.host, "--mode", batch.mode]
    words += ["--file", batch.file] * (batch.origin == FILE)
    options = {"ref": batch.commit, "root": batch.root, **batch.options}
    if batch.measured_commit and not batch.files_present:
        # Its commit has its modules, but not its file.
        words, options["ref"] = ["backfill", batch.host], None
    words += ["--source", batch.repository or (SAMPLE if batch.commit else FOLDER.upper())]
    for option, value in options.items():
        words += [f"--{option.replace('_', '-')}", value] if value else []
    return shlex.join(["kbetl", *words, "--store", str(store)])


def _caveat(batch: Batch) -> str:
    """A store keeps no path, so that its bytes are the same wherever it was made."""
    if batch.origin in (FILE, FOLDER):
        return f" with the path of your {batch.origin}"
    return " (or from your clone, if GitHub lacks that commit)" if batch.repository else ""
