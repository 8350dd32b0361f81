"""A file's setup, stated or inferred, decides its cautions, its peers and its rank."""

import json
from pathlib import Path

import pytest
from support.command import advice, answer, column, prose, run
from support.h200 import h200, h200_problems
from support.repository import EAGER, timing_path, write_files
from support.sources import synced
from support.world import (
    H100,
    H100_SXM,
    LARGE,
    PRODUCT,
    RELEASES,
    changed,
    product,
    timed,
    with_meta,
)

MINE = f"mine/{EAGER}"
V100 = "Tesla V100-SXM2-32GB"
OFF = h200("tf32_convolution_off")


def checked(text):
    write_files(Path(), {MINE: text})
    (file,) = answer("check", MINE)["files"]
    return file


def kinds(file):
    return [caution["kind"] for caution in file["cautions"]]


@pytest.fixture
def lead(world):
    """A source whose own host has the default setup."""
    return world(h200_problems(), {timing_path("Lead"): h200("default", H100_SXM)})


def test_slow_convolutions_show_that_tf32_was_off(lead):
    file = checked(OFF)
    assert kinds(file) == ["tf32_off"]
    assert file["setup"]["tf32_convolution"] == {"value": False, "by": "inferred"}
    assert "Use this file" not in file["next_step"]


@pytest.mark.parametrize("load", [[], ["ingest"]], ids=["source", "store"])
def test_a_file_with_tf32_off_does_not_become_the_reference(lead, load):
    lead.commit({timing_path("Mine"): OFF})
    if load:
        run(*load)
        assert column("cautions", "--host", "Mine") == {"tf32_off"}
    assert kinds(answer("check", "Mine")["files"][0]) == ["tf32_off"]


def test_the_advice_against_tf32_off_is_to_measure(lead):
    write_files(Path(), {MINE: OFF})
    assert ["measure", "my-host"] in advice(run("check", MINE).stdout)


def test_another_setup_does_not_look_like_tf32_off(lead):
    assert kinds(checked(h200("tf32_matmul_on"))) == []


@pytest.mark.parametrize(
    "text",
    [
        with_meta(OFF, tf32_convolution=True),
        with_meta(OFF, precision="bf16"),
        h200("tf32_convolution_off", V100),
        h200("tf32_convolution_off", "AMD Instinct MI300X"),
        json.dumps({"level2": json.loads(OFF)["level2"]}),
    ],
    ids=["stated on", "bf16", "before sm_80", "AMD", "no problem that memory bounds"],
)
def test_tf32_off_is_not_inferred(lead, text):
    assert "tf32_off" not in kinds(checked(text))


@pytest.mark.parametrize(
    "reference", [h200("default", V100), with_meta(h200("default"), tf32_matmul=True)]
)
def test_kbetl_abstains_without_a_reference_of_the_default_setup(world, reference):
    world(h200_problems(), {timing_path("Lead"): reference})
    assert kinds(checked(OFF)) == []


def test_a_store_infers_it_without_the_source(lead):
    synced(lead, Off=OFF)
    assert column("cautions", "--host", "Off") == {"tf32_off"}
    assert "Take care (tf32_off)" in prose("baseline", "H200")


def test_kbetl_abstains_where_launches_and_not_memory_bound_the_problems(world):
    def tiny(text):
        file = json.loads(text)
        for name, entry in file["level1"].items():
            if 19 <= int(name.partition("_")[0]) <= 53:
                file["level1"][name] = {"mean": 0.015, "hardware": entry["hardware"]}
        return json.dumps(file)

    world(h200_problems(), {timing_path("Lead"): tiny(h200("default", H100_SXM))})
    assert kinds(checked(tiny(OFF))) == []


@pytest.mark.parametrize(
    ("meta", "expected"),
    [
        ({"tf32_matmul": True}, ["tf32"]),
        ({"tf32": False}, ["tf32_off"]),
        ({"tf32_matmul": False, "tf32_convolution": True}, []),
        ({"tf32": True, "precision": "bf16"}, []),
        ({"compile_backend": "inductor"}, ["other_mode"]),
        ({"timing_method": "host_time"}, ["other_timer"]),
    ],
)
def test_a_stated_setup_gives_its_caution(world, meta, expected):
    world()
    assert kinds(checked(with_meta(timed(LARGE), **meta))) == expected


def test_a_gpu_without_tf32_heeds_no_switch(world):
    world()
    assert kinds(checked(changed(timed(LARGE), hardware=V100, tf32=False))) == []


def test_a_compiled_tf32_file_under_an_eager_name(world):
    world()
    stated = {"tf32": True, "compile_backend": "inductor", "compile_mode": "default"}
    write_files(Path(), {MINE: changed(timed(LARGE), **stated)})
    report = answer("check", MINE)
    assert "tf32" in kinds(report["files"][0])
    assert any("states the mode 'torch-compile-inductor'" in each for each in report["warnings"])


def test_physics_beats_a_denial_of_tf32(world):
    world(*RELEASES, product())
    file = json.loads(timed(LARGE, H100, 1.01))
    file["level1"][PRODUCT] = {"mean": 0.4, "hardware": H100}
    report = checked(with_meta(json.dumps(file), tf32_matmul=False))
    assert kinds(report) == ["tf32"]
    assert "The file denies that." in prose("check", MINE)
    assert report["setup"]["tf32_matmul"] == {"value": True, "by": "inferred"}


@pytest.mark.parametrize(
    ("meta", "peers"),
    [
        ({"torch_version": "2.9"}, ["Big/torch"]),
        ({"tf32_convolution": False}, []),
        ({"tf32_matmul": True}, []),
        ({"timing_method": "host_time"}, []),
    ],
)
def test_only_files_of_one_setup_are_peers(world, meta, peers):
    world()
    assert checked(with_meta(timed(LARGE, H100, 1.05), **meta))["agrees_with"] == peers


@pytest.mark.parametrize("meta", [{"tf32": True}, {"tf32": False}, {"timing_method": "do_bench"}])
def test_baseline_prefers_the_defaults_even_to_your_own_file(world, meta):
    world()
    write_files(Path(), {MINE: with_meta(timed(LARGE, H100, 1.05), **meta)})
    run("ingest")
    run("ingest", "--file", "mine")
    assert answer("baseline", "H100 PCIe")["best"]["host"] == "Big"


def test_a_file_of_another_setup_replaces_none(world):
    world()
    for day, meta in ("2026-01-01", {}), ("2026-01-02", {"tf32": True}):
        write_files(
            Path(),
            {MINE: with_meta(timed(LARGE, factor=1 + len(meta) / 10), measured_at=day, **meta)},
        )
        run("ingest", "--file", "mine")
    assert column("withdrawn", "--origin", "file") == {"false"}


def test_check_words_the_setup(world):
    world()
    write_files(Path(), {MINE: with_meta(timed(LARGE), tf32_matmul=False, torch_version="2.9")})
    assert "Stated: TF32 off for matrix products, PyTorch 2.9." in prose("check", MINE)


def test_one_entry_that_states_the_default_does_not_speak_for_the_file(lead):
    file = json.loads(OFF)
    next(iter(file["level1"].values()))["tf32_convolution"] = True
    assert kinds(checked(json.dumps(file))) == ["tf32_off"]


@pytest.mark.parametrize(
    "stated", [{"precision": "bf16"}, {"timing_method": "host_time"}, {"compile_mode": "default"}]
)
def test_a_minority_of_another_setup_is_a_caution(world, stated):
    world()
    assert kinds(checked(changed(timed(LARGE), [1, 2], **stated))) == ["mixed_setups"]


def load_in_turn(*texts):
    for day, text in enumerate(texts, 1):
        write_files(Path(), {MINE: text})
        run("ingest", "--file", "mine", "--observed-at", f"2026-01-0{day}")


def test_a_hosts_default_file_stays_the_best_after_one_of_another_setup(world):
    world()
    load_in_turn(timed(LARGE), with_meta(timed(LARGE, factor=1.1), tf32=False))
    best = answer("baseline", "L4")["best"]
    assert best["cautions"] == answer("check", best["label"])["files"][0]["cautions"] == []


def test_the_same_figures_with_their_setup_replace_those_without(world):
    world()
    load_in_turn(with_meta(timed(LARGE), tf32=False), timed(LARGE))
    assert kinds(answer("baseline", "L4")["best"]) == ["tf32_off"]


def test_a_compiled_file_is_no_eager_baseline(world):
    world()
    load_in_turn(with_meta(timed(LARGE), compile_backend="inductor"))
    assert column("recommended") == {"false"}
    assert "other_mode" in run("baseline", "L4", code=3).stdout


@pytest.mark.parametrize("suffix", ["torch (1)", "torch_new", "l4"])
def test_a_suffix_in_your_files_name_costs_it_no_peer(world, suffix):
    world(*RELEASES, {timing_path("Fast"): timed(LARGE)})
    path = f"mine/baseline_time_{suffix}.json"
    write_files(Path(), {path: timed(LARGE, factor=1.6)})
    assert kinds(answer("check", path)["files"][0]) == ["slower"]
