"""What the site's pages say, and that it is what the commands say."""

import json
import re
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.command import answer, contents, refusal, rows, run
from support.repository import timing_path, write_files
from support.site import (
    HOSTILE,
    Page,
    citation_of,
    page_of_digest,
    page_with,
    pages,
    releases,
    search_index,
)
from support.world import A100, H100, L4, LARGE, NAMES, SMALL, modules, timed

import etl
from etl.pages.chart import choose_axis


@pytest.fixture
def own_site(world):
    """The site of an own file in bf16 alone, from a store that also has its problems' source."""
    world(*releases())
    run("ingest")
    write_files(Path(), {"mine/baseline_time_torch.json": timed(LARGE, A100)})
    run("ingest", "--file", "mine", "--precision", "bf16")
    run("site", "-o", "site", "--origin", "file")
    return Path("site")


def store_of(site):
    return "--store", site.parent / "output"


def row_of(site, host, number, mode="torch"):
    stored = rows(*store_of(site), "--distinct", "--host", host, "--mode", mode)
    (row,) = [row for row in stored if row["problem"] == NAMES[number]]
    return row


def section(page, heading):
    """The text from a heading to the next of the problem's page."""
    return re.split("Timings that may not hold|Other versions", page.text.split(heading)[1])[0]


@pytest.mark.parametrize("built", ["site", "hostile_site", "synced_site"])
def test_every_link_leads_somewhere_and_every_page_is_reached(request, built):
    site = request.getfixturevalue(built)
    by_path = {page.path: page for page in pages(site)}
    reached, waiting = set(), [site / "index.html"]
    while waiting:
        page = by_path[waiting.pop()]
        for link in page.links:
            if urlsplit(link).scheme:
                assert re.match("https://github.com/(ScalingIntelligence|example)/", link)
                continue
            target, fragment = page.target(link), urlsplit(link).fragment
            assert target.is_file(), (page.path, link)
            assert target.is_relative_to(site), (page.path, link)
            assert not fragment or fragment in by_path[target].ids, (page.path, link)
            if target in by_path and target not in reached:
                reached.add(target)
                waiting.append(target)
    assert reached == set(by_path)


def test_every_search_result_leads_to_a_page(site):
    addresses = [entry["address"] for entry in search_index(site, "names")]
    for digit in "0123456789abcdef":
        addresses += [run[1] for run in search_index(site, f"digests-{digit}")]
    assert {site / address for address in addresses} <= {page.path for page in pages(site)}


def test_every_run_digest_finds_a_page_that_shows_it(site):
    digests = {row["run_digest"] for row in rows(*store_of(site))} - {""}
    assert len(digests) > len(pages(site, "measurements")), "some measurements have two runs"
    assert all(digest in page_of_digest(site, digest).text for digest in digests)


def test_a_measurements_page_has_the_facts_of_its_run(site):
    row = row_of(site, "Big", 5)
    text = page_of_digest(site, row["run_digest"]).text
    facts = [
        "Status passed",
        f"({int(row['mean_ns']):,} ns)",
        f"{int(row['ci_low_ns']):,} to {int(row['ci_high_ns']):,} ns",
        "Trials 100",
        "Step5 · PyTorch eager",
        "Project PyTorch",
        f"rows={LARGE[5]}",
        f"[{LARGE[5]}, 4] fp32",
        "Precision not stated",
        H100,
        "cuda_events",
        "no correctness policy",
        "Rank 2 of 2",
        row["measured_at"][:10],
        row["comparison_key"],
        row["external_id"],
        "The timing is for today's version of the problem.",
        "according to git history",
    ]
    assert [fact for fact in facts if fact not in text] == []


def test_a_measurement_links_to_its_file_and_module_at_their_commit(site):
    row = row_of(site, "Big", 5)
    blob = f"https://github.com/{row['origin']}/blob/{row['commit']}"
    wanted = {f"{blob}/{timing_path('Big')}", f"{blob}/KernelBench/level1/{NAMES[5]}"}
    assert wanted <= set(page_of_digest(site, row["run_digest"]).links)


def test_a_measurements_manifests_are_those_that_show_gives(site):
    digest = row_of(site, "Early", 5)["run_digest"]
    shown = etl.show(digest, store=site.parent / "output")
    files = page_of_digest(site, digest).linked("manifests/")
    expected = [shown.record["run"], shown.operation, shown.workload, shown.implementation]
    expected += [shown.record["protocol"], shown.record["environment"]]
    assert [json.loads(file.read_bytes()) for file in files] == expected


@pytest.mark.parametrize(
    ("host", "number", "mark"),
    [
        ("Big", 5, "current"),
        ("Big", 1, "outdated"),
        ("Early", 5, "outdated"),
        ("Small", 2, "doubted"),
    ],
)
def test_a_timing_is_marked_in_words(site, host, number, mark):
    page = page_of_digest(site, row_of(site, host, number)["run_digest"])
    assert re.search(rf"[\d.]+ [mµ]s {mark} ", page.text)


def test_only_current_timings_are_charted_and_ranked(site):
    page = Page(site / "problems" / "level1-2.html")
    assert sum(tag == "circle" for tag, _ in page.tags) == 2
    ranking = section(page, "Current timings")
    assert ("Big" in ranking, "Small" in ranking, "Early" in ranking) == (True, False, False)


def test_assumed_timings_are_unverified_and_not_charted(world):
    world(modules(LARGE) | {timing_path("Copy"): timed(LARGE, H100)})
    run("ingest")
    run("site", "-o", "site")
    page = Page("site/problems/level1-2.html")
    assert "unverified" in page.text.split("Timings that may not hold")[1]
    assert "circle" not in dict(page.tags)


def test_an_edited_problem_shows_the_changed_lines_and_that_today_is_untimed(site):
    text = Page(site / "problems" / "level1-1.html").text
    assert "No timing here is known to hold for today's version" in text
    assert "+offset = 1" in text.split("Other versions")[1]


def test_a_timing_files_page_says_what_check_says(site):
    label = "ScalingIntelligence/KernelBench:Early"
    (checked,) = answer("check", label, *store_of(site), "--source", "sample")["files"]
    page = page_with(site, "files", "Timing file Early")
    assert f"This file is {checked['verdict']} {checked['reason']}" in page.text


def test_the_home_page_offers_the_file_that_baseline_writes(site):
    run("baseline", H100, "-o", "baseline.json", *store_of(site))
    download, _ = Page(site / "index.html").linked("baselines/")
    assert download.name == "baseline_time_torch.json"
    assert download.read_bytes() == Path("baseline.json").read_bytes()


@pytest.mark.parametrize(("gpu", "verdict"), [(A100, "outdated"), (L4, "unreliable")])
def test_a_gpu_without_a_baseline_says_so_and_offers_none(site, gpu, verdict):
    page = page_with(site, "gpus", f"GPU {gpu} ")
    assert "There is no eager baseline" in page.text
    assert (verdict in page.text, page.linked("baselines/")) == (True, [])


def test_the_tables_are_those_of_export(site):
    assert (site / "data/timings.csv").read_text() == run(
        "export", "--format", "csv", *store_of(site)
    ).stdout
    assert pl.read_parquet(site / "data/timings.parquet").equals(etl.table(site.parent / "output"))


def test_each_source_is_credited_with_its_licence(site):
    home = Page(site / "index.html")
    (notice,) = home.linked("licences/")
    assert "MIT License" in home.text
    assert notice.read_text() == releases()[3]["LICENSE"]


def test_the_problems_source_is_credited_and_own_timings_do_not_take_its_licence(own_site):
    text = Page(own_site / "index.html").text
    assert "ScalingIntelligence/KernelBench 0 MIT License" in text
    assert "this site's own files 1 no licence stated" in text


@pytest.mark.parametrize("kind", ["gpus", "files", "measurements"])
def test_a_stated_precision_is_shown(own_site, kind):
    assert all("eager, bf16" in page.text for page in pages(own_site, kind))


def test_a_card_names_its_baselines_precision(own_site):
    assert re.search(r"A100\S* in bf16", Page(own_site / "index.html").text)


def test_two_problems_of_one_number_get_a_page_each(hostile_site):
    headings = [page.text.split("Problem · ")[1] for page in pages(hostile_site, "problems")]
    assert sum(heading.startswith("level1/1_") for heading in headings) == 2


@pytest.mark.parametrize(
    ("host", "number", "ending"),
    [
        ("Big", 5, ""),
        ("Early", 5, "The timing is outdated. Cautions: withdrawn."),
        ("Small", 2, "The timing is doubted. Cautions: unreliable."),
    ],
)
def test_a_citation_keeps_the_inputs_and_the_mark(site, host, number, ending):
    citation = citation_of(page_of_digest(site, row_of(site, host, number)["run_digest"]))
    rows_timed = (SMALL if host == "Early" else LARGE)[number]
    assert f"(inputs {rows_timed}x4 fp32)" in citation
    assert re.split(r"Run sha256:\w+\. ?", citation)[1] == ending


def test_a_list_of_files_says_that_unverified_timings_are_not_current(world):
    world(modules(LARGE) | {timing_path("Copy"): timed(LARGE, H100)})
    run("ingest")
    run("site", "-o", "site")
    listing = [Page("site/files/index.html"), *pages("site", "gpus")]
    assert all("0 of 24 24 unverified" in page.text for page in listing)


def test_a_rejected_entry_gives_its_cause_and_no_option(world):
    world(modules(LARGE) | {timing_path("Bare"): timed(LARGE).replace(L4, "")})
    run("ingest")
    run("site", "-o", "site")
    entries = page_with("site", "files", "Timing file Bare").text.split("may not hold")[1]
    assert ("The timing names no GPU." in entries, "--hardware" in entries) == (True, False)


def test_titles_tell_the_pages_apart(site):
    kinds = "gpus", "files", "problems", "measurements"
    titles = [page.text.split("Skip to")[0] for kind in kinds for page in pages(site, kind)]
    assert len(set(titles)) == len(titles)


def test_filters_choose_what_the_site_shows(site):
    built = answer("site", "-o", "site", "--host", "Early", *store_of(site))
    assert built["measurements"] == len(pages("site", "measurements")) == 24
    assert "Big" not in Page("site/files/index.html").text


def test_addresses_stay_when_the_store_grows(site):
    run("site", "-o", "part", "--host", "Early", *store_of(site))
    assert {name for name in contents("part") if name.endswith(".html")} <= set(contents(site))


@pytest.mark.parametrize("seed", ["1", "2"])
def test_the_same_store_gives_the_same_bytes(site, seed):
    run("site", "-o", "again", *store_of(site), env={"PYTHONHASHSEED": seed, "TZ": "Asia/Tokyo"})
    assert contents("again") == contents(site)


def test_every_page_of_the_sample_says_that_it_is_made_up():
    run("ingest", "--source", "sample")
    built = etl.site("site")
    assert len(pages("site")) == built.pages
    assert all("figures are made up" in page.text for page in pages("site"))


def test_the_sample_is_not_mixed_with_real_timings(repo):
    run("ingest", "--source", "sample")
    run("ingest", "--source", repo)
    origins = "--origin", "sample", "--origin", "ScalingIntelligence/KernelBench"
    assert "cannot share a site" in refusal("site", "-o", "site", *origins, code=2)


def test_strangers_names_stay_text(hostile_site):
    every_page = pages(hostile_site)
    scripts = {at.get("src") for page in every_page for tag, at in page.tags if tag == "script"}
    assert {script.rpartition("/")[2] for script in scripts} == {"site.js", "search.js"}
    assert not any(tag == "img" for page in every_page for tag, _ in page.tags)
    assert not any("\u202e" in page.text for page in every_page)
    assert HOSTILE.replace("\u202e", "\\u202e") in Page(hostile_site / "files/index.html").text


def test_names_that_differ_only_in_case_get_pages_of_their_own(hostile_site):
    names = list(contents(hostile_site))
    assert all(re.fullmatch(r"[a-z0-9_/.-]+", name) for name in names)
    assert len(pages(hostile_site, "measurements")) == 5 * 4


@given(st.lists(st.floats(1, 1e13), min_size=1, max_size=4))
def test_an_axis_holds_every_time_and_is_logarithmic_over_decades(times):
    axis = choose_axis(times)
    assert all(0 <= axis.place(time) <= 100 for time in times)
    assert 2 <= len(axis.labels) <= 5
    assert axis.is_logarithmic == (max(times) >= 10 * min(times))
