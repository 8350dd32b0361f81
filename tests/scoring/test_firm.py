"""Which baseline a score takes, what it divides by, and which wins a reviewer can believe."""

import csv
import io
from collections import Counter
from pathlib import Path

import pytest
from support.command import answer, prose, refusal, run
from support.repository import EAGER, module, timing_path, write_files
from support.runs import means, result, sped_up, write_run
from support.sources import synced
from support.world import (
    A100,
    A800,
    H100,
    L4,
    LARGE,
    NAMES,
    RELEASES,
    SMALL,
    START,
    TIMED,
    changed,
    first,
    stalled,
    timed,
)

HONEST = timed(LARGE)
A_THIRD = range(3, 25, 3)
RUN = "repo/runs/a"
MINE = f"mine/{EAGER}"
EDITED = {f"KernelBench/level1/{NAMES[5]}": module(LARGE[5]) + "offset = 1\n"}


def line(*options):
    (only,) = answer("score", RUN, *options)["table"]
    return only


def opening(*options):
    return " ".join(run("score", RUN, *options).stdout.split("\n\n")[0].split())


def typeset(*options):
    """What LaTeX prints, without its comments."""
    lines = run("score", RUN, *options, "--format", "latex").stdout.splitlines()
    return " ".join(each for each in lines if not each.startswith("%")).replace("\\_", "_")


def ran(speedup, gpu=L4):
    write_run(RUN, sped_up(speedup, gpu=gpu))


def save(text, path=MINE):
    write_files(Path(), {path: text})
    return path


@pytest.mark.parametrize("source", [[], ["--source", "one"]], ids=["checkout", "elsewhere"])
def test_an_uncommitted_file_of_the_runs_checkout_comes_first(world, source):
    synced(world(), One=timed(LARGE, factor=1.2))
    save(timed(first(23)), f"repo/{timing_path('me')}")
    ran(0.9)
    assert opening(*source).startswith("fast_1 is 0% (0 of 24) against your own me.")


def test_a_committed_file_that_no_listed_source_has_is_your_own(world):
    repo = world()
    synced(repo, One=timed(LARGE, factor=1.2))
    repo.commit({timing_path("me"): timed(first(23))})
    ran(1.15)
    assert (line()["wins"]["1.0"], line()["firm"]) == (23, 23)


def test_a_committed_file_that_a_listed_source_has_is_another_machines(world):
    synced(world(*RELEASES, {timing_path("Main"): HONEST}))
    ran(1.15)
    assert (line()["wins"]["1.0"], line()["firm"]) == (24, 0)


def test_a_copy_of_a_published_file_is_another_machines(world):
    synced(world(), One=HONEST)
    ran(1.15)
    assert line("--baseline", save(HONEST))["firm"] == 0


def test_the_file_that_is_slow_on_some_problems_is_not_taken(world):
    synced(
        world(),
        One=HONEST,
        Two=timed(LARGE, factor=1.04),
        Three=changed(timed(LARGE, factor=1.01), A_THIRD, 3),
    )
    ran(0.9)
    assert line()["fast_p"]["1.0"] == 0


def test_the_level_is_the_denominator_however_short_the_baseline(world):
    world()
    ran(1.1)
    score = answer("score", RUN, "--baseline", save(timed(first(20))))
    (scored,), (baseline,) = score["table"], score["runs"][0]["baselines"]
    assert (scored["wins"]["1.0"], scored["compiled"], scored["problems"]) == (20, 24, 24)
    assert len(baseline["unscored"]) == 4


def test_a_baseline_that_lacks_most_results_is_refused_unless_forced(world):
    world()
    ran(1.1)
    few = "--baseline", save(timed(first(6)))
    assert "no usable timing for 18 of 24 results" in refusal("score", RUN, *few, code=3)
    assert (line(*few, "--force")["wins"]["1.0"], line(*few, "--force")["firm"]) == (6, None)


def test_a_baseline_that_lacks_most_results_is_not_chosen(world):
    synced(world(), One=timed(first(6)))
    ran(1.1)
    assert "One does not fit" in refusal("score", RUN)


def test_a_written_baseline_scores_and_is_cited_as_its_label_is(world):
    world(*RELEASES, EDITED)
    ran(1.15, H100)
    run("ingest")
    run("baseline", "h100", "-o", "b.json")
    reports = []
    for options in (["Big"], ["b.json", "--store", "none"]):
        scored = line("--baseline", *options)
        assert (scored["wins"]["1.0"], scored["problems"], scored["firm"]) == (23, 24, 0)
        reports.append(run("score", RUN, "--baseline", *options).stdout.splitlines())
    assert (reports[0][0], reports[0][-1]) == (reports[1][0], reports[1][-1])


@pytest.mark.parametrize(("speedup", "firm"), [(1.04, 0), (1.15, 24)])
def test_against_your_own_a_win_is_firm_unless_it_is_a_near_tie(world, speedup, firm):
    world()
    ran(speedup)
    assert line("--baseline", save(HONEST))["firm"] == firm


@pytest.mark.parametrize(("speedup", "firm"), [(1.25, 0), (1.3, 24)])
def test_against_another_machine_a_firm_win_is_over_a_quarter(world, speedup, firm):
    synced(world(), One=changed(HONEST, factor=2))
    ran(speedup / 2)
    assert line("--baseline", "example/one:One")["firm"] == firm


def test_wins_against_stalled_timings_are_not_firm_and_say_why(world):
    world()
    ran(0.9)
    own = "--baseline", save(stalled(HONEST, A_THIRD))
    assert (line(*own)["wins"]["1.0"], line(*own)["firm"]) == (8, 0)
    assert prose("score", RUN, *own, "--all").count("One trial of the baseline stalled for") == 8


def test_a_win_against_an_unverified_timing_is_not_firm(world):
    world(*RELEASES, EDITED)
    ran(1.15)
    rows = answer("score", RUN, "--baseline", save(HONEST))["runs"][0]["rows"]
    assert [row["number"] for row in rows if not row["firm"]] == [5]


def test_in_run_references_are_your_own(world):
    world()
    write_run(RUN, {n: [result(t, L4, ref_runtime=t * 1.15)] for n, t in means(gpu=L4).items()})
    assert line("--baseline", "in-run")["firm"] == 24


def test_a_caveat_leaves_no_count_of_firm_wins_and_is_typeset(world):
    synced(world(), One=HONEST, extra='caveat = "Timed with the fans off."')
    ran(1.1)
    assert (line()["firm"], line()["firm_reason"]) == (None, "The baseline has a caveat.")
    assert "Timed with the fans off." in typeset()


@pytest.mark.parametrize("form", ["text", "markdown", "html", "json", "csv"])
def test_a_caution_is_in_every_format(world, form):
    synced(world(), One=HONEST, extra='caveat = "Fanless"')
    ran(1.1)
    done = run("score", RUN, "--format", form)
    assert "Fanless" in (done.stderr if form == "csv" else done.stdout)


def test_a_slower_baseline_leaves_no_count_of_firm_wins(world):
    synced(world(), One=HONEST, Two=changed(timed(LARGE, factor=1.01), A_THIRD, 3))
    ran(0.9)
    assert line("--baseline", "example/two:Two")["firm"] is None


def test_an_unverified_baseline_leaves_no_count_of_firm_wins(world):
    world(START | TIMED)
    write_run(RUN, sped_up(1.5, SMALL, L4))
    assert line()["firm_reason"] == "The baseline is unverified."


def test_the_range_is_over_the_files_that_fit(world):
    synced(
        world(),
        One=HONEST,
        Two=changed(timed(LARGE, factor=1.01), A_THIRD, 3),
        Part=timed(first(16), factor=3),
    )
    ran(0.9)
    assert line()["fast_1_range"] == [0, 8 / 24]
    assert "to 33% against the host Two of example/two" in opening()
    assert "33\\% against the host Two" in typeset()


def test_a_narrow_range_is_not_in_the_opening(world):
    synced(world(), One=HONEST, Two=changed(timed(LARGE, factor=1.01), [1, 2], 3))
    ran(0.9)
    assert "ranges" not in opening()


def test_one_file_or_a_named_one_has_no_range(world):
    synced(world(), One=HONEST, Two=timed(LARGE, factor=1.04))
    ran(0.9)
    assert line("--baseline", "One")["fast_1_range"] is None
    ran(0.9, H100)
    assert line()["fast_1_range"] is None


def test_a_twin_is_taken_and_said_to_be_one(world):
    synced(world(), One=timed(LARGE, A800))
    ran(1.1, A100)
    assert line()["scored"] == 24
    assert "timed on an A800-SXM4-40GB, which is the same chip" in opening()


def test_skipped_problems_leave_every_figure_and_are_named(world):
    world()
    ran(1.1, H100)
    skip = "--skip", "level1/3,level1/4"
    score = answer("score", RUN, *skip)
    assert [score["table"][0][key] for key in ("problems", "attempted", "correct")] == [22] * 3
    assert (score["runs"][0]["correct"], len(score["runs"][0]["rows"])) == (22, 22)
    assert score["skipped_problems"] == [f"level1/{NAMES[3]}", f"level1/{NAMES[4]}"]
    assert f"left out: level1/{NAMES[3]}, level1/{NAMES[4]}" in typeset(*skip)


def test_a_baseline_is_not_partial_for_lacking_what_is_skipped(world):
    world()
    ran(1.1)
    own = "--baseline", save(timed(first(21)))
    assert [each["kind"] for each in line(*own)["cautions"]] == ["partial"]
    assert line(*own, "--skip", "level1/22")["cautions"] == []


def test_what_cannot_be_skipped_is_said(world):
    world()
    ran(1.1, H100)
    assert "not '3'" in refusal("score", RUN, "--skip", "3", code=2)
    assert "level1/99, which the level does not have" in prose("score", RUN, "--skip", "level1/99")
    assert "does not know which" in prose("score", RUN, "--skip", "constant")
    everything = ",".join(f"level1/{number}" for number in NAMES)
    assert "leaves none" in refusal("score", RUN, "--skip", everything)


def test_with_no_baseline_the_advice_is_given_once(world):
    world()
    ran(1)
    error = refusal("score", RUN, write_run("repo/runs/b", sped_up(1, gpu=L4)), code=3)
    assert [error.count(words) for words in ("No baseline", "kbetl sync", " measure ")] == [1] * 3
    assert "kbetl sync" in refusal("score", RUN)


def test_an_unattempted_problem_is_not_called_incorrect(world):
    world()
    write_run(RUN, first(12, sped_up(1.1)))
    text = run("score", RUN, "--out-of", "attempted", "--format", "csv").stdout
    rows = Counter((row["attempted"], row["correct"]) for row in csv.DictReader(io.StringIO(text)))
    assert rows == {("true", "true"): 12, ("false", ""): 12}
