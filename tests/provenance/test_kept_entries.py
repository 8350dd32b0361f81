"""An entry that a file kept from its previous version still timed what it timed then."""

import json
from itertools import permutations
from pathlib import Path

import pytest
from support.command import answer, rows, run
from support.repository import module, timing_path, write_files
from support.world import EARLY, EDIT, FIRST, LARGE, NAMES, SMALL, START, TIMED, modules, timed

H, OWN = timing_path("H"), "mine/baseline_time_torch.json"
ONE = NAMES[1]
LOADS = pytest.mark.parametrize(
    "load", [("ingest",), ("backfill", "--all")], ids=lambda load: load[0]
)


def entries(text):
    return json.loads(text)["level1"]


def rerun(numbers, sizes=SMALL, factor=1.3, before=TIMED[H]):
    """The file after these problems alone were timed again."""
    again = timed({number: sizes[number] for number in numbers}, factor=factor)
    return json.dumps({"level1": entries(before) | entries(again)})


PARTLY = rerun(range(5, 25))


def newest():
    table = rows()
    last = max(table, key=lambda row: row["observed_at"])["batch"]
    return {row["problem"]: row for row in table if row["batch"] == last}


def outdated():
    """The newest batch's problems that are not current, which must be its stale ones."""
    table = newest()
    problems = {problem for problem, row in table.items() if row["current"] != "true"}
    assert problems == {problem for problem, row in table.items() if row["stale"] == "true"}
    return problems


@LOADS
def test_an_entry_kept_across_its_edit_is_stale(world, load):
    repo = world(START, TIMED, EDIT, {H: PARTLY})
    run(*load)
    assert outdated() == {ONE}
    assert newest()[ONE]["timed_commit"] == repo.c[2]
    assert newest()[NAMES[5]]["timed_commit"] == repo.c[4]


def test_check_counts_a_kept_entry_as_the_table_does(world):
    world(START, TIMED, EDIT, {H: PARTLY})
    (report,) = answer("check", "H")["files"]
    assert report["current"] == 23


def test_a_kept_entry_has_the_version_that_it_had(world):
    world(START, TIMED, EDIT, {H: PARTLY})
    run("backfill", "--all")
    first, second = (row["problem_version"] for row in rows() if row["problem"] == ONE)
    assert first == second != ""


@LOADS
def test_dropping_an_entry_freshens_no_other(world, load):
    fewer = {number: size for number, size in SMALL.items() if number != 24}
    world(START, TIMED, EDIT, {H: timed(fewer), f"KernelBench/level1/{NAMES[24]}": None})
    run(*load)
    assert outdated() == {ONE}
    assert len(newest()) == 23


def test_timing_one_stale_problem_again_freshens_it_alone(world):
    world(START, TIMED, EDIT | modules({2: 99}), {H: rerun([2])})
    run("ingest")
    assert outdated() == {ONE}


def test_an_entry_is_followed_through_many_reruns(world):
    reruns = [{H: rerun(range(5, 25), factor=factor)} for factor in (1.1, 1.2, 1.3)]
    world(START, TIMED, EDIT, *reruns)
    run("ingest")
    assert outdated() == {ONE}


def test_a_kept_entry_is_current_again_after_a_revert(world):
    world(START, TIMED, EDIT, {H: PARTLY}, {FIRST: START[FIRST]})
    run("ingest")
    assert outdated() == set()


def test_an_entry_is_kept_across_a_renamed_host(world):
    world(START, TIMED, EDIT, {H: None, timing_path("G"): PARTLY})
    run("ingest")
    assert outdated() == {ONE}


@pytest.mark.parametrize(
    ("text", "expected"),
    [(START[FIRST], set()), (module(7), {"1_Renamed.py"})],
    ids=["same", "edited"],
)
def test_an_entry_is_kept_across_a_renamed_problem(world, text, expected):
    renamed = {FIRST: None, "KernelBench/level1/1_Renamed.py": text}
    world(START, TIMED, renamed | {H: PARTLY.replace(f'"{ONE}"', '"1_Renamed.py"')})
    run("ingest")
    assert outdated() == expected


@LOADS
def test_a_merge_keeps_what_each_side_timed(world, load):
    repo = world(START, TIMED)
    repo.git("switch", "-q", "-c", "topic")
    theirs = rerun([1, 2])
    repo.commit({H: theirs})
    repo.git("switch", "-q", "main")
    repo.commit(EDIT | modules({3: 99, 4: 99}))
    repo.commit({H: rerun([3])})
    repo.git("merge", "-q", "--no-commit", "-s", "ours", "topic")
    repo.commit({H: rerun([3], before=theirs)})
    run(*load)
    assert outdated() == {ONE, NAMES[4]}


@pytest.mark.parametrize("again", [2, 12, 22])
def test_entries_kept_across_a_resize_timed_the_old_sizes(world, again):
    partly = rerun(range(1, again + 1), LARGE)
    world(START, EARLY | TIMED, modules(LARGE), {H: partly})
    run("ingest", "--host", "H")
    assert outdated() == {NAMES[number] for number in range(again + 1, 25)}


def test_a_folder_keeps_entries_through_the_store():
    for files in START | TIMED, EDIT | {H: PARTLY}:
        run("ingest", "--source", write_files(Path("tree"), files))
    (batch,) = {row["batch"] for row in rows() if row["stale"] == "true"}
    table = rows("--batch", batch)
    assert [row["problem"] for row in table if row["current"] != "true"] == [ONE]


def test_an_own_file_keeps_entries_through_the_store(world):
    repo = world(START)
    write_files(Path(), {OWN: timed(SMALL)})
    run("ingest", "--file", "mine", "--observed-at", "2025-02-01")
    repo.commit(EDIT | {timing_path("Other"): timed(SMALL, factor=3)})
    run("ingest")
    write_files(Path(), {OWN: PARTLY})
    run("ingest", "--file", "mine", "--observed-at", "2025-03-01")
    assert outdated() == {ONE}


def test_own_files_keep_entries_in_any_order_of_loading(world):
    world(START, EDIT)
    runs = [("c1", timed(SMALL)), ("c2", PARTLY), ("c2", rerun([2], before=PARTLY))]
    loads = []
    for month, (ref, text) in enumerate(runs, 2):
        write_files(Path(f"run{month}"), {OWN: text})
        date = f"2025-0{month}-01"
        loads.append(("ingest", "--file", f"run{month}/mine", "--ref", ref, "--observed-at", date))
    tables = []
    for number, order in enumerate(permutations(loads)):
        for load in order:
            run(*load, "--store", f"store{number}")
        tables.append(rows("--distinct", "--store", f"store{number}"))
    assert [row["current"] for row in tables[0] if row["problem"] == ONE] == ["false"] * 3
    assert tables == [tables[0]] * 6


def test_an_own_file_keeps_entries_of_its_checkouts_committed_file(world):
    repo = world(START, TIMED, EDIT)
    write_files(repo.path, {H: PARTLY})
    run("ingest", "--file", f"repo/{H}")
    assert outdated() == {ONE}


def steady(deviations):
    """A file of a GPU whose every trial rounds to the mean. The deviations are by problem."""
    file = entries(timed(SMALL))
    for number, name in NAMES.items():
        mean = file[name]["mean"]
        file[name] |= {"min": mean, "max": mean, "std": deviations.get(number, 1e-6)}
    return json.dumps({"level1": file})


def test_one_equal_entry_among_many_near_repeats_is_a_coincidence(world):
    again = rerun(range(12, 25), before=steady(dict.fromkeys(range(2, 12), 2e-6)))
    world(START, {H: steady({})}, EDIT, {H: again})
    run("ingest")
    assert outdated() == set()


def test_one_equal_entry_among_few_near_repeats_was_kept(world):
    again = rerun(range(11, 25), before=steady(dict.fromkeys(range(2, 11), 2e-6)))
    world(START, {H: steady({})}, EDIT, {H: again})
    run("ingest")
    assert outdated() == {ONE}


def test_an_unsteady_entry_is_never_a_coincidence(world):
    unsteady = [
        rerun([1], before=steady(dict.fromkeys(NAMES, deviation))) for deviation in (1e-6, 2e-6)
    ]
    world(START, {H: unsteady[0]}, EDIT, {H: unsteady[1]})
    run("ingest")
    assert outdated() == {ONE}
