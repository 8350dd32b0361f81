"""Timings whose commit was rebased onto edits of their problems."""

import json

import pytest
from support.command import rows, run
from support.github import GitHub
from support.repository import module, timing_path
from support.world import LARGE, NAMES, RELEASES, SMALL, timed

from etl.core.defaults import UPSTREAM

FIFTH = f"KernelBench/level1/{NAMES[5]}"
EDITED = {FIFTH: module(LARGE[5]) + "offset = 1\n"}
AFTER_THE_RESIZE = "2025-01-03T18:00:00Z"
BEFORE_THE_RESIZE = "2025-01-02T18:00:00Z"


def rebased(repo, text, authored=AFTER_THE_RESIZE):
    repo.commit({timing_path("One"): text}, days=30, authored=authored)


def not_current(*load):
    run(*load or ["ingest"])
    found = rows("--host", "One", "--distinct")
    return {row["problem"]: row["problem_version"] for row in found if row["current"] != "true"}


@pytest.mark.parametrize("load", [["ingest"], ["backfill", "One"]])
def test_a_problem_that_was_edited_in_between_has_no_known_version(world, load):
    rebased(world(*RELEASES, EDITED), timed(LARGE))
    assert not_current(*load) == {NAMES[5]: ""}


def test_github_gives_the_same(world):
    repo = world(*RELEASES, EDITED)
    rebased(repo, timed(LARGE))
    with GitHub(repo.path) as server:
        assert not_current("ingest", "--source", UPSTREAM, "--api-url", server.url) == {
            NAMES[5]: ""
        }


def test_the_load_says_so(world):
    rebased(world(*RELEASES, EDITED), timed(LARGE))
    assert f"cannot tell which version was timed of level1/{NAMES[5]}" in run("ingest").stderr


def test_an_edit_before_the_author_date_was_timed(world):
    rebased(world(*RELEASES, EDITED), timed(LARGE), authored="2025-01-10T00:00:00Z")
    assert not_current() == {}


def test_an_older_edit_that_was_rebased_along_was_timed(world):
    repo = world()
    repo.commit(EDITED, days=30, authored="2025-01-04T00:00:00Z")
    repo.commit({timing_path("One"): timed(LARGE)}, days=0, authored="2025-01-05T00:00:00Z")
    assert not_current() == {}


def test_a_new_comment_hides_nothing(world):
    rebased(world(*RELEASES, {FIFTH: "# A comment.\n" + module(LARGE[5])}), timed(LARGE))
    assert not_current() == {}


def test_a_rerun_that_keeps_the_entry_does_not_make_it_known(world):
    repo = world(*RELEASES, EDITED)
    rebased(repo, timed(LARGE))
    rerun = json.loads(timed(LARGE))
    rerun["level1"][NAMES[1]]["mean"] *= 1.01
    repo.commit({timing_path("One"): json.dumps(rerun)})
    assert not_current() == {NAMES[5]: ""}


def test_figures_settle_that_the_sizes_after_a_resize_were_timed(world):
    rebased(world(), timed(LARGE), authored=BEFORE_THE_RESIZE)
    assert not_current() == {}


def test_figures_settle_that_the_sizes_before_a_resize_were_timed(world):
    rebased(world(), timed(SMALL), authored=BEFORE_THE_RESIZE)
    versions = not_current("backfill", "--all")
    assert versions == {row["problem"]: row["problem_version"] for row in rows("--host", "Early")}


@pytest.mark.parametrize(("factor", "is_known"), [(64, True), (1 / 2, False)])
def test_one_resize_is_settled_only_by_the_memory_bound(world, factor, is_known):
    rebased(world(*RELEASES, {FIFTH: module(int(LARGE[5] * factor))}), timed(LARGE))
    assert bool(not_current()[NAMES[5]]) == is_known
