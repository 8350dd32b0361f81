"""What history tells of a committed file, by its content."""

import json
from pathlib import Path

import pytest
from support.command import advice, answer, column, contents, occurring, prose, rows, run
from support.github import GitHub
from support.repository import COMPILED, git, module, timing_path, timings, write_files
from support.stores import downgrade
from support.world import (
    A100,
    EARLY,
    EDIT,
    FIRST,
    LARGE,
    RELEASES,
    SMALL,
    START,
    TIMED,
    modules,
    timed,
)

import etl
from etl.transform import evidence

H, G = timing_path("H"), timing_path("G")
RESPELLED = json.dumps(json.loads(timed(SMALL)), sort_keys=True).replace(": 100,", ": 1e2,")
RETIMED = {H: timed(SMALL, factor=2)}
COPIES = {
    "renamed": [{H: None, G: timed(SMALL)}],
    "reformatted": [{H: RESPELLED}],
    "a newline more": [{H: timed(SMALL) + "\n"}],
    "saved as UTF-16": [{H: timed(SMALL).encode("utf-16")}],
    "reverted": [RETIMED, TIMED],
    "reverted and reformatted": [RETIMED, {H: RESPELLED}],
    "deleted, and back under another name": [{H: None}, {G: RESPELLED}],
}


def stale(*arguments):
    return [row["problem"] for row in rows(*arguments) if row["stale"] == "true"]


@pytest.mark.parametrize("kind", COPIES)
def test_a_copy_is_measured_where_its_values_first_appeared(world, kind):
    repo = world(START, TIMED, EDIT, *COPIES[kind])
    run("ingest")
    assert stale() == ["1_Step1.py"]
    assert column("measured_commit") == column("timed_commit") == {repo.c[2]}
    keys = column("measurement")
    assert answer("backfill", "--all")["batches"]["existing"] == 0
    once = [row for row in rows("--distinct") if row["measurement"] in keys]
    assert [(row["host"], row["commit"]) for row in once] == [("H", repo.c[2])] * 24
    with GitHub(repo.path) as server:
        where = "--source", server.name, "--api-url", server.url, "--store", "other"
        run("backfill", "--all", *where)
        run("ingest", *where)
    assert contents() == contents("other")


def test_a_long_history_over_http_still_finds_a_copy(world):
    notes = [{"results/timing/README.md": str(number)} for number in range(12)]
    repo = world(START, TIMED, EDIT, *notes, {H: None, G: RESPELLED})
    with GitHub(repo.path) as server:
        run("ingest", "--source", server.name, "--api-url", server.url)
    assert column("measured_commit") == {repo.c[2]}


def test_files_without_a_timing_are_no_copies_of_each_other(world):
    nulls = timings(None, None, None)
    repo = world(START, {H: nulls}, {G: nulls})
    run("backfill", "--all")
    assert column("measured_commit", "--distinct") == set(repo.c[2:])


@pytest.mark.parametrize("before", [[], [{"README.md": "Soon."}]], ids=["root", "later"])
def test_a_copied_tree_tells_nothing_until_a_problem_is_edited(world, before):
    repo = world(*before, START | TIMED)
    run("ingest")
    assert column("stale") == column("timed_by") == column("timed_commit") == {""}
    edit = repo.commit(EDIT)
    run("ingest")
    assert [row["stale"] for row in rows("--commit", edit)] == ["true", *[""] * 23]


@pytest.mark.parametrize(
    "restyle",
    [
        lambda code: "# A licence header.\n" + code,
        lambda code: '"""A docstring."""\n' + code.replace("():\n", '():\n    """Too."""\n'),
        lambda code: code.replace("\n", "\r\n").replace(", ", ",").replace("0.5", "5e-1"),
    ],
    ids=["header", "docstrings", "layout"],
)
def test_a_cosmetic_edit_leaves_the_same_module(world, restyle):
    later = {timing_path("H", COMPILED): timed(SMALL, factor=2)}
    world(START, TIMED, {path: restyle(code) for path, code in START.items()} | later)
    assert occurring(answer("compare", "H", "H/inductor")["counts"]) == {"matched": 24}
    assert occurring(answer("diff", "c2", "c3")["counts"]) == {"unchanged": 24, "added": 24}
    run("backfill", "--all")
    assert column("rank", "--mode", "inductor") == {"2"}
    run("ingest")
    assert (column("stale"), column("current")) == ({"false"}, {"true"})


@pytest.mark.parametrize("days", [1, 0])
def test_an_ingest_follows_each_edit_of_a_problem(world, days):
    repo = world(START, TIMED)
    for edit, said in (({}, "no"), (EDIT, "yes"), (START, "no"), (EDIT, "yes")):
        repo.commit(edit, days=days)
        summary = run("ingest").stdout
        assert f"edited before loading {said}" in prose("show", "H/torch/level1/1_Step1.py")
    assert advice(summary) == [], "the first ingest has loaded it with the code that it timed"


def test_a_file_committed_after_a_resize(world):
    repo = world(*RELEASES, {timing_path("Mine"): timed(SMALL)})
    (warning,) = answer("ingest")["warnings"]
    assert len(stale("--host", "Mine")) == 24
    assert (column("doubt", "--host", "Mine"), column("doubt", "--host", "Big")) == (
        {"other_sizes"},
        {""},
    )
    assert "Judging by its times" in answer(*advice(warning)[0])["warnings"][0]
    bound = {
        (r["commit"], r["timed_by"], r["doubt"], r["current"])
        for r in rows("--host", "Mine", "--distinct")
    }
    assert bound == {(repo.c[2], "inferred", "", "false")}
    assert (
        "Mine/torch timed other problem sizes" in prose("diff", "c3", "c4").split("Changes from")[0]
    )
    assert occurring(answer("compare", "Early", "Mine")["counts"]) == {"matched": 24}


def test_retiming_a_stale_row_is_no_slowdown(world):
    world(START, TIMED, modules(LARGE), {H: timed(LARGE)})
    assert occurring(answer("diff", "c3", "c4")["counts"]) == {"redefined": 24}


def test_the_first_file_of_a_generation_is_left_where_it_is(world):
    scaled = {number: rows * 16 for number, rows in SMALL.items()}
    repo = world(
        START, {timing_path("Early"): timed(SMALL, A100)}, modules(scaled), {H: timed(scaled)}
    )
    (file,) = answer("check", "H")["files"]
    assert (file["timed_commit"], file["timed_by"], file["current"]) == (repo.c[4], "history", 24)


@pytest.mark.parametrize("whole", [True, False], ids=["equal", "one level"])
def test_a_shard_is_counted_once_and_not_ranked_against_itself(world, whole):
    merged = json.loads(timed(SMALL)) | ({} if whole else {"level2": {"1_Other.py": None}})
    world(
        START,
        {H: json.dumps(merged), timing_path("H", "baseline_time_torch_level1.json"): timed(SMALL)},
    )
    (warning,) = answer("ingest")["warnings"]
    assert "level1.json at" in warning.partition("it repeats")[0]
    assert column("mode", "--distinct") == {"torch"}
    assert column("ranked_among") - {""} == {"1"}


def test_a_fork_shares_the_keys_of_what_it_inherited(world):
    world(START, TIMED)
    run("ingest")
    run("ingest", "--repo", "example/fork")
    assert (len(rows()), len(rows("--distinct")), len(column("measurement"))) == (48, 24, 24)


def test_an_edit_in_a_folder_makes_its_unchanged_timing_stale():
    write_files(Path("tree"), START | TIMED)
    run("ingest", "--source", "tree")
    for rows_ in (5, 6, 7):
        write_files(Path("tree"), {FIRST: module(rows_)})
        assert answer("ingest", "--source", "tree")["counts"]["stale"] == 1
        page = prose("show", "H/torch/level1/1_Step1.py")
        assert f"rows={rows_}," in page
        assert "edited before loading yes" in page
    assert [row["shapes"] for row in rows("--distinct")][:2] == ["32768x4 fp32", "65536x4 fp32"]
    assert len(rows("--distinct")) == 24


@pytest.mark.parametrize("load", [["backfill", "--all"], ["ingest"]])
@pytest.mark.parametrize("other_change", [{}, {G: timed(SMALL, A100)}])
def test_after_a_merge_show_gives_the_file_that_it_kept(world, load, other_change):
    repo = world(START, TIMED)
    repo.git("switch", "-c", "side")
    repo.commit(RETIMED)
    repo.git("switch", "main")
    repo.commit({H: timed(SMALL, factor=3)} | other_change)
    run("ingest")
    repo.commit({"notes": "Later."})
    repo.git("merge", "--no-edit", "--strategy=ours", "--no-commit", "side")
    repo.commit(RETIMED)
    run(*load)
    shown = answer("show", "H/torch/level1/1_Step1.py")["run"]["spec"]["sourceNative"]["metrics"]
    assert shown["mean_ms"] == json.loads(RETIMED[H])["level1"]["1_Step1.py"]["mean"]


@pytest.mark.parametrize(
    "later",
    [
        [RETIMED],
        [RETIMED, {"results/timing/README.md": "New."}],
        [{G: None}],
        [RETIMED, TIMED],
        [EDIT],
        [{H: None}, TIMED],
        [RETIMED, TIMED, RETIMED],
    ],
    ids=["retimed", "then a note", "deleted", "reverted", "edited", "restored", "reverted twice"],
)
def test_backfill_and_ingest_agree_in_either_order_and_turn_the_gate_green(world, later):
    world(START, TIMED | {G: timed(SMALL, A100)}, *later)
    for store, loads in (("output", (1, 0)), ("other", (0, 1))):
        for load in loads:
            run(*[["ingest"], ["backfill", "--all"]][load], "--store", store)
    assert contents() == contents("other")
    run("diff", "--fail-on", "slower,faster,removed,stale")


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/example/fork.git",
        "git@github.com:example/fork",
        "https://x:y@github.com/example/fork",
    ],
)
def test_a_clone_of_a_fork_is_not_cited_as_upstream_in_silence(world, url):
    git(world(), "remote", "add", "origin", url)
    assert "--repo example/fork" in answer("ingest", "--repo", "example/other")["warnings"][0]
    assert answer("ingest", "--repo", "Example/Fork")["warnings"] == []


def test_a_stored_host_is_the_file_that_the_newest_commit_has(world):
    world(START, TIMED, RETIMED, TIMED)
    run("ingest")
    run("backfill", "--all")
    assert answer("compare", "H", "ScalingIntelligence/KernelBench:H")["ratio"]["median"] == 1


def test_a_binding_from_format_1_is_corrected_by_a_backfill_even_after_a_rebuild(
    world, monkeypatch
):
    repo = world(*RELEASES, {timing_path("Mine"): timed(SMALL)})
    with monkeypatch.context() as earlier:
        earlier.setattr(evidence, "FEWEST_TIMINGS", 1000)
        etl.backfill("Mine", source=repo)
    downgrade("output", 1)
    assert "Backfill again" in run("rebuild").stderr
    warning = answer("backfill", "Mine")["warnings"][-1]
    assert column("commit", "--distinct") == {repo.c[2]}
    run(*advice(warning)[0], "--yes")
    assert column("doubt") == {""}


def test_the_advice_for_a_damaged_inferred_batch_restores_it(world):
    world(*RELEASES, {timing_path("Mine"): timed(SMALL)})
    run("backfill", "Mine")
    whole = contents()
    next(Path("output").rglob("timing.json")).unlink()
    run(*advice(answer("rebuild", code=1)["errors"][0])[0], "--source", "repo")
    assert contents() == whole


def test_a_committed_file_of_other_sizes_is_not_current_even_for_a_problem_that_kept_its_size(
    world,
):
    sizes = LARGE | {1: SMALL[1]}
    resize = modules(sizes) | {timing_path("Early"): None, timing_path("Big"): timed(sizes)}
    world(START, EARLY, resize, {timing_path("Mine"): timed(SMALL)})
    run("ingest")
    assert column("doubt", "--host", "Mine") == {"other_sizes"}
    assert column("current", "--host", "Mine") == {"false"}
    assert column("current", "--host", "Big") == {"true"}
