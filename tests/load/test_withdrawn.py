"""A load records which stored timings its source's default branch no longer has."""

import json
from pathlib import Path

import pytest
from support.command import column, contents, refusal, run
from support.repository import timing_path, timings
from support.sources import fork, listing
from support.world import LARGE, RELEASES, timed

from etl.store.store import Store

ONE = timing_path("One")


def withdrawn_hosts():
    store = Store("output")
    keys = set().union(*store.withdrawn().values())
    return sorted(b.host for b in store.batches.values() if keys & set(b.measurements.values()))


def test_a_store_of_what_the_branch_has_gets_no_record(world):
    world()
    run("ingest")
    assert "withdrawn.json" not in contents()


def test_deleted_timings_are_withdrawn(world):
    world()
    run("backfill", "--all")
    assert withdrawn_hosts() == ["Early"]


def test_a_load_with_no_new_batch_records_a_force_push(world):
    repo = world(*RELEASES, {ONE: timed(LARGE)})
    run("backfill", "One")
    repo.git("reset", "--hard", "c3")
    run("backfill", "Big")
    assert withdrawn_hosts() == ["One"]


def test_timings_that_come_back_are_no_longer_withdrawn(world):
    repo = world(*RELEASES, {ONE: timed(LARGE)}, {ONE: None})
    run("backfill", "One")
    repo.commit({ONE: timed(LARGE)})
    run("backfill", "One")
    assert withdrawn_hosts() == []


def test_a_renamed_and_reformatted_file_is_not_withdrawn(world):
    moved = {ONE: None, timing_path("Two"): json.dumps(json.loads(timed(LARGE)))}
    world(*RELEASES, {ONE: timed(LARGE)}, moved)
    run("backfill", "One")
    assert withdrawn_hosts() == []


def test_a_branch_that_is_not_merged_yet_withdraws_nothing(world):
    repo = world()
    repo.git("checkout", "-b", "proposal")
    repo.commit({ONE: timed(LARGE)})
    repo.git("checkout", "main")
    run("ingest", "--ref", "proposal")
    assert withdrawn_hosts() == []


def test_a_damaged_record_is_named_and_mended(world):
    world()
    run("backfill", "--all")
    whole = contents()
    Path("output/withdrawn.json").write_text("{}")
    assert "withdrawn.json" in run("verify", code=1).stdout
    run("rebuild")
    run("backfill", "--all")
    assert contents() == whole


@pytest.fixture
def bad_is_withdrawn(world):
    bad = timing_path("Bad")
    fork(world(), "one", {ONE: timed(LARGE)}, {bad: timed(LARGE, factor=1.2)}, {bad: None})
    listing("repo", "one")
    run("sync")
    return contents()


RECORDS = pytest.mark.parametrize("name", ["withdrawn.json", "sync.json"])


@RECORDS
def test_a_deleted_record_is_named_and_nothing_is_recommended_without_it(bad_is_withdrawn, name):
    Path("output", name).unlink()
    assert f"{name} is missing" in run("verify", code=1).stdout
    assert f"{name} is missing" in refusal("baseline", "L4")


@RECORDS
@pytest.mark.parametrize("commands", [("rebuild", "sync"), ("sync",)], ids=" and ".join)
def test_a_sync_brings_a_deleted_record_back(bad_is_withdrawn, name, commands):
    Path("output", name).unlink()
    for command in commands:
        run(command)
    assert contents() == bad_is_withdrawn


@pytest.mark.parametrize("load", [("ingest",), ("backfill", "--all")])
def test_a_force_push_over_github_restores_a_withdrawn_file(repo, github, load):
    repo.commit({timing_path("Back"): timings(4.0, 5.0, 6.0)})
    run("backfill", "--all")
    run(*load)
    repo.commit({timing_path("Back"): None})
    run("backfill", "--all")
    assert column("withdrawn", "--host", "Back") == {"true"}
    repo.git("reset", "--hard", "HEAD~")
    run(*load)
    assert column("withdrawn") == {"false"}


def test_an_ingest_that_finds_every_file_deleted_withdraws_them(world):
    repo = world()
    run("ingest")
    repo.commit({timing_path("Big"): None})
    assert "timings were deleted" in run("ingest", code=1).stderr
    assert withdrawn_hosts() == ["Big"]
