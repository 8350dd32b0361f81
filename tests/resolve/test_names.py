"""One status rule, and one way to name timings."""

from pathlib import Path

import pytest
from support.command import answer, occurring, prose, refusal, rows, run
from support.repository import COMPILED, EAGER, entry, timing_path, timings
from support.world import FIRST, LARGE, SMALL, START, TIMED, history, modules, timed

import etl
from etl.transform import timings as timing_files


@pytest.mark.parametrize("name", ["mine", "file:mine", "FILE:Mine/torch"])
def test_a_stored_host_can_be_compared(world, name):
    world()
    Path(EAGER).write_text(timed(LARGE))
    run("ingest", "--file", EAGER, "--host", "mine")
    assert occurring(answer("compare", "Big", name)["counts"]) == {"matched": 24}


def test_a_fork_against_upstream_and_two_stored_sides_without_a_source(world, tmp_path):
    repo = world()
    history(tmp_path / "fork", START, modules(LARGE), {timing_path("Mine"): timed(LARGE)})
    run("ingest", "--source", "fork", "--repo", "example/fork")
    assert occurring(answer("compare", "Big", "example/fork:Mine")["counts"]) == {"matched": 24}
    run("backfill", "--all")
    stored = "compare", "example/fork:Mine", "--source", "nowhere"
    upstream = "ScalingIntelligence/KernelBench"
    assert answer(*stored, f"{upstream}:Big@{repo.c[3][:7]}")["counts"]["matched"] == 24
    assert answer(*stored, f"{upstream}:Early")["counts"]["not_comparable"] == 24
    assert "no file and no host" in refusal(*stored, "example/fork:Other")


def test_a_host_in_two_origins_is_not_picked(world):
    world()
    Path(EAGER).write_text(timed(LARGE))
    run("ingest", "--file", EAGER, "--host", "Example_Small")
    run("ingest", "--source", "sample")
    assert "file:Example_Small or sample:Example_Small" in refusal(
        "compare", "Big", "Example_Small"
    )


@pytest.mark.parametrize("host", ["me@lab", "rack:3", "file:x@y"])
def test_a_whole_name_is_tried_before_it_is_split(repo, host):
    repo.commit({timing_path(host): timings(2.0, 4.0, 6.0)})
    for name in (host, f"{host}/torch@main"):
        assert answer("compare", "Alpha_Modal", name, "--source", repo)["ratio"]["median"] == 2


def test_short_modes_work_everywhere(repo):
    assert answer("ingest", "--source", repo, "--mode", "inductor")["batches"]["new"] == 1
    assert len(rows("--mode", "inductor")) == 3
    run("show", "Alpha_Modal/inductor/level1/1_Matmul.py")
    compared = answer("compare", "Alpha_Modal", "Alpha_Modal/inductor", "--source", repo)
    assert compared["b"]["mode"] == "torch-compile-inductor"
    own = "--file", repo.path / timing_path("Alpha_Modal", COMPILED), "--host", "mine"
    loaded = answer("ingest", "--source", repo, *own, "--mode", "cudagraphs")["loaded"]
    assert loaded[0]["mode"] == "torch-compile-cudagraphs"


def test_a_row_without_a_module_is_unusable_in_every_command(world):
    lacking = {path: text for path, text in START.items() if path != FIRST}
    world(lacking, TIMED, {timing_path("H"): timed(SMALL, factor=2)})
    assert answer("ingest")["counts"]["rejected"] == 1
    assert occurring(answer("diff", "c2", "c3")["counts"]) == {"slower": 23, "unchanged": 1}
    assert occurring(answer("compare", "H@c2", "H@c3")["counts"]) == {"matched": 23, "failed": 1}


def test_a_rejected_timing_that_moved_is_not_called_unaffected(world):
    lacking = {path: text for path, text in START.items() if path != FIRST}
    world(lacking, TIMED, {timing_path("H"): timed(SMALL, factor=2)})
    opening = prose("diff", "c2", "c3")
    assert opening.startswith(
        "23 timings are slower. 1 timing is different, but still unusable. No speedup"
    )


def test_twin_files_are_two_batches(world):
    world(START, TIMED | {timing_path("H", "baseline_time.json"): timed(SMALL)})
    assert answer("ingest")["batches"] == {"new": 2, "existing": 0}
    (host,) = answer("hosts")
    assert host["versions_stored"] == host["versions"] == 2


def test_two_roots_are_told_apart(world):
    trees = {"a": START | TIMED, "b": START | {timing_path("H"): timed(SMALL, factor=2)}}
    world({f"{top}/{path}": text for top, tree in trees.items() for path, text in tree.items()})
    for root in trees:
        run("ingest", "--root", root)
    assert [row["root"] for row in rows()].count("a") == 24
    assert {row["root"] for row in rows("--root", "b/")} == {"b"}


def test_the_wording_of_a_rejection_is_no_part_of_an_id(repo, monkeypatch):
    Path(EAGER).write_text(timings(1.0, entry(mean=True)))
    first = etl.ingest(source=repo, file=EAGER, hosts="mine").loaded[0]["batch"]
    monkeypatch.setattr(timing_files, "describe", lambda value: "worded otherwise")
    assert etl.ingest(source=repo, file=EAGER, hosts="mine", store="b").loaded[0]["batch"] == first
