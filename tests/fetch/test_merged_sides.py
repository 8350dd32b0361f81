"""Histories in which a side of a merge left nothing behind."""

import pytest
from support.command import answer, column, contents, refusal, rows, run
from support.repository import timing_path
from support.world import SMALL, START, TIMED, timed

GONE = timing_path("Gone")


def merge(repo, branch, *options):
    repo.commit({})
    repo.git("merge", "--no-ff", "-m", "Merge", *options, branch)


def host_names():
    return [host["host"] for host in answer("hosts")]


@pytest.fixture
def hidden_on_main(world):
    """Gone came and went on main, while a branch that was merged afterwards added New."""
    repo = world(START, TIMED, {GONE: timed(SMALL, factor=2)}, {GONE: None})
    repo.git("switch", "-c", "topic", "c2")
    repo.commit({timing_path("New"): timed(SMALL, factor=3)})
    repo.git("switch", "main")
    merge(repo, "topic")
    return repo


def test_a_host_that_came_and_went_on_one_side_is_listed(hidden_on_main):
    assert host_names() == ["Gone", "H", "New"]


def test_such_a_host_loads_from_the_commit_that_added_it(hidden_on_main):
    run("backfill", "Gone")
    assert column("host") == {"Gone"}
    assert column("commit") == {hidden_on_main.c[3]}


def test_a_second_backfill_of_such_a_history_writes_nothing(hidden_on_main):
    run("backfill", "--all")
    before = contents()
    run("backfill", "--all")
    assert contents() == before


def test_a_version_discarded_beside_a_hidden_host_is_not_the_newest(world):
    repo = world(START, TIMED)
    repo.git("switch", "-c", "topic")
    repo.commit({GONE: timed(SMALL, factor=2), timing_path("H"): timed(SMALL, factor=5)})
    repo.commit({GONE: None})
    repo.git("switch", "main")
    merge(repo, "topic", "--strategy", "ours")
    run("backfill", "--all")
    assert column("host") == {"Gone", "H"}
    newest = rows("--host", "H")[-1]
    assert newest["commit"] == repo.git("rev-parse", "main")
    assert newest["measured_commit"] == repo.c[2]


def test_a_tree_that_a_merge_put_in_a_subfolder_still_gets_the_advice_of_a_root(world):
    repo = world(START, TIMED)
    repo.git("switch", "--orphan", "outer")
    repo.commit({"README.md": "Another project."})
    repo.git("merge", "--strategy", "ours", "--no-commit", "--allow-unrelated-histories", "main")
    repo.git("read-tree", "--prefix=bench/", "-u", "main")
    repo.commit({})
    assert "--root bench" in refusal("backfill", "--all")


def test_a_backfill_warns_only_of_commits_whose_files_it_wants(world):
    stray = {"results/timing/H/notes.json": "{}"}
    world(START, TIMED, stray)
    assert "notes.json" not in run("backfill", "--all").stderr


def test_a_backfill_warns_of_a_skipped_file_beside_a_wanted_one(world):
    world(START, TIMED | {"results/timing/H/notes.json": "{}"})
    assert "notes.json" in run("backfill", "--all").stderr
