"""`baseline` and `score` take the same file, with or without a sync."""

import json
import re
from pathlib import Path

import pytest
from support.command import answer, run
from support.repository import EAGER, timing_path, write_files
from support.runs import sped_up, write_run
from support.sources import listing
from support.world import H100, L4, LARGE, RELEASES, timed

HALF = json.dumps(json.loads(timed(LARGE, H100, 0.55)) | {"precision": "bf16"})


def scored_against(*options):
    (line,) = answer("score", "repo/runs/a", *options)["table"]
    return re.search(r"(\w+)/torch", line["baseline"])[1], line["fast_p"]["1.0"]


@pytest.mark.parametrize("load", ["ingest", "sync"])
def test_a_newer_file_of_another_precision_is_not_taken(world, load):
    world(*RELEASES, {timing_path("Half"): HALF})
    listing("repo")
    write_run("repo/runs/a", sped_up(1.1))
    run(load)
    assert answer("baseline", "h100")["best"]["host"] == "Big"
    assert scored_against() == ("Big", 1)


def test_a_run_at_that_precision_takes_it(world):
    world(*RELEASES, {timing_path("Half"): HALF})
    write_run("repo/runs/a", sped_up(1.1), "level: 1\nprecision: bf16\n")
    assert scored_against() == ("Half", 0)


def test_more_usable_timings_beat_a_later_date(world):
    fewer = timed({n: LARGE[n] for n in range(1, 24)}, H100, 1.02)
    world(*RELEASES, {timing_path("Fewer"): fewer})
    write_run("repo/runs/a", sped_up(1.1))
    assert scored_against()[0] == "Big"
    run("ingest")
    assert answer("baseline", "h100")["best"]["host"] == "Big"


def test_score_finds_a_gpu_that_is_spelt_otherwise(world):
    world()
    results = json.dumps(sped_up(1.1)).replace(H100, "NVIDIA H100-PCIe")
    write_run("repo/runs/a", json.loads(results))
    assert scored_against() == ("Big", 1)


@pytest.mark.parametrize("gpu", [L4, "Nvidia L4"])
def test_impossible_times_are_unreliable_in_any_spelling(world, gpu):
    world()
    write_files(Path(), {f"mine/{EAGER}": timed(LARGE, factor=0.1).replace(L4, gpu)})
    assert answer("check", "mine")["files"][0]["verdict"] == "unreliable"
    run("ingest", "--file", "mine")
    assert answer("baseline", "l4", code=3)["best"] is None
