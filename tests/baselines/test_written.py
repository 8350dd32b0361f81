"""The file that `baseline -o` writes says where it came from, and kbetl reads that back."""

import json
from pathlib import Path

import pytest
from support.command import answer, prose, run
from support.repository import module
from support.sources import synced
from support.world import LARGE, NAMES, RELEASES, START, TIMED, timed

EDITED = {f"KernelBench/level1/{NAMES[5]}": module(LARGE[5]) + "offset = 1\n"}


def write(gpu="h100"):
    done = run("baseline", gpu, "-o", "b.json")
    return done, json.loads(Path("b.json").read_text())


def checked():
    return answer("check", "b.json", "--store", "none")["files"][0]


def test_one_key_says_where_it_came_from(world):
    repo = world(*RELEASES, EDITED | {"LICENSE": "MIT License"})
    run("ingest")
    _, file = write()
    assert set(file) == {"kbetl", "level1"}
    assert file["kbetl"].items() >= {
        ("label", "ScalingIntelligence/KernelBench:Big/torch"),
        ("problems_commit", repo.c[4]),
        ("licence", "MIT License"),
        ("verdict", "usable"),
    }


def test_a_caveat_goes_with_the_file(world):
    synced(world(), One=timed(LARGE), extra='caveat = "Timed with the fans off."')
    write("L4")
    assert checked()["cautions"] == [{"kind": "caveat", "message": "Timed with the fans off."}]


def test_it_timed_the_problems_that_it_was_written_for(world):
    repo = world()
    run("ingest")
    write()
    repo.commit(EDITED)
    file = checked()
    assert (file["host"], file["mode"], file["outdated"], file["assumed"]) == ("Big", "torch", 1, 0)


def test_its_unverified_timings_stay_so(world):
    world(START | TIMED)
    run("ingest")
    assert "24 written timings are unverified" in write("L4")[0].stderr
    assert checked()["verdict"] == "unverified"


def test_it_may_be_saved_again(world):
    world()
    run("ingest")
    _, file = write()
    Path("b.json").write_bytes(json.dumps(file, sort_keys=True).encode("utf-16"))
    assert checked()["host"] == "Big"


@pytest.mark.parametrize(
    "edit", [{"level2": {"1_A.py": {"mean": 1}}}, {"kbetl": [1]}, {"kbetl": {"label": 1}}]
)
def test_the_key_of_an_edited_file_is_ignored(world, edit):
    world()
    run("ingest")
    Path("b.json").write_text(json.dumps(write()[1] | edit))
    assert "The key 'kbetl' was ignored" in prose("check", "b.json")


def test_a_level_that_nobody_times_is_not_missed(world):
    world(*RELEASES, {"KernelBench/level4/1_Big.py": module(8)})
    run("ingest")
    assert write()[0].stderr == ""


def test_missing_problems_are_named(world):
    world(*RELEASES, EDITED)
    run("ingest")
    assert f"lacks 1 problem: level1/{NAMES[5]}" in write()[0].stderr


def test_the_command_for_upstreams_analysis_is_given(world):
    world()
    run("ingest")
    assert f"baseline_file={Path('b.json').absolute()}" in write()[0].stdout
