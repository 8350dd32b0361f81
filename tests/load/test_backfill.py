import os
import pty
import subprocess
from contextlib import suppress

import pytest
from support.command import KBETL, answer, contents, refusal, rows, run
from support.repository import COMPILED, module, timing_path, timings


@pytest.fixture
def history(repo):
    """Gone is timed, retimed on a resized problem, given a second mode, and deleted."""
    return [
        repo.commit({timing_path("Gone"): timings(1.0, 2.0, None)}),
        repo.commit(
            {"KernelBench/level1/2_ReLU.py": module(99), timing_path("Gone"): timings(4.0, 5.0)}
        ),
        repo.commit({timing_path("Gone", COMPILED): timings(4.5, 4.5)}),
        repo.commit({timing_path("Gone"): None, timing_path("Gone", COMPILED): None}),
    ]


def test_each_version_is_loaded_at_the_commit_that_wrote_it(repo, history):
    report = answer("backfill", "gone", "--source", repo)
    assert [(b["commit"], b["measured_commit"]) for b in report["loaded"]] == [
        (c, c) for c in history[:3]
    ]
    assert report["counts"] == {"passed": 6, "failed": 1, "rejected": 0, "stale": 0}
    assert [row["shapes"] for row in rows("--mode", "torch") if "ReLU" in row["problem"]] == [
        "9x4 fp32",
        "99x4 fp32",
    ]


def test_a_later_mode_is_ranked_against_the_newest_earlier_batch(repo, history):
    run("backfill", "Gone", "--source", repo)
    ranks = [(row["rank"], row["ranked_among"]) for row in rows("--commit", history[2])]
    assert ranks == [("2", "2"), ("1", "2")]
    assert {row["ranked_among"] for row in rows("--commit", history[1])} == {"1"}


def test_commits_of_one_second_keep_their_order(repo):
    for mean in (9.0, 8.0, 7.0, 0.1):
        repo.commit({timing_path("Alpha_Modal"): timings(mean)}, days=0)
    run("backfill", "--all", "--source", repo)
    shown = answer("show", "Alpha_Modal/torch/level1/1_Matmul.py")
    assert shown["run"]["spec"]["timing"]["latencyNs"]["mean"] == 100_000
    assert rows("--mode", "torch-compile-inductor")[0]["rank"] == "1"


def test_the_store_depends_on_no_order_or_transport(repo, history, github):
    run("ingest")
    run("backfill", "--all")
    for step in (["backfill", "Gone", "--since", "2025-01-04"], ["backfill", "--all"], ["ingest"]):
        run(*step, "--source", repo, "--store", "other")
    assert contents() == contents("other")


def test_distinct_counts_each_measurement_once_at_its_measured_commit(repo, history):
    run("ingest", "--source", repo)
    run("backfill", "--all", "--source", repo)
    assert (len(rows()), len(rows("--distinct"))) == (19, 13)
    assert all(row["commit"] == row["measured_commit"] for row in rows("--distinct"))


@pytest.mark.parametrize(
    ("bounds", "batches"),
    [
        (["--since", "2025-01-03"], 2),
        (["--until", "2025-01-03"], 2),
        (["--until", "2025-01-03T11:59:59Z"], 1),
        (["--since", "2025-01", "--until", "2025"], 3),
        (["--since", "2025-02"], 0),
        (["--ref", "main~2"], 2),
    ],
)
def test_bounds(repo, history, bounds, batches):
    assert answer("backfill", "Gone", "--source", repo, *bounds)["batches"]["new"] == batches


def test_versions_on_merged_branches_belong_to_their_own_commits(repo, github):
    repo.git("switch", "-c", "side")
    side = repo.commit(
        {timing_path("Side"): timings(8.0), timing_path("Alpha_Modal"): timings(7.0)}
    )
    repo.git("switch", "main")
    repo.commit({"unrelated": "x"})
    main = repo.commit({timing_path("Main"): timings(9.0)})
    repo.git("merge", "--no-edit", "side")
    loaded = {(b["host"], b["commit"]) for b in answer("backfill", "--all")["loaded"]}
    assert loaded == {
        ("Alpha_Modal", repo.first),
        ("Alpha_Modal", side),
        ("Side", side),
        ("Main", main),
    }
    measured = [b["measured_commit"] for b in answer("ingest", "--ref", "main")["loaded"]]
    assert measured == [side, repo.first, main, side]


def test_a_rate_limited_backfill_resumes_where_it_stopped(repo, history, github):
    github.remaining = 6
    done = run("backfill", "--all", code=75)
    assert "3 timing files stored, and the same command resumes" in done.stderr
    run("verify")
    github.remaining = 8
    assert answer("backfill", "--all")["batches"] == {"new": 2, "existing": 3}
    run("backfill", "--all", "--source", repo, "--store", "undisturbed")
    assert contents() == contents("undisturbed")


def test_a_terminal_gets_a_progress_bar(repo, history):
    reader, terminal = pty.openpty()
    command, shown = [*KBETL, "backfill", "--all", "--source", repo], b""
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(reader, 4096):
                shown += chunk
    os.close(reader)
    assert process.returncode == 0
    assert b"5 timing files stored" in shown
    assert b"100%" in shown


def test_hosts_lists_the_deleted_too(repo, history):
    run("ingest", "--source", repo)
    alpha, gone = answer("hosts", "--source", repo)
    assert (alpha["upstream"], alpha["stored"]) == (True, True)
    assert gone == {
        "host": "Gone",
        "gpus": ["NVIDIA H100 PCIe"],
        "modes": ["torch", "torch-compile-inductor"],
        "first": "2025-01-02T12:00:00.000Z",
        "last": "2025-01-04T12:00:00.000Z",
        "upstream": False,
        "stored": False,
        "versions": 3,
        "versions_stored": 0,
        "timings": 4,
        "current": 4,
    }
    assert run("hosts", "--source", repo).stdout.count("  deleted  ") == 1


def test_hosts_takes_a_revert_for_the_measurement_that_it_brings_back(repo):
    for mean in (5.0, 6.0, 5.0):
        repo.commit({timing_path("Beta"): timings(mean)})
    run("backfill", "Beta", "--source", repo, "--ref", "main~1")
    assert "3 of 3" in run("hosts", "--source", repo).stdout


def test_refusals(repo, history):
    assert "known names are: Alpha_Modal, Gone" in refusal(
        "backfill", "Gone", "Typo", "--source", repo
    )
    assert "--all" in refusal("backfill", "--source", repo, code=2)
    assert "year first" in refusal(
        "backfill", "--all", "--source", repo, "--since", "1/2/25", code=2
    )
    assert "no history" in refusal("backfill", "--all", "--source", repo.path / "results")
    assert contents() == {}
