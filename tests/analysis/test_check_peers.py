"""`check` sets a file beside other machines of its GPU, and gives its cautions."""

from pathlib import Path

import pytest
from support.command import advice, answer, prose, run
from support.repository import EAGER, git, timing_path, write_files
from support.sources import synced
from support.world import (
    LARGE,
    NAMES,
    RELEASES,
    SMALL,
    START,
    changed,
    first,
    modules,
    stalled,
    timed,
)

HONEST = timed(LARGE)
A_THIRD = range(3, 25, 3)


def mine(text, folder="mine"):
    write_files(Path(), {f"{folder}/{EAGER}": text})
    return folder


def checked(*arguments):
    (file,) = answer("check", *arguments)["files"]
    return file


def kinds(file):
    return [caution["kind"] for caution in file["cautions"]]


def test_a_slow_file_is_set_beside_its_own_gpu_and_not_told_to_be_used(world):
    synced(world(), One=HONEST)
    said = " ".join(
        run(
            "check", mine(changed(HONEST, A_THIRD, 3)), "--fail-on", "slower", code=3
        ).stdout.split()
    )
    assert "Beside One, which has the same GPU" in said
    assert "Big" not in said
    assert "Use this file" not in said


def test_a_stored_file_has_the_cautions_that_baseline_gives_it(world):
    synced(world(), One=HONEST, Three=changed(timed(LARGE, factor=1.01), A_THIRD, 3))
    slow = answer("baseline", "L4")["baselines"][-1]
    file = checked(slow["label"])
    assert (file["cautions"], file["slower_than"]) == (slow["cautions"], ["example/one:One/torch"])


def test_the_source_has_peers_without_a_store(world):
    world(*RELEASES, {timing_path("One"): HONEST})
    file = checked(mine(timed(LARGE, factor=1.04)))
    assert (file["agrees_with"], file["next_step"]) == (
        ["One/torch"],
        "Use this file as a baseline.",
    )


def test_the_source_is_asked_what_it_has_withdrawn(world):
    world(*RELEASES, {timing_path("One"): HONEST}, {timing_path("One"): None})
    assert kinds(checked("One")) == ["withdrawn"]


def test_a_commit_that_is_not_pushed_yet_is_not_withdrawn(world):
    repo = world()
    git(".", "clone", repo.path, "checkout")
    repo.path = Path("checkout").absolute()
    repo.commit({timing_path("One"): HONEST})
    assert kinds(checked("One", "--source", "checkout")) == []


def test_stalled_trials_are_to_be_timed_again(world):
    world()
    file = checked(mine(stalled(HONEST, A_THIRD)))
    assert (kinds(file), len(file["stalled"])) == (["stalled"], 8)
    assert file["next_step"].startswith("Time the stalled problems again")


def test_a_few_stalled_trials_are_only_named(world):
    world()
    said = prose("check", mine(stalled(HONEST, [3])))
    assert f"Stalled (1): level1/{NAMES[3]}" in said
    assert "Use this file" in said


def test_three_trials_are_few(world):
    world()
    run("check", mine(changed(HONEST, num_trials=3)), "--fail-on", "few_trials", code=3)


def test_a_folder_of_hosts_checks_each(world):
    world(*RELEASES, {timing_path("One"): HONEST})
    files = answer("check", "repo/results/timing")["files"]
    assert [file["host"] for file in files] == ["Big", "One"]


def test_a_file_whose_every_row_a_load_would_reject_is_not_usable(world):
    world()
    file = checked(mine(changed(HONEST, hardware="GPU " * 60)))
    assert (file["verdict"], file["counts"]["rejected"]) == ("unverified", 24)


def test_an_outdated_file_is_to_be_measured_again_in_its_own_setup(world):
    compiled = timing_path("Early", "baseline_time_torch_compile_cudagraphs.json")
    world(START, {compiled: changed(timed(SMALL), precision="bf16")}, modules(LARGE))
    assert advice(run("check", "Early").stdout) == [
        ["measure", "my-host-bf16", "--precision", "bf16", "--compile", "cudagraphs"]
    ]


@pytest.mark.parametrize("level", ["level2", "level4"])
def test_a_file_of_one_level_is_counted_against_that_level(world, level):
    problems = {path.replace("level1", level): text for path, text in modules(LARGE).items()}
    world(
        modules(LARGE) | problems, {timing_path("One"): timed(first(20)).replace("level1", level)}
    )
    (caution,) = checked("One")["cautions"]
    assert caution["message"] == f"The file covers only {level}, with 20 of the 24 problems there."
