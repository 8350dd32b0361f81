"""Every output shows the same standing of a row, and the same judgement of a file."""

import json
import random
import re
from pathlib import Path

import pytest
from support.command import answer, column, refusal, run
from support.repository import EAGER, module, timing_path, write_files
from support.runs import sped_up, write_run
from support.site import Page, page_of_digest
from support.sources import fork, listing
from support.world import A100, H100, L4, LARGE, NAMES, RELEASES, changed, first, stalled, timed

HONEST = timed(LARGE)
FIFTH = f"level1/{NAMES[5]}"
EDITED = {f"KernelBench/{FIFTH}": module(LARGE[5]) + "offset = 1\n"}
NAMES_OF_FILES = ["l4.json", "baseline.json", "baseline_time_4090.json", f"{'long' * 55}.json"]


def like_no_reference():
    file, shuffled = json.loads(HONEST), random.Random(1)
    for entry in file["level1"].values():
        factor = 20 ** shuffled.uniform(0, 2)
        entry |= {name: entry[name] * factor for name in ("mean", "std", "min", "max")}
    return json.dumps(file)


def mostly_failed():
    file = json.loads(timed(LARGE, A100))
    file["level1"] |= {NAMES[number]: None for number in range(6, 25)}
    return json.dumps(file)


@pytest.mark.parametrize("name", NAMES_OF_FILES, ids=lambda name: name[:25])
def test_a_files_name_rejects_none_of_its_entries(world, name):
    world()
    Path(name).write_text(HONEST)
    (file,) = answer("check", name)["files"]
    assert (file["verdict"], file["counts"]["passed"]) == ("usable", 24)


def test_a_published_files_name_rejects_none_of_its_entries(world):
    world(*RELEASES, {timing_path("h" * 200, "baseline_time_4090.json"): HONEST})
    run("ingest")
    assert column("status") == {"passed"}


def test_a_rebased_timing_is_unverified(world):
    world(*RELEASES, EDITED).commit({timing_path("One"): HONEST}, authored="2025-01-03T18:00:00Z")
    run("ingest")
    exceptions = answer("check", "One")["files"][0]["exceptions"]
    assert (exceptions["outdated"], exceptions["assumed"]) == ([], [FIFTH])
    (shown,) = answer("show", "level1/5", "--gpu", "L4")["rows"]
    assert (shown["standing"], shown["current"]) == ("unverified", None)


def test_score_divides_by_no_timing_of_a_file_that_fits_no_reference(world):
    world()
    write_files(Path(), {f"mine/{EAGER}": like_no_reference()})
    assert answer("check", "mine")["files"][0]["current"] == 0
    arguments = "score", write_run("run", sped_up(1, gpu=L4)), "--baseline", "mine"
    assert "cannot tell which version" in refusal(*arguments, code=3)
    assert answer(*arguments, "--ref", "c3")["table"][0]["scored"] == 24


@pytest.fixture
def every_kind(world):
    """A synced store and its site, with a file of each verdict and most cautions."""
    repo = world(*RELEASES, EDITED)
    repo.commit({timing_path("Rebased"): HONEST}, authored="2025-01-03T18:00:00Z")
    files = {
        "Slow": changed(timed(LARGE, factor=1.02), range(3, 25, 3), 3),
        "Stalled": stalled(timed(LARGE, H100, 1.03), range(1, 7)),
        "Part": changed(timed(first(21), A100, 1.1), first(21), num_trials=5),
        "Failed": mostly_failed(),
        "Gone": timed(LARGE, factor=1.05),
    }
    commits = {timing_path(host): text for host, text in files.items()}, {timing_path("Gone"): None}
    fork(repo, "one", *commits)
    listing("repo", "one", extra='hosts.Part.caveat = "Hot."')
    run("sync")
    run("site", "-o", "site")
    checked = answer("check", "--origin", "example/repo", "--origin", "example/one")["files"]
    return {file["host"]: file for file in checked}


def test_check_baseline_and_the_site_judge_each_file_alike(every_kind):
    verdicts = {file["verdict"] for file in every_kind.values()}
    assert verdicts == {"usable", "outdated", "unreliable"}
    for listed in answer("baseline")["baselines"]:
        checked = every_kind.pop(listed["host"])
        assert (listed["verdict"], listed["cautions"]) == (checked["verdict"], checked["cautions"])
        (path,) = Path("site/files").glob(f"*-{listed['batch']}.html")
        text = Page(path).text
        assert f"This file is {checked['verdict']}" in text
        assert all(f"{each['kind']} {each['message']}" in text for each in checked["cautions"])
    assert every_kind == {}


def test_check_show_and_the_site_give_each_row_the_same_standing(every_kind):
    shown = [row for number in NAMES for row in answer("show", f"level1/{number}")["rows"]]
    seen = set()
    for row in (row for row in shown if row["status"] == "passed"):
        file, path = every_kind[row["host"]], f"level1/{row['problem']}"
        exceptions, kinds = file["exceptions"], [each["kind"] for each in file["cautions"]]
        by_check = {
            "outdated": path in exceptions["outdated"],
            "unverified": path in exceptions["assumed"],
            "doubted": path in exceptions["doubted"],
            "stalled": path in file["stalled"],
            "withdrawn": "withdrawn" in kinds,
            "unreliable": file["verdict"] == "unreliable",
        }
        words = {word for word, holds in by_check.items() if holds}
        assert {row["standing"], *row["flags"]} - {"current", "noisy"} == words
        page = page_of_digest("site", row["run_digest"]).path.read_text()
        figure = page.partition('"figure">')[2].split("</p>")[0]
        badges = set(re.findall(r'class="badge[^>]*>(\w+)<', figure))
        assert badges - {"current", "noisy"} == words
        assert ("current" in badges) == words.isdisjoint(["outdated", "unverified", "unreliable"])
        seen |= words
    assert seen == by_check.keys() - {"doubted"}


def test_the_list_of_files_counts_current_timings_as_a_files_page_does(every_kind):
    assert every_kind["Rebased"]["reason"].startswith("23 of its 24 timings are for today's")
    assert "23 of 24 1 unverified" in Page("site/files/index.html").text
