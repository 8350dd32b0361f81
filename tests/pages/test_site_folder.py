"""A build replaces an earlier site whole, and nothing else."""

import os
import signal
from pathlib import Path

import pytest
from support.command import contents, refusal, run
from support.site import die_midway

import etl


@pytest.fixture(autouse=True)
def store():
    run("ingest", "--source", "sample")


class AtFirstStep(etl.Progress):
    def __init__(self, act):
        self.advance = act


def test_a_build_replaces_an_earlier_one_whole():
    run("site", "-o", "site")
    run("site", "-o", "site", "--host", "Example_Large")
    run("site", "-o", "fresh", "--host", "Example_Large")
    assert contents("site") == contents("fresh")
    assert sorted(os.listdir()) == ["fresh", "output", "site"]


def test_a_failed_build_leaves_the_old_site():
    run("site", "-o", "site")
    before = contents("site")
    next(Path("output").rglob("manifests.jsonl")).write_text("cut")
    assert "manifests.jsonl" in refusal("site", "-o", "site")
    assert contents("site") == before
    assert sorted(os.listdir()) == ["output", "site"]


def test_a_killed_build_leaves_the_old_site_and_the_next_clears_up():
    run("site", "-o", "site")
    before = contents("site")
    run("site", "-o", "site", "--host", "Example_Large", prepare=die_midway, code=-signal.SIGKILL)
    assert contents("site") == before
    run("site", "-o", "site")
    assert sorted(os.listdir()) == ["output", "site"]


def test_a_site_that_was_moved_aside_comes_back_if_the_next_build_fails():
    run("site", "-o", "site")
    before = contents("site")
    os.renames("site", ".site.kbetl-build/old")
    next(Path("output").rglob("manifests.jsonl")).write_text("cut")
    refusal("site", "-o", "site")
    assert contents("site") == before


def test_a_second_build_of_one_folder_must_wait():
    def build_again():
        with pytest.raises(etl.StoreLockedError, match="Another kbetl is building"):
            etl.site("site")

    assert Path(etl.site("site", progress=AtFirstStep(build_again)).home).is_file()


@pytest.mark.parametrize("is_site", [False, True])
def test_a_folder_with_other_files_is_not_touched(is_site):
    if is_site:
        run("site", "-o", "mine")
    Path("mine").mkdir(exist_ok=True)
    Path("mine/CNAME").write_text("mine")
    before = contents("mine")
    assert "CNAME" in refusal("site", "-o", "mine", code=2)
    assert contents("mine") == before


def test_a_file_added_during_a_build_is_not_lost():
    Path("site").mkdir()
    with pytest.raises(etl.UsageError, match=r"notes\.txt"):
        etl.site("site", progress=AtFirstStep(Path("site/notes.txt").touch))
    assert os.listdir("site") == ["notes.txt"]


@pytest.mark.parametrize("target", [".", "..", "output", "output/index.json", ""])
def test_what_is_no_site_is_refused(target):
    before = contents(".")
    refusal("site", "-o", target, code=2)
    assert contents(".") == before


def test_an_empty_folder_behind_a_link_is_filled():
    Path("real").mkdir()
    Path("link").symlink_to("real")
    run("site", "-o", "link")
    assert Path("link").is_symlink()
    assert Path("real/index.html").is_file()
