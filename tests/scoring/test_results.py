"""The layouts of results that forks write, and what lies beside them."""

import json
from pathlib import Path

import pytest
from support.command import answer, refusal, run
from support.runs import result, sped_up, with_fields, write_run
from support.world import NAMES

FASTER = sped_up(1.1)


@pytest.fixture(autouse=True)
def source(world):
    world()


def line_of(*arguments):
    (line,) = answer("score", *arguments)["table"]
    return line


@pytest.mark.parametrize(
    "key", ["{number}_0", "level1/{stem}", "level1/{stem}.py", "Level_1/{number}", "{stem}.py"]
)
def test_other_keys_score_as_numbers_do(key):
    results = {key.format(number=n, stem=NAMES[n][:-3]): each for n, (each,) in FASTER.items()}
    assert line_of(write_run("a", results))["fast_p"]["1.0"] == 1


def test_a_key_gives_the_level():
    results = {f"level1/{NAMES[number]}": samples for number, samples in FASTER.items()}
    assert line_of(write_run("a", results, config=None))["level"] == 1


def test_a_key_gives_the_sample():
    results = {f"{number}_1": each for number, (each,) in FASTER.items()}
    folder = write_run("a", results | {f"{number}_0": result(None) for number in FASTER})
    assert [line_of(folder, "--sample", each)["correct"] for each in "01"] == [0, 24]


def test_a_note_under_a_numbered_key_is_ignored_aloud():
    score = answer("score", write_run("a", FASTER | {"3_notes": "flaky"}))
    assert score["table"][0]["correct"] == 24
    assert any("3_notes" in warning for warning in score["warnings"])


@pytest.mark.parametrize("others", [[], ["good"]], ids=["alone", "beside a good run"])
def test_an_unknown_layout_names_the_keys_once_and_each_path_once(others):
    write_run("good", FASTER)
    folders = [write_run(name, {"relu": result(1)}) for name in ("one", "two")]
    done = run("score", *folders, *others, code=3)
    said = done.stdout if others else done.stderr
    assert said.count('"1_0"') == 1
    assert [said.count(f"{folder}/eval_results.json") for folder in folders] == [1, 1]


@pytest.mark.parametrize(
    ("folder", "name"),
    [("gpt_L4_level1", "gpt_L4"), ("gpt_l1_L4", "gpt_L4"), ("L4-gpt-l1", "L4-gpt")],
)
def test_a_gpu_in_the_name_is_no_level(folder, name):
    score = answer("score", write_run(folder, FASTER, config=None))
    assert (score["table"][0]["name"], score["table"][0]["level"]) == (name, 1)
    assert not any("L4 GPU" in warning for warning in score["warnings"])


def test_a_level_that_is_spelled_out_beats_a_short_mark():
    line = line_of(write_run("gpt_l2_reg_level1", FASTER, config=None))
    assert (line["name"], line["level"]) == ("gpt_l2_reg", 1)


def test_a_name_with_two_marks_tells_no_level():
    assert "Pass --level" in refusal("score", write_run("l1_loss_l2", FASTER, config=None), code=2)


def test_hidden_tests_beside_the_results_are_named():
    folder = write_run("a", FASTER)
    Path(folder, "eval_results_hidden.json").write_text(json.dumps(FASTER))
    assert any("eval_results_hidden.json" in each for each in answer("score", folder)["warnings"])


def test_one_unreadable_file_is_named_with_the_expected_keys():
    assert "level1/19_ReLU" in refusal("score", write_run("a", {"relu": result(1)}))


def test_a_key_that_names_another_problem_is_unscored():
    results = {f"level1/{NAMES[number]}": each for number, each in FASTER.items() if number != 5}
    line = line_of(write_run("a", results | {"level1/5_Quite_another_thing": FASTER[5]}))
    assert (line["correct"], line["scored"]) == (24, 23)


def test_a_level_that_the_results_state_is_believed():
    assert line_of(write_run("a", with_fields(FASTER, level=1), config=None))["level"] == 1


def test_keys_of_three_numbers_are_not_taken_for_problems():
    results = {f"1_{number}_0": each for number, (each,) in FASTER.items()}
    assert '"1_0"' in refusal("score", write_run("a", results))


def test_samples_that_cannot_be_told_apart_are_an_error_and_no_score_of_zero():
    results = {number: samples * 2 for number, samples in FASTER.items()}
    assert "24 of 24 results cannot be read" in refusal("score", write_run("a", results))


def test_the_meta_of_a_file_of_results_states_its_setup():
    folder = write_run("a", {"meta": {"precision": "bf16"}} | FASTER)
    assert "The kernels ran in bf16" in refusal("score", folder)
