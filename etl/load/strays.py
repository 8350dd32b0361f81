"""What lies in a store outside its index. Only what kbetl wrote, and can do without, is deleted."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from etl.core.files import writing
from etl.core.models import Batch
from etl.core.text import count, some
from etl.load import layout, records
from etl.load.store import Store


class Strays(NamedTuple):
    whole: list[Batch]
    set_aside: list[str]
    """A message for each folder that went to lost+found."""


def sort_out(store: Store) -> Strays:
    """An index may be lost, or older than its batches: restored, or kept in a git conflict."""
    whole: dict[str, Batch] = {}
    broken = []
    for folder in store.stray_batches():
        name = f"{folder}/{layout.DESCRIPTION}"
        batch = records.parse_description(store.raw(name) or b"", str(store.path / name))
        # Without an index all is about to be rebuilt, which mends or names what is damaged.
        if not batch or layout.folder(batch) != folder:
            broken.append((folder, f"has lost its {layout.DESCRIPTION}"))
        elif store.damaged_files(batch) and not store.index_damage:
            broken.append((folder, "is not in the index, and is damaged"))
        elif batch.id not in whole and not _is_held(store, batch):
            whole[batch.id] = batch
        else:
            # A rebuild was stopped between two derivations of the same inputs.
            delete_batch(store, folder)
    messages = [
        f"{folder} {cause}, so it must be loaded again; "
        f"its files are now in {set_aside(store, folder)}"
        for folder, cause in broken
    ]
    if broken:
        # Nothing tells which of these they needed.
        needed = {name for batch in whole.values() for name in batch.files}
        for name in set(store.stray_shared_files()) - needed:
            set_aside(store, name)
    return Strays(list(whole.values()), messages)


def _is_held(store: Store, batch: Batch) -> bool:
    """An index from before a rebuild names the same batch, in a folder that is gone."""
    return batch.id in store.batches and not store.damaged_inputs(store.batches[batch.id])


def adoption_notice(batches: list[Batch]) -> str:
    these = count(len(batches), "complete batch", "complete batches")
    return f"adopted {these} that the index did not name: {some([b.label for b in batches])}"


def set_aside(store: Store, name: str) -> Path:
    """Keeps a file or folder where no sweep will reach it."""
    target = store.path / layout.LOST / Path(name).name
    with writing(target):
        target.parent.mkdir(exist_ok=True)
        while os.path.lexists(target):
            target = target.with_name(target.name + "+")
        (store.path / name).rename(target)
    return target


def delete_batch(store: Store, folder: str) -> None:
    path = store.path / folder
    with writing(path):
        if path.is_dir() and set(os.listdir(path)) <= layout.BATCH_FILES:
            # Moved out first, so that a kill leaves no half of a batch behind.
            (store.path / layout.STAGING).mkdir(exist_ok=True)
            path = path.rename(store.path / layout.staging(folder))
        _delete_own_files(path)


def clear_staging(store: Store) -> None:
    for name in store.unfinished():
        with writing(path := store.path / name):
            _delete_own_files(path)
    with writing(store.path / layout.STAGING):
        _delete_if_empty(store.path / layout.STAGING)


def sweep(store: Store) -> None:
    clear_staging(store)
    # A batch that came in behind this writer's back may need any of the shared files.
    unused = [] if store.stray_batches() else store.stray_shared_files()
    for name in [*unused, layout.PENDING]:
        with writing(path := store.path / name):
            if path.is_file():
                path.unlink()


def _delete_own_files(folder: Path) -> None:
    for name in sorted(layout.BATCH_FILES):
        with suppress(FileNotFoundError):
            (folder / name).unlink()
    _delete_if_empty(folder)


def _delete_if_empty(folder: Path) -> None:
    if folder.is_dir() and not os.listdir(folder):
        folder.rmdir()
