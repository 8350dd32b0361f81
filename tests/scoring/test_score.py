import json
from pathlib import Path

import pytest
from support.command import answer, prose, refusal, run
from support.repository import COMPILED, EAGER, entry, timing_path, timings
from support.world import A100, EDIT, H100, L4, LARGE, NAMES, SMALL, START, TIMED, timed

SPEEDUPS = {1: 1.02, 2: 1.1, 3: 0.6, 4: 1.0, 5: None}


def sample(runtime, gpu):
    stats = {"std": runtime / 100} if runtime else {}
    return {
        "sample_id": 0,
        "correctness": bool(runtime),
        "runtime": runtime or -1.0,
        "runtime_stats": stats,
        "metadata": {"hardware": gpu} if runtime else {},
    }


def paper(result):
    return {
        "correct": result["correctness"],
        "avg_runtime": result["runtime"],
        "runtime_stats": result["runtime_stats"],
        **result["metadata"],
    }


def results(sizes=LARGE, gpu=H100, speedups=SPEEDUPS, layout=lambda result: [result]):
    means = {n: json.loads(timed(sizes, gpu))["level1"][NAMES[n]]["mean"] for n in speedups}
    document = {n: layout(sample(s and means[n] / s, gpu)) for n, s in speedups.items()}
    Path("results.json").write_text(json.dumps(document))
    return "score", "results.json", "--level", "1"


def numbers(listed):
    return [item["number"] for item in listed]


@pytest.mark.parametrize(
    "layout", [lambda result: [result], dict, paper], ids=["samples", "old", "paper"]
)
def test_fast_p_is_over_all_of_the_baselines_problems(world, layout):
    repo = world()
    arguments = *results(layout=layout), "--baseline", "Big"
    score = answer(*arguments)
    (baseline,) = score["runs"][0]["baselines"]
    assert (
        score["runs"][0]["level"],
        score["runs"][0]["attempted"],
        score["runs"][0]["correct"],
        baseline["problems"],
    ) == (
        1,
        5,
        4,
        24,
    )
    wins = {"0.0": 4, "0.5": 4, "0.8": 3, "1.0": 2, "1.5": 0, "2.0": 0}
    assert baseline["fast_p"] == {p: won / 24 for p, won in wins.items()}
    assert baseline["geomean"] == pytest.approx((1.02 * 1.1 * 0.6) ** 0.25)
    assert numbers(baseline["near_ties"]) == [1]
    lines = run(*arguments).stdout.splitlines()
    assert (
        lines[0]
        == "fast_1 is 8% (2 of 24) against the host Big of ScalingIntelligence/KernelBench."
    )
    assert lines[-1].endswith(
        f"KernelBench at {repo.c[3][:12]}, host Big, mode torch, {H100}, "
        "precision not stated (the problems' own dtypes)"
    )


def test_a_file_as_people_save_it(world):
    world()
    arguments = *results(), "--baseline", "Big"
    clean, text = answer(*arguments), Path("results.json").read_text()
    saved = text.replace("true", '"True"').replace('"runtime"', '"Runtime"').replace("-1.0", '"-1"')
    Path("results.json").write_bytes(saved.encode("utf-16"))
    assert answer(*arguments) == clean


@pytest.mark.parametrize("text", ["[]", "{}", timings(), '{"1": {"speedup": 2}}'])
def test_another_layout_gets_one_line(text):
    Path("results.json").write_text(text)
    assert 'expected {"1": [{"sample_id"' in refusal("score", "results.json", "--level", "1")


def test_samples_and_thresholds(world):
    world()
    second = {"sample_id": 1, "correctness": False}
    arguments = *results(layout=lambda result: [result | second, result]), "--baseline", "Big"
    assert answer(*arguments, "--p", "1.05", "--p", "0.7,0")["runs"][0]["baselines"][0]["wins"] == {
        "0.0": 4,
        "0.7": 3,
        "1.05": 1,
    }
    assert answer(*arguments, "--sample", "1")["runs"][0]["baselines"][0]["geomean"] is None
    assert "--sample takes 0, 1" in refusal(*arguments, "--sample", "2")
    assert "no problems of level2" in refusal(*arguments, "--level", "2")


@pytest.mark.parametrize(
    ("sizes", "gpu", "baseline", "cause"),
    [
        (LARGE, L4, "Big", f"timed on {H100}"),
        (SMALL, H100, "Big", "smaller sizes"),
        (LARGE, A100, "Early", "larger sizes"),
    ],
)
def test_the_wrong_baseline_gives_no_score_unless_forced(world, sizes, gpu, baseline, cause):
    world()
    arguments = *results(sizes, gpu), "--baseline", baseline
    done = run(*arguments, code=3)
    assert (done.stdout, cause in done.stderr) == ("", True)
    assert prose(*arguments, "--force").startswith("Forced")


def test_slow_kernels_of_the_same_sizes_are_scored(world):
    world()
    arguments = results(SMALL, A100, dict.fromkeys(NAMES, 0.08))
    assert answer(*arguments, "--baseline", "Early")["runs"][0]["baselines"][0]["scored"] == 24


def test_one_impossible_result_is_suspect(world):
    world()
    (baseline,) = answer(*results(speedups=SPEEDUPS | {6: 3, 7: 1}), "--baseline", "Big")["runs"][
        0
    ]["baselines"]
    assert numbers(baseline["suspect"]) == [6]


def test_what_cannot_be_scored_is_listed(world):
    levels = json.loads(timed(SMALL))
    levels["level1"][NAMES[2]] = None
    world(START, {timing_path("H"): json.dumps(levels)}, EDIT)
    arguments = results(SMALL, L4, {1: 2, 2: 2, 3: 2, 4: 11})
    document = json.loads(Path("results.json").read_text())
    document["3"][0]["runtime"] = -1
    Path("results.json").write_text(json.dumps(document))
    now, then = answer(*arguments, "--baseline", "H", "--baseline", "H@c2")["runs"][0]["baselines"]
    assert (numbers(now["unscored"]), numbers(then["unscored"])) == ([1, 2, 3], [2, 3])
    run("backfill", "--all")
    run("ingest")
    for name in ("ScalingIntelligence/KernelBench:H", f"repo/{timing_path('H')}"):
        assert (
            answer(*arguments, "--baseline", name)["runs"][0]["baselines"][0]["wins"] == now["wins"]
        )
    assert (now["wins"]["1.0"], then["wins"]["1.0"], numbers(now["suspect"])) == (1, 2, [4])


def test_with_no_baseline_it_takes_all_that_fit(world):
    old = {timing_path("Old"): timed(SMALL, factor=1.5), timing_path("Other"): timed(SMALL, A100)}
    modes = {
        timing_path("H", name): timed(SMALL, factor=f)
        for name, f in ((COMPILED, 2), ("baseline_time_xla.json", 3))
    }
    world(START, TIMED | old | modes, {timing_path("Old"): None})
    Path(EAGER).write_text(timed(SMALL, factor=1.2))
    run("backfill", "--all")
    run("ingest", "--file", EAGER, "--host", "mine")
    used = [(b["host"], b["mode"]) for b in answer(*results(SMALL, L4))["runs"][0]["baselines"]]
    assert used[0] == ("mine", "torch")
    assert sorted(used) == [
        ("H", "torch"),
        ("H", "torch-compile-inductor"),
        ("Old", "torch"),
        ("mine", "torch"),
    ]
    assert refusal(*results(SMALL, H100)).endswith("kbetl measure my-host")


@pytest.mark.parametrize(
    "source", [["--source", "sample"], ["--max-wait", "0"]], ids=["other", "offline"]
)
def test_an_own_baseline_that_no_source_vouches_for(source):
    Path(EAGER).write_text(timings(entry(100.0), problems=["level1/1_Mine.py"]))
    score = answer(*results(speedups={1: 1}), "--baseline", EAGER, *source)
    assert score["runs"][0]["baselines"][0]["fast_p"]["1.0"] == 1
    assert "were not checked" in score["warnings"][0]


def test_every_format_on_the_sample():
    arguments = "score", "sample", "--level", "1", "--source", "sample", "--format"
    assert len(run(*arguments, "csv").stdout.splitlines()) == 13
    assert "| fast_1 | 50% (3 of 6) |" in run(*arguments, "markdown").stdout
    assert run(*arguments, "html").stdout.count("data:image/svg+xml") == 1


@pytest.mark.parametrize(
    ("baseline_std", "kernel_std", "near_ties"),
    [(1.05, 0.1, [1]), (0.1, 1.05, [1]), (0.75, 0.75, [1]), (0.65, 0.65, [])],
    ids=["noisy baseline", "noisy kernel", "only when combined", "only if they were added"],
)
def test_a_win_within_twice_the_combined_standard_deviation_is_a_near_tie(
    world, baseline_std, kernel_std, near_ties
):
    baseline = timings(entry(10.0, std=baseline_std), problems=[f"level1/{NAMES[1]}"])
    world(START, {timing_path("H"): baseline})
    result = sample(8.0, H100) | {"runtime_stats": {"std": kernel_std}}
    Path("results.json").write_text(json.dumps({"1": [result]}))
    (scored,) = answer("score", "results.json", "--level", "1", "--baseline", "H")["runs"][0][
        "baselines"
    ]
    assert scored["wins"]["1.0"] == 1
    assert numbers(scored["near_ties"]) == near_ties
