"""Rebuild: derives batches again from their stored inputs, offline."""

import shlex

from etl import transform
from etl.errors import InputError, StoreError
from etl.load import layout, records
from etl.load.store import StorePath
from etl.load.writer import Writer
from etl.models import FILE, FOLDER, SAMPLE, Batch, Json, StoredRow
from etl.results import Rebuilt
from etl.transform.parsers import Parsers
from etl.transform.rows import timing_set


def rebuild_store(path: StorePath) -> Rebuilt:
    from etl.transform.runs import Deriver  # Loads pydantic.

    deriver, parsers = Deriver(), Parsers()
    repaired: list[str] = []
    changed: list[Json] = []
    errors: list[str] = []
    upgraded = 0
    with Writer(path) as writer:
        store = writer.store
        store.require_folder()
        if store.has_index or store.index_damage:
            writer.acquire()
        if store.index_damage:
            errors += _recover_index(writer)
            repaired.append(layout.INDEX)
        for old in sorted(store.batches.values(), key=lambda batch: batch.age):
            if old.transform > transform.VERSION:
                raise StoreError(f"{old.label} came from a newer transform; upgrade kbetl")
            damaged = store.damaged_files(old)
            if lost := [name for name in damaged if layout.is_input(name)]:
                files = " and ".join(str(store.path / name) for name in lost)
                command = _command(old, path)
                errors.append(f"{files} must be fetched again: run `{command}`, then rebuild")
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
        return Rebuilt(len(store.batches), repaired, upgraded, changed, errors)


def _recover_index(writer: Writer) -> list[str]:
    store = writer.store
    if not (store.path / layout.BATCHES).is_dir():
        raise StoreError(f"{store.path / layout.INDEX} is no kbetl index, and has no batches")
    found: list[Batch] = []
    undescribed = []
    for folder in store.contents():
        if folder.startswith(layout.BATCHES) and layout.is_ours(folder):
            name = f"{folder}/{layout.DESCRIPTION}"
            batch = records.parse_description(store.raw(name) or b"", str(store.path / name))
            if batch and layout.folder(batch) == folder:
                found.append(batch)
            else:
                undescribed.append(folder)
    errors = [
        f"{folder} has lost its {layout.DESCRIPTION} and must be fetched again; "
        f"its files are now in {writer.set_aside(folder)}"
        for folder in undescribed
    ]
    writer.commit(add=sorted(found, key=lambda batch: batch.transform))
    return errors


def _changed_runs(batch: Batch, old: list[StoredRow], new: list[StoredRow]) -> list[Json]:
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
    """The ingest that fetches this batch's inputs, and so restores them."""
    words = ["kbetl", "ingest", "--host", batch.host, "--mode", batch.mode]
    words += ["--source", batch.repository or (SAMPLE if batch.commit else FOLDER.upper())]
    words += ["--file", batch.file] * (batch.origin == FILE)
    for option, value in {"ref": batch.commit, "root": batch.root, **batch.options}.items():
        words += [f"--{option.replace('_', '-')}", value] if value else []
    return shlex.join([*words, "--store", str(store)])
