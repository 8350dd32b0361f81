"""A store of format 2 answers as well as its bytes allow, and the next load completes it."""

import json
from pathlib import Path

import pytest
from support.command import ROOT, advice, answer, contents, rows, run
from support.repository import module, timing_path, write_files
from support.sources import listing
from support.stores import downgrade
from support.world import EDIT, FIRST, LARGE, NAMES, RELEASES, SMALL, START, TIMED, timed

import etl
from etl.store import fields
from etl.store import records as store_records

KEPT = json.loads(timed(SMALL, factor=1.3))
KEPT["level1"][NAMES[1]] = json.loads(timed(SMALL))["level1"][NAMES[1]]
PARTLY = {timing_path("H"): json.dumps(KEPT)}
INGEST, BACKFILL = ("ingest",), ("backfill", "--all")
LOADS = pytest.mark.parametrize(
    "loads", [[INGEST], [BACKFILL], [BACKFILL, INGEST]], ids=["ingest", "backfill", "both"]
)


def older_store(*loads):
    """Load, and turn the store into format 2. Return the table that it had before."""
    for load in loads:
        run(*load)
    table = rows()
    downgrade("output", 2)
    return table


def first_problem(commit):
    (row,) = (row for row in rows("--commit", commit) if row["problem"] == NAMES[1])
    return row


@pytest.mark.parametrize("report", [("status",), ("export", "--format", "csv"), ("show", NAMES[1])])
def test_today_is_guessed_and_the_reports_say_so(world, report):
    repo = world()
    older_store(INGEST)
    assert etl.status().today["guessed"]
    assert f"{repo.c[3][:7]}, stands in, which is a guess" in run(*report).stderr


def test_the_advice_records_today(world):
    repo = world(START, TIMED, EDIT)
    older_store(BACKFILL)
    (warning,) = (each for each in answer("status")["warnings"] if "guess" in each)
    (command,) = advice(warning)
    run(*command)
    today = etl.status().today
    assert (today["commit"], today["guessed"]) == (repo.c[3], False)
    assert "guess" not in run("status").stderr


def test_a_stale_row_gets_its_version_from_the_stored_commit_that_it_timed(world):
    repo = world(START, TIMED, EDIT)
    older_store(BACKFILL, INGEST)
    stale, fresh = first_problem(repo.c[3]), first_problem(repo.c[2])
    assert (stale["stale"], stale["current"]) == ("true", "false")
    assert stale["problem_version"] == fresh["problem_version"] != ""


def test_a_stale_row_has_no_version_without_that_commit(world):
    repo = world(START, TIMED, EDIT)
    older_store(INGEST)
    row = first_problem(repo.c[3])
    assert (row["stale"], row["current"], row["problem_version"]) == ("true", "false", "")


def test_kept_entries_are_found_from_the_store(world):
    repo = world(START, TIMED, EDIT, PARTLY)
    table = older_store(BACKFILL)
    assert first_problem(repo.c[4])["stale"] == "true"
    # Format 2 has no record of what is withdrawn.
    unknown = dict.fromkeys(["withdrawn", "cautions", "recommended"])
    assert [row | unknown for row in rows()] == [row | unknown for row in table]


@LOADS
def test_a_rebuild_changes_no_answer(world, loads):
    world(START, TIMED, EDIT, PARTLY, {f"KernelBench/level1/{NAMES[2]}": None})
    older_store(*loads)
    before = rows(), rows("--distinct"), etl.status().today
    run("rebuild")
    assert json.loads(Path("output/index.json").read_bytes())["format"] == 5
    assert (rows(), rows("--distinct"), etl.status().today) == before
    run("verify")


@LOADS
@pytest.mark.parametrize("is_rebuilt", [False, True], ids=["as it is", "rebuilt"])
def test_loading_again_gives_a_fresh_stores_bytes(world, loads, is_rebuilt):
    world(START, TIMED, EDIT, PARTLY, {f"KernelBench/level1/{NAMES[2]}": None})
    older_store(*loads)
    if is_rebuilt:
        run("rebuild")
    for load in loads:
        assert "More is known now" in run(*load).stderr
        run(*load, "--store", "fresh")
    assert contents() == contents("fresh")


def test_loading_an_own_file_again_finds_the_entries_that_it_kept(world):
    repo = world(START, TIMED, EDIT)
    write_files(repo.path, PARTLY)
    load = "ingest", "--file", f"repo/{timing_path('H')}"
    table = older_store(load)
    assert first_problem(repo.c[3])["current"] == "true"
    run(*load)
    assert first_problem(repo.c[3])["current"] == "false"
    assert rows() == table


def test_format_3_opens_after_a_later_format_adds_a_field(monkeypatch):
    store = ROOT / "tests/stores/format-3"
    before = rows("--store", store)
    monkeypatch.setattr(store_records, "FORMAT", 6)
    for table in (fields.BATCH, fields._ROW, fields._RUN):
        monkeypatch.setitem(table, 6, table[5] | {"added": int})
    assert rows("--store", store) == before


def test_the_next_sync_brings_an_older_store_up_to_date_without_a_new_commit(world, monkeypatch):
    edited = {FIRST: module(LARGE[1]) + "offset = 1\n"}
    repo = world(*RELEASES, edited)
    repo.commit({timing_path("One"): timed(LARGE)}, days=30, authored="2025-01-03T18:00:00Z")
    listing("repo")
    with monkeypatch.context() as older:
        older.setattr("etl.provenance.committed.versions_meanwhile", lambda *_: {})
        older.setattr("etl.load.sync.source.RULES", 3)
        run("sync")
    downgrade("output", 2)
    assert answer("baseline", "L4")["best"]["current"] == 24
    run("sync")
    assert answer("baseline", "L4")["best"]["current"] == 23
    assert answer("baseline", "a100", code=3)["baselines"][0]["cautions"][0]["kind"] == "withdrawn"
