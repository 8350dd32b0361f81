"""What a visitor takes away from the site: manifests, citations and tables."""

import json
import re
import resource
import shutil
import sys
from functools import partial
from pathlib import Path

from support.command import ROOT, answer, refusal, rows, run
from support.repository import timing_path, write_files
from support.site import Page, citation_of, page_of_digest, pages
from support.world import H100, LARGE, timed

import etl
from etl.core.canonical import digest


def manifests_of(page):
    """The manifests of the run that the page cites."""
    return [json.loads(file.read_bytes()) for file in page.linked("manifests/")[:6]]


def test_hosts_that_share_an_environment_each_show_their_own(world):
    world().commit({timing_path("H100_Modal"): timed(LARGE, H100, 1.1)})
    run("ingest")
    run("site", "-o", "site")
    firsts = [rows("--host", host)[0] for host in ("Big", "H100_Modal")]
    assert firsts[0]["environment_digest"] == firsts[1]["environment_digest"]
    shown = [manifests_of(page_of_digest("site", row["run_digest"]))[-1] for row in firsts]
    assert shown == [etl.show(row["run_digest"]).record["environment"] for row in firsts]
    assert shown[0] != shown[1]


def test_the_published_records_are_on_their_pages_and_cited(clone):
    hosts = "H100_Modal", "H100_PCIe_LambdaLabs", "H100_together"
    run("backfill", *hosts, "--source", clone, "--ref", "423217d")
    run("ingest", "--source", clone, "--ref", "423217d")
    run("site", "-o", "site", "--mode", "torch")
    for path in (ROOT / "fixtures/published").glob("*.json"):
        record = json.loads(path.read_text())
        wanted = digest({key: record["run"][key] for key in ("apiVersion", "kind", "spec")})
        page = page_of_digest("site", wanted)
        run_, *_, protocol, environment = manifests_of(page)
        assert {"run": run_, "protocol": protocol, "environment": environment} == record
        assert wanted in citation_of(page)


def test_the_run_at_todays_commit_is_cited_with_the_pages_address(site):
    store = "--store", site.parent / "output"
    today = answer("status", *store)["today"]["commit"]
    row = rows(*store, "--commit", today, "--host", "Big", "--mode", "torch")[4]
    page = page_of_digest(site, row["run_digest"])
    assert f"Page <{page.path.relative_to(site)}>. Run {row['run_digest']}." in citation_of(page)


def test_an_own_files_citation_reads_without_the_site(world):
    world()
    write_files(Path(), {"mine/baseline_time_torch.json": timed(LARGE)})
    run("ingest", "--file", "mine")
    run("site", "-o", "site", "--own")
    said = "From a timing file of the page's publisher, with the problems of ScalingIntelligence/"
    assert said in citation_of(pages("site", "measurements")[0])


def test_the_home_page_accounts_for_the_tables_rows(site):
    said = r"Its (\d+) rows are the (\d+) timings, (\d+) repeats .*? and (\d+) entries without"
    total, *parts = map(int, re.search(said, Page(site / "index.html").text).groups())
    assert total == sum(parts) == len(rows("--store", site.parent / "output"))


def test_the_table_without_repeats_is_that_of_export(site):
    exported = run("export", "--format", "csv", "--distinct", "--store", site.parent / "output")
    (download,) = Page(site / "index.html").linked("distinct.csv")
    assert download.read_text() == exported.stdout


def test_the_way_to_verify_a_digest_works(site):
    page = pages(site, "measurements")[0]
    shutil.copy(page.linked("manifests/")[0], "run.json")
    about = Page(page.linked("#verify")[0]).text
    script = re.search(r'python -c "(import hashlib.*?)" ', about)[1]
    assert f"Run digest {run('-c', script, command=[sys.executable]).stdout.strip()}" in page.text


def test_a_failed_write_of_parquet_says_so():
    run("ingest", "--source", "sample")
    small = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (3000, 3000))
    quiet = {"PYTHONDONTWRITEBYTECODE": "1"}
    error = refusal("export", "--format", "parquet", "-o", "t.parquet", preexec_fn=small, env=quiet)
    assert "cannot write the Parquet file" in error
