from pathlib import Path

import pytest
from support.command import answer, contents, occurring, prose, refusal
from support.repository import PROBLEMS, entry, module, timing_path, timings, write_files
from support.world import LARGE, RELEASES, changed, timed


def files(a, b):
    Path("a.json").write_text(a)
    Path("b.json").write_text(b)
    return "compare", "a.json", "b.json"


def test_two_files_need_no_source():
    arguments = files(timings(1.0, 1.0, 1.0), timings(1.0, 2.0, 32.0))
    result = answer(*arguments)
    assert result["ratio"] == pytest.approx({"median": 2, "geomean": 4, "p05": 1.1, "p95": 29})
    assert result["by_level"]["level1"]["median"] == 1.5
    assert result["by_family"]["conv"]["matched"] == 1
    assert result["deviations"][0]["problem"] == "1_Conv_Sum.py"
    report = prose(*arguments)
    assert report.startswith("a.json is 2.00 times as fast as b.json, at the median of 3 problems.")
    assert "The comparison assumes the same version" in report


def test_the_five_counts_are_disjoint(repo):
    both = [*PROBLEMS, "level1/4_Null.py"]
    repo.commit(
        {timing_path("A"): timings(1.0, 1.0, None, None, None, problems=[*both, "level1/5_A.py"])}
    )
    repo.commit(
        {
            f"KernelBench/{PROBLEMS[0]}": module(99),
            f"KernelBench/{PROBLEMS[2]}": module(99),
            timing_path("B"): timings(50.0, 3.0, 1.0, None, 1.0, problems=[*both, "level1/5_B.py"]),
        }
    )
    result = answer("compare", "a", "b", "--source", repo)
    assert result["counts"] == {
        "matched": 1,
        "left_only": 1,
        "right_only": 1,
        "failed": 2,
        "not_comparable": 1,
    }
    assert result["ratio"] == pytest.approx(dict.fromkeys(["median", "geomean", "p05", "p95"], 3))
    assert "timed on different releases" in prose("compare", "A", "B", "--source", repo)
    assert contents() == {}


@pytest.mark.parametrize("other", [timings(None, None, None), '{"level1": {}}'])
def test_with_no_match_the_ratios_are_null(other):
    arguments = files(timings(), other)
    assert set(answer(*arguments)["ratio"].values()) == {None}
    assert prose(*arguments).startswith("No problem can be compared")
    assert "nothing to plot" in prose(*arguments, "--format", "html")


def test_a_rerun_is_equally_fast():
    assert "a.json and b.json are equally fast" in prose(
        *files(timings(), timings(1.01, 2.0, 2.98))
    )


def test_modes_refs_and_deleted_hosts(repo, github):
    repo.commit({timing_path("Gone"): timings(2.0, 4.0, 6.0)})
    repo.commit({timing_path("Gone"): timings(4.0, 8.0, 12.0)})
    repo.commit({timing_path("Gone"): None})
    for b, median in (
        ("Alpha_Modal/torch-compile-inductor", 1),
        ("gone", 4),
        ("Gone/torch@main~2", 2),
    ):
        assert answer("compare", "Alpha_Modal", b)["ratio"]["median"] == median
    assert "hosts are: Alpha_Modal, Gone" in refusal("compare", "Alpha_Modal", "Beta")
    assert "known names are: torch" in refusal("compare", "Alpha_Modal", "Gone/xla")
    assert "cannot read mine.json" in refusal("compare", "mine.json", "Gone")


def test_my_file_against_a_host_takes_the_modules_at_the_ref(repo):
    repo.commit({f"KernelBench/{PROBLEMS[0]}": module(99)})
    Path("mine.json").write_text(timings())
    arguments = "compare", "mine.json", "Alpha_Modal", "--source", repo
    assert occurring(answer(*arguments)["counts"]) == {"matched": 2, "not_comparable": 1}
    assert occurring(answer(*arguments, "--ref", repo.first)["counts"]) == {"matched": 3}


def many(means):
    return timings(*means, problems=[f"level1/{number}_Op.py" for number in range(len(means))])


def test_durations_that_disagree_are_said_first():
    arguments = files(many([0.02] * 5 + [5.0] * 3), many([0.05] * 5 + [4.0] * 3))
    opening, _ = prose(*arguments).split("Compared:")
    assert "under 100 µs, a.json is 2.50 times as fast" in opening
    assert "1 ms or more, b.json is 1.25 times as fast" in opening
    assert answer(*arguments)["by_duration"]["1 ms or more"]["median"] == 0.8


def test_outliers_are_no_plain_slowdown():
    steady, spiky = entry(3.0, median=3.0), entry(12.0, std=90.0, min=2.0, max=903.0, median=3.0)
    opening = prose(*files(many([steady] * 4), many([spiky] * 4))).split("Compared:")[0]
    assert "4.00 times as fast" in opening
    assert "median trial, the two are about equally fast" in opening


def test_the_opening_has_one_statistic_and_small_families_are_gathered():
    report = prose(*files(timings(1.0, 1.0, 1.0), timings(1.0, 0.97, 0.1)))
    opening, _ = report.split("Compared:")
    assert opening.startswith("a.json and b.json are about equally fast")
    assert "a.json is over 10% faster on 0 problems, and b.json on 1." in opening
    assert "geometric" not in opening
    assert "gemm" not in report


def test_the_tables_give_the_same_speedup_as_the_answer():
    report = prose(*files(timings(2.0, 4.0, 6.0), timings(1.0, 2.0, 3.0)))
    assert report.startswith("b.json is 2.00 times as fast as a.json")
    assert "all 3 2.00x 2.00x" in report


@pytest.mark.parametrize(
    ("first", "second", "opening"),
    [
        ("Alpha_Modal", "Beta", "Alpha_Modal is 4.00 times as fast as Beta,"),
        (
            "Alpha_Modal/torch-compile-inductor",
            "Beta",
            "Alpha_Modal/inductor is 4.00 times as fast as Beta/torch,",
        ),
        ("Beta@main~1", "Beta", "Beta@{earlier} is 2.00 times as fast as Beta@{later},"),
    ],
)
def test_names_hold_only_what_tells_the_sides_apart(repo, first, second, opening):
    earlier = repo.commit({timing_path("Beta"): timings(2.0, 4.0, 6.0)})
    later = repo.commit({timing_path("Beta"): timings(4.0, 8.0, 12.0)})
    report = prose("compare", first, second, "--source", repo)
    assert report.startswith(opening.format(earlier=earlier[:7], later=later[:7]))


def test_two_files_of_one_host_are_told_apart_by_their_folders():
    paths = [f"runs/{run}/mine/baseline_time_torch.json" for run in ("monday", "friday")]
    write_files(Path(), {paths[0]: timings(), paths[1]: timings(2.0, 4.0, 6.0)})
    assert prose("compare", *paths).startswith(
        "mine (monday) is 2.00 times as fast as mine (friday)"
    )


def test_equal_medians_do_not_hide_a_side_that_is_slow_on_many_problems(world):
    slow = changed(timed(LARGE), range(3, 25, 3), 3)
    world(*RELEASES, {timing_path("One"): timed(LARGE), timing_path("Two"): slow})
    said = "equally fast at the median, but Two is over 1.25 times slower on 8 of 24 problems"
    assert said in prose("compare", "One", "Two")
