"""Rebuild: derives batches again from their stored inputs, offline."""

import shlex
from typing import NamedTuple

from etl import transform
from etl.errors import InputError, StoreError
from etl.load import layout
from etl.load.store import StorePath
from etl.load.writer import Writer
from etl.models import FILE, FOLDER, SAMPLE, Batch, Json
from etl.pipeline.deriving import Deriver, Job
from etl.transform.timings import read_timings


class Rebuilt(NamedTuple):
    batches: int
    repaired: list[str]
    upgraded: int
    changed: list[Json]
    """Each run whose digest changed, came or went."""
    errors: list[str]


def rebuild(path: StorePath) -> Rebuilt:
    deriver = Deriver()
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
                errors.append(
                    f"{files} must be fetched again: run `{_command(old, path)}`, then rebuild"
                )
                continue
            inputs = store.inputs(old)
            try:
                timings = read_timings(inputs.timing, layout.file_of(old, layout.TIMING))
            except InputError as error:
                errors.append(f"{old.label} stays as it was: {error}")
                continue
            current = old._replace(transform=transform.VERSION)
            job, derived = deriver.derive(Job(current, inputs, timings, old.label))
            if layout.file_of(old, layout.ROWS) not in damaged:
                changed += _changed_runs(old, store.rows(old), derived.rows)
            if writer.stage(job.batch, inputs, derived) != old:
                upgraded += 1
            repaired += damaged
        writer.commit()
        return Rebuilt(len(store.batches), repaired, upgraded, changed, errors)


def _recover_index(writer: Writer) -> list[str]:
    store = writer.store
    if not (store.path / layout.BATCHES).is_dir():
        raise StoreError(
            f"{store.path / layout.INDEX} is no kbetl index, and has no batches beside it"
        )
    found: list[Batch] = []
    undescribed = []
    for folder in store.contents():
        if folder.startswith(layout.BATCHES) and layout.is_ours(folder):
            name = f"{folder}/{layout.DESCRIPTION}"
            batch = layout.parse_description(store.raw(name) or b"", str(store.path / name))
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


def _changed_runs(batch: Batch, old: list[Json], new: list[Json]) -> list[Json]:
    before, after = (
        {f"{row['level']}/{row['problem']}": row.get("run_digest") for row in rows}
        for rows in (old, new)
    )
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
