from pathlib import Path

import pytest
from support.command import answer, contents, occurring, prose, refusal
from support.repository import PROBLEMS, entry, module, timing_path, timings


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
    assert report.startswith("B is 2.00x slower than A at the median, a file-wide shift")
    assert "Modules were not checked" in report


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


def test_a_rerun_reads_as_the_same_machine():
    assert "read as the same machine" in prose(*files(timings(), timings(1.01, 2.0, 2.98)))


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
    assert "known: Alpha_Modal, Gone" in refusal("compare", "Alpha_Modal", "Beta")
    assert "known: torch" in refusal("compare", "Alpha_Modal", "Gone/xla")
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
    opening = prose(*arguments).split(". ")[0]
    assert opening.endswith("2.50x on those under 100 µs and 0.80x on those of 1 ms or more")
    assert answer(*arguments)["by_duration"]["1 ms or more"]["median"] == 0.8


def test_outliers_are_no_plain_slowdown():
    steady, spiky = entry(3.0, median=3.0), entry(12.0, std=90.0, min=2.0, max=903.0, median=3.0)
    opening = prose(*files(many([steady] * 4), many([spiky] * 4))).split(". ")[0]
    assert "4.00x slower" in opening
    assert "their medians agree" in opening


def test_the_opening_has_one_statistic_and_small_families_are_gathered():
    report = prose(*files(timings(1.0, 1.0, 1.0), timings(1.0, 0.97, 0.1)))
    assert report.startswith(
        "B is about as fast as A at the median, but over 10% faster on 1 problem"
    )
    assert "geometric" not in report
    assert "gemm" not in report
