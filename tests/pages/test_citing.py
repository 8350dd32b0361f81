"""What a visitor takes away from the site: manifests, citations and tables."""

import hashlib
import json
import re
import resource
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
from support.command import ROOT, answer, column, records, refusal, rows, run
from support.repository import EAGER, timing_path, write_files
from support.runs import sped_up, write_run
from support.site import Page, citation_of, page_of_digest, pages
from support.world import EDIT, H100, L4, LARGE, RELEASES, SMALL, timed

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
    address = f"{page.path.relative_to(site)}#run={row['run_digest'].removeprefix('sha256:')}"
    assert f"Page <{address}>. Run {row['run_digest']}." in citation_of(page)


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


def downloads():
    run("site", "-o", "site")
    offered = (each for page in pages("site", "files") for each in page.linked("baselines/"))
    return set(offered)


def test_a_files_download_outlasts_a_backfill(world):
    world(*RELEASES, EDIT)
    run("ingest")
    before = downloads()
    run("backfill", "--all")
    assert before
    assert before <= downloads()


def test_a_download_keeps_its_address_by_batch(world):
    world()
    run("ingest")
    (download,) = downloads()
    (batch,) = column("batch")
    digits = hashlib.sha256(f"{batch} {H100}".encode()).hexdigest()[:16]
    assert Path(f"site/baselines/big-{digits}/{EAGER}").read_bytes() == download.read_bytes()


def late_old_timings(world):
    """A file of the small problems that was committed after the resize."""
    repo = world(*RELEASES, {timing_path("Late"): timed(SMALL)})
    run("backfill", "Late")
    return repo


def test_a_citation_names_a_commit_that_holds_the_timing(world):
    repo = late_old_timings(world)
    run("site", "-o", "site")
    said = f"KernelBench at {repo.c[4][:12]}, with the problems of"
    assert said in citation_of(pages("site", "measurements")[0])


def test_a_score_cites_a_commit_that_holds_the_timing(world):
    repo = late_old_timings(world)
    score = answer("score", write_run("a", sped_up(1, SMALL, L4)), "--baseline", "Late")
    assert score["runs"][0]["baselines"][0]["commit"] == repo.c[4]


def test_an_outdated_timings_citation_keeps_its_cautions(world):
    world()
    run("backfill", "Early")
    run("site", "-o", "site")
    said = "The timing is outdated. Cautions: withdrawn."
    assert said in citation_of(pages("site", "measurements")[0])


@pytest.fixture
def sample_as_own():
    """The sample's baseline, loaded into another store as the user's own file."""
    run("ingest", "--source", "sample", "--store", "first")
    gpu = rows("--store", "first")[0]["hardware"]
    run("baseline", gpu, "--store", "first", "-o", "made.json")
    return run("ingest", "--file", "made.json", "--host", "mine", "--source", "sample")


def test_the_samples_baseline_is_called_made_up_when_it_is_loaded(sample_as_own):
    assert "made up" in sample_as_own.stderr
    assert column("cautions") == {"made_up"}
    assert records()[0]["run"]["metadata"]["title"].startswith("Made-up sample")


@pytest.mark.usefixtures("sample_as_own")
def test_the_samples_baseline_stays_made_up_on_a_site():
    run("site", "-o", "site", "--own")
    assert "The figure is made up." in citation_of(pages("site", "measurements")[0])
    assert "All its figures are made up" in Page("site/index.html").text
    assert all("made up" in each.read_text() for each in Path("site/baselines").rglob("*.json"))
