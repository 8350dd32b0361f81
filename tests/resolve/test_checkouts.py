"""A researcher's checkout, and the kinds of clone that people have."""

import os
import subprocess
from pathlib import Path

import pytest
from support.command import advice, answer, column, contents, refusal, rows, run
from support.repository import (
    COMPILED,
    EAGER,
    Repository,
    git,
    module,
    release,
    timing_path,
    timings,
    write_files,
)
from support.world import FIRST, LARGE, START, TIMED, timed

MINE = {timing_path("mine"): timed(LARGE), timing_path("mine", COMPILED): timed(LARGE, factor=2)}
FOLDER = "repo/results/timing/mine"


@pytest.fixture
def checkout(world, monkeypatch):
    repo = world()
    monkeypatch.delenv("KBETL_SOURCE")
    write_files(repo.path, MINE)
    return repo


def test_one_command_loads_a_hosts_folder_from_its_checkout(checkout):
    report = answer("ingest", "--file", FOLDER)
    assert (report["counts"]["passed"], report["warnings"]) == (48, [])
    assert (column("host"), column("commit"), column("ranked_among")) == (
        {"mine"},
        {checkout.c[3]},
        {"2"},
    )
    assert answer("ingest", "--file", f"{FOLDER}/{EAGER}")["batches"]["existing"] == 1
    assert answer("compare", "Big", FOLDER)["counts"]["matched"] == 24


def test_an_unreadable_file_in_the_folder_costs_only_itself(checkout):
    write_files(checkout.path, {timing_path("mine"): "{"})
    assert answer("ingest", "--file", FOLDER, code=1)["batches"]["new"] == 1


def test_a_shrunk_problem_is_recorded_as_it_was_timed(checkout):
    write_files(checkout.path, {FIRST: module(512)})
    assert (
        "uncommitted edits to 1 problem: level1/1_Step1.py"
        in answer("ingest", "--file", FOLDER)["warnings"][0]
    )
    first, second, *_ = rows()
    assert (first["shapes"], first["current"], second["current"]) == ("512x4 fp32", "false", "true")
    assert f'"uri":"{FIRST}"' in run("export", "--format", "submission").stdout
    run("verify")
    assert "without the edits" in run("ingest", "--file", FOLDER, "--ref", "HEAD").stderr


def test_line_ends_are_no_edit(checkout):
    git(".", "clone", "-q", "-c", "core.autocrlf=true", checkout, "windows")
    assert b"\r\n" in Path("windows", FIRST).read_bytes()
    assert answer("ingest", "--source", "windows")["warnings"] == []
    write_files(Path("windows"), MINE)
    assert answer("ingest", "--file", "windows/results/timing/mine")["warnings"] == []


def test_an_ingest_of_the_checkout_names_what_it_leaves_out(checkout):
    for _ in ("first", "idle"):
        (warning,) = answer("ingest", "--source", "repo")["warnings"]
    assert answer(*advice(warning)[0])["counts"]["passed"] == 48


def test_deleted_timings_point_to_backfill(world):
    world(START, TIMED, {timing_path("H"): None})
    error = refusal("ingest")
    assert "timings were deleted" in error
    assert answer(*advice(error)[0])["batches"]["new"] == 1


def partial_clone(repo, rule):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
    git(".", "clone", "-q", "--bare", f"--filter={rule}", repo.path.as_uri(), "partial")


def test_a_blobless_clone_fetches_in_bulk_and_says_so(world):
    partial_clone(world(), "blob:none")
    assert "Fetching 9 files" in run("backfill", "--all", "--source", "partial").stderr
    assert len(list(Path("partial/objects/pack").glob("*.pack"))) <= 3
    run("backfill", "--all", "--store", "whole")
    assert contents() == contents("whole")


def test_a_treeless_clone_is_told_what_to_run(world):
    partial_clone(world(), "tree:0")
    advised = refusal("ingest", "--source", "partial").splitlines()[-1]
    subprocess.run(advised, shell=True, check=True)
    assert answer("ingest", "--source", "partial")["counts"]["passed"] == 24


def test_a_sha256_repository(tmp_path):
    repository = Repository(tmp_path / "modern", "--object-format=sha256")
    repository.commit(release())
    assert answer("ingest", "--source", repository)["counts"]["passed"] == 6
    run("verify")


def test_a_log_output_encoding(repo):
    repo.git("config", "i18n.logOutputEncoding", "UTF-16")
    assert answer("ingest", "--source", repo)["commit"] == repo.first


def test_an_old_git_is_named(repo):
    write_files(Path("bin"), {"git": "#!/bin/sh\necho git version 2.17.1\n"})
    Path("bin/git").chmod(0o755)
    old = {"PATH": f"{Path('bin').resolve()}{os.pathsep}{os.environ['PATH']}"}
    assert "needs git 2.24 or later. This git is 2.17" in refusal(
        "ingest", "--source", repo, env=old
    )


@pytest.mark.parametrize("over_http", [False, True])
def test_links_and_submodules_are_named(repo, github, over_http):
    timing = repo.path / "results" / "timing"
    (timing / "Linked").symlink_to("Alpha_Modal")
    (timing / "Alpha_Modal" / "baseline_time_xla.json").symlink_to(EAGER)
    (timing / "Vendored").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{repo.first},results/timing/Vendored")
    repo.commit({})
    said = run("ingest", "--ref", "main", *([] if over_http else ["--source", repo])).stderr
    for fact in (
        "Linked is a symbolic link",
        "xla.json is a symbolic link",
        "Vendored is a submodule",
    ):
        assert fact in said


def test_a_tree_in_a_submodule_is_named(repo, tmp_path):
    outer = Repository(tmp_path / "outer")
    (outer.path / "KernelBench").mkdir()
    outer.git("update-index", "--add", "--cacheinfo", f"160000,{repo.first},KernelBench")
    outer.commit({"README.md": "It uses KernelBench."})
    assert "KernelBench is a submodule" in refusal("ingest", "--source", outer)


def test_lfs_pointers_are_named(repo):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    repo.commit({timing_path("Large"): pointer, "KernelBench/level1/2_ReLU.py": pointer})
    report = answer("ingest", "--source", repo, code=1)
    assert "Git LFS pointer" in report["errors"][0]
    assert "Git LFS pointer" in report["warnings"][0]


def test_a_module_in_a_subfolder_is_found_when_its_name_is_unique(repo):
    old, moved = "KernelBench/level1/2_ReLU.py", "KernelBench/level1/Simple/2_ReLU.py"
    repo.commit({old: None, moved: module(9)})
    assert answer("ingest", "--source", repo)["counts"] == {
        "passed": 6,
        "failed": 0,
        "rejected": 0,
        "stale": 0,
    }
    run("rebuild")
    assert moved in run("show", "Alpha_Modal/torch/level1/2_ReLU.py").stdout
    repo.commit({"KernelBench/level1/Other/2_ReLU.py": module(5)})
    report = answer("ingest", "--source", repo)
    assert (report["counts"]["rejected"], "ambiguous" in report["warnings"][0]) == (2, True)


def test_a_file_without_level_keys(repo):
    repo.commit({"KernelBench/level2/2_ReLU.py": module()})
    flat = timings(1.0, 2.0, 3.0, problems=["x/1_Matmul.py", "x/2_ReLU.py", "x/1_Conv_Sum.py"])
    Path(EAGER).write_text(flat.replace('"x": {', "", 1).removesuffix("}"))
    run("ingest", "--source", repo, "--file", EAGER, "--host", "flat")
    assert [(row["level"], row["status"]) for row in rows()] == [
        ("", "rejected"),
        ("level1", "passed"),
        ("level2", "passed"),
    ]
    assert "level1, level2" in rows()[0]["reason"]


def test_an_edit_that_comes_to_light_later_is_loaded_and_then_kept(checkout):
    run("ingest", "--file", FOLDER)
    write_files(checkout.path, {FIRST: module(512)})
    assert answer("ingest", "--file", FOLDER)["batches"]["new"] == 2
    checkout.git("checkout", FIRST)
    assert answer("ingest", "--file", FOLDER)["warnings"] == []


def test_a_source_that_lacks_the_checkouts_commit_is_pointed_out(checkout):
    git(".", "clone", "-q", "--bare", checkout, "published")
    write_files(checkout.path, {FIRST: module(512)})
    checkout.git("commit", "-am", "Shrink")
    said = run("ingest", "--file", FOLDER, "--source", "published").stderr
    assert "checkout differ in level1/1_Step1.py" in said


def test_score_finds_the_checkouts_own_baselines(checkout):
    result = '{"1": {"correctness": true, "runtime": 90, "metadata": {"hardware": "NVIDIA L4"}}}'
    write_files(checkout.path, {"runs/eval_results.json": result})
    baselines = answer("score", "repo/runs/eval_results.json", "--level", "1")["runs"][0][
        "baselines"
    ]
    assert [(each["host"], each["scored"]) for each in baselines] == [("mine", 1)] * 2
