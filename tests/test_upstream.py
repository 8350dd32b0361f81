"""The real KernelBench at 423217d, and the reference data. These skip without their variables."""

import csv
import json
import shutil
from collections import Counter

import duckdb
import polars as pl
import pytest
from jsonschema import Draft202012Validator
from support.command import answer, contents, occurring, prose, records, rows, run
from support.github import GitHub
from support.repository import git

import etl
from etl.load.store import Store

RELEASE = "423217d"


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
            for most in (12, 1):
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
    query = "select count(*), count(distinct (external_id, measured_commit)) from 'rows.parquet'"
    with duckdb.connect() as database:
        assert database.sql(query).fetchall() == [(10_000, 10_000)]


def test_every_field_entry_is_accounted_for(upstream, reference):
    listing = (reference / "field" / "sources.tsv").read_text().splitlines()
    for line in csv.DictReader(listing, delimiter="\t"):
        file = reference / "field" / line["file"]
        report = etl.ingest(source=upstream, file=file, hosts=file.parent.name)
        assert sum(report.counts.values()) == int(line["entries"])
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


def test_a_file_from_before_the_resize_is_sent_to_the_old_sizes(upstream, reference):
    mine = {"source": upstream, "file": field(reference, "before-resize"), "hosts": "mine"}
    ref = etl.ingest(**mine).warnings[-1].partition("use --ref ")[2][:7]
    assert etl.ingest(**mine, ref=ref).counts["passed"] == 250
    assert etl.diff(ref, "v0", source=upstream).problems["changed"] == []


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
    assert "the same machine" in prose("compare", first, field(reference, "repeat-second"))
    report = prose("compare", field(reference, "before-resize"), first)
    for said in ("23.6x slower", "file-wide shift", "wide spread", "12 problems are renamed"):
        assert said in report


def test_what_torch_compile_buys(upstream):
    modes = "H100_Modal/torch", "H100_Modal/torch-compile-inductor"
    comparison = etl.compare(*modes, source=upstream)
    assert occurring(comparison.counts) == {"matched": 250}
    assert comparison.ratio["geomean"] == pytest.approx(0.792, abs=0.001)
