"""The verdict that `check` gives a file, and what figures may and may not show."""

import json
from pathlib import Path

import pytest
from support.command import advice, answer, column, prose, rows, run
from support.repository import COMPILED, EAGER, module, timing_path, write_files
from support.world import (
    A100,
    EARLY,
    EDIT,
    H100,
    L4,
    LARGE,
    NAMES,
    RELEASES,
    RESIZE,
    SMALL,
    START,
    TIMED,
    timed,
)

OWN = f"mine/{EAGER}"
FIFTH = f"KernelBench/level1/{NAMES[5]}"
REWORKED = {FIFTH: module(LARGE[5]).replace("gain = 0.5", "gain = 0.25")}


def save(text, path=OWN):
    write_files(Path(), {path: text})
    return path


def checked(*arguments):
    (file,) = answer("check", *arguments)["files"]
    return file


def test_a_file_like_no_reference_is_unverified(world):
    world(START, EARLY)
    save(timed(LARGE, A100).replace(NAMES[24], "24_Other.py"))
    assert prose("check", OWN).startswith("mine is unverified. kbetl cannot tell what it timed")
    run("ingest", "--file", "mine")
    assert column("current") == {""}


def test_a_copied_tree_is_unverified_even_after_an_edit(world):
    world(START | TIMED, EDIT)
    file = checked("H")
    assert (file["verdict"], file["outdated"], file["assumed"]) == ("unverified", 1, 23)


def test_the_opening_counts_files_by_verdict(world):
    world()
    opening = "1 file is usable (Big) and 1 file is outdated (Early)."
    assert prose("check", "Big", "Early").startswith(opening)


def test_an_outdated_file_is_given_the_real_cause(world):
    world()
    assert "sizes have been raised" in checked("Early")["reason"]


def test_a_usable_file_names_its_exceptions(world):
    entries = json.loads(timed(SMALL))
    entries["level1"][NAMES[2]] = None
    world(START, {timing_path("H"): json.dumps(entries)}, EDIT)
    file = checked("H")
    assert file["verdict"] == "usable"
    assert file["exceptions"]["outdated"] == [f"level1/{NAMES[1]}"]
    assert file["exceptions"]["failed"] == [f"level1/{NAMES[2]}"]


def test_a_file_whose_entries_are_all_rejected_is_not_usable(world):
    world()
    assert checked(save(timed(LARGE).replace('"hardware"', '"card"')))["verdict"] == "unverified"


@pytest.mark.parametrize(
    ("name", "gate", "code"), [("Early", "outdated", 3), ("Big", "outdated", 0)]
)
def test_a_verdict_is_a_gate(world, name, gate, code):
    world()
    run("check", name, "--fail-on", f"unreliable,{gate}", code=code)


@pytest.mark.parametrize(
    "later",
    [
        [REWORKED],
        [REWORKED, {FIFTH: RESIZE[FIFTH]}],
        [REWORKED, {timing_path("Big"): timed(LARGE, H100, 1.1)}],
    ],
    ids=["edited", "edited and reverted", "edited and timed again"],
)
def test_figures_do_not_tell_which_edit_was_timed(world, later):
    world(*RELEASES, *later)
    file = checked(save(timed(LARGE, A100)))
    assert (file["verdict"], file["current"]) == ("usable", 24)
    assert file["exceptions"]["assumed"] == [f"level1/{NAMES[5]}"]


def test_an_assumed_timing_is_not_counted_among_the_known_ones(world):
    world(*RELEASES, REWORKED)
    counted = "23 of its 24 timings are for today's problems. 1 more is unverified,"
    assert checked(save(timed(LARGE, A100)))["reason"].startswith(counted)


def test_a_mostly_empty_file_is_not_advised_a_ref_that_cannot_help(world):
    world()
    entries = json.loads(timed(LARGE, A100))
    entries["level1"] |= {NAMES[number]: None for number in range(5, 25)}
    file = checked(save(json.dumps(entries)))
    assert (file["verdict"], file["assumed"], advice(file["next_step"])) == ("unreliable", 4, [])


def test_the_next_step_for_a_file_of_two_gpus_is_to_keep_to_one(world):
    world()
    file = checked(save(timed(LARGE, A100).replace(A100, H100, 1)))
    assert file["verdict"] == "usable"
    assert "Leave out the timings of other GPUs" in file["next_step"]


def test_the_eager_file_is_not_named_as_its_whole_host(world):
    world()
    save(timed(LARGE, A100))
    save(timed(LARGE, A100, 1.2), f"mine/{COMPILED}")
    assert prose("check", "mine").startswith("2 files are usable (mine/torch, mine/inductor).")


@pytest.mark.parametrize(("problems", "is_open"), [(10, True), (24, False)])
def test_half_precision_is_not_the_only_cause_given_if_the_sizes_are_unknown(
    world, problems, is_open
):
    world()
    sizes = dict(list(LARGE.items())[:problems])
    (finding,) = checked(save(timed(sizes, A100, 0.5)))["findings"]
    assert finding["kind"] == "half_precision"
    assert ("Smaller problems would explain" in finding["message"]) == is_open


def test_the_advised_ref_settles_an_assumption(world):
    world(*RELEASES, REWORKED)
    report = run("check", save(timed(LARGE, A100))).stdout
    assert NAMES[5] in report
    assert answer(*advice(report)[0])["files"][0]["assumed"] == 0


def test_ingest_knows_as_much_of_a_file_as_check(world):
    world(*RELEASES, REWORKED)
    (warning,) = answer("ingest", "--file", save(timed(LARGE, A100)), "--host", "mine")["warnings"]
    assert NAMES[5] in warning
    assert [row["timed_by"] for row in rows()] == [*["inferred"] * 4, "", *["inferred"] * 19]


def test_the_advice_for_half_precision_restates_that_file_alone(world):
    world()
    save(timed(LARGE, A100))
    save(timed(LARGE, A100, 0.5), f"mine/{COMPILED}")
    (restate,) = advice(run("ingest", "--file", "mine").stderr)
    run(*restate)
    stated = {(row["mode"], row["precision"], row["doubt"]) for row in rows("--distinct")}
    assert stated == {("torch", "", ""), ("torch-compile-inductor", "bf16", "")}


def level_two(is_resized):
    """Sizes of which only every third ever grew."""
    return {n: LARGE[n] if is_resized and n % 3 == 0 else SMALL[n] for n in NAMES}


def with_quirks(text):
    """Each GPU has its own strong points."""
    entries = json.loads(text)["level1"]
    for number, entry in enumerate(entries.values()):
        for figure in ("mean", "std", "min", "max"):
            entry[figure] *= 1.6 ** (number % 5)
    return json.dumps({"level1": entries})


def as_level_two(text):
    return {"level2": json.loads(text)["level1"]}


def level_two_modules(is_resized):
    sizes = level_two(is_resized)
    return {f"KernelBench/level2/{NAMES[n]}": module(size) for n, size in sizes.items()}


def test_problems_that_were_never_resized_are_no_evidence_of_the_old_sizes(world):
    early = json.loads(timed(SMALL)) | as_level_two(timed(level_two(False)))
    big = json.loads(timed(LARGE, H100)) | as_level_two(with_quirks(timed(level_two(True), H100)))
    world(
        START | level_two_modules(False),
        {timing_path("Early"): json.dumps(early)},
        RESIZE | level_two_modules(True) | {timing_path("Big"): json.dumps(big)},
    )
    file = checked(save(json.dumps(as_level_two(timed(level_two(True), L4, 1.1)))))
    assert (file["verdict"], file["generation"]) == ("unverified", None)


def test_where_names_and_times_disagree_nothing_is_inferred(world):
    old, new = f"KernelBench/level1/{NAMES[24]}", "KernelBench/level1/24_Other.py"
    renamed = RESIZE | {old: None, new: RESIZE[old]}
    renamed[timing_path("Big")] = timed(LARGE, H100).replace(NAMES[24], "24_Other.py")
    world(START, EARLY, renamed)
    assert checked(save(timed(SMALL).replace(NAMES[24], "24_Other.py")))["timed_by"] is None


def test_a_backfill_that_has_been_run_is_not_advised(world):
    world(START, TIMED, EDIT)
    run("backfill", "H")
    assert answer("ingest")["advice"] == []


def test_uncommitted_timings_that_were_ingested_get_no_warning(world):
    write_files(world().path, {timing_path("mine"): timed(LARGE)})
    run("ingest", "--file", "repo/results/timing/mine")
    assert answer("ingest")["warnings"] == []
