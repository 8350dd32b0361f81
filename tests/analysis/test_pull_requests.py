import json

import pytest
from support.command import advice, answer, occurring, prose, refusal, run
from support.github import GitHub
from support.repository import timing_path
from support.world import A100, EDIT, FIRST, L4, LARGE, NAMES, RELEASES, SMALL, START, TIMED, timed

import etl

MODEL = "\nclass Model:\n    def forward(self, x, gain):\n        return x + gain\n"
PROBLEM = START[FIRST] + MODEL


def with_topic(world, code):
    repo = world(START | {FIRST: PROBLEM}, TIMED, {timing_path("G"): timed(SMALL, A100)})
    repo.git("switch", "-c", "topic", "c2")
    repo.commit({FIRST: code})
    repo.git("switch", "main")
    return repo


def test_three_dots_start_from_the_merge_base(world):
    repo = with_topic(world, PROBLEM.replace("x + gain", "x * gain"))
    diff = answer("diff", "main...topic")
    assert occurring(diff["counts"]) == {"stale": 1, "unchanged": 23}
    report = prose("diff", "main...topic")
    assert report.count(NAMES[1]) == 1
    assert "Only the computation changed" in report
    assert "- return x + gain + return x * gain" in report
    for form in ("markdown", "html"):
        assert "return x * gain" in prose("diff", "main...topic", "--format", form)
    with GitHub(repo.path) as server:
        assert (
            answer("diff", "main...topic", "--source", server.name, "--api-url", server.url) == diff
        )
    (warning,) = answer("diff", "main", "topic")["warnings"]
    assert warning.startswith("main is not an ancestor of topic")
    assert answer(*advice(warning)[0]) == diff
    assert answer("diff", "c2", "topic")["warnings"] == []


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("rows = 32768", "rows = 64", ["inputs"]),
        ("torch.rand(", "torch.randn(", ["inputs"]),
        ("gain = 0.5", "gain = 2", ["arguments"]),
        ("width = 4", "width = 8", ["inputs", "arguments"]),
    ],
)
def test_what_changed_in_a_problem(world, old, new, parts):
    repo = with_topic(world, PROBLEM.replace(old, new))
    (changed,) = etl.diff("main...topic", source=repo).problems["changed"]
    assert changed["parts"] == parts
    assert [line[0] for line in changed["lines"]] == ["-", "+"]


def test_unrelated_branches_have_no_merge_base(world):
    repo = world()
    repo.git("switch", "--orphan", "other")
    repo.commit(START)
    assert "no commit in common" in refusal("diff", "main...other")


def test_nulls_are_not_timings(world):
    two = json.loads(timed({number: LARGE[number] for number in (1, 2)}))["level1"]
    world(
        *RELEASES, {timing_path("New"): json.dumps({"level1": dict.fromkeys(NAMES.values()) | two})}
    )
    assert prose("diff", "c3", "c4").startswith(
        "2 timings were added. 22 new entries have no timing. New/torch "
    )
    assert "no timing for 22 of its 24" in answer("diff", "c3", "c4")["warnings"][0]


def test_a_finding_is_listed_once_with_its_evidence(world):
    world(*RELEASES, {timing_path("New"): timed(LARGE).replace(L4, "NVIDIA L40S", 2)})
    report = prose("diff", "c3", "c4")
    assert "Findings (1) New/torch (mixed_gpus)" in report
    assert report.count("22 on NVIDIA L4, 2 on NVIDIA L40S") == 1


def test_an_edit_without_new_timings_is_edited_and_not_redefined(world):
    world(START | TIMED, EDIT)
    report = prose("diff", "c1", "c2", "--fail-on", "redefined")
    assert "edited" in report
    assert "redefined" not in report
    assert "1 edited" in run("diff", "c1", "c2", "--fail-on", "edited", code=3).stderr


def test_a_new_comment_is_no_edit(world):
    world(START | TIMED, {FIRST: f"# A remark.\n{START[FIRST]}"})
    run("diff", "c1", "c2", "--fail-on", "edited")


def test_a_finding_fails_only_the_diff_that_brings_it(world):
    too_fast = {timing_path("New"): timed(LARGE, factor=0.05)}
    mended = {timing_path("New"): timed(LARGE)}
    world(*RELEASES, too_fast, {"README.md": "Hello."}, mended)
    run("diff", "c3", "c4", "--fail-on", "impossible", code=3)
    run("diff", "c4", "c5", "--fail-on", "impossible")
    run("diff", "c5", "c6", "--fail-on", "impossible")


def test_a_second_problem_of_one_number_is_warned_of_when_it_comes(world):
    world(START | TIMED, {"KernelBench/level1/1_Twin.py": START[FIRST]}, EDIT)
    (warning,) = answer("diff", "c1", "c2")["warnings"]
    assert warning.startswith("level1 now has 2 problems numbered 1")
    assert "1_Twin.py" in warning
    assert answer("diff", "c2", "c3")["warnings"] == []
