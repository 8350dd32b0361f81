"""Warnings are about what the command touched."""

import pytest
from support.command import answer, run
from support.repository import COMPILED, EAGER, module, timing_path
from support.world import FIRST, L4, NAMES, SMALL, START, TIMED, history, timed

COMMANDS = [("hosts",), ("ingest",), ("backfill", "--all"), ("diff", "c1", "c2")]


def in_two_subfolders(name):
    return {f"KernelBench/level1/{folder}/{name}": module() for folder in ("easy", "hard")}


def printed(*arguments):
    done = run(*arguments)
    return done.stdout + done.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_an_ambiguous_problem_that_nobody_timed_gets_no_warning(tmp_path, command):
    history(tmp_path / "kb", START | in_two_subfolders("77_Untimed.py"), TIMED)
    assert "77_Untimed" not in printed(*command, "--source", tmp_path / "kb")


@pytest.mark.parametrize("command", COMMANDS)
def test_an_ambiguous_problem_that_was_timed_gets_a_warning(tmp_path, command):
    history(tmp_path / "kb", START, TIMED | {FIRST: None} | in_two_subfolders(NAMES[1]))
    assert "is ambiguous" in printed(*command, "--source", tmp_path / "kb")


@pytest.mark.parametrize("command", COMMANDS)
def test_the_folder_of_old_timings_gets_no_warning(tmp_path, command):
    history(tmp_path / "kb", START, TIMED | {timing_path("old"): timed(SMALL)})
    assert "timing/old" not in printed(*command, "--source", tmp_path / "kb")


@pytest.mark.parametrize("command", [("ingest",), ("check", "H")])
def test_an_unknown_gpu_is_warned_of_once_for_all_of_its_files(world, command):
    files = {EAGER: timed(SMALL), COMPILED: timed(SMALL, factor=1.2)}
    world(START, {timing_path("H", name): text.replace(L4, "Z9") for name, text in files.items()})
    (warning,) = answer(*command)["warnings"]
    assert "and 1 more file: kbetl knows no GPU named 'Z9'" in warning
