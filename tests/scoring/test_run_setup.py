"""A run has a setup too, and no change of setup passes as a firm win."""

import json
from pathlib import Path

import pytest
from support.command import advice, answer, refusal, run
from support.repository import EAGER, timing_path, write_files
from support.runs import result, sped_up, with_fields, with_metadata, write_run
from support.world import (
    BYTES_PER_MS,
    H100,
    L4,
    LARGE,
    RELEASES,
    changed,
    modules,
    timed,
    with_meta,
)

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


def test_the_option_covers_your_own_file_but_alone_makes_no_win_firm(world):
    world()
    baseline = baseline_of(write_run("a", FASTER), "--precision", "bf16", *own())
    assert (baseline["precision"], baseline["firm"]) == ("bf16", None)
    assert "neither says nor shows" in baseline["firm_reason"]


def test_your_file_that_states_the_precision_goes_before_one_that_the_option_covers(world):
    world()
    for host, meta in ("half", {"precision": "bf16"}), ("plain", {}):
        write_files(Path(), {MINE: with_meta(timed(LARGE, H100, 1.01 + len(meta) / 50), **meta)})
        run("ingest", "--file", "mine", "--host", host)
    score = answer("score", write_run("a", FASTER), "--precision", "bf16")
    assert [each["host"] for each in score["runs"][0]["baselines"]] == ["half"]


def test_an_option_that_the_results_contradict_makes_no_win_firm(world):
    world()
    folder = write_run("a", with_metadata(FASTER, precision="bf16"))
    assert "state bf16" in baseline_of(folder, "--precision", "fp32", *own())["firm_reason"]


@pytest.mark.parametrize(
    "fields", [{"precision": "bf16"}, {"runtime_stats": {"precision": "bf16"}}]
)
def test_a_precision_counts_wherever_a_result_states_it(world, fields):
    world()
    assert "ran in bf16" in refusal("score", write_run("a", with_fields(FASTER, **fields)))


@pytest.mark.parametrize("baseline", [MINE, "in-run"])
def test_a_forced_score_of_mixed_timers_has_no_firm_count(world, baseline):
    world()
    own()
    mixed = FASTER | with_metadata({1: FASTER[1]}, timing_method="host_time")
    folder = write_run("a", with_fields(mixed, ref_runtime=1000))
    assert "several timers" in refusal("score", folder, "--baseline", baseline, code=3)
    assert "do not match" in baseline_of(folder, "--baseline", baseline, "--force")["firm_reason"]


def test_a_sample_in_doubt_leaves_no_firm_share_at_k(world):
    world()
    second = with_fields(sped_up(50), sample_id=1)
    folder = write_run("a", {number: FASTER[number] + second[number] for number in FASTER})
    assert baseline_of(folder, "--k", "2", *own())["firm_at"] == {"2": None}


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


def at_bandwidth(how_many, share):
    """Sound wins, of which the first few take this share of the time to read fp32 inputs."""
    least = {number: rows * 16 / BYTES_PER_MS[H100] for number, rows in LARGE.items()}
    return sped_up(1.1) | {n: [result(least[n] * share)] for n in list(LARGE)[:how_many]}


@pytest.fixture
def two_levels(world):
    """A second level with the same problems, and a baseline of both."""
    second = {path.replace("level1", "level2"): text for path, text in modules(LARGE).items()}
    entries = json.loads(timed(LARGE, H100))["level1"]
    world(
        *RELEASES, second, {timing_path("Big"): json.dumps({"level1": entries, "level2": entries})}
    )
    return write_run("a_l2", sped_up(1.3), config=None)


def test_16_bit_results_refuse_every_level_of_their_run(two_levels):
    other = write_run("b_l2", sped_up(1.3), config=None)
    score = answer("score", two_levels, write_run("a_l1", at_bandwidth(5, 0.6)), other, code=3)
    assert [line["name"] for line in score["table"]] == ["b"]
    assert ["16-bit" in each["error"] for each in score["refused"]] == [True, True]


def test_a_forced_score_of_16_bit_results_has_no_firm_count_at_any_level(two_levels):
    score = answer("score", two_levels, write_run("a_l1", at_bandwidth(5, 0.6)), "--force")
    assert [line["firm"] for line in score["table"]] == [None] * 3


def test_16_bit_results_refuse_their_run_beside_another_of_its_name(two_levels):
    runs = [write_run(name, sped_up(1.3), config=None) for name in ("y/a_l1", "y/a_l2")]
    score = answer("score", two_levels, write_run("a_l1", at_bandwidth(5, 0.6)), *runs, code=3)
    assert [Path(line["name"]).parts[0] for line in score["table"]] == ["y", "y"]


def test_calling_16_bit_results_fp32_makes_no_level_firm(two_levels):
    halved = write_run("a_l1", at_bandwidth(5, 0.6))
    score = answer("score", two_levels, halved, "--precision=fp32", "--baseline=Big", "--force")
    assert [line["firm"] for line in score["table"]] == [None] * 3


def test_the_prompts_fp32_does_not_excuse_16_bit_results(world):
    world()
    folder = write_run("a", at_bandwidth(24, 0.6), "level: 1\nprecision: fp32\n")
    assert "16-bit" in refusal("score", folder, code=3)


def test_stated_16_bit_results_are_scored_against_a_16_bit_baseline(world):
    world()
    folder = write_run("a", at_bandwidth(24, 0.6))
    assert baseline_of(folder, "--precision", "bf16", *own(precision="bf16"))["firm"] == 24


def test_no_win_of_an_unknown_precision_is_firm_against_a_16_bit_baseline(world):
    world()
    baseline = baseline_of(write_run("a", FASTER), *own(precision="bf16"))
    assert baseline["firm"] is None
    assert "states no precision" in baseline["firm_reason"]


def test_four_results_that_would_fit_16_bits_are_merely_suspect(world):
    world()
    assert len(baseline_of(write_run("a", at_bandwidth(4, 0.6)))["suspect"]) == 4


def test_a_refusal_for_smaller_sizes_names_the_timer_too(world):
    world()
    assert "timer" in refusal("score", write_run("a", sped_up(50)), *own(), code=3)


@pytest.mark.parametrize(("how_many", "firm"), [(4, 20), (5, None)])
def test_many_tenfold_wins_put_the_run_in_doubt(world, how_many, firm):
    world()
    write_files(Path(), {MINE: timed(LARGE, L4, 12)})
    results = sped_up(0.12, gpu=L4) | dict(list(sped_up(1, gpu=L4).items())[:how_many])
    baseline = baseline_of(write_run("a", results), "--baseline", MINE)
    assert baseline["firm"] == firm
    assert ("timer" in (baseline["firm_reason"] or "")) == (firm is None)


@pytest.mark.parametrize(
    ("trials", "speedup", "firm"), [(5, 1.1, 0), (19, 1.1, 0), (20, 1.1, 24), (5, 1.26, 24)]
)
def test_a_kernel_of_few_trials_needs_a_quarter(world, trials, speedup, firm):
    world()
    results = with_fields(sped_up(speedup / 2, gpu=L4), runtime_stats={"num_trials": trials})
    write_files(Path(), {MINE: timed(LARGE, L4, 2)})
    baseline = baseline_of(write_run("a", results), "--baseline", MINE)
    assert baseline["firm"] == firm
    assert sum(f"{trials} trials" in each["reason"] for each in baseline["not_firm"]) == 24 - firm


def test_a_baseline_of_few_trials_needs_a_quarter_too(world):
    world()
    write_files(Path(), {MINE: changed(timed(LARGE, H100, 1.01), num_trials=3)})
    assert baseline_of(write_run("a", FASTER), "--baseline", MINE)["firm"] == 0


@pytest.mark.parametrize(
    ("statistics", "firm"), [({}, 1), ({"std": 0.5}, 0), ({"num_trials": 3}, 0)]
)
def test_the_noise_of_an_in_run_reference_counts(world, statistics, firm):
    world()
    results = {1: [result(5, ref_runtime=5.5, ref_runtime_stats=statistics)]}
    assert baseline_of(write_run("a", results), "--baseline", "in-run")["firm"] == firm


def test_the_report_says_that_it_cannot_check_an_unknown_gpu(world):
    world()
    write_files(Path(), {MINE: changed(timed(LARGE, H100, 1.01), hardware="NVIDIA Z9")})
    folder = write_run("a", with_metadata(FASTER, hardware="NVIDIA Z9"))
    assert "lacks the FP32 peak of NVIDIA Z9" in str(answer("score", folder, "--baseline", MINE))


def test_a_csv_says_why_it_has_no_firm_count(world):
    world()
    done = run("score", write_run("a", FASTER), *own(precision="bf16"), "--format", "csv")
    assert "cannot tell which wins are firm. The baseline was timed in bf16" in done.stderr
