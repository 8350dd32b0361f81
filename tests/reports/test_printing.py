"""What loads, hosts, status and show say, in each format."""

import json
from pathlib import Path

import pytest
from support.command import answer, prose, refusal, run
from support.world import EDIT, LARGE, START, TIMED, modules, timed

import etl

LISTINGS = [["status"], ["hosts"], ["show", "1_Step1"], ["show", "Big/torch/level1/1_Step1"]]


@pytest.mark.parametrize("command", LISTINGS, ids=" ".join)
def test_every_format_gives_the_same_answer(world, command):
    world()
    run("ingest")
    last_words = " ".join(run(*command).stdout.split("\n\n")[0].split()[-2:])
    assert f"{last_words}**\n" in run(*command, "--format", "markdown").stdout
    assert f"{last_words}</h1>" in run(*command, "--format", "html").stdout
    run(*command, "--format", "json", "-o", "result.json")
    assert json.loads(Path("result.json").read_text()) == answer(*command)


def test_json_and_another_format_are_refused():
    assert "different formats" in run("status", "--json", "--format", "html", code=2).stderr


def test_an_empty_output_name_is_refused():
    assert "empty" in refusal("status", "-o", "", code=2)


def test_a_warning_is_on_stderr_and_in_a_page_but_not_in_text():
    run("ingest", "--source", "sample")
    text = run("status")
    assert ("made up" in text.stderr, "made up" in text.stdout) == (True, False)
    assert "made up" in run("status", "--format", "markdown").stdout


def test_a_load_counts_timings_and_the_problems_without_one():
    said = prose("ingest", "--source", "sample", "--host", "Example_Large", "--mode", "inductor")
    assert said.startswith("Loaded 11 timings from the sample")
    assert "1 more is missing from the file." in said


def test_show_marks_a_timing_of_an_edited_problem_as_outdated(world):
    world(START, TIMED, EDIT)
    run("ingest")
    said = prose("show", "1_Step1")
    assert "Today's version of the problem has no timing in the store." in said
    assert "H/torch outdated" in said
    assert "The timing is outdated" in prose("show", "H/torch/level1/1_Step1")


def test_show_marks_a_timing_that_came_with_its_problem_as_unverified(world):
    world(START | TIMED)
    run("ingest")
    said = prose("show", "1_Step1")
    assert "Version 1 is today's" in said
    assert "H/torch unverified" in said


def test_show_says_why_a_timing_is_doubted(world):
    world(modules(LARGE), dict.fromkeys(TIMED, timed(LARGE, factor=0.05)))
    run("ingest")
    assert "doubted: too fast for this GPU" in prose("show", "level1/4")


@pytest.mark.parametrize(
    "command",
    ["ingest", "backfill", "hosts", "status", "show", "export", "verify", "rebuild", "remove"],
)
def test_help_has_an_example(command):
    assert f"Example: kbetl {command} " in prose(command, "--help")


def test_a_report_shows_itself_in_a_notebook():
    report = etl.score("sample", 1, "Example_Large", source="sample")
    assert repr(report).startswith("fast_1 is 50%")
    assert "(3 of 6)" in report._repr_markdown_().replace("\\", "")
