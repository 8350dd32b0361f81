"""A copy has its original's owner and cautions, and a written baseline's key is only a claim."""

import json
from pathlib import Path

import pytest
from support.command import answer, prose, run
from support.repository import EAGER, module, timing_path, write_files
from support.runs import sped_up, write_run
from support.sources import fork, listing, synced
from support.world import L4, LARGE, NAMES, RELEASES, changed, first, timed

SLOW = timed(LARGE, factor=1.6)
MOST_OF_SLOW = timed(first(23), factor=1.6)
CAVEAT = 'caveat = "Timed while training ran."'
MINE = f"mine/{EAGER}"


def candidates():
    found = answer("baseline", "L4")["baselines"]
    return [(each["host"], *(c["kind"] for c in each["cautions"])) for each in found]


def score(*options, form=None):
    arguments = "score", write_run("run", sped_up(1, gpu=L4)), *options
    return prose(*arguments, "--format", form) if form else answer(*arguments)


def edit_key(**fields):
    file = json.loads(Path("b.json").read_text())
    file["kbetl"] |= fields
    Path("b.json").write_text(json.dumps(file))


@pytest.mark.parametrize("order", [("one", "two"), ("two", "one")], ids=" before ".join)
def test_a_fork_that_copies_most_of_a_file_is_no_second_candidate(world, order):
    repo = world()
    fork(repo, "one", {timing_path("Slow"): SLOW})
    fork(repo, "two", {}, {timing_path("Mine"): changed(MOST_OF_SLOW, [1], 1.02)})
    listing("repo", *order)
    text = Path("sources.toml").read_text()
    Path("sources.toml").write_text(text.replace('clone = "one"', f'clone = "one"\n{CAVEAT}'))
    run("sync")
    assert candidates() == [("Slow", "caveat")]
    assert score()["table"][0]["firm"] is None


@pytest.mark.parametrize("host", ["mine", "Slow"])
def test_one_edited_timing_makes_no_file_your_own(world, host):
    synced(world(), Slow=SLOW, extra=CAVEAT)
    write_files(Path(), {f"own/{host}/{EAGER}": changed(SLOW, [1], 1.02)})
    (baseline,) = score("--baseline", f"own/{host}")["runs"][0]["baselines"]
    assert (baseline["own"], baseline["firm"]) == (False, None)
    assert baseline["copy_of"] == "example/slow:Slow/torch"


def test_an_exact_copy_has_its_hosts_name_and_caveat(world):
    synced(world(), Slow=SLOW, extra=f"hosts.Slow.{CAVEAT}")
    write_files(Path(), {MINE: SLOW})
    (baseline,) = score("--baseline", MINE)["runs"][0]["baselines"]
    assert (baseline["copy_of"], baseline["firm"]) == ("example/slow:Slow/torch", None)


def test_a_typeset_table_names_the_original_and_its_caveat(world):
    synced(world(), Slow=SLOW, extra=CAVEAT)
    write_files(Path(), {MINE: changed(SLOW, [1], 1.02)})
    table = score("--baseline", MINE, form="latex")
    assert "Timed while training ran." in table
    assert "a copy of example/slow:Slow/torch" in table
    assert "own file" not in table


def test_a_copy_that_is_committed_in_the_runs_checkout_is_not_your_own(world):
    repo = world()
    synced(repo, Slow=SLOW, extra=CAVEAT)
    fork(repo, "checkout", {timing_path("mine"): changed(SLOW, [1], 1.02)})
    (line,) = answer("score", write_run("checkout/runs/a", sped_up(1, gpu=L4)))["table"]
    assert (line["baseline"].split("/torch")[0], line["firm"]) == ("example/slow:Slow", None)


def test_a_copy_that_was_slowed_down_is_slower_than_its_original(world):
    synced(world(), Slow=SLOW)
    write_files(Path(), {MINE: changed(SLOW, range(1, 9), 3)})
    assert answer("check", MINE)["files"][0]["slower_than"] == ["example/slow:Slow/torch"]


def test_a_host_that_timed_some_problems_again_has_copied_nobody(world):
    repo = world()
    fork(repo, "one", {timing_path("Slow"): SLOW}, {}, {timing_path("Slow"): changed(SLOW, [1], 2)})
    fork(repo, "two", {}, {timing_path("Mine"): MOST_OF_SLOW})
    listing("repo", "one", "two")
    run("sync")
    best = answer("baseline", "L4")["best"]
    assert (best["source"], best["copy_of"], best["cautions"]) == ("example/one", None, [])


def test_half_of_a_files_timings_make_no_copy(world):
    synced(world(), One=SLOW, Two=changed(SLOW, range(1, 13), 1.02))
    assert len(candidates()) == 2


def test_an_edited_key_does_not_change_the_citation(world):
    synced(world(), Slow=SLOW, extra=CAVEAT)
    run("baseline", "L4", "-o", "b.json")
    before = score("--baseline", "b.json", form="latex")
    edit_key(repository="example/repo", host="Big", mode="other", commit="0" * 40, cautions=[])
    assert score("--baseline", "b.json", form="latex") == before
    assert "Baseline: example/slow at" in before


def test_an_edited_key_makes_no_outdated_timing_current(world):
    repo = world()
    synced(repo, Slow=SLOW)
    run("baseline", "L4", "-o", "b.json")
    edit = repo.commit({f"KernelBench/level1/{NAMES[5]}": module(LARGE[5]) + "offset = 1\n"})
    edit_key(problems_commit=edit)
    assert answer("check", "b.json")["files"][0]["exceptions"]["outdated"] == [f"level1/{NAMES[5]}"]


def test_without_the_original_the_citation_says_that_the_file_states_it(world):
    synced(world(*RELEASES), Slow=SLOW)
    run("baseline", "L4", "-o", "b.json")
    report = score("--baseline", "b.json", "--store", "none", form="text")
    assert "host Slow, mode torch (as the file states)" in report
