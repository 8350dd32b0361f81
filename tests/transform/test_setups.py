"""What a timing file states of its setup reaches its rows and its manifests."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from support.command import answer, column, records, refusal, rows, run
from support.repository import EAGER, timing_path, write_files
from support.stores import downgrade
from support.world import FULL_SETUP, LARGE, NAMES, RELEASES, changed, timed, with_meta

MINE = f"mine/{EAGER}"


def load(text, *options, name=MINE):
    write_files(Path(), {name: text})
    return answer("ingest", "--file", name, "--host", "mine", *options)


def record_of(meta, *options):
    load(with_meta(timed(LARGE), **meta), *options)
    return records("--origin", "file")[0]


def notes_of(record):
    return record["protocol"]["spec"]["comparability"]["notes"]


def test_stated_versions_are_the_environments_software(world):
    world()
    assert record_of(FULL_SETUP)["environment"]["spec"]["software"] == {
        "framework": {"name": "pytorch", "version": "2.11.0+cu130"},
        "cudaToolkit": "13.0",
        "libraries": {"cudnn": "91900"},
        "driver": "580.178.04",
    }


@pytest.mark.parametrize(
    ("meta", "denied"),
    [
        (FULL_SETUP, ""),
        ({"torch_version": "2.9"}, "records no CUDA version"),
        ({"cuda_version": "12.8"}, "records no torch version"),
    ],
)
def test_the_note_denies_no_stated_version(world, meta, denied):
    world()
    notes = notes_of(record_of(meta))
    assert denied in notes
    assert ("records no" in notes) == bool(denied)


def test_the_stated_date_stands_in_for_the_files(world):
    world()
    assert record_of(FULL_SETUP)["run"]["spec"]["observedAt"] == "2026-01-02T03:04:05.000Z"


def test_the_option_beats_the_stated_date(world):
    world()
    record = record_of(FULL_SETUP, "--observed-at", "2026-03-01")
    assert record["run"]["spec"]["observedAt"].startswith("2026-03-01")


def test_the_timer_and_its_warmup_are_the_protocols(world):
    world()
    record = record_of({"timing_method": "do_bench", "warmup": 5})
    measurement = record["protocol"]["spec"]["measurement"]
    assert (measurement["timer"], measurement["warmupIterations"]) == ("do_bench", 5)
    assert "CUDA events" not in notes_of(record)


@pytest.mark.parametrize(
    ("meta", "keys"),
    [
        ({"tf32_matmul": False, "tf32_convolution": True, "timing_method": "cuda_event"}, 1),
        ({"tf32_matmul": True}, 2),
        ({"tf32_convolution": False}, 2),
    ],
)
def test_only_an_unusual_switch_gives_another_comparison_key(world, meta, keys):
    world()
    load(timed(LARGE))
    load(with_meta(timed(LARGE), **meta))
    first = [row for row in rows("--origin", "file") if row["problem"] == NAMES[1]]
    assert (len(first), len({row["comparison_key"] for row in first})) == (2, keys)


def test_manifests_of_a_full_setup_pass_kernelindexs_schemas(world, reference):
    world()
    record = record_of(FULL_SETUP | {"tf32": True, "timing_method": "host_time"})
    files = {"run": "benchmark-run", "protocol": "benchmark-protocol"}
    for part, name in (files | {"environment": "execution-environment"}).items():
        schema = json.loads((reference / "schemas" / f"{name}.json").read_bytes())
        Draft202012Validator(schema).validate(record[part])


def test_the_row_table_has_what_is_stated_and_else_null(world):
    world(*RELEASES, {timing_path("Told"): with_meta(timed(LARGE), **FULL_SETUP)})
    run("ingest")
    stated = {
        (row["host"], row["tf32_matmul"], row["tf32_convolution"], row["torch_version"])
        for row in rows()
    }
    assert stated == {("Told", "false", "true", "2.11.0+cu130"), ("Big", "", "", "")}


def test_the_option_fills_the_row_table_too(world):
    world()
    load(timed(LARGE), "--torch-version", "2.9.0")
    assert column("torch_version", "--origin", "file") == {"2.9.0"}


def test_an_entry_beats_meta_and_its_tf32_sets_both_switches(world):
    world()
    load(with_meta(changed(timed(LARGE), [2], tf32=False), tf32_matmul=True))
    switches = {row["problem"]: (row["tf32_matmul"], row["tf32_convolution"]) for row in rows()}
    assert (switches[NAMES[1]], switches[NAMES[2]]) == (("true", ""), ("false", "false"))


@pytest.mark.parametrize("written", [True, "true", "True", 1])
def test_a_switch_is_read_as_people_write_it(world, written):
    world()
    load(with_meta(timed(LARGE), TF32_Matmul=written))
    assert column("tf32_matmul") == {"true"}


@pytest.mark.parametrize(
    ("key", "value"),
    [("tf32_matmul", "maybe"), ("torch_version", 2.1), ("warmup", -1), ("measured_at", "1/2/26")],
)
def test_an_unreadable_value_is_named_once_and_costs_no_timing(world, key, value):
    world()
    loaded = load(changed(timed(LARGE), **{key: value}))
    assert loaded["counts"]["passed"] == len(NAMES)
    assert sum(f"The {key} " in warning for warning in loaded["warnings"]) == 1


@pytest.mark.parametrize(
    ("backend", "setting", "mode"),
    [
        (None, None, "torch"),
        ("inductor", "default", "torch-compile-inductor"),
        ("inductor", "max-autotune", "torch-compile-inductor-max-autotune"),
        ("cudagraphs", None, "torch-compile-cudagraphs"),
    ],
)
def test_the_compile_keys_decide_the_mode_of_a_file_of_any_name(world, backend, setting, mode):
    world()
    load(with_meta(timed(LARGE), compile_backend=backend, compile_mode=setting), name="l4.json")
    assert column("mode") == {mode}


@pytest.mark.parametrize(
    ("name", "backend", "is_warned"),
    [
        (EAGER, "inductor", True),
        (EAGER, None, False),
        ("baseline_time_torch_compile_inductor_default.json", None, True),
        ("baseline_time_torch_compile_inductor_default.json", "inductor", False),
        ("baseline_time_torch_compile.json", "inductor", False),
        ("baseline_time_torch_level1.json", None, False),
    ],
)
def test_a_name_that_contradicts_the_stated_mode_is_warned_of(world, name, backend, is_warned):
    world()
    loaded = load(changed(timed(LARGE), compile_backend=backend), name=name)
    assert any("but states the mode" in warning for warning in loaded["warnings"]) == is_warned


def test_a_written_baseline_keeps_its_setup(world):
    world()
    load(with_meta(timed(LARGE), **FULL_SETUP))
    run("baseline", "L4", "-o", "best.json")
    entry = json.loads(Path("best.json").read_bytes())["level1"][NAMES[1]]
    assert entry["driver_version"] == "580.178.04"
    assert not any("was ignored" in each for each in answer("check", "best.json")["warnings"])


def test_a_comparison_says_that_the_setups_differ():
    write_files(Path(), {"a.json": timed(LARGE), "b.json": with_meta(timed(LARGE), tf32=True)})
    warnings = answer("compare", "a.json", "b.json")["warnings"]
    assert any("was timed with TF32 on for matrix products" in each for each in warnings)


def test_an_option_that_the_file_contradicts_is_ignored_aloud(world):
    world()
    loaded = load(with_meta(timed(LARGE), torch_version="2.9"), "--torch-version", "1.0")
    assert any("states the torch_version 2.9, so 1.0 is ignored" in w for w in loaded["warnings"])


def test_a_date_in_the_future_is_refused(world):
    world()
    write_files(Path(), {MINE: with_meta(timed(LARGE), measured_at="2999-01-01")})
    assert "lies in the future" in refusal("ingest", "--file", "mine")


def test_an_older_store_answers_with_the_setup_that_its_files_state(world):
    world(*RELEASES, {timing_path("Off"): with_meta(timed(LARGE), tf32=False)})
    run("ingest")
    downgrade("output", 2)
    assert column("cautions", "--host", "Off") == {"tf32_off"}
