import os
from pathlib import Path

import pytest
from support.command import advice, answer, contents, prose, records, refusal, rows, run
from support.repository import EAGER, PROBLEMS, entry, module, timing_path, timings
from support.world import A100, SMALL, timed


@pytest.fixture
def ingest(repo):
    def arguments(text, *more, name=EAGER, host="5090"):
        Path(name).write_text(text)
        return "ingest", "--source", repo, "--file", name, "--host", host, *more

    return arguments


def test_a_rerun_is_a_second_batch_and_a_copy_is_not(ingest, repo):
    first = answer(*ingest(timings(1.0)))["loaded"][0]["batch"]
    assert answer(*ingest(timings(1.1)))["batches"]["new"] == 1
    before = contents()
    repo.commit({"README.md": "The default branch moves on."})
    copy = ingest(timings(1.0) + "\n", "--mode", "torch", name="copy.json")
    assert answer(*copy)["batches"] == {"new": 0, "existing": 1}
    assert contents() == before
    assert len(rows("--distinct")) == 2
    run("remove", "--batch", first[:8], "--yes")
    assert [row["mean_ns"] for row in rows()] == ["1100000"]


def test_stated_options_reach_the_manifests(ingest):
    stated = "--hardware", "NVIDIA L4", "--torch-version", "2.9.1", "--cuda-version", "12.8"
    run(*ingest(timings({"mean": 1}, entry(hardware="TPU v4")), *stated))
    filled, own = (record["environment"]["spec"] for record in records())
    assert (filled["hardware"]["product"], own["hardware"]["product"]) == ("NVIDIA L4", "TPU v4")
    assert own["software"] == {
        "framework": {"name": "pytorch", "version": "2.9.1"},
        "cudaToolkit": "12.8",
    }


def test_mixed_and_unknown_gpus_are_warned_about(ingest):
    unknown, mixed = answer(*ingest(timings(1.0, entry(hardware="TPU v4"))))["warnings"]
    assert "knows no GPU named" in unknown
    assert "several GPUs" in mixed


def test_the_files_time_is_the_default_and_is_printed(ingest):
    arguments = ingest(timings())
    os.utime(EAGER, (0, 1_750_000_000))
    assert "2025-06-15 15:06" in run(*arguments).stdout
    assert records()[0]["run"]["spec"]["observedAt"] == "2025-06-15T15:06:40.000Z"


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("2025-02-03", "2025-02-03T00:00:00.000Z"),
        ("20250203", "2025-02-03T00:00:00.000Z"),
        ("2025-02-03 04:05", "2025-02-03T04:05:00.000Z"),
        ("2025-02-03T04:05:06.5z", "2025-02-03T04:05:06.500Z"),
        ("2025-02-03T01:00:00+02:00", "2025-02-02T23:00:00.000Z"),
    ],
)
def test_observed_at_takes_iso_forms(ingest, given, meant):
    assert answer(*ingest(timings(), "--observed-at", given))["loaded"][0]["measured_at"] == meant


@pytest.mark.parametrize("given", ["01/02/2025", "01-02-25", "2025-02-30", "2025-02", "yesterday"])
def test_an_ambiguous_date_is_refused(ingest, given):
    assert "year first" in refusal(*ingest(timings(), "--observed-at", given), code=2)


@pytest.mark.parametrize("touches_timings", [True, False])
def test_names_that_fit_an_older_commit_get_its_ref(ingest, repo, touches_timings):
    renamed = {f"KernelBench/{PROBLEMS[1]}": None, "KernelBench/level1/2_GELU.py": module()}
    repo.commit(renamed | ({timing_path("New"): timings(1.0)} if touches_timings else {}))
    report = answer(*ingest(timings()))
    assert report["counts"]["rejected"] == 1
    assert f"which fit {repo.first[:7]}" in report["warnings"][-1]
    again = answer(*advice(report["warnings"][-1])[0])
    assert again["counts"]["passed"] == 3
    assert f"`kbetl remove --batch {report['loaded'][0]['batch']}`" in again["warnings"][0]


def test_any_level_and_problem_zero(ingest, repo):
    problems = ["level4/1_Net.py", "level5/1_Net.py", "level_tk/0_toy_.py"]
    repo.commit({f"KernelBench/{path}": module() for path in problems})
    run(*ingest(timings(problems=problems), name="baseline_time.json"))
    assert rows()[2]["run_name"] == "kernelbench-5090-torch-l-tk-0-toy"
    assert {row["status"] for row in rows()} == {"passed"}


def test_no_name_reaches_outside_the_store(ingest, tmp_path):
    problems = ["level1/../../../escape.py", "../x/1_A.py", "level1/\ud800\x1b[2J.py"]
    for host in ("..", "C:\\con", "主机", "x" * 300):
        done = run(*ingest(timings(problems=problems), "--store", "deep/store", host=host))
        assert "\x1b" not in done.stdout + done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"upstream", "deep", EAGER}
    assert os.listdir("deep") == ["store"]
    assert "12 entries in 4 batches" in run("verify", "--store", "deep/store").stdout
    assert "--host" in refusal(*ingest(timings(), host="../up"), code=2)


def test_what_is_missing_is_asked_for(ingest, repo):
    assert "Pass --mode" in refusal(*ingest(timings(), name="mine.json"), code=2)
    assert "one --host" in refusal("ingest", "--source", repo, "--file", "mine.json", code=2)
    assert "--precision" in refusal(*ingest(timings(), "--precision", "int4"), code=2)
    assert "cannot read no.json" in refusal(
        "ingest", "--source", repo, "--file", "no.json", "--host", "a"
    )


def test_a_copy_of_an_old_host_is_not_said_to_be_misfiled(world):
    world()
    Path(EAGER).write_text(timed(SMALL, A100))
    report = prose("check", EAGER)
    assert "the source's own Early" in report
    assert "stays filed" not in report
