import json

import duckdb
import pytest
from support.command import answer, contents, records, refusal, rows, run
from support.repository import module, timing_path, timings

import etl

RUN = "Alpha_Modal/torch/level1/1_Matmul.py"
COLUMNS = (
    "origin batch external_id host mode level problem status reason mean_ns min_ns max_ns std_ns "
    "ci_low_ns ci_high_ns samples hardware precision commit measured_commit measured_at stale "
    "run_digest comparison_key rank"
)


@pytest.fixture(autouse=True)
def stored(repo):
    etl.ingest(source=repo)


def test_show_prints_what_the_catalogues_page_does(repo):
    row = rows()[0]
    page = " ".join(run("show", RUN).stdout.split())
    for fact in (
        *("Matmul · PyTorch eager · Modal", "1.00 ms", "std 10.0 µs", "2 of 2", "rows=8, width=4"),
        *(
            "[8, 4] fp32",
            "NVIDIA H100 PCIe",
            "100 trials",
            "not asserted",
            "licence A licence notice.",
        ),
        *(
            "committed 2025-01-01",
            "is assumed",
            f"blob/{repo.first}/KernelBench/level1/1_Matmul.py",
        ),
        *(row["run_digest"], row["comparison_key"]),
    ):
        assert fact in page


def test_show_finds_a_run_by_id_name_or_digest():
    row = rows()[0]
    digest = row["run_digest"]
    for name in (RUN, RUN.replace("Alpha", "ALPHA"), row["run_name"], digest, digest[7:15]):
        assert answer("show", name) == records()[0]
    assert "timing called 'nope'" in refusal("show", "nope")


def test_show_takes_the_newest_and_names_the_others(repo):
    repo.commit({timing_path("Alpha_Modal"): timings(7.0, None)})
    run("ingest", "--source", repo)
    done = run("show", RUN)
    assert "7.00 ms" in done.stdout
    assert repo.first[:7] in done.stderr
    assert "1.00 ms" in run("show", RUN, "--commit", repo.first[:7]).stdout
    failing = "show", "Alpha_Modal/torch/level1/2_ReLU.py"
    assert "A newer file has no timing" in run(*failing).stderr
    assert "the entry failed" in refusal(*failing, "--commit", repo.git("rev-parse", "HEAD"))


def test_a_users_null_does_not_hide_upstreams_run(repo, tmp_path):
    (mine := tmp_path / "baseline_time.json").write_text(timings(None))
    run("ingest", "--source", repo, "--file", mine, "--host", "Alpha_Modal")
    assert run("show", RUN).stderr == ""
    assert "from your own files, the entry failed" in refusal("show", RUN, "--origin", "file")


def test_a_submission_holds_each_manifest_once_and_warns_of_pooling(repo):
    done = run("export", "--format", "submission")
    submission = json.loads(done.stdout)
    assert {key: len(items) for key, items in submission.items()} == {
        "projects": 1,
        "operations": 3,
        "workloads": 3,
        "implementations": 6,
        "runs": 6,
    }
    assert submission["runs"] == records()
    _, warning = done.stderr.splitlines()
    assert "the licence 'A licence notice.'" in warning
    baselines = [i for i in submission["implementations"] if "labels" in i["manifest"]["metadata"]]
    assert [each["projectSlug"] for each in baselines] == ["pytorch"] * 3
    repo.commit({timing_path("Twin"): timings(0.1, 0.1, 0.1)})
    run("ingest", "--source", repo)
    assert "would pool" in run("export", "--format", "submission").stderr
    assert {row["ranked_among"] for row in rows("--host", "twin")} == {"1"}


def test_parquet_is_typed_and_csv_has_the_same_columns():
    run("export", "--format", "parquet", "-o", "rows.parquet")
    with duckdb.connect() as database:
        types = {c[0]: c[1] for c in database.sql("describe from 'rows.parquet'").fetchall()}
        total = database.sql("select sum(mean_ns) from 'rows.parquet'").fetchall()
    assert " ".join(types).startswith(COLUMNS)
    assert list(types) == list(rows()[0])
    assert [types[name] for name in ("mean_ns", "stale", "precision", "measured_at")] == [
        *("BIGINT", "BOOLEAN", "VARCHAR", "TIMESTAMP WITH TIME ZONE")
    ]
    assert total == [(12_500_000,)]


def test_csv_holds_no_formula(repo):
    problem = "level1/=1+1.py"
    repo.commit(
        {f"KernelBench/{problem}": module(), timing_path("@x"): timings(problems=[problem])}
    )
    run("ingest", "--source", repo)
    (row,) = rows("--host", "@x")
    assert (row["host"], row["problem"]) == ("'@x", "'=1+1.py")


def test_an_unknown_filter_lists_what_there_is(repo):
    assert "known names are: Alpha_Modal" in refusal("export", "--host", "Beta")
    assert repo.first[:7] in refusal("export", "--commit", "zzz")
    assert "no store at elsewhere" in refusal("export", "--store", "elsewhere")
    assert "no store at" in refusal("verify", "--store", repo)


def test_remove_lists_and_asks():
    before = contents()
    assert "--host" in refusal("remove", code=2)
    for reply in ("n\n", ""):
        assert "Alpha_Modal/torch " in run("remove", "--mode", "torch", input=reply, code=1).stdout
    assert contents() == before
    run("remove", "--mode", "torch", input="y\n")
    assert {row["mode"] for row in rows()} == {"torch-compile-inductor"}
    run("verify")
    run("remove", "--host", "alpha_modal", "--yes")
    assert set(contents()) == {"index.json", "store.lock"}
    assert rows() == []


def test_show_a_problem_by_version_with_resizes_and_renames(repo):
    old, new = "KernelBench/level1/2_ReLU.py", "KernelBench/level1/2_GELU.py"
    repo.commit({old: module(99), timing_path("Beta"): timings(4.0, 5.0)})
    renamed = timings(6.0, problems=["level1/2_GELU.py"])
    repo.commit({old: None, new: module(99), timing_path("Gamma"): renamed})
    run("backfill", "--all", "--source", repo)
    run("ingest", "--source", repo)
    for name in ("level1/2", "2_ReLU", "2_gelu.py", "level1/2_ReLU.py"):
        shown = answer("show", name)
        assert [(row["host"], row["version"]) for row in shown["rows"]] == [
            *[("Alpha_Modal", 1)] * 2,
            *(("Beta", 2), ("Gamma", 3)),
        ]
    assert [version["changes"] for version in shown["versions"]] == [[], ["resized"], ["renamed"]]
    assert "Version 3, today's: level1/2_GELU.py" in run("show", "level1/2").stdout
    assert "ambiguous: level1/1_Matmul.py, level2/1_Conv_Sum.py" in refusal("show", "1")
