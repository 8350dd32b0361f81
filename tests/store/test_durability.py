"""A power cut keeps only what was synced, so the index must never be ahead of the disk."""

import os
from pathlib import Path
from typing import NamedTuple

import pytest
from support.command import run
from support.repository import module, timing_path, timings


class Synced(NamedTuple):
    inode: int


class Renamed(NamedTuple):
    inode: int
    target: Path


@pytest.fixture
def events(repo, monkeypatch):
    """The syncs and renames of a first and a second load, in order."""
    recorded = []
    fsync = os.fsync

    def recording_fsync(descriptor):
        fsync(descriptor)
        recorded.append(Synced(os.fstat(descriptor).st_ino))

    def recording(rename):
        def recording_rename(source, target):
            rename(source, target)
            recorded.append(Renamed(os.stat(target).st_ino, Path(target)))

        return recording_rename

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", recording_fsync)
        patch.setattr(os, "rename", recording(os.rename))
        patch.setattr(os, "replace", recording(os.replace))
        run("ingest", "--source", repo)
        repo.commit({"KernelBench/level3/1_New.py": module(), timing_path("Beta"): timings(7.0)})
        run("ingest", "--source", repo)
    assert {"index.json", "batches", "upstream"} <= set(renamed_in_the_store(recorded))
    return recorded


def renamed_in_the_store(events):
    store = Path("output").resolve()
    targets = [event.target.resolve() for event in events if isinstance(event, Renamed)]
    return [target.relative_to(store).parts[0] for target in targets]


def unsynced_renames(events):
    """Return the targets whose directory has not been synced since they got their name."""
    unsynced = []
    for event in events:
        if isinstance(event, Renamed):
            unsynced.append(event.target)
        else:
            unsynced = [path for path in unsynced if path.parent.stat().st_ino != event.inode]
    return unsynced


def test_every_rename_is_synced_before_the_index_is_written(events):
    for at, event in enumerate(events):
        if isinstance(event, Renamed) and event.target.name == "index.json":
            assert unsynced_renames(events[:at]) == []


def test_every_rename_is_synced_before_the_command_ends(events):
    assert unsynced_renames(events) == []


def test_a_file_or_folder_is_synced_before_it_gets_its_name(events):
    synced = set()
    for event in events:
        if isinstance(event, Synced):
            synced.add(event.inode)
        else:
            assert event.inode in synced, event.target
            synced.remove(event.inode)
