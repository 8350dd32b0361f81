"""The real KernelBench at 423217d, and the reference data. These skip without their variables."""

import csv
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import duckdb
import polars as pl
import pytest
from jsonschema import Draft202012Validator
from support.command import ROOT, answer, contents, occurring, prose, records, rows, run
from support.github import GitHub
from support.h200 import FOLDER, h200, write_as_runs
from support.kernelindex import Catalogue
from support.repository import EAGER, git
from support.site import page_of_digest

import etl
from etl.store.store import Store

RELEASE = "423217d"
SMALL_FILES = "before-resize", "digits-host", "generic-amd", "many-nulls", "no-hardware"


@pytest.fixture(scope="module")
def upstream(clone, tmp_path_factory):
    """The clone's objects, with the default branch at the release."""
    pinned = tmp_path_factory.mktemp("upstream")
    git(pinned, "clone", "-q", "--bare", "--shared", clone, ".")
    for branch, commit in (("pinned", RELEASE), ("v0", "6500bbc")):
        git(pinned, "update-ref", f"refs/heads/{branch}", commit)
    git(pinned, "symbolic-ref", "HEAD", "refs/heads/pinned")
    return pinned


@pytest.fixture(scope="module")
def ingested(upstream, tmp_path_factory):
    store = tmp_path_factory.mktemp("ingested")
    run("ingest", "--source", upstream, "--store", store)
    return store


@pytest.fixture(scope="module")
def backfilled(upstream, tmp_path_factory):
    store = tmp_path_factory.mktemp("backfilled")
    report = answer("backfill", "--all", "--source", upstream, "--store", store)
    assert report["batches"] == {"new": 40, "existing": 0}
    assert report["counts"] == {"passed": 9983, "failed": 17, "rejected": 0, "stale": 0}
    return store


def manifests(path):
    store = Store(path)
    return {d: m for batch in store.batches.values() for d, m in store.manifests(batch).items()}


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def field(reference, name):
    return next((reference / "field" / name).rglob("*.json"))


def test_all_timings_become_runs_and_ten_are_stale(ingested):
    table = rows("--store", ingested)
    assert Counter(row["status"] for row in table) == {"passed": 1000}
    assert Counter((r["host"], r["problem"][:3]) for r in table if r["stale"] == "true") == {
        **{("H100_Modal", number): 2 for number in ("12_", "97_")},
        **{("H100_PCIe_LambdaLabs", number): 2 for number in ("12_", "92_", "97_")},
    }
    assert {(row["host"], row["measured_at"][:10]) for row in table} == {
        ("H100_Modal", "2025-12-31"),
        ("H100_PCIe_LambdaLabs", "2025-07-21"),
    }


def test_records_digests_keys_and_ranks_are_kernelindexs(ingested, reference):
    ours = records("--store", ingested)
    published = [json.loads(file.read_bytes()) for file in (reference / "published").iterdir()]
    assert [record in ours for record in published] == [True] * 5
    table = {row["external_id"]: row for row in rows("--store", ingested)}
    listed = list(csv.DictReader((reference / "runs.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(listed) == 508
    assert [{key: table[row["external_id"]][key] for key in row} for row in listed] == listed


def test_every_shape_is_pytorchs(ingested, reference):
    stored, shapes = manifests(ingested), {}
    for case in (each["spec"] for each in stored.values() if each["kind"] == "WorkloadCase"):
        operation = stored[case["operationSpecDigest"]]["spec"]
        path = operation["reference"]["artifact"]["uri"].rpartition("KernelBench/")[2]
        shapes[path] = [case["tensors"][port["name"]] for port in operation["inputs"]]
    assert shapes == {
        line["problem"]: [i for i in line["inputs"] if isinstance(i, dict) and i["shape"]]
        for line in json_lines(reference / "shapes.jsonl")
    }


@pytest.mark.parametrize("store", ["ingested", "backfilled"])
def test_every_manifest_is_valid_against_the_schemas(request, reference, store):
    schemas = (json.loads(file.read_bytes()) for file in (reference / "schemas").glob("*.json"))
    validators = {schema["title"]: Draft202012Validator(schema) for schema in schemas}
    stored = manifests(request.getfixturevalue(store)).values()
    assert {manifest["kind"] for manifest in stored} == set(validators)
    for manifest in stored:
        validators[manifest["kind"]].validate(manifest)


def test_over_http_within_the_request_budgets(upstream, ingested, backfilled):
    with GitHub(upstream) as server:
        for pin in ([], ["--ref", RELEASE]):
            for most in (26 if pin else 25, 1):
                server.requests.clear()
                run("ingest", *pin, "--api-url", server.url, "--store", f"store{len(pin)}")
                assert len(server.requests) <= most
                assert contents(f"store{len(pin)}") == contents(ingested)
        server.requests.clear()
        run("backfill", "--all", "--api-url", server.url)
        assert len(server.api_requests()) <= 45
    assert contents() == contents(backfilled)


def test_all_of_history(upstream, backfilled):
    run("verify", "--store", backfilled)
    table = etl.table(backfilled)
    assert (table["host"].n_unique(), table["mode"].n_unique()) == (11, 6)
    hosts = answer("hosts", "--source", upstream, "--store", backfilled)
    assert Counter(host["upstream"] for host in hosts) == {True: 2, False: 9}
    attention = table.filter(
        host="H100_PCIe_LambdaLabs", problem="97_ScaledDotProductAttention.py", status="passed"
    )
    assert attention["shapes"].str.count_matches("fp16").unique().to_list() == [3]
    cards = (
        table.filter(host="A100_modal", mode="torch")
        .group_by("hardware", "environment_digest")
        .len()
    )
    assert sorted(cards.select("hardware", "len").rows()) == [
        ("NVIDIA A100-SXM4-40GB", 245),
        ("NVIDIA A100-SXM4-80GB", 5),
    ]


def test_hosts_of_one_gpu_are_ranked_apart(backfilled):
    table = etl.table(backfilled, hosts=["L40S_matx3", "L40S_modal"])
    among = table.group_by("host", cudagraphs=pl.col("mode") == "torch-compile-cudagraphs").agg(
        pl.col("ranked_among").max()
    )
    assert sorted(among.rows()) == [
        ("L40S_matx3", False, 5),
        ("L40S_matx3", True, 6),
        ("L40S_modal", False, 2),
    ]
    both = "--host", "L40S_matx3", "--host", "L40S_modal", "--store", backfilled
    assert "KernelIndex would pool" in run("export", "--format", "submission", *both).stderr


def test_nothing_is_counted_twice(upstream, backfilled):
    shutil.copytree(backfilled, "output")
    run("ingest", "--source", upstream)
    run("export", "--distinct", "--format", "parquet", "-o", "rows.parquet")
    figures = "count(*), count(distinct measurement), sum(current::int), count(doubt)"
    query = f"select {figures} from 'rows.parquet'"
    with duckdb.connect() as database:
        assert database.sql(query).fetchall() == [(10_000, 10_000, 990, 0)]


def test_every_field_entry_is_accounted_for(upstream, reference):
    listing = (reference / "field" / "sources.tsv").read_text().splitlines()
    for line in csv.DictReader(listing, delimiter="\t"):
        file = reference / "field" / line["file"]
        report = etl.ingest(source=upstream, file=file, hosts=file.parent.name)
        assert sum(report.counts.values()) - report.counts["stale"] == int(line["entries"])
        assert report.counts["failed"] >= int(line["nulls"])
    assert etl.table().filter(pl.col("status") != "passed")["reason"].null_count() == 0
    v100 = "V100_SXM2_32GB_NCHC"
    for name in ("v100-first", "v100-second"):
        assert (
            etl.ingest(source=upstream, file=field(reference, name), hosts=v100).batches["new"] == 0
        )
    one, other = etl.table(hosts=v100)["batch"].unique()
    run("remove", "--batch", one, "--yes")
    assert set(etl.table(hosts=v100)["batch"]) == {other}
    run("verify")


@pytest.mark.parametrize(
    ("name", "relu"),
    [
        *((name, "16x16384") for name in SMALL_FILES),
        *((name, "4096x393216") for name in ("mixed-gpus", "repeat-first", "repeat-second")),
    ],
)
def test_field_files_bind_to_the_sizes_that_they_timed(upstream, reference, name, relu):
    folder = field(reference, name).parent
    report = etl.ingest(source=upstream, file=folder, hardware="NVIDIA RTX 6000 Ada Generation")
    table = etl.table()
    assert (report.counts["rejected"], report.doubted) == (0, 0)
    assert set(table.filter(problem="19_ReLU.py")["shapes"].drop_nulls()) <= {f"{relu} fp32"}
    assert ("7dd9cfa" in table["commit"][0]) == (name in SMALL_FILES)


def test_halved_times_are_half_precision(upstream, reference):
    levels = json.loads((reference / "timing" / "H100_Modal" / EAGER).read_bytes())
    for entry in (entry for level in levels.values() for entry in level.values()):
        entry |= {key: entry[key] / 2 for key in ("mean", "std", "min", "max")}
    Path(EAGER).write_text(json.dumps(levels))
    assert etl.check(EAGER, source=upstream).counts["half_precision"] == 1
    assert etl.ingest(source=upstream, file=EAGER, hosts="half", precision="bf16").doubted == 0


def test_a_search_of_history_stays_within_the_request_budget(upstream, reference):
    small = field(reference, "before-resize")
    with GitHub(upstream) as server:
        for command in (
            ["check", small],
            ["check", "T4_modal"],
            ["ingest", "--file", small.parent],
        ):
            server.requests.clear()
            run(*command, "--api-url", server.url)
            assert len(server.api_requests()) <= 45
    run("ingest", "--file", small.parent, "--source", upstream, "--store", "clone")
    assert contents() == contents("clone")


def test_all_runs_reach_kernelindex(upstream, ingested, backfilled):
    shutil.copytree(backfilled, "output")
    run("ingest", "--source", upstream, "--ref", RELEASE)
    run("export", "--format", "kernelindex", "--history", "-o", "parts")
    catalogue = Catalogue()
    for digest, manifest in manifests(ingested).items():
        if manifest["kind"] == "OperationSpec":
            catalogue.operations[manifest["metadata"]["name"]] = digest
    for part in Path("parts").glob("*.yaml"):
        catalogue.publish(part.read_bytes(), json.loads)
    assert len(catalogue.runs) == 10_983


def test_a_problems_history_and_the_hosts_that_still_hold(upstream, backfilled):
    assert len(etl.show("level1/19", store=backfilled).rows) == 40
    listing = run("hosts", "--source", upstream).stdout
    assert listing.count(" 0 of 1,496") + len(re.findall(r" 0 of (500|498) ", listing)) == 9
    assert max(map(len, listing.splitlines())) <= 100


def test_launch_overhead_is_said_first(upstream):
    opening = prose("compare", "H100_together", "B200_together", "--source", upstream)[:400]
    assert "under 100 µs, H100_together is 2.39 times as fast" in opening
    assert "1 ms or more, B200_together is 1.15 times as fast" in opening


def test_pull_requests(clone):
    if git(clone, "for-each-ref", "refs/pull/109", "refs/pull/123").count(b"\n") < 2:
        pytest.skip("the clone has no refs/pull/109/head and refs/pull/123/head")
    diff = etl.diff(f"{RELEASE}...refs/pull/109/head", source=clone)
    (changed,) = diff.problems["changed"]
    assert (changed["problem"][:10], changed["parts"]) == ("level1/92_", ["computation"])
    assert (diff.counts["removed"], len(changed["lines"])) == (0, 4)
    headline = str(etl.diff("2f65279", "refs/pull/123/head", source=clone))
    assert headline.startswith("1,006 timings were added. 494 new entries have no timing.")


@pytest.mark.parametrize(
    ("old", "new", "verdicts", "problems"),
    [
        ("b6c5259", RELEASE, {"unchanged": 1000}, (0, 0, 0)),
        ("1f8d20f", RELEASE, {"unchanged": 992, "stale": 8}, (0, 0, 2)),
        (
            "47f78d7",
            "fcc5b17",
            {"unchanged": 3001, "added": 1250, "within_noise": 239, "slower": 6, "faster": 4},
            (0, 0, 0),
        ),
        ("v0", "88df56b", {"removed": 7500, "added": 500}, (12, 12, 238)),
    ],
)
def test_diffs(upstream, old, new, verdicts, problems):
    diff = etl.diff(old, new, source=upstream)
    assert occurring(diff.counts) == verdicts
    assert tuple(len(diff.problems[kind]) for kind in ("added", "removed", "changed")) == problems
    lines = str(diff).splitlines()
    assert len(lines) <= 60
    assert max(map(len, lines)) <= 80
    assert lines[0].startswith("Nothing changed") == (old == "b6c5259")


def test_comparing_field_files(reference):
    first = field(reference, "repeat-first")
    assert "are equally fast" in prose("compare", first, field(reference, "repeat-second"))
    report = prose("compare", field(reference, "before-resize"), first)
    for said in (
        "23.6 times as fast",
        "different problem sizes",
        "12 problems have different names",
    ):
        assert said in report


def test_what_torch_compile_buys(upstream):
    modes = "H100_Modal/torch", "H100_Modal/torch-compile-inductor"
    comparison = etl.compare(*modes, source=upstream)
    assert occurring(comparison.counts) == {"matched": 250}
    assert comparison.ratio["geomean"] == pytest.approx(0.792, abs=0.001)


def test_the_site_finds_the_published_records_by_digest(ingested):
    run("site", "-o", "site", "--store", ingested, "--mode", "torch")
    published = sorted((ROOT / "fixtures" / "published").glob("kernelbench-*.json"))
    assert len(published) == 5
    by_name = {row["run_name"]: row for row in rows("--store", ingested)}
    for path in published:
        manifest = json.loads(path.read_text(encoding="utf-8"))["run"]
        row = by_name[manifest["metadata"]["name"]]
        page = page_of_digest("site", row["run_digest"])
        (file,) = page.linked(row["run_digest"].removeprefix("sha256:"))
        assert json.loads(file.read_bytes()) == manifest
        assert row["comparison_key"] in page.text


@pytest.mark.parametrize(
    ("setup", "verdict", "cautions"),
    [
        ("default", "usable", []),
        ("tf32_convolution_off", "usable", ["tf32_off"]),
        ("tf32_matmul_on", "usable", ["tf32"]),
        ("bf16", "unreliable", []),
    ],
)
def test_the_h200s_setups_are_told_apart(upstream, setup, verdict, cautions):
    (file,) = answer("check", FOLDER / setup, "--source", upstream)["files"]
    assert (file["verdict"], [each["kind"] for each in file["cautions"]]) == (verdict, cautions)


def test_tf32_shows_in_level_2_alone(upstream):
    levels = json.loads(h200("tf32_matmul_on"))
    Path("level2.json").write_text(json.dumps({"level2": levels["level2"]}))
    (file,) = answer("check", "level2.json", "--source", upstream)["files"]
    assert "tf32" in [caution["kind"] for caution in file["cautions"]]


def score_placebo(upstream, kernels, baseline="default", code=0):
    runs = write_as_runs(h200(kernels))
    return answer("score", *runs, "--baseline", FOLDER / baseline, "--source", upstream, code=code)


def test_tf32_gives_few_firm_wins(upstream):
    assert score_placebo(upstream, "tf32_matmul_on")["table"][-1]["firm"] <= 12


def test_bf16_is_refused_at_every_level(upstream):
    error = score_placebo(upstream, "bf16", code=3)["error"]
    assert all(f"a_l{level}/" in error for level in "123")
    assert error.count("look like 16-bit") == error.count("No score")


def test_a_side_stream_has_no_firm_win_and_the_timer_is_named(upstream):
    score = score_placebo(upstream, "side_stream", code=3)
    (line,) = score["table"]
    assert line["firm"] is None
    assert all(
        "timer" in said for said in [line["firm_reason"], *(r["error"] for r in score["refused"])]
    )


def test_no_win_against_tf32_off_is_firm(upstream):
    score = score_placebo(upstream, "default", "tf32_convolution_off")
    assert [line["firm"] for line in score["table"]] == [None] * 4
