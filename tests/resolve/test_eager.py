"""`eager` is `torch` wherever a mode is typed."""

from pathlib import Path

import pytest
from support.command import answer, prose, run
from support.repository import EAGER, write_files
from support.world import LARGE, timed

MINE = f"mine/{EAGER}"


@pytest.fixture(autouse=True)
def stored(world):
    world()
    run("ingest")
    write_files(Path(), {MINE: timed(LARGE)})


@pytest.mark.parametrize(
    "command",
    [
        "status --mode {}",
        "export --format csv --mode {}",
        "ingest --mode {}",
        "check Big/{}",
        "compare Big/{} Big",
        "baseline h100 --mode {}",
        "show Big/{}/level1/1_Step1",
        "show level1/1 --mode {}",
    ],
)
def test_a_command_takes_eager_for_torch(command):
    assert prose(*command.format("eager").split()) == prose(*command.format("torch").split())


def test_a_file_that_is_loaded_as_eager_is_a_baseline():
    run("ingest", "--file", MINE, "--host", "mine", "--mode", "eager")
    best = answer("baseline", "L4")["best"]
    assert (best["host"], best["mode"]) == ("mine", "torch")


@pytest.fixture
def stored_as_eager():
    """A file's name gives the key `eager`, as --mode did in earlier releases."""
    Path(MINE).rename("mine/baseline_time_eager.json")
    return answer("ingest", "--file", "mine")["loaded"][0]


@pytest.mark.parametrize("mode", ["eager", "torch"])
def test_a_batch_that_is_stored_as_eager_is_found(stored_as_eager, mode):
    assert stored_as_eager in answer("status", "--mode", mode)["batches"]
    assert answer("baseline", "L4", "--mode", mode)["best"]["batch"] == stored_as_eager["batch"]
    assert answer("check", f"file:mine/{mode}")["files"][0]["mode"] == "eager"


@pytest.mark.usefixtures("stored_as_eager")
def test_a_batch_that_is_stored_as_eager_is_not_stored_again():
    again = "--file", "mine/baseline_time_eager.json", "--host", "mine", "--mode", "eager"
    assert answer("ingest", *again)["batches"] == {"new": 0, "existing": 1}
