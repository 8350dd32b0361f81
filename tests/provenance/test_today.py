"""A store's today: what records it, what may move it, and which rows it makes current."""

import json
from collections import Counter
from pathlib import Path

import pytest
from support.command import advice, answer, column, contents, rows, run
from support.repository import git, module, timing_path, write_files
from support.world import (
    A100,
    EARLY,
    EDIT,
    FIRST,
    LARGE,
    NAMES,
    SMALL,
    START,
    TIMED,
    modules,
    timed,
)

import etl

UPSTREAM, FORK = "ScalingIntelligence/KernelBench", "example/fork"
H, OWN = timing_path("H"), "mine/baseline_time_torch.json"
AS_FORK = "--source", "fork", "--repo", FORK
UNDO = {FIRST: START[FIRST]}
BACKWARDS = "does not descend"


def current_by_host(*filters):
    table = rows("--distinct", *filters)
    counts = Counter(row["host"] for row in table if row["current"] == "true")
    return {row["host"]: counts[row["host"]] for row in table}


def not_current():
    return [row["problem"] for row in rows("--distinct") if row["current"] != "true"]


def today():
    recorded = etl.status().today
    assert not recorded["guessed"]
    return recorded["origin"], recorded["commit"]


def branch_off(repo, folder, tag, *commits):
    copy = repo.copy_to(Path(folder).absolute())
    copy.git("reset", "-q", "--hard", tag)
    for files in commits:
        copy.head = copy.commit(files)
    return copy


def old_fork(repo):
    return branch_off(repo, "fork", "c2", {timing_path("Theirs"): timed(SMALL)})


def edited_on_a_branch(world):
    repo = world(START, TIMED)
    repo.git("switch", "-q", "-c", "topic")
    repo.commit(EDIT)
    repo.git("switch", "-q", "main")
    return repo


@pytest.mark.parametrize("order", [1, -1], ids=["upstream first", "fork first"])
def test_a_newer_fork_of_old_problems_is_judged_by_upstreams_today(world, order):
    repo = world()
    old_fork(repo)
    for load in [("ingest",), ("backfill", "Theirs", *AS_FORK)][::order]:
        run(*load)
    assert current_by_host() == {"Big": 24, "Theirs": 0}
    assert today() == (UPSTREAM, repo.c[3])


def test_check_judges_a_stored_fork_as_the_table_does(world):
    old_fork(world())
    run("ingest")
    run("backfill", "Theirs", *AS_FORK)
    (report,) = answer("check", f"{FORK}:Theirs")["files"]
    assert report["current"] == 0


def test_without_upstream_each_repository_has_its_own_today(world):
    old_fork(world())
    run("ingest", "--repo", "example/resized")
    run("backfill", "Theirs", *AS_FORK)
    assert current_by_host() == {"Big": 24, "Theirs": 24}
    assert [each["origin"] for each in etl.status().todays] == [FORK, "example/resized"]


def test_an_own_file_from_an_old_branch_leaves_today_alone(world):
    repo = world()
    work = branch_off(repo, "work", "c2", {"notes.txt": "Mine.\n"})
    write_files(work.path, {timing_path("me"): timed(SMALL)})
    run("backfill", "--all")
    run("ingest", "--source", "work", "--file", f"work/{timing_path('me')}")
    assert current_by_host() == {"Big": 24, "Early": 0, "me": 0}
    assert today() == (UPSTREAM, repo.c[3])


def test_an_own_file_records_today_if_there_is_none(world):
    repo = world()
    write_files(Path(), {OWN: timed(SMALL)})
    run("ingest", "--file", "mine", "--ref", "c2")
    assert today() == (UPSTREAM, repo.c[3])
    assert current_by_host() == {"mine": 0}


def test_an_edit_on_an_unmerged_branch_outdates_nothing(world):
    repo = edited_on_a_branch(world)
    run("ingest")
    run("ingest", "--ref", "topic")
    assert current_by_host() == {"H": 24}
    assert today() == (UPSTREAM, repo.c[2])


def test_a_first_load_of_a_branch_records_the_default_branch(world):
    repo = edited_on_a_branch(world)
    run("ingest", "--ref", "topic")
    assert today() == (UPSTREAM, repo.c[2])
    assert current_by_host() == {"H": 24}


@pytest.mark.parametrize(("ref", "commit"), [("c3", 2), ("main", 4)])
def test_a_ref_moves_today_only_if_it_is_the_head(world, ref, commit):
    repo = world(START, TIMED)
    run("ingest")
    repo.c.append(repo.commit(EDIT))
    repo.git("tag", "c3")
    repo.c.append(repo.commit({FIRST: module(7)}))
    run("ingest", "--ref", ref)
    assert today() == (UPSTREAM, repo.c[commit])


def test_a_clone_of_another_repository_does_not_move_today(world):
    repo = world(START, TIMED)
    fork = branch_off(repo, "fork", "c2", EDIT)
    fork.git("remote", "add", "origin", f"https://github.com/{FORK}.git")
    run("ingest")
    assert f"--repo {FORK}" in run("ingest", "--source", "fork", "--repo", UPSTREAM).stderr
    assert today() == (UPSTREAM, repo.c[2])


def test_a_clone_of_another_repository_records_today_if_there_is_none(world):
    repo = world(START, TIMED)
    repo.git("remote", "add", "origin", f"https://github.com/{FORK}.git")
    run("ingest", "--repo", UPSTREAM)
    assert today() == (UPSTREAM, repo.c[2])


def test_a_clones_today_is_its_remotes_head(world):
    repo = world(START, TIMED)
    git(".", "clone", "-q", "repo", "clone")
    write_files(Path("clone"), EDIT)
    git("clone", "commit", "-qam", "Not pushed")
    run("ingest", "--source", "clone")
    assert today() == (UPSTREAM, repo.c[2])
    assert current_by_host() == {"H": 24}


@pytest.mark.parametrize("load", [("ingest",), ("backfill", "--all")], ids=lambda load: load[0])
def test_today_moves_forward_without_a_warning(world, load):
    repo = world(START, TIMED)
    run(*load)
    edited = repo.commit(EDIT)
    assert BACKWARDS not in run(*load).stderr
    assert today() == (UPSTREAM, edited)
    assert not_current() == [NAMES[1]]


@pytest.mark.parametrize("commits", [[], [{"notes.txt": "Anew.\n"}]], ids=["back", "sideways"])
def test_today_moves_elsewhere_with_one_warning(world, commits):
    repo = world(START, TIMED, EDIT)
    run("ingest")
    rewritten = branch_off(repo, "rewritten", "c2", *commits)
    warning = run("ingest", "--source", "rewritten").stderr
    assert BACKWARDS in warning
    assert repo.c[3][:7] in warning
    assert today() == (UPSTREAM, rewritten.git("rev-parse", "HEAD"))
    assert BACKWARDS not in run("ingest", "--source", "rewritten").stderr


def test_a_reverted_problem_is_current_again(world):
    repo = world(START, TIMED, EDIT)
    run("ingest")
    repo.commit(UNDO | modules({2: 99}))
    run("ingest")
    assert not_current() == [NAMES[2]]
    run("backfill", "--all")
    assert not_current() == [NAMES[2]]


def test_an_undone_edit_in_a_folder_is_current_again():
    seen = []
    for files in START | TIMED, EDIT, UNDO:
        run("ingest", "--source", write_files(Path("tree"), files))
        seen.append(not_current())
    assert seen == [[], [NAMES[1]], []]


@pytest.mark.parametrize("name", ["H", f"repo/{H}", "file:H"])
def test_a_file_scores_alike_under_each_of_its_names(world, name):
    world(START, TIMED, EDIT)
    run("ingest", "--file", f"repo/{H}")
    result = {"sample_id": 0, "compiled": True, "correctness": True, "runtime": 0.01}
    Path("results.json").write_text(json.dumps({number: [result] for number in NAMES}))
    (score,) = answer("score", "results.json", "--level", "1", "--baseline", name)["runs"][0][
        "baselines"
    ]
    assert score["scored"] == 23


def test_the_sample_is_a_world_of_its_own(world):
    world()
    run("ingest", "--source", "sample")
    alone = rows("--origin", "sample")
    run("ingest")
    assert rows("--origin", "sample") == alone
    assert {row["current"] for row in alone} == {"true", "false"}
    assert current_by_host() == {"Big": 24}


@pytest.mark.parametrize(
    ("text", "outdated"), [(START[FIRST], []), (module(7), [NAMES[1]])], ids=["same", "edited"]
)
def test_a_renamed_problem_is_known_by_its_number(world, text, outdated):
    world(START, TIMED, {FIRST: None, "KernelBench/level1/1_Renamed.py": text})
    run("backfill", "--all")
    assert not_current() == outdated


def test_a_number_that_two_problems_share_names_neither(world):
    twins = {f"KernelBench/level1/1_{name}.py": START[FIRST] for name in ("Left", "Right")}
    world(START, TIMED, {FIRST: None} | twins)
    run("backfill", "--all")
    assert not_current() == [NAMES[1]]


def test_a_new_docstring_outdates_nothing(world):
    world(START, TIMED, modules(SMALL, '"""Said better."""\n# And a comment.\n'))
    run("ingest")
    assert current_by_host() == {"H": 24}


@pytest.mark.parametrize("load", [("ingest",), ("backfill", "--all")], ids=lambda load: load[0])
def test_an_unrelated_commit_writes_nothing(world, load):
    repo = world()
    run(*load)
    before = contents()
    repo.commit({"README.md": "News.\n"})
    run(*load)
    assert contents() == before


def test_a_today_goes_with_its_trees_last_batch(world):
    fork = old_fork(world())
    run("backfill", "--all")
    run("backfill", "Theirs", *AS_FORK)
    run("remove", "--host", "Big", "--yes")
    assert current_by_host() == {"Early": 0, "Theirs": 0}
    run("remove", "--host", "Early", "--yes")
    assert today() == (FORK, fork.head)
    assert current_by_host() == {"Theirs": 24}
    assert len(list(Path("output/upstream").glob("today-*.json"))) == 1
    run("verify")


@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda path: path.write_text("{}")], ids=["deleted", "damaged"]
)
@pytest.mark.parametrize("mend", ["rebuild", "ingest"])
def test_a_damaged_today_is_named_and_mended(world, damage, mend):
    world(START, TIMED, EDIT)
    run("ingest")
    whole = contents()
    (file,) = Path("output/upstream").glob("today-*.json")
    damage(file)
    failure = run("verify", code=1)
    assert file.name in failure.stdout + failure.stderr
    run(mend)
    assert contents() == whole


def test_current_is_null_for_an_own_file_that_fits_nothing(world):
    world(START, EARLY)
    write_files(Path(), {OWN: timed(LARGE, A100)})
    run("ingest", "--file", "mine")
    assert column("current") == column("timed_by") == {""}


def test_an_own_file_after_an_edit_is_told_that_the_stores_today_is_behind(world):
    repo = world(START, TIMED)
    run("ingest")
    repo.commit(EDIT)
    write_files(Path(), {OWN: timed(SMALL, A100)})
    (warning,) = answer("ingest", "--file", "mine", "--ref", "main")["warnings"]
    run(*advice(warning)[0])
    assert current_by_host()["mine"] == 24
