import json
import os
from pathlib import Path

import pytest
from support.command import advice, answer, contents, records, refusal, rows, run
from support.github import GitHub
from support.github import refusal as refused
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

README = "results/timing/README.md"


def test_clone_and_github_give_the_same_bytes(repo, github):
    repo.commit({"KernelBench/level1/2_ReLU.py": module(99), README: "More."})
    run("ingest")
    run("ingest", "--source", repo, "--store", "from-clone")
    git(".", "clone", "-q", "--bare", repo, "bare.git")
    run("ingest", "--source", "bare.git", "--store", "from-bare")
    assert contents() == contents("from-clone") == contents("from-bare")
    assert b"A licence notice.\n" in contents().values()


def test_a_folder_gives_the_same_timings_and_shapes(repo, tmp_path):
    run("ingest", "--source", repo)
    run(
        "ingest",
        "--source",
        write_files(tmp_path / "plain", release()),
        "--observed-at",
        "2025-03-01",
    )
    folder, clone = rows("--origin", "folder"), rows("--commit", repo.first)
    same = ("external_id", "mean_ns", "ci_low_ns", "shapes", "module_digest", "rank")
    assert [[row[key] for key in same] for row in folder] == [
        [r[key] for key in same] for r in clone
    ]
    assert {(row["commit"], row["measured_commit"], row["stale"]) for row in folder} == {
        ("", "", "")
    }
    spec = records("--origin", "folder")[0]["run"]["spec"]
    assert spec["sourceNative"]["source"] == "kernelbench-local"
    assert spec["observedAt"] == "2025-03-01T00:00:00.000Z"


def test_a_clone_is_read_from_its_objects(repo):
    write_files(repo.path, {timing_path("Alpha_Modal"): "not committed"})
    assert answer("ingest", "--source", repo)["counts"]["passed"] == 6


@pytest.mark.parametrize("pin", [[], ["--ref", "main"], ["--host", "alpha_modal"]])
def test_a_second_ingest_takes_one_request_and_changes_no_byte(github, pin):
    run("ingest")
    before = contents()
    github.requests.clear()
    assert answer("ingest", *pin)["batches"] == {"new": 0, "existing": 2}
    assert len(github.requests) == 1
    assert contents() == before


@pytest.mark.parametrize("change", [README, "src/eval.py", "KernelBench/notes.md"])
def test_commits_that_touch_no_timing_or_problem_load_nothing(repo, github, change):
    run("ingest")
    before = contents()
    repo.commit({change: "Edited."})
    github.requests.clear()
    assert "Nothing new" in run("ingest").stdout
    assert len(github.requests) <= 3
    assert contents() == before
    assert answer("ingest", "--ref", "main")["batches"]["new"] == 2


def test_a_reverted_file_is_loaded_again(repo):
    for means in ((1.0, 2.0, 3.0), (7.0, 7.0, 7.0), (1.0, 2.0, 3.0)):
        repo.commit({timing_path("Alpha_Modal"): timings(*means)})
        assert answer("ingest", "--source", repo)["batches"]["new"] == 2


def test_a_filtered_ingest_is_completed_by_a_whole_one(repo):
    assert (
        answer("ingest", "--source", repo, "--mode", "torch_compile_inductor_default")["batches"][
            "new"
        ]
        == 1
    )
    assert answer("ingest", "--source", repo)["batches"] == {"new": 1, "existing": 1}
    run("ingest", "--source", repo, "--store", "at-once")
    assert contents() == contents("at-once")


def test_stale_rows_are_flagged_and_explained(repo):
    edit = repo.commit({"KernelBench/level1/2_ReLU.py": module(99)})
    retimed = repo.commit({timing_path("Alpha_Modal", COMPILED): timings(0.6, 9.0, 4.0)})
    summary = run("ingest", "--source", repo).stdout
    assert "1 timing is for older code, because 1 problem was edited" in summary
    assert "level1/2_ReLU.py  Alpha_Modal" in summary
    assert [row["stale"] for row in rows()] == ["", "true", "", "false", "false", ""]
    assert {(row["measured_commit"], row["measured_at"][:10]) for row in rows()} == {
        (repo.first, "2025-01-01"),
        (retimed, "2025-01-03"),
    }
    assert edit not in json.dumps(records())
    assert "stale" not in json.dumps(records())


def test_ranks_are_dense_among_a_hosts_modes(repo):
    repo.commit({timing_path("Alpha_Modal", "baseline_time_xla.json"): timings(0.5, 2.5, 9.0)})
    run("ingest", "--source", repo)
    assert [int(row["rank"]) for row in rows()] == [2, 1, 1, 1, 1, 2, 1, 2, 3]


def test_missed_versions_are_named_with_the_command_that_loads_them(repo):
    run("ingest", "--source", repo)
    missed = repo.commit(
        {timing_path("Alpha_Modal"): timings(5.0), timing_path("Brief"): timings(4.0)}
    )
    repo.commit({timing_path("Alpha_Modal"): timings(6.0), timing_path("Brief"): None})
    report = answer("ingest", "--source", repo)
    assert [(v["host"], v["commit"]) for v in report["passed_over"]] == [
        ("Alpha_Modal", missed),
        ("Brief", missed),
    ]
    (command,) = advice(report["warnings"][0])
    assert command[:5] == ["backfill", "Alpha_Modal", "Brief", "--since", "2025-01-02"]
    assert answer(*command)["batches"]["new"] == 2


def on_a_merged_branch(repo):
    repo.git("switch", "-c", "side")
    missed = repo.commit({timing_path("Beta"): timings(5.0)})
    repo.commit({timing_path("Beta"): timings(6.0)})
    repo.git("switch", "main")
    repo.commit({timing_path("Alpha_Modal"): timings(7.0)})
    run("ingest")
    repo.git("merge", "--no-edit", "side")
    return missed


def before_a_backfill(repo):
    missed = repo.commit({timing_path("Beta"): timings(5.0)})
    repo.commit({timing_path("Beta"): timings(6.0)})
    repo.commit({timing_path("Gamma"): timings()})
    run("backfill", "Gamma")
    return missed


def before_a_pinned_branch(repo):
    missed = repo.commit({timing_path("Beta"): timings(5.0)})
    repo.commit({timing_path("Beta"): timings(6.0)})
    repo.git("switch", "-c", "side")
    repo.commit({timing_path("Gamma"): timings()})
    repo.git("switch", "main")
    run("ingest", "--ref", "side")
    return missed


@pytest.mark.parametrize("miss", [on_a_merged_branch, before_a_backfill, before_a_pinned_branch])
def test_newer_stored_commits_hide_no_missed_version(repo, github, miss):
    run("ingest")
    missed = miss(repo)
    assert [version["commit"] for version in answer("ingest")["passed_over"]] == [missed]


def test_a_rate_limit_while_looking_for_missed_versions_keeps_the_load(repo, github):
    edit = repo.commit({"KernelBench/level1/2_ReLU.py": module(99)})
    run("ingest")
    repo.commit({timing_path("Alpha_Modal", EAGER): timings(9.0)})
    repo.commit({timing_path("Alpha_Modal", COMPILED): timings(8.0)})
    github.fail(f"sha={edit}&path", refused(429, retry_after=600))
    assert "could not look for timing files" in answer("ingest")["warnings"][0]
    assert len(rows()) == 8


def test_files_of_no_host_are_said_to_be_skipped(repo):
    repo.commit({timing_path("old"): timings(), f"results/timing/{EAGER}": timings()})
    report = answer("ingest", "--source", repo)
    assert report["batches"]["new"] == 2
    assert report["warnings"][0].startswith("Skipped 1 file outside a host's folder")


def test_one_unreadable_file_fails_the_run_but_the_others_load(repo):
    repo.commit({timing_path("Broken"): "{"})
    done = run("ingest", "--source", repo, "--json", code=1)
    assert json.loads(done.stdout)["batches"]["new"] == 2
    assert f"Broken/{EAGER} at" in done.stderr
    assert len(rows()) == 6


@pytest.mark.parametrize("command", [["ingest"], ["backfill", "--all"]])
def test_strict_and_dry_run_write_nothing(repo, command):
    assert answer(*command, "--source", repo, "--strict", "--store", "good")["batches"]["new"] == 2
    assert len(rows("--store", "good")) == 6
    repo.commit({timing_path("Zeta"): timings(1.0, {"mean": -1})})
    assert answer(*command, "--source", repo, "--strict", code=3)["counts"]["rejected"] == 1
    assert "Would load " in run(*command, "--source", repo, "--dry-run").stdout
    assert not Path("output").exists()


def test_hosts_match_in_any_case_unless_that_is_ambiguous(repo):
    blob = repo.git("rev-parse", f"HEAD:{timing_path('Alpha_Modal')}")
    repo.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{timing_path('alpha_modal')}")
    repo.git("commit", "-m", "Add a twin")
    assert "ambiguous" in refusal("ingest", "--source", repo, "--host", "ALPHA_MODAL")
    assert answer("ingest", "--source", repo, "--host", "alpha_modal")["batches"]["new"] == 1
    run("ingest", "--source", repo)
    assert len({name.lower() for name in contents()}) == len(contents())
    assert {row["host"] for row in rows()} == {"Alpha_Modal", "alpha_modal"}


def test_clear_refusals(repo, tmp_path):
    assert "known names are: Alpha_Modal" in refusal("ingest", "--source", repo, "--host", "Beta")
    assert "known names are: torch, torch-compile" in refusal(
        "ingest", "--source", repo, "--mode", "xla"
    )
    for ref in ("nope", "--all", "main..main", "main:LICENSE"):
        assert f"no branch, tag or commit '{ref}'" in refusal(
            "ingest", "--source", repo, f"--ref={ref}"
        )
    for folder in ("nowhere", "./no/where", "upstream/nowhere"):
        assert f"no such folder: {folder}" in refusal("ingest", "--source", folder)
    assert "empty" in refusal("ingest", "--source", repo, "--ref", "", code=2)
    assert "--source" in refusal("ingest", "--max-wait", "0", code=75)
    assert "no commits" in refusal("ingest", "--source", Repository(tmp_path / "empty"))
    assert "has no results/timing" in refusal("ingest", "--source", tmp_path)
    assert "its own date" in refusal(
        "ingest", "--source", repo, "--observed-at", "2025-01-01", code=2
    )
    assert not Path("output").exists()


def test_a_fork_with_its_tree_below_the_top(tmp_path):
    fork = Repository(tmp_path / "fork")
    commit = fork.commit({f"vendor/kb/{name}": text for name, text in release().items()})
    with GitHub(fork.path, "Their/Fork") as server:
        where = "--api-url", server.url, "--source"
        assert "pass --root vendor/kb" in refusal("ingest", *where, "Their/Fork")
        run("ingest", *where, "https://github.com/Their/Fork.git", "--root", "vendor/kb/")
        assert answer("ingest", *where, "their/fork", "--root", "vendor/kb")["batches"]["new"] == 0
    run(
        "ingest",
        "--source",
        fork,
        "--repo",
        "Their/Fork",
        "--root",
        "vendor/kb",
        "--store",
        "clone",
    )
    assert contents() == contents("clone")
    link = f"https://github.com/Their/Fork/blob/{commit}/vendor/kb/KernelBench/level1/1_Matmul.py"
    assert link in run("export", "--format", "submission").stdout


def test_upstreams_name_keeps_its_own_case(github):
    assert answer("ingest", "--source", "scalingintelligence/kernelbench")["origin"] == github.name


def test_a_shallow_clone_does_not_guess_the_measured_commit(repo):
    repo.commit({README: "Edited."})
    git(".", "clone", "-q", "--depth=1", repo.path.as_uri(), "shallow")
    assert "unshallow" in answer("ingest", "--source", "shallow")["warnings"][0]
    assert {(row["measured_commit"], row["stale"]) for row in rows()} == {("", "")}
    assert "unshallow" in run("backfill", "--all", "--source", "shallow", code=1).stderr


def test_a_branch_that_a_clone_has_only_as_a_remote_one(repo):
    repo.git("branch", "v0")
    git(".", "clone", "-q", repo, "copy")
    assert answer("ingest", "--source", "copy", "--ref", "v0")["commit"] == repo.first


def test_settings_come_from_the_environment(repo):
    run(
        "ingest", env={"KBETL_SOURCE": os.fspath(repo), "KBETL_STORE": "there", "KBETL_REPO": "a/b"}
    )
    assert {row["origin"] for row in rows("--store", "there")} == {"a/b"}


def test_the_sample_says_it_is_made_up_and_yields_to_real_data(repo):
    assert "made up" in run("ingest", "--source", "sample").stdout
    assert {row["status"] for row in rows()} == {"passed", "failed"}
    assert {r["run"]["spec"]["sourceNative"]["source"] for r in records()} == {"kernelbench-local"}
    run("ingest", "--source", repo)
    assert len(rows()) == 6
    assert len(rows("--origin", "sample")) == 30
