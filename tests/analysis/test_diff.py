import pytest
from support.command import answer, contents, occurring, prose, refusal, run
from support.github import refusal as refused
from support.repository import (
    COMPILED,
    PROBLEMS,
    entry,
    module,
    release,
    timing_path,
    timings,
    write_files,
)

import etl

EAGER_FILE = timing_path("Alpha_Modal")
MODULE = f"KernelBench/{PROBLEMS[0]}"


@pytest.mark.parametrize(
    ("old", "new", "new_module", "verdict"),
    [
        (1.0, None, module(99), "newly_failing"),
        (1.0, {"mean": -1}, None, "newly_failing"),
        (1.0, 1.0, "def get_inputs(): return load()", "newly_failing"),
        ({"error": "x"}, 1.0, None, "recovered"),
        (None, {"mean": "x"}, module(99), "unchanged"),
        (1.0, 1.0, module(99), "stale"),
        (1.0, 20.0, module(99), "redefined"),
        (1.0, entry(mean=1, num_trials="100"), None, "unchanged"),
        (1.0, entry(2.0, hardware="NVIDIA L4"), None, "setup_changed"),
        (1.0, entry(0.5, precision="bf16"), None, "setup_changed"),
        (1.0, entry(0.5, tf32_matmul=True), None, "setup_changed"),
        (1.0, entry(0.5, tf32_matmul=False, torch_version="2.9"), None, "faster"),
        (1.0, 1.11, None, "slower"),
        (1.11, 1.0, None, "faster"),
        ({"mean": 1}, {"mean": 1.11}, None, "slower"),
        (0.7, 0.77, None, "within_noise"),
        (1.0, 0.91, None, "within_noise"),
        (entry(1.0, std=0.15), entry(1.5, std=0.2), None, "within_noise"),
        (entry(1.0, std=0.15), entry(1.51, std=0.2), None, "slower"),
    ],
)
def test_the_first_verdict_that_fits(tmp_path, old, new, new_module, verdict):
    write_files(tmp_path / "a", {MODULE: module(), EAGER_FILE: timings(old)})
    write_files(tmp_path / "b", {MODULE: new_module or module(), EAGER_FILE: timings(new)})
    diff = etl.diff(tmp_path / "a", tmp_path / "b")
    assert occurring(diff.counts) == {verdict: 1}
    if verdict not in ("unchanged", "slower", "faster", "within_noise"):
        assert diff.rows["ratio"].item() is None


def test_the_samples_releases():
    arguments = "diff", "v1", "v2", "--source", "sample"
    report = prose(*arguments)
    assert report.startswith("1 problem was edited and 1 renamed. 1 timing is slower and 1 faster.")
    for said in (
        "1.34x slower, from 2.10 ms to 2.81 ms",
        "Example_Retired: removed, with 6 timings",
        "level1/2_Toy_softmax.py: 384x5000 fp32 -> 6144x5000 fp32",
        "level2/3_Toy_Scale_Sigmoid.py -> level2/3_Toy_Gain_Sigmoid.py",
        "17 timings changed by less",
        "over 10%, and by over 2 standard deviations",
        "made up",
    ):
        assert said in report
    problems = answer(*arguments)["problems"]
    assert [len(problems[kind]) for kind in ("added", "removed", "changed", "renamed")] == [1] * 4
    assert occurring(answer(*arguments, "--threshold", "0.3")["counts"])["within_noise"] == 18
    assert answer(*arguments, "--sigma", "99")["counts"]["slower"] == 0
    assert contents() == {}


def test_a_shift_of_a_whole_file_is_said_once(repo):
    repo.commit({EAGER_FILE: timings(2.0, 4.2, 1.0)})
    report = prose("diff", "main~1", "--source", repo)
    assert "Alpha_Modal/torch 2.00x slower, at the median of 3 timings" in report
    assert "2 timings that moved with a whole file" in report
    assert "3.00x faster" in report
    assert "2_ReLU" not in report
    assert "2_ReLU" in prose("diff", "main~1", "--source", repo, "--all")


def test_with_no_arguments_it_shows_what_is_new_since_the_last_ingest(repo, github):
    assert occurring(answer("diff")["counts"]) == {"added": 6}
    run("ingest")
    before = contents()
    assert prose("diff").startswith("Nothing changed")
    repo.commit({MODULE: module(99)})
    assert occurring(answer("diff")["counts"]) == {"stale": 2, "unchanged": 4}
    assert contents() == before


def test_a_commit_that_a_force_push_took_is_read_from_the_store(repo, github):
    run("ingest")
    write_files(repo.path, {EAGER_FILE: timings(1.5, 2.0, 3.0)})
    repo.git("commit", "-a", "--amend", "--no-edit")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--prune=now")
    for arguments in ([], ["--source", repo], [repo.first[:7]]):
        diff = answer("diff", *arguments)
        assert occurring(diff["counts"]) == {"slower": 1, "unchanged": 5}
        assert "read from the store" in diff["warnings"][0]


def test_a_folder_against_its_last_ingest(tmp_path):
    folder = write_files(tmp_path / "plain", release())
    run("ingest", "--source", folder)
    write_files(folder, {timing_path("Alpha_Modal", COMPILED): None})
    assert occurring(answer("diff", "--source", folder)["counts"]) == {"removed": 3, "unchanged": 3}


def test_a_folder_whose_modules_were_edited_and_ingested_again(tmp_path):
    folder = write_files(tmp_path / "plain", release())
    for rows in (99, 199, 299):
        etl.ingest(source=write_files(folder, {MODULE: module(rows)}))
        assert occurring(etl.diff(source=folder).counts) == {"unchanged": 6}


def test_a_checkout_is_read_with_its_edits(repo):
    write_files(repo.path, {EAGER_FILE: timings(9.0, 2.0, 3.0)})
    assert answer("diff", "main", repo, "--source", repo)["counts"]["slower"] == 1


def test_the_last_ingest_is_no_backfill_and_no_dropped_commit(repo):
    run("ingest", "--source", repo)
    repo.commit({EAGER_FILE: timings(9.0, 2.0, 3.0)})
    repo.commit({timing_path("Beta"): timings()})
    run("backfill", "Beta", "--source", repo)
    assert answer("diff", "--source", repo)["counts"]["slower"] == 1
    run("ingest", "--source", repo)
    repo.git("reset", "--hard", repo.first)
    assert prose("diff", "--source", repo).startswith("Nothing changed")


def test_a_file_that_the_source_has_mended_no_longer_fails_the_diff(repo):
    repo.commit({timing_path("Beta"): "{"})
    run("ingest", "--source", repo, code=1)
    repo.commit({timing_path("Beta"): timings()})
    assert occurring(answer("diff", "--source", repo)["counts"]) == {"added": 3, "unchanged": 6}


def test_deleted_modules_are_a_change(repo):
    repo.commit({f"KernelBench/{path}": None for path in PROBLEMS})
    assert occurring(answer("diff", "main~1", "--source", repo)["counts"]) == {"newly_failing": 6}


def test_two_files_of_one_mode_stay_apart(repo):
    repo.commit({timing_path("Alpha_Modal", "baseline_time.json"): timings(9.0)})
    assert occurring(answer("diff", "main~1", "--source", repo)["counts"]) == {
        "added": 1,
        "unchanged": 6,
    }


def test_a_file_that_cannot_be_had_is_an_error_and_never_removed(repo, github):
    repo.commit({EAGER_FILE: "{"})
    assert "broken JSON" in refusal("diff", "main~1")
    github.fail("/tarball/", refused(404))
    assert "cannot fetch" in refusal("diff", "main~1", "main~1")
    assert "no branch, tag or commit 'nope'" in refusal("diff", "nope", "main~1")
    assert "no such folder" in refusal("diff", "./a", "./b")


def test_fail_on():
    arguments = "diff", "v1", "v2", "--source", "sample", "--fail-on"
    assert "1.34x slower" in run(*arguments, "recovered,slower", code=3).stdout
    run(*arguments, "recovered")
    assert "does not know 'worse'" in refusal(*arguments, "worse", code=2)
    assert "--threshold" in refusal(*arguments, "slower", "--threshold", "nan", code=2)


def test_a_diff_without_changes_says_only_that(repo):
    report = prose("diff", "main", "main", "--source", repo)
    assert report.startswith("Nothing changed")
    assert "counts as slower" not in report


def test_a_skipped_file_is_warned_of_only_when_it_changes(repo):
    stray = "results/timing/Alpha_Modal/mine.json"
    for files, expected in (({stray: "{}"}, 1), ({MODULE: module(99)}, 0), ({stray: "[]"}, 1)):
        repo.commit(files)
        warnings = answer("diff", "main~1", "--source", repo)["warnings"]
        assert [stray in warning for warning in warnings] == [True] * expected


def test_an_unchanged_timing_file_gets_no_warning(repo):
    repo.commit({EAGER_FILE: timings(entry(1.0), entry(2.0, hardware="NVIDIA L4"), {"mean": -1})})
    assert answer("diff", "main~1", "--source", repo)["warnings"]
    repo.commit({MODULE: module(99)})
    assert answer("diff", "main~1", "--source", repo)["warnings"] == []
