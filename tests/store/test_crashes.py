import ctypes
import fcntl
import itertools
import os
import resource
import shutil
import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest
from support.command import KBETL, advice, column, contents, refusal, run
from support.faulty import break_the_disk
from support.repository import timing_path, timings

import etl
from etl.store.store import Store


def each_fault(fault, arguments, start=None):
    """Runs the command into the fault at each step in turn, until there are no more steps."""
    for step in itertools.count(1):
        shutil.rmtree("output", ignore_errors=True)
        if start:
            shutil.copytree(start, "output")
        done = run(*arguments, prepare=partial(break_the_disk, fault, step), code=None)
        if done.returncode == 0:
            assert step > 8
            return
        if fault == "kill":
            assert done.returncode == -signal.SIGKILL
        else:
            assert done.returncode == 1
            assert done.stderr.endswith(": No space left on device.\n")
        assert etl.verify("output").problems == []
        yield


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("command", [["ingest"], ["backfill", "--all"]], ids=lambda c: c[0])
def test_a_load_survives_a_fault_at_every_step(repo, fault, command):
    run(*command, "--source", repo, "--store", "undisturbed")
    again = etl.ingest if command == ["ingest"] else partial(etl.backfill, all_hosts=True)
    kept = set()
    for _ in each_fault(fault, [*command, "--source", repo]):
        kept.add(len(Store("output").batches))
        again(source=repo)
        assert contents() == contents("undisturbed")
    assert kept == ({0, 2} if command == ["ingest"] else {0, 1, 2})


def test_a_removal_survives_a_kill_at_every_step(repo):
    run("ingest", "--source", repo, "--store", "whole")
    for _ in each_fault("kill", ["remove", "--mode", "torch", "--yes"], start="whole"):
        etl.ingest(source=repo)
        assert contents() == contents("whole")


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_an_interrupted_removal_keeps_all_of_its_batches_or_none(repo, fault):
    repo.commit({timing_path("Beta"): timings(5.0, 6.0, 7.0)})
    removal = ["remove", "--host", "Alpha_Modal", "--yes"]
    for store in ("whole", "removed"):
        run("ingest", "--source", repo, "--store", store)
    run(*removal, "--store", "removed")
    outcomes = {3: contents("whole"), 1: contents("removed")}
    seen = set()
    for _ in each_fault(fault, removal, start="whole"):
        left = len(Store("output").batches)
        etl.ingest(source=repo, hosts="Beta")
        assert contents() == outcomes[left]
        seen.add(left)
    assert seen == {3, 1}


def test_a_killed_removal_is_not_said_to_be_undone(repo):
    run("ingest", "--source", repo, "--store", "whole")
    told = 0
    for _ in each_fault("kill", ["remove", "--mode", "torch", "--yes"], start="whole"):
        warnings = run("status").stderr
        assert "adopts" not in warnings
        if "A removal did not finish" in warnings:
            told += 1
            (command,) = advice(warnings)
            run(*command)
            assert "torch" not in column("mode")
            assert run("status").stderr == ""
    assert told


def test_what_a_killed_run_left_is_cleared_by_another(repo):
    kill = partial(break_the_disk, "kill", 15)
    run("ingest", "--source", repo, prepare=kill, code=-signal.SIGKILL)
    assert "unfinished run" in run("verify").stderr
    repo.commit({timing_path("Beta"): timings()})
    for store in ("output", "undisturbed"):
        run("ingest", "--source", repo, "--store", store)
    assert contents() == contents("undisturbed")


def test_a_write_that_the_kernel_cuts_short(repo):
    small = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (3000, 3000))
    quiet = {"PYTHONDONTWRITEBYTECODE": "1"}
    assert "cannot write" in refusal("ingest", "--source", repo, preexec_fn=small, env=quiet)
    run("verify")
    for store in ("output", "undisturbed"):
        run("ingest", "--source", repo, "--store", store)
    assert contents() == contents("undisturbed")


def obey_permissions():
    if os.geteuid() == 0:
        drop_from_bounding_set, dac_override = 24, 1
        assert ctypes.CDLL(None).prctl(drop_from_bounding_set, dac_override, 0, 0, 0) == 0


def test_a_read_only_store(repo):
    run("ingest", "--source", repo)
    before = contents()
    subprocess.run(["chmod", "-R", "a-w", "output"], check=True)
    for command in (["verify"], ["export"], ["ingest", "--source", repo]):
        run(*command, preexec_fn=obey_permissions)
    repo.commit({timing_path("Beta"): timings()})
    assert "Permission denied" in refusal("ingest", "--source", repo, preexec_fn=obey_permissions)
    assert contents() == before
    subprocess.run(["chmod", "-R", "u+w", "output"], check=True)


def test_a_locked_store_says_try_later(repo):
    run("ingest", "--source", repo)
    with next(Path("output").glob("*.lock")).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for command in (["ingest", "--source", repo], ["rebuild"]):
            assert "locked" in refusal(*command, code=75)
        run("verify")


def test_ingests_started_at_once(repo):
    command = [*KBETL, "ingest", "--source", repo, "--mode"]
    modes = ["torch", "torch-compile-inductor"] * 2
    codes = [process.wait() for process in [subprocess.Popen([*command, mode]) for mode in modes]]
    assert 0 in codes
    assert set(codes) <= {0, 75}
    loaded = {mode for mode, code in zip(modes, codes, strict=True) if code == 0}
    assert {batch.mode for batch in Store("output").batches.values()} == loaded
    run("verify")
    for store in ("output", "undisturbed"):
        run("ingest", "--source", repo, "--store", store)
    assert contents() == contents("undisturbed")
