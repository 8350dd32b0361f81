"""What lies in a store outside its index. Only what kbetl wrote, and can do without, is deleted."""

import os
from pathlib import Path
from typing import NamedTuple

from etl.core.batch import Batch
from etl.core.binding import TreeKey
from etl.core.files import writing
from etl.core.today import RecordedToday
from etl.store import disk, layout, records
from etl.store.store import Store


class Strays(NamedTuple):
    """What can be adopted, and what could not."""

    whole: list[Batch]
    todays: dict[TreeKey, RecordedToday]
    set_aside: list[str]
    """A message for each folder that went to lost+found."""


def sort_out(store: Store) -> Strays:
    """Go through what the index does not name. It may be lost, restored, or kept in a conflict."""
    whole: dict[str, Batch] = {}
    broken: dict[str, str] = {}
    for folder in store.stray_batches():
        name = f"{folder}/{layout.DESCRIPTION}"
        batch = records.parse_description(store.raw(name) or b"", str(store.path / name))
        if batch is None or layout.folder(batch) != folder:
            broken[folder] = f"has lost its {layout.DESCRIPTION}"
        # Without an index all is about to be rebuilt, which mends or names what is damaged.
        elif store.damaged_files(batch) and not store.index_damage:
            broken[folder] = "is not in the index, and is damaged"
        elif batch.id in whole or _is_held(store, batch):
            # A run was stopped between two derivations of the same inputs.
            delete_batch(store, folder)
        else:
            whole[batch.id] = batch
    trees = {batch.tree.key for batch in (*store.batches.values(), *whole.values())}
    todays = {key: today for key, today in _stray_todays(store).items() if key in trees}
    messages = [
        f"{folder} {cause}, so that batch must be loaded again. "
        f"The batch's files are now in {set_aside(store, folder)}."
        for folder, cause in broken.items()
    ]
    if broken:
        # Nothing tells which of these they needed.
        needed = {name for batch in whole.values() for name in batch.files}
        needed |= {name for today in todays.values() for name in today.files}
        for name in set(store.stray_shared_files()) - needed:
            set_aside(store, name)
    return Strays(list(whole.values()), todays, messages)


def set_aside(store: Store, name: str) -> Path:
    """Move a file or folder to where no sweep will reach it, and return its new path."""
    target = store.path / layout.LOST / Path(name).name
    with writing(target):
        target.parent.mkdir(exist_ok=True)
        while os.path.lexists(target):
            target = target.with_name(target.name + "+")
        (store.path / name).rename(target)
    return target


def delete_batch(store: Store, folder: str) -> None:
    """Delete a batch's files, and its folder unless somebody else's files are in it."""
    path = store.path / folder
    with writing(path):
        if path.is_dir() and set(os.listdir(path)) <= layout.BATCH_FILES:
            # Moved out first, so that a kill leaves no half of a batch behind.
            (store.path / layout.STAGING).mkdir(exist_ok=True)
            path = path.rename(store.path / layout.staging(folder))
        _delete_own_files(path)


def clear_staging(store: Store) -> None:
    """Delete the batches that were on their way in or out."""
    _finish_removal(store)
    for name in store.unfinished():
        with writing(store.path / name):
            _delete_own_files(store.path / name)
    with writing(store.path / layout.STAGING):
        _delete_if_empty(store.path / layout.STAGING)


def sweep(store: Store) -> None:
    """Delete what a finished run no longer needs."""
    clear_staging(store)
    # A batch that came in behind this writer's back may need any of the shared files.
    unused = [] if store.stray_batches() else store.stray_shared_files()
    for name in [*unused, layout.PENDING]:
        path = store.path / name
        with writing(path):
            if path.is_file():
                path.unlink()


def _finish_removal(store: Store) -> None:
    """Delete the folders that a removal took out of the index, and then the removal's list.

    A removal that was stopped before it wrote the index has taken out none.
    """
    if store.raw(layout.REMOVAL) is None:
        return
    for folder in store.removed_batches():
        delete_batch(store, folder)
    with writing(store.path / layout.REMOVAL):
        if (store.path / layout.BATCHES).is_dir():
            disk.sync_directory(store.path / layout.BATCHES)
        (store.path / layout.REMOVAL).unlink()
        # A list that came back after a power cut would condemn batches that are loaded anew.
        disk.sync_directory(store.path / layout.STAGING)


def _is_held(store: Store, batch: Batch) -> bool:
    """Tell whether the index has this batch already. An older index names a folder that is gone."""
    return batch.id in store.batches and not store.damaged_inputs(store.batches[batch.id])


def _stray_todays(store: Store) -> dict[TreeKey, RecordedToday]:
    """Find the newest whole today of each tree for which the index has none that is still there."""
    found = []
    for name in filter(layout.is_today, store.stray_shared_files()):
        data = store.raw(name) or b""
        if layout.today_file(data) == name:
            today, _ = records.parse_today(data, str(store.path / name))
            held = store.todays.get(today.key)
            if held is None or store.damage_in(held.files):
                found.append(today)
    found.sort(key=lambda today: today.committed_at or "")
    return {today.key: today for today in found}


def _delete_own_files(folder: Path) -> None:
    for name in sorted(layout.BATCH_FILES):
        (folder / name).unlink(missing_ok=True)
    _delete_if_empty(folder)


def _delete_if_empty(folder: Path) -> None:
    if folder.is_dir() and not os.listdir(folder):
        folder.rmdir()
