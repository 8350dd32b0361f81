"""A run has a setup too, and no change of setup passes as a firm win."""

from pathlib import Path

import pytest
from support.command import advice, answer, refusal, run
from support.repository import EAGER, timing_path, write_files
from support.runs import sped_up, with_metadata, write_run
from support.world import H100, LARGE, RELEASES, timed, with_meta

MINE = f"mine/{EAGER}"
FASTER = sped_up(1.1)
ASKED_FOR_BF16 = "level: 1\nprecision: bf16\n"


def baseline_of(*arguments):
    return answer("score", *arguments)["runs"][0]["baselines"][0]


def own(**meta):
    write_files(Path(), {MINE: with_meta(timed(LARGE, H100, 1.01), **meta)})
    return "--baseline", MINE


def test_a_precision_in_the_results_is_believed_and_the_advice_times_it(world):
    world()
    said = refusal("score", write_run("a", with_metadata(FASTER, precision="torch.bfloat16")))
    assert "The kernels ran in bf16, and the baseline timed fp32" in said
    assert ["measure", "my-host-bf16", "--precision", "bf16"] in advice(said)


def test_the_results_beat_the_configuration(world):
    world()
    folder = write_run("a", with_metadata(FASTER, precision="fp32"), ASKED_FOR_BF16)
    assert baseline_of(folder)["host"] == "Big"


def test_results_of_several_precisions_are_refused(world):
    world()
    mixed = with_metadata(FASTER, precision="fp32") | with_metadata(
        {1: FASTER[1]}, precision="bf16"
    )
    assert "several precisions" in refusal("score", write_run("a", mixed), code=3)


def test_an_unknown_precision_in_the_results_is_named(world):
    world()
    assert "'fp8'" in refusal("score", write_run("a", with_metadata(FASTER, precision="fp8")))


def test_the_option_corrects_what_the_prompt_asked_for(world):
    world()
    folder = write_run("a", FASTER, ASKED_FOR_BF16)
    assert "--precision corrects it" in refusal("score", folder)
    assert baseline_of(folder, "--precision", "fp32")["precision"] is None


@pytest.mark.parametrize(
    ("named", "code"),
    [
        (None, 1),
        ("Big", 3),
        ("copy.json", 3),
        ("written.json", 3),
        (f"repo/{timing_path('Big')}", 3),
    ],
)
def test_the_option_never_relabels_a_published_file(world, named, code):
    world()
    run("ingest")
    run("baseline", "H100 PCIe", "-o", "written.json")
    write_files(Path(), {"copy.json": timed(LARGE, H100)})
    baseline = ["--baseline", named] if named else []
    said = refusal("score", write_run("a", FASTER), "--precision", "bf16", *baseline, code=code)
    assert "The kernels ran in bf16, and the baseline timed fp32" in said


def test_the_option_covers_your_own_file_and_says_so(world):
    world()
    score = answer("score", write_run("a", FASTER), "--precision", "bf16", *own())
    assert score["runs"][0]["baselines"][0]["precision"] == "bf16"
    assert any("Only --precision says" in warning for warning in score["warnings"])


def test_the_option_covers_a_published_file_whose_figures_show_16_bits(world):
    world(*RELEASES, {timing_path("Half"): timed(LARGE, H100, 0.5)})
    baseline = baseline_of(write_run("a", sped_up(2.2)), "--precision", "bf16")
    assert (baseline["host"], baseline["precision"]) == ("Half", "bf16")


@pytest.mark.parametrize(
    ("kernels", "baseline", "firm"),
    [
        ({"tf32": True}, {}, None),
        ({"tf32": True}, {"tf32": True}, 24),
        ({}, {"tf32": True}, 24),
        ({}, {"timing_method": "host_time"}, None),
        ({"timing_method": "do_bench"}, {}, None),
    ],
)
def test_a_stated_setup_that_flatters_leaves_no_firm_count(world, kernels, baseline, firm):
    world()
    folder = write_run("a", with_metadata(FASTER, **kernels))
    assert baseline_of(folder, *own(**baseline))["firm"] == firm


def test_a_run_with_tf32_gets_the_baseline_with_tf32(world):
    world(*RELEASES, {timing_path("Tensor"): with_meta(timed(LARGE, H100, 1.01), tf32=True)})
    assert baseline_of(write_run("a", with_metadata(FASTER, tf32=True)))["host"] == "Tensor"
    assert baseline_of(write_run("b", FASTER))["host"] == "Big"
