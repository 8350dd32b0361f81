"""Which stored baseline `baseline` recommends and writes, and the filters of `show`."""

import json
import sys
from pathlib import Path

import pytest
from support.command import advice, answer, prose, refusal, run
from support.repository import COMPILED, EAGER, module, timing_path, write_files
from support.world import (
    A100,
    EDIT,
    FIRST,
    H100,
    L4,
    LARGE,
    NAMES,
    RELEASES,
    SMALL,
    START,
    TIMED,
    modules,
    timed,
)

import etl
from etl.fetch.locate import Location
from etl.resolve.resolver import ResolveOptions, resolve
from etl.resolve.session import Session
from etl.transform.findings import KINDS, Severity
from etl.transform.gpu_names import gpus_named

MINE = timing_path("Mine")
NULLS = json.dumps({"level1": dict.fromkeys(NAMES.values())})
CARDS = [
    *(L4, "NVIDIA L40S", "NVIDIA A10", A100, H100, "NVIDIA H100", "Tesla T4"),
    *("NVIDIA GeForce RTX 4090", "NVIDIA GeForce RTX 4090 D", "NVIDIA GeForce RTX 3080 Laptop GPU"),
]


@pytest.fixture
def stored(world):
    """Stores every file of the usual releases, and of the commits after them."""

    def store(*commits):
        world(*RELEASES, *commits)
        run("backfill", "--all")

    return store


def baselines(*arguments, code=0):
    return answer("baseline", *arguments, code=code)["baselines"]


def load_own(gpu, *options):
    write_files(Path(), {"mine/baseline_time_torch.json": timed(LARGE, gpu, factor=0.9)})
    run("ingest", "--file", "mine", *options)


def written(*arguments):
    run("baseline", *arguments, "-o", "out.json")
    return json.loads(Path("out.json").read_text())["level1"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("l4", [L4]),
        ("a10", ["NVIDIA A10"]),
        ("a100 sxm", [A100]),
        ("H100 pcie", [H100]),
        ("h100", ["NVIDIA H100", H100]),
        ("nvidia h100", ["NVIDIA H100"]),
        ("nvidia t4", ["Tesla T4"]),
        ("rtx4090", ["NVIDIA GeForce RTX 4090"]),
        ("4090d", ["NVIDIA GeForce RTX 4090 D"]),
        ("3080", ["NVIDIA GeForce RTX 3080 Laptop GPU"]),
        ("409", []),
        ("RTX 4090 24GB", ["NVIDIA GeForce RTX 4090"]),
        ("NVIDIA L4 24 GB", [L4]),
        ("RTX 4090 48GB", []),
        ("a100 80gb", []),
    ],
)
def test_a_gpu_is_named_by_whole_words(name, expected):
    assert gpus_named(name, CARDS) == expected


def test_the_answer_comes_first_and_its_command_writes_the_file(stored):
    stored()
    text = run("baseline", "h100").stdout
    assert text.startswith("The best public baseline for the H100 PCIe is Big")
    run(*advice(text)[0])
    assert (
        json.loads(Path("baseline.json").read_text())["level1"]
        == json.loads(timed(LARGE, H100))["level1"]
    )


def test_an_outdated_file_is_listed_but_never_written(stored):
    stored()
    (early,) = baselines("a100", "-o", "out.json", code=3)
    assert (early["host"], early["verdict"], early["current"]) == ("Early", "outdated", 0)
    assert not Path("out.json").exists()


def test_an_unknown_gpu_is_told_the_stored_ones(stored):
    stored()
    assert A100 in run("baseline", "t4", code=3).stdout


def test_the_api_raises_if_there_is_nothing_to_write(stored):
    stored()
    assert etl.baseline("a100").best is None
    with pytest.raises(etl.MismatchError):
        etl.baseline("a100", output="out.json")


def test_a_measurement_stored_twice_is_listed_once(stored):
    stored(EDIT)
    run("ingest")
    assert [(each["host"], each["current"]) for each in baselines("h100")] == [("Big", 23)]


@pytest.mark.parametrize("later", [NULLS, timed({n: LARGE[n] for n in (1, 2, 3)}, L4, 1.1)])
def test_a_label_names_an_earlier_file(stored, later):
    stored({MINE: timed(LARGE)}, {MINE: later})
    (best,) = [each for each in baselines("l4") if each["current"] == 24]
    with Session(Location(source="repo"), "output", None) as session:
        (resolved,) = resolve(session, best["label"], ResolveOptions())
    assert resolved.batch.id == best["batch"]


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        ("unit", timed(LARGE, factor=1000)),
        ("impossible", timed(LARGE, factor=0.1)),
        ("half_precision", timed(LARGE, factor=0.5)),
        ("mostly_failed", NULLS),
    ],
)
def test_stored_doubts_give_the_findings_and_verdict_of_check(stored, fault, text):
    stored()
    write_files(Path(), {f"mine/{EAGER}": text})
    run("ingest", "--file", "mine")
    (mine,) = [each for each in baselines() if each["host"] == "mine"]
    (checked,) = answer("check", mine["label"])["files"]
    kinds = [finding["kind"] for finding in checked["findings"]]
    assert mine["faults"] == [fault]
    assert [kind for kind in kinds if KINDS[kind].severity == Severity.UNRELIABLE] == [fault]
    assert (mine["verdict"], mine["serves"]) == (checked["verdict"], False)


def test_every_finding_that_makes_a_file_unreliable_shows_in_stored_rows():
    unreliable = [kind for kind in KINDS.values() if kind.severity == Severity.UNRELIABLE]
    assert unreliable == [kind for kind in KINDS.values() if kind.shows_in]


@pytest.mark.parametrize(("nulls", "faults"), [(12, []), (13, ["mostly_failed"])])
def test_a_file_has_mostly_failed_only_beyond_half(stored, nulls, faults):
    entries = json.loads(timed(LARGE))["level1"] | dict.fromkeys(list(NAMES.values())[:nulls])
    stored({MINE: json.dumps({"level1": entries})})
    assert baselines("l4", code=None)[0]["faults"] == faults
    assert answer("check", "Mine")["verdicts"]["unreliable"] == len(faults)


@pytest.mark.parametrize(("edited", "verdict"), [(12, "usable"), (13, "outdated")])
def test_a_file_is_outdated_only_beyond_half(stored, edited, verdict):
    stored(modules({n: LARGE[n] for n in range(1, edited + 1)}, header="offset = 1\n"))
    assert baselines("h100", code=None)[0]["verdict"] == verdict


def test_an_unverified_baseline_is_said_to_be_so(world):
    world(START | TIMED)
    run("ingest")
    assert "The file is unverified" in prose("baseline", "l4")


def test_a_usable_baseline_says_how_many_timings_are_assumed(stored):
    stored({f"KernelBench/level1/{NAMES[5]}": module(LARGE[5]) + "offset = 1\n"})
    load_own(L4)
    (best,) = baselines("l4")
    assert (best["verdict"], best["current"], best["assumed"]) == ("usable", 24, 1)
    assert "1 timing is unverified." in prose("baseline", "l4")


@pytest.mark.parametrize(("precision", "best"), [("fp32", "mine"), ("bf16", "Big")])
def test_a_newer_file_is_the_best_unless_it_has_another_precision(stored, precision, best):
    stored()
    load_own(H100, "--precision", precision, "--ref", "main")
    assert baselines("h100")[0]["host"] == best


def test_a_baseline_names_its_stated_precision(stored):
    stored()
    load_own(L4, "--precision", "bf16")
    assert baselines("l4")[0]["precision"] == "bf16"
    assert "only for kernels that run in bf16" in prose("baseline", "l4")


def test_the_file_has_current_timings_under_todays_names(stored):
    second = f"KernelBench/level1/{NAMES[2]}"
    stored(EDIT | {second: None, "KernelBench/level1/2_New.py": module(LARGE[2])})
    assert set(written("h100")) == set(NAMES.values()) - {NAMES[1], NAMES[2]} | {"2_New.py"}


def test_the_file_has_one_gpus_timings(stored):
    mixed = json.loads(timed(LARGE))
    mixed["level1"][NAMES[1]]["hardware"] = "NVIDIA L40S"
    stored({MINE: json.dumps(mixed)})
    assert set(written("l4")) == set(NAMES.values()) - {NAMES[1]}


def test_a_name_of_several_models_writes_nothing(stored):
    stored({MINE: timed(LARGE).replace(L4, "NVIDIA H100 NVL")})
    error = refusal("baseline", "h100", "-o", "out.json")
    assert f"NVIDIA H100 NVL, {H100}" in error
    assert not Path("out.json").exists()


def test_the_mode_is_eager_unless_named(stored):
    stored({f"results/timing/Mine/{COMPILED}": timed(LARGE)})
    assert baselines("l4", code=3) == []
    assert baselines("l4", "--mode", "inductor")[0]["host"] == "Mine"


def test_the_sample_is_made_up_and_gives_way(stored):
    run("ingest", "--source", "sample")
    assert "made up" in prose("baseline")
    stored()
    assert {each["host"] for each in baselines()} == {"Big", "Early"}


@pytest.mark.parametrize("arguments", [["baseline"], ["show", "level1/1"]])
def test_polars_is_not_imported(stored, arguments):
    stored()
    done = run(*arguments, command=[sys.executable, "-X", "importtime", "-m", "etl"])
    assert "polars" not in done.stderr


@pytest.mark.parametrize(
    ("options", "hosts"),
    [
        (["--gpu", "a100"], ["Early"]),
        (["--current"], ["Big", "Mine"]),
        (["--mode", "eager", "--current"], ["Big"]),
    ],
)
def test_show_filters_a_problems_timings(stored, options, hosts):
    stored({f"results/timing/Mine/{COMPILED}": timed(LARGE)})
    assert [row["host"] for row in answer("show", "level1/1", *options)["rows"]] == hosts


@pytest.mark.parametrize("options", [[], ["--current"]])
def test_show_says_when_todays_version_has_no_timing(stored, options):
    stored({FIRST: module(7)})
    assert "Today's version of the problem has no timing" in prose("show", "level1/1", *options)


@pytest.mark.parametrize(
    ("notice", "said"),
    [("\n  Apache License\n", "Apache License"), (None, "the source states none")],
)
def test_a_run_names_its_sources_licence(world, notice, said):
    world(START | TIMED | ({"LICENSE": notice} if notice else {}))
    run("ingest")
    assert f"licence {said}" in prose("show", f"H/torch/level1/{NAMES[1]}")


def test_an_own_file_does_not_take_the_licence_of_its_problems(stored):
    stored({"LICENSE": "MIT License"})
    load_own(L4)
    assert baselines("l4")[0]["licence"] is None


def test_hosts_points_to_the_stores_other_repositories(stored):
    stored()
    assert ["baseline"] not in advice(run("hosts").stdout)
    assert ["baseline"] in advice(run("hosts", "--source", "sample").stdout)


def test_the_advised_score_works_for_a_host_that_lies_in_two_trees(world):
    files = START | TIMED
    copy = {f"copy/{path}": text for path, text in files.items()}
    other = {f"copy/{timing_path('H')}": timed(SMALL, A100)}
    world(files | copy | other)
    run("ingest")
    run("ingest", "--root", "copy")
    results = {"1": {"compiled": True, "correctness": True, "runtime": 1.0}}
    Path("eval_results.json").write_text(json.dumps(results))
    _, score = advice(run("baseline", "a100").stdout)
    assert score[-2:] == ["--root", "copy"]
    assert A100 in run(*score, "--format", "json").stdout
