"""What lies beside a run's results decides what they may be divided by."""

import hashlib
import json
import os
from datetime import timedelta
from pathlib import Path

import pytest
from support.command import answer, prose, refusal, run
from support.repository import EAGER, module, timing_path, write_files
from support.runs import means, result, sped_up, write_run
from support.sources import listing
from support.world import (
    A100,
    EARLY,
    FIRST,
    H100,
    L4,
    LARGE,
    NAMES,
    RELEASES,
    SMALL,
    START,
    changed,
    modules,
    timed,
)


def line(*arguments):
    (only,) = answer("score", *arguments)["table"]
    return only


def unscored(*arguments):
    (baseline,) = answer("score", *arguments)["runs"][0]["baselines"]
    return {each["number"]: each["reason"] for each in baseline["unscored"]}


def test_a_baseline_in_the_runs_folder_is_used_and_named(world):
    world()
    folder = write_run("repo/runs/a", sped_up(1.1, gpu=L4))
    Path(folder, EAGER).write_text(timed(LARGE, L4))
    report = prose("score", folder)
    assert report.startswith(f"fast_1 is 100% (24 of 24) against your own {EAGER}.")
    assert f"uses the run's own repo/runs/a/{EAGER}" in report


def test_an_own_baseline_is_cited_by_its_digest(world):
    world()
    folder = write_run("repo/runs/a", sped_up(1.1, gpu=L4))
    Path(folder, EAGER).write_text(timed(LARGE, L4))
    citation = run("score", folder).stdout.splitlines()[-1]
    assert hashlib.sha256(Path(folder, EAGER).read_bytes()).hexdigest() in citation
    assert "ScalingIntelligence" not in citation


def test_in_run_references_need_no_timing_file(world):
    world(START)
    results = {n: [result(t, L4, ref_runtime=t * 1.25)] for n, t in means(SMALL, L4).items()}
    scored = line(write_run("repo/runs/a", results), "--baseline", "in-run")
    assert (scored["fast_p"]["1.0"], scored["geomean"]) == (1, pytest.approx(1.25))


def test_in_run_references_that_are_missing_are_an_error(world):
    world()
    folder = write_run("repo/runs/a", sped_up(1.1))
    assert "ref_runtime" in refusal("score", folder, "--baseline", "in-run")


@pytest.mark.parametrize("baseline", [[], ["--baseline", "Big"]], ids=["chosen", "named"])
def test_results_numbered_from_zero_are_refused(world, baseline):
    world()
    folder = write_run("repo/runs/a", {n - 1: each for n, each in sped_up(0.9).items()})
    assert "no problem 0" in refusal("score", folder, *baseline, code=3)


def test_a_number_beyond_the_level_is_refused(world):
    world()
    folder = write_run("repo/runs/a", sped_up(1.1) | {99: [result(5.0)]})
    assert "no problem 99" in refusal("score", folder, code=3)


@pytest.mark.parametrize("place", ["repo/runs/a", "elsewhere"])
def test_an_old_baseline_is_not_chosen_for_results_that_fit_todays_sizes(world, place):
    world()
    two = dict(list(sped_up(1, gpu=A100).items())[:2])
    assert "Early does not fit" in refusal("score", write_run(place, two))


def test_an_old_baseline_is_chosen_for_results_too_fast_for_todays_sizes(world):
    world()
    assert line(write_run("a", sped_up(1.1, SMALL, A100)))["baseline"].startswith("Early/")


def test_another_precision_is_refused(world):
    world()
    folder = write_run("repo/runs/a", sped_up(1.1), "level: 1\nprecision: fp16\n")
    assert "ran in fp16" in refusal("score", folder, "--baseline", "Big", code=3)


@pytest.mark.parametrize("evidence", ["config", "kernels", "name"])
def test_a_level_that_the_folder_contradicts_is_refused(world, evidence):
    world()
    name = "a_level2" if evidence == "name" else "a"
    folder = write_run(name, sped_up(1.1), "level: 2\n" if evidence == "config" else None)
    if evidence == "kernels":
        Path(folder, "level_2_problem_1_sample_0_kernel.py").touch()
    arguments = "score", folder, "--level", "1", "--baseline", "Big"
    assert "level2" in refusal(*arguments, code=3)
    assert prose(*arguments, "--force").startswith("Forced")


def test_the_folders_level_is_taken_without_the_option(world):
    world()
    assert "baseline of level2" in refusal("score", write_run("a", sped_up(1.1), "level: 2\n"))


def test_a_level_that_nothing_tells_is_asked_for(world):
    world()
    assert "Pass --level" in refusal("score", write_run("a", sped_up(1.1), None), code=2)


def test_a_configuration_with_python_tags_is_read_as_text(world):
    world()
    config = "level: 1\nsubset: !!python/tuple\n- null\n- null\n"
    assert line(write_run("a", sped_up(1.1), config))["level"] == 1


def test_a_broken_configuration_is_named(world):
    world()
    error = refusal("score", write_run("a", sped_up(1.1), "level: [1\n"))
    assert "a/generation_config.yaml is not YAML" in error


@pytest.mark.parametrize("file", ["r.json", "r.jsonl"])
def test_records_score_as_the_usual_layout_does(world, file):
    world()
    results = sped_up(1.1)
    records = [each[0] | {"problem_id": number, "level": 1} for number, each in results.items()]
    as_lines = "\n".join(map(json.dumps, records))
    Path(file).write_text(json.dumps(records) if file == "r.json" else as_lines)
    assert line(file) == line(f"r={write_run('usual', results)}")


def test_a_repository_without_problems_gets_a_score_and_a_warning(world):
    files = {"r.json": json.dumps(sped_up(1.1)), f"mine/{EAGER}": timed(LARGE, H100)}
    world(files)
    score = answer("score", "repo/r.json", "--level", "1", "--baseline", f"repo/mine/{EAGER}")
    assert score["table"][0]["wins"]["1.0"] == 24
    assert any("were not checked" in warning for warning in score["warnings"])


def test_results_of_a_second_gpu_are_unscored(world):
    world()
    results = sped_up(1.1)
    results[24][0]["metadata"]["hardware"] = "NVIDIA H200"
    reasons = unscored(write_run("repo/runs/a", results))
    assert list(reasons) == [24]
    assert "NVIDIA H200" in reasons[24]


def test_a_checkout_excuses_slow_kernels(world):
    repo = world()
    repo.git("worktree", "add", "--detach", "../old", "c2")
    slow = sped_up(1 / 400, SMALL, A100)
    assert line(write_run("old/runs/a", slow), "--baseline", "Early")["scored"] == 24
    assert "larger sizes" in refusal("score", write_run("a", slow), "--baseline", "Early", code=3)


def test_ran_on_excuses_slow_kernels(world):
    world()
    folder = write_run("a", sped_up(1 / 400, SMALL, A100))
    assert line(folder, "--baseline", "Early", "--ran-on", "c2")["scored"] == 24


def test_a_checkout_does_not_excuse_impossible_results(world):
    world()
    folder = write_run("repo/runs/a", sped_up(1, SMALL))
    assert "smaller sizes" in refusal("score", folder, code=3)


def test_a_problem_edited_in_the_checkout_is_unscored(world):
    world()
    Path("repo", FIRST).write_text(Path("repo", FIRST).read_text() + "scale = 2\n")
    assert list(unscored(write_run("repo/runs/a", sped_up(1.1)))) == [1]


def test_committed_results_ran_on_the_commit_that_added_them(world):
    run_files = {"runs/a_l1/eval_results.json": json.dumps(sped_up(1.1, SMALL, A100))}
    world(START, EARLY, run_files, RELEASES[-1])
    (baseline,) = answer("score", "repo/runs/a_l1")["runs"][0]["baselines"]
    assert (baseline["host"], baseline["ran_on_by"], baseline["scored"]) == ("Early", "commit", 24)


def run_before_a_resize(world, folder):
    """Kernels that are 10% slower, from before problem 5 was doubled and timed again."""
    repo = world()
    run("ingest")
    written = int(repo.git("log", "-1", "--format=%ct")) + 60
    retimed = {timing_path("Big"): changed(timed(LARGE, H100), [5], 2)}
    repo.commit({f"KernelBench/level1/{NAMES[5]}": module(LARGE[5] * 2)} | retimed)
    os.utime(Path(write_run(folder, sped_up(0.9)), "eval_results.json"), (written, written))
    return repo


@pytest.mark.parametrize("folder", ["repo/runs/a", "elsewhere"])
@pytest.mark.parametrize(
    "named", [[], ["--baseline", "Big"], ["--baseline", "Big@main"], ["--ref", "main"]]
)
def test_a_problem_that_was_resized_after_the_run_is_no_win(world, folder, named):
    run_before_a_resize(world, folder)
    assert answer("score", folder, *named)["table"][0]["wins"]["1.0"] == 0


def test_the_report_says_that_it_went_by_the_files_date(world):
    repo = run_before_a_resize(world, "repo/runs/a")
    baseline = answer("score", "repo/runs/a")["runs"][0]["baselines"][0]
    assert (baseline["ran_on_by"], baseline["ran_on"]["commit"]) == ("date", repo.c[3])


def results_at(folder, seconds):
    os.utime(Path(write_run(folder, sped_up(0.9)), "eval_results.json"), (seconds, seconds))
    return folder


def test_an_edit_that_was_merged_after_the_run_is_no_win(world):
    repo = world()
    repo.git("checkout", "-q", "-b", "side")
    retimed = {timing_path("Big"): changed(timed(LARGE, H100), [5], 2)}
    repo.commit({f"KernelBench/level1/{NAMES[5]}": module(LARGE[5] * 2)} | retimed)
    repo.git("checkout", "-q", "-")
    repo.commit({"README.md": "Later.\n"})
    written = int(repo.git("log", "-1", "--format=%ct")) + 60
    repo.git("merge", "-q", "--no-commit", "side")
    repo.commit({})
    assert answer("score", results_at("repo/runs/a", written))["table"][0]["wins"]["1.0"] == 0


@pytest.fixture
def behind(world):
    """A checkout that has run its kernels after upstream's resize, and has yet to pull that."""
    upstream = world()
    mine = upstream.copy_to(Path("mine").absolute())
    retimed = {timing_path("Big"): changed(timed(LARGE, H100), [5], 2)}
    upstream.commit({f"KernelBench/level1/{NAMES[5]}": module(LARGE[5] * 2)} | retimed)
    mine.now += timedelta(days=10)
    results_at("mine/runs/a", mine.now.timestamp() - 60)
    return mine


def pull(repo):
    repo.now += timedelta(days=1)
    repo.git("pull", "-q", "--rebase", "../repo", "main")


def wins(folder):
    return answer("score", folder)["table"][0]["wins"]["1.0"]


def test_a_resize_that_is_older_than_the_run_but_was_pulled_later_is_no_win(behind):
    pull(behind)
    assert wins("mine/runs/a") == 0


def test_results_that_were_committed_after_a_pull_did_not_run_on_that_pull(behind):
    pull(behind)
    behind.commit({})
    assert wins("mine/runs/a") == 0


def test_results_that_were_rebased_did_not_run_on_their_new_base(behind):
    behind.commit({}, days=0)
    pull(behind)
    assert wins("mine/runs/a") == 0


def test_results_that_were_written_after_the_pull_ran_on_that_pull(behind):
    pull(behind)
    results_at("mine/runs/a", behind.now.timestamp() + 60)
    behind.commit({})
    assert wins("mine/runs/a") == 1


def test_an_uncommitted_edit_after_the_run_is_unscored(world):
    repo = world()
    written = int(repo.git("log", "-1", "--format=%ct")) + 60
    retimed = {timing_path("mine"): changed(timed(LARGE, H100, 1.01), [5], 2)}
    write_files(repo.path, {f"KernelBench/level1/{NAMES[5]}": module(LARGE[5] * 2)} | retimed)
    baseline = answer("score", results_at("repo/runs/a", written))["runs"][0]["baselines"][0]
    assert "edited after" in baseline["unscored"][0]["reason"]


@pytest.mark.parametrize("folder", ["repo/runs/a", "elsewhere"])
def test_results_older_than_every_commit_have_no_firm_count(world, folder):
    world()
    assert "older than every" in answer("score", results_at(folder, 1))["table"][0]["firm_reason"]


def test_the_digests_of_a_baseline_beside_the_results_hold(world):
    world(*RELEASES, {f"KernelBench/level1/{NAMES[5]}": module(LARGE[5] * 2)})
    text = timed(LARGE, H100, 1.01)
    for number, rows in LARGE.items():
        digest = hashlib.sha256(module(rows).encode()).hexdigest()
        text = changed(text, [number], module_sha256=digest)
    folder = write_run("a", sped_up(1.1))
    write_files(Path(folder), {"baseline_time_torch.json": text})
    baseline = answer("score", folder)["runs"][0]["baselines"][0]
    assert [each["number"] for each in baseline["unscored"]] == [5]


def test_a_synced_store_alone_shows_the_resize_after_the_run(world, monkeypatch):
    run_before_a_resize(world, "elsewhere")
    listing("repo")
    run("sync", "--store", "synced")
    monkeypatch.delenv("KBETL_SOURCE")
    baseline = answer("score", "elsewhere", "--store", "synced")["runs"][0]["baselines"][0]
    assert (baseline["wins"]["1.0"], [each["number"] for each in baseline["unscored"]]) == (0, [5])


def test_a_forks_copy_of_an_old_host_fails_as_the_original_does(world):
    repo = world()
    repo.git("checkout", "-b", "fork", "c2")
    repo.commit({timing_path("Mine"): timed(SMALL, A100, factor=1.01)})
    run("ingest", "--repo", "someone/fork")
    repo.git("checkout", "main")
    arguments = "score", write_run("a", sped_up(1, gpu=A100)), "--baseline"
    for name in ("Early", "someone/fork:Early", "someone/fork:Mine"):
        assert "larger sizes" in refusal(*arguments, name, code=3)


def test_too_few_correct_results_to_judge_are_said(world):
    world()
    one = {1: sped_up(1.1)[1]}
    assert "Too few kernels are correct" in prose("score", write_run("a", one))


def test_times_in_microseconds_get_a_warning(world):
    world()
    assert "microseconds" in prose("score", write_run("repo/runs/a", sped_up(1 / 1000)))


@pytest.mark.parametrize(("edited", "code"), [(12, 0), (13, 3)])
def test_a_baseline_of_other_versions_is_refused_only_beyond_half(world, edited, code):
    edits = modules({n: LARGE[n] for n in range(1, edited + 1)}, header="offset = 1\n")
    world(*RELEASES, edits)
    run("score", write_run("repo/runs/a", sped_up(1.1)), "--baseline", "Big", code=code)


ALIASES = "n0: &n0 [1, 1]\n" + "".join(
    f"n{n}: &n{n} [*n{n - 1}, *n{n - 1}]\n" for n in range(1, 34)
)


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (ALIASES + "precision: *n33\n", "line 35: 'precision' must be a single value"),
        (ALIASES + "level: *n33\n", "line 35: 'level' must be a single value"),
        ("# " + "x" * 65536, "over the limit of 64 KiB"),
        ("a: " + "[" * 30000, "is not YAML"),
    ],
    ids=["precision", "level", "large", "deep"],
)
def test_a_hostile_configuration_is_refused_by_name(config, said):
    error = refusal("score", write_run("a", sped_up(1.1), config))
    assert error.startswith("error: a/generation_config.yaml")
    assert said in error


def test_aliases_that_nothing_needs_are_not_expanded(world):
    world()
    config = ALIASES + "one: &one 1\nlevel: *one\n"
    assert line(write_run("a", sped_up(1.1), config))["level"] == 1
