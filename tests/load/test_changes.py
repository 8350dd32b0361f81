"""A load says what it changed, so that a scheduled job mails that and nothing else."""

import json
from pathlib import Path

import pytest
from support.command import answer, column, refusal, run
from support.repository import COMPILED, EAGER, module, timing_path, write_files
from support.sources import fork, listing
from support.world import A100, H100, LARGE, NAMES, RELEASES, SMALL, WEEK, changed, modules, timed

BIG = timing_path("Big")
LOADS = pytest.mark.parametrize("load", ["ingest", "sync"])


def after(world, *commits, load="ingest"):
    """Load the releases, and then make these commits."""
    repo = world()
    listing("repo")
    run(load)
    for files in commits:
        repo.commit(files)
    return repo


def kinds(load="ingest"):
    return [(each["kind"], each["label"].split(":")[-1]) for each in answer(load)["changes"]]


@LOADS
def test_a_week_in_changes(world, load):
    repo = after(world, load=load)
    days = []
    for files in WEEK:
        repo.commit(files)
        days.append(kinds(load))
    shifted, lead = ("shifted", "Big/torch"), column("origin").pop()
    assert days == [
        [("added", "New/torch"), ("baseline", "NVIDIA L4")],
        [shifted],
        [shifted, ("baseline", H100)],
        [shifted, ("baseline", H100)],
        [("withdrawn", "New/torch"), ("baseline", "NVIDIA L4")],
        [("edited", lead)],
        [],
    ]


@LOADS
def test_a_first_load_and_an_idle_one_print_nothing_when_quiet(world, load):
    world(*RELEASES, {timing_path("Odd"): changed(timed(LARGE), hardware="Unknown GPU")})
    listing("repo")
    for _ in range(2):
        done = run(load, "--quiet")
        assert done.stdout + done.stderr == ""


def test_the_first_real_load_after_the_sample_has_no_changes(world):
    run("ingest", "--source", "sample")
    world()
    assert kinds() == []


def test_a_shift_gives_its_figures_and_opens_the_report(world):
    after(world, WEEK[1])
    opening = " ".join(run("ingest").stdout.split("\n\n")[0].split())
    assert opening.startswith("shifted:")
    assert "1.40 times the old at the median. Of 24 problems, 24 got slower and 0 faster" in opening


def test_a_few_slower_problems_are_no_shift(world):
    after(world, {BIG: changed(timed(LARGE, H100), [1, 2], 2)})
    (change,) = answer("ingest")["changes"]
    assert (change["kind"], "2 got slower" in change["message"]) == ("retimed", True)


def test_a_change_gives_the_files_verdict_and_cautions(world):
    after(world, {BIG: changed(timed(LARGE, H100, 0.5), num_trials=5)})
    line = run("ingest", "--quiet").stdout.splitlines()[0]
    assert line.endswith("The file is unreliable, with cautions: few_trials.")


def test_timings_of_resized_problems_get_no_ratio(world):
    after(world, modules(SMALL) | {BIG: timed(SMALL, H100)})
    edited, retimed = answer("ingest")["changes"]
    assert len(edited["problems"]) == 24
    assert retimed["message"] == "The new timings are of other code."


def test_one_change_names_the_problems_that_came_went_and_were_edited(world):
    folder = "KernelBench/level1"
    files = {
        f"{folder}/{NAMES[1]}": None,
        f"{folder}/{NAMES[2]}": module(9),
        f"{folder}/30_New.py": module(),
    }
    after(world, files)
    (change,) = answer("ingest")["changes"]
    assert all(name in change["message"] for name in (NAMES[1], NAMES[2], "30_New.py"))


def test_a_reformatted_or_moved_file_is_no_change(world):
    after(world, {BIG: None, timing_path("Moved"): json.dumps(json.loads(timed(LARGE, H100)))})
    assert kinds() == []


@LOADS
def test_a_file_that_is_renamed_as_compiled_is_no_eager_baseline_any_more(world, load):
    after(world, {BIG: None, timing_path("Big", COMPILED): timed(LARGE, H100)}, load=load)
    compiled = "Big/torch-compile-inductor"
    assert kinds(load) == [("withdrawn", "Big/torch"), ("added", compiled), ("baseline", H100)]


def test_a_renamed_hosts_next_timings_are_set_against_its_last(world):
    repo = after(world, {BIG: None, timing_path("Moved"): timed(LARGE, H100)})
    run("ingest")
    repo.commit({timing_path("Moved"): timed(LARGE, H100, 1.4)})
    assert ("shifted", "Moved/torch") in kinds()


def test_a_hosts_modes_share_a_line(world):
    new = {
        timing_path("New"): timed(LARGE, H100, 1.05),
        timing_path("New", COMPILED): timed(LARGE, H100, 0.97),
    }
    after(world, new)
    line = run("ingest", "--quiet").stdout.splitlines()[0]
    assert ":New (torch, inductor)." in line


def test_a_sync_reports_the_changes_of_a_fork(world):
    one = fork(world(), "one")
    listing("repo", "one")
    run("sync")
    one.commit({timing_path("Theirs"): timed(LARGE, A100)})
    assert kinds("sync")[0] == ("added", "Theirs/torch")


def test_your_own_rerun_is_a_change(world):
    after(world)
    for factor in (1, 1.5):
        write_files(Path(), {f"mine/{EAGER}": timed(LARGE, factor=factor)})
        changes = answer("ingest", "--file", "mine")["changes"]
    assert [(each["kind"], each["label"]) for each in changes] == [("shifted", "file:mine/torch")]


def test_your_own_rerun_is_set_against_the_file_of_its_setup(world):
    after(world)
    for factor, precision in (1, "fp32"), (0.6, "bf16"), (1.5, "fp32"):
        write_files(Path(), {f"mine/{EAGER}": timed(LARGE, factor=factor)})
        changes = answer("ingest", "--file", "mine", "--precision", precision)["changes"]
    assert [each["kind"] for each in changes] == ["shifted"]


def test_a_shift_shows_though_only_the_new_file_states_fp32(world):
    after(world, {BIG: changed(timed(LARGE, H100, 1.4), precision="fp32")})
    assert kinds() == [("shifted", "Big/torch")]


def test_timings_in_place_of_nulls_are_not_said_to_be_of_other_code(world):
    repo = after(world, {BIG: json.dumps({"level1": dict.fromkeys(NAMES.values())})})
    run("ingest")
    repo.commit({BIG: timed(LARGE, H100, 1.01)})
    assert answer("ingest")["changes"][0]["message"].startswith("The file had no timing before.")


@LOADS
@pytest.mark.parametrize(
    ("name", "code"),
    [("shifted", 3), ("retimed", 3), ("unreliable", 3), ("half_precision", 3), ("added", 0)],
)
def test_fail_on_stores_everything_and_then_exits(world, load, name, code):
    after(world, WEEK[2], load=load)
    run(load, "--fail-on", name, code=code)
    assert "precision" in column("doubt") or "impossible" in column("doubt")
    run(load, "--fail-on", name)


def test_an_unknown_name_is_refused_before_the_load(world):
    world()
    assert "shifted" in refusal("ingest", "--fail-on", "moved", code=2)
    assert not Path("output").exists()


def test_a_dry_run_cannot_promise_that_nothing_changes(world):
    world()
    refusal("ingest", "--dry-run", "--fail-on", "shifted", code=2)


@LOADS
def test_quiet_prints_a_failure_beside_the_changes(world, load):
    after(world, WEEK[1] | {timing_path("Broken"): "{"}, load=load)
    done = run(load, "--quiet", code=1)
    assert (done.stdout[:8], "broken JSON" in done.stderr) == ("shifted:", True)


@LOADS
def test_quiet_prints_nothing_when_waiting_helps(github, load):
    Path("sources.toml").write_text('[[source]]\nrepo = "ScalingIntelligence/KernelBench"\n')
    github.remaining = 0
    done = run(load, "--quiet", code=75)
    assert done.stdout + done.stderr == ""


def test_a_hosts_name_cannot_forge_a_line(world):
    after(world, {timing_path("New\nedited: all"): timed(LARGE, H100, 1.05)})
    assert "\nedited" not in run("ingest", "--quiet").stdout
