"""Sources whose problems lie in another folder than KernelBench/ beside the timings."""

import json
from pathlib import Path

import pytest
from support.command import advice, answer, column, contents, refusal, rows, run
from support.repository import timing_path, write_files
from support.world import EDIT, NAMES, SMALL, START, TIMED, timed

FOLDER = "data/KernelBench"
PROBLEMS = "--problems", FOLDER
LOADS = pytest.mark.parametrize("load", [["ingest"], ["backfill", "--all"]], ids=lambda c: c[0])


def below(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


ELSEWHERE = below("data", START) | TIMED


def cited():
    operations = json.loads(run("export", "--format", "submission").stdout)["operations"]
    return {operation["spec"]["reference"]["artifact"]["uri"] for operation in operations}


def statuses():
    return [row["status"] for row in rows()]


@LOADS
@pytest.mark.parametrize("were_moved", [False, True], ids=["from the start", "moved"])
def test_a_load_stops_with_advice_that_works(world, load, were_moved):
    moved = START, dict.fromkeys(START) | ELSEWHERE
    world(*(moved if were_moved else [ELSEWHERE]))
    (command,) = advice(refusal(*load))
    assert not Path("output").exists()
    assert " ".join(PROBLEMS) in " ".join(command)
    run(*command)
    assert statuses() == ["passed"] * 24


@pytest.mark.parametrize("load", [["ingest", "--host", "H"], ["backfill", "H", "--since", "2001"]])
def test_the_advice_repeats_what_was_asked(world, load):
    world(ELSEWHERE | {timing_path("Other"): timed(SMALL, factor=2)})
    (command,) = advice(refusal(*load, "--precision", "fp16", "--problems", "mistyped"))
    run(*command)
    assert (column("host"), column("precision")) == ({"H"}, {"fp16"})


def test_a_plain_folder_gets_the_advice_too():
    write_files(Path("plain"), {p.replace("KernelBench", "tasks"): t for p, t in ELSEWHERE.items()})
    (command,) = advice(refusal("ingest", "--source", "plain"))
    run(*command)
    assert f"data/tasks/level1/{NAMES[1]}" in cited()


def test_a_history_whose_problems_came_later_loads(world):
    world(TIMED, START)
    run("backfill", "--all")
    assert len(rows()) == 24


def test_a_history_that_never_had_problems_is_refused(world):
    world(TIMED)
    assert "has no KernelBench/level*" in refusal("backfill", "--all")


@LOADS
def test_manifests_cite_the_real_address_also_after_a_rebuild(world, load):
    repo = world(below("data", START) | below("mine", TIMED))
    run(*load, "--root", "mine", env={"KBETL_PROBLEMS": FOLDER})
    address = f"https://github.com/ScalingIntelligence/KernelBench/blob/{repo.c[1]}/{FOLDER}"
    assert cited() == {f"{address}/level1/{name}" for name in NAMES.values()}
    before = contents()
    next(Path("output").rglob("manifests.jsonl")).unlink()
    run("rebuild")
    assert contents() == before


def test_rebuilds_advice_restores_a_lost_input(world):
    world(ELSEWHERE)
    run("ingest", *PROBLEMS)
    before = contents()
    next(Path("output").rglob("timing.json")).unlink()
    (command,) = advice(run("rebuild", code=1).stderr)
    run(*command, "--source", "repo")
    assert contents() == before


def test_naming_the_usual_folder_changes_nothing(world):
    world(START, TIMED)
    run("ingest")
    run("ingest", "--problems", "./KernelBench/", "--store", "named")
    assert contents("named") == contents()


def test_equal_problems_in_two_folders_give_two_batches(world):
    world(START | ELSEWHERE)
    run("ingest")
    assert answer("ingest", *PROBLEMS)["batches"] == {"new": 1, "existing": 0}


def test_an_own_file_is_joined_to_its_checkouts_edited_problems(world, monkeypatch):
    repo = world(below("data", START))
    monkeypatch.delenv("KBETL_SOURCE")
    write_files(repo.path, below("data", EDIT) | TIMED)
    run("ingest", "--file", f"repo/{timing_path('H')}", *PROBLEMS)
    assert f"{FOLDER}/level1/{NAMES[1]}" in cited()


@pytest.mark.parametrize("path", ["../other", "."])
def test_the_folder_must_lie_below_the_top(world, path):
    world(ELSEWHERE)
    assert "--problems must" in refusal("ingest", "--problems", path, code=2)


@pytest.mark.parametrize(
    ("names", "taken"),
    [
        (["LICENCE"], "LICENCE"),
        (["COPYING.md"], "COPYING.md"),
        (["COPYING", "LICENCE.txt", "LICENSE.txt"], "LICENSE.txt"),
    ],
)
def test_a_licence_under_another_name_is_stored(world, names, taken):
    world(START | TIMED | {name: name for name in names})
    run("ingest")
    assert [path.read_text() for path in Path("output/upstream").glob("LICENSE-*")] == [taken]
