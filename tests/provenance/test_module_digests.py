"""An entry's module_sha256 says what it timed, with no search."""

import hashlib
import json
from pathlib import Path

import pytest
from support.command import answer, column, rows, run
from support.repository import EAGER, module, timing_path, write_files
from support.world import LARGE, NAMES, RELEASES, SMALL, changed, timed, with_meta

MINE = f"mine/{EAGER}"
FIFTH = f"KernelBench/level1/{NAMES[5]}"
EDITED = module(LARGE[5]) + "\nscale = 2\n"


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def digested(sizes=LARGE, numbers=NAMES, text=None):
    text = text or timed(sizes)
    for number in numbers:
        text = changed(text, [number], module_sha256=sha256(module(sizes[number])))
    return text


def checked(text, *options):
    write_files(Path(), {MINE: text})
    (file,) = answer("check", MINE, *options)["files"]
    return file


def test_a_file_of_todays_digests_is_stated_without_a_search(world):
    repo = world()
    file = checked(digested())
    assert (file["timed_by"], file["timed_commit"], file["nearest"]) == ("stated", repo.c[3], None)
    assert (file["current"], file["assumed"]) == (24, 0)


def test_a_problem_that_was_edited_since_is_outdated_and_none_is_unverified(world):
    world(*RELEASES, {FIFTH: EDITED})
    file = checked(digested())
    assert (file["timed_by"], file["current"], file["assumed"]) == ("stated", 23, 0)
    assert file["exceptions"]["outdated"] == [f"level1/{NAMES[5]}"]


def test_a_new_comment_outdates_nothing(world):
    world(*RELEASES, {FIFTH: "# Reworded.\n" + module(LARGE[5])})
    assert checked(digested())["current"] == 24


def test_line_ends_do_not_count(world):
    world(*RELEASES, {FIFTH: EDITED.replace("\n", "\r\n")})
    file = checked(changed(digested(), [5], module_sha256=sha256(EDITED)))
    assert (file["current"], file["assumed"]) == (24, 0)


def test_entries_of_two_commits_each_get_their_own(world):
    sixth = f"KernelBench/level1/{NAMES[6]}"
    world(*RELEASES, {FIFTH: EDITED, sixth: module(LARGE[6] * 2)})
    file = checked(changed(digested(), [5], module_sha256=sha256(EDITED)))
    assert (file["exceptions"]["outdated"], file["assumed"]) == ([f"level1/{NAMES[6]}"], 0)


@pytest.mark.parametrize("options", [[], ["--ref", "c3"]])
def test_a_digest_that_fits_nothing_makes_the_version_unknown(world, options):
    world()
    write_files(Path(), {MINE: changed(digested(), [5], module_sha256="0" * 64)})
    assert "fits no module" in run("ingest", "--file", "mine", *options).stderr
    (row,) = (row for row in rows() if row["problem"] == NAMES[5])
    assert (row["problem_version"], row["timed_by"], row["current"]) == ("", "", "")


def test_a_file_of_unknown_digests_is_unverified_whatever_its_figures_fit(world):
    world()
    file = checked(changed(timed(LARGE), module_sha256="0" * 64))
    assert (file["verdict"], file["current"]) == ("unverified", 0)
    assert "module_sha256" in file["reason"]


def test_a_forks_reference_sha256_is_ignored(world):
    world()
    file = checked(changed(timed(LARGE), reference_sha256="0" * 64))
    assert (file["timed_by"], file["current"]) == ("inferred", 24)


def test_digests_beat_the_figures(world):
    repo = world()
    file = checked(digested(SMALL, text=timed(LARGE)))
    assert (file["verdict"], file["timed_commit"]) == ("outdated", repo.c[1])


def test_a_digest_of_a_later_commit_beats_the_ref(world):
    world(*RELEASES, {FIFTH: EDITED})
    file = checked(changed(digested(), [5], module_sha256=sha256(EDITED)), "--ref", "c3")
    assert (file["current"], file["assumed"]) == (24, 0)


def test_physics_beats_digests(world):
    world()
    file = checked(digested(LARGE, text=timed(SMALL)))
    assert file["verdict"] == "unreliable"
    assert file["doubted"] > 12


def test_a_few_digests_state_only_their_own_entries(world):
    world()
    write_files(Path(), {MINE: digested(numbers=[5])})
    run("ingest", "--file", "mine")
    by_problem = {row["problem"]: row["timed_by"] for row in rows()}
    assert (by_problem[NAMES[5]], by_problem[NAMES[6]]) == ("stated", "inferred")


def test_digests_beat_a_forks_history(world):
    world(*RELEASES, {FIFTH: EDITED}, {timing_path("Late"): digested()})
    run("ingest")
    late = {row["problem"]: row["current"] for row in rows("--host", "Late")}
    assert (late[NAMES[5]], late[NAMES[6]]) == ("false", "true")
    assert column("timed_by", "--host", "Late") == {"stated"}


def test_the_file_is_not_stored_again_after_an_unrelated_commit(world):
    repo = world()
    write_files(Path(), {MINE: digested()})
    run("ingest", "--file", "mine")
    repo.commit({"README.md": "Reworded.\n"})
    assert answer("ingest", "--file", "mine")["batches"] == {"new": 0, "existing": 1}


@pytest.mark.parametrize(("timed_module", "current"), [(EDITED, 23), (module(LARGE[5]), 24)])
def test_digests_tell_whether_a_checkouts_edit_was_timed(world, timed_module, current):
    repo = world()
    text = changed(digested(), [5], module_sha256=sha256(timed_module))
    write_files(repo.path, {FIFTH: EDITED, timing_path("mine"): text})
    report = answer("check", repo.path / timing_path("mine"))
    assert [(file["current"], file["assumed"]) for file in report["files"]] == [(current, 0)]
    assert report["warnings"] == []


def test_a_listed_failure_is_a_failed_row_with_its_cause(world):
    world()
    file = json.loads(timed(LARGE))
    del file["level1"][NAMES[5]]
    failed = {f"level1/{NAMES[5]}": "out of memory"}
    write_files(Path(), {MINE: with_meta(json.dumps(file), failed=failed)})
    run("ingest", "--file", "mine")
    (row,) = (row for row in rows() if row["status"] == "failed")
    assert (row["problem"], row["reason"]) == (NAMES[5], "error: out of memory")
