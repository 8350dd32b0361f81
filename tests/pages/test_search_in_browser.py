"""The site's search, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.command import column, rows, run
from support.repository import module, timing_path
from support.world import H100, LARGE, NAMES, RELEASES, changed, modules, timed


def search(page, query):
    page.get_by_role("searchbox").fill(query)
    return page.locator("#search-results a")


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("step2", "ProblemStep2level1/2"),
        ("level1/19", "ProblemStep19"),
        ("level1/19_Step19.py", "ProblemStep19"),
        ("KernelBench/level1/19_Step19.py", "ProblemStep19"),
        ("a100-40gb", "GPUA100"),
        ("h100 pcie", "GPUH100 PCIe"),
        ("l1 19", "ProblemStep19"),
        ("Level 1, problem 19", "ProblemStep19"),
        ("19_Step19.py", "ProblemStep19"),
        ("step 19", "ProblemStep19"),
        ("4", "ProblemStep4"),
        ("early", "Timing fileEarly"),
    ],
)
def test_the_search_puts_the_best_match_first(visit, site, query, first):
    expect(search(visit(f"{site.as_uri()}/"), query).first).to_contain_text(first)


def test_a_gpu_comes_before_a_host_of_its_name(visit, world):
    world(modules(LARGE) | {timing_path("H100"): timed(LARGE, H100)})
    run("ingest")
    run("site", "-o", "site")
    results = search(visit(f"{Path('site').resolve().as_uri()}/"), "h100")
    expect(results).to_contain_text(["GPUH100 PCIe", "Timing fileH100"])


def test_showing_all_matches_keeps_the_focus_among_them(visit, site):
    page = visit(f"{site.as_uri()}/")
    results = search(page, "step")
    page.get_by_role("button", name="Show all").press("Enter")
    expect(results).to_have_count(24)
    expect(results.first).to_be_focused()


def test_the_search_says_when_nothing_matches(visit, top):
    page = visit(top)
    results = search(page, "<b>softmax")
    expect(page.get_by_role("status")).to_contain_text("Nothing matches “<b>softmax”")
    expect(results).to_have_count(0)


def test_a_digest_opens_its_measurement(visit, top, site):
    row = rows("--store", site.parent / "output", "--host", "Early")[4]
    page = visit(top)
    search(page, row["run_digest"][:15])
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text(row["run_digest"])
    expect(page.locator("details pre")).to_be_hidden()
    page.get_by_text("Canonical manifest").click()
    expect(page.locator("details pre")).to_be_visible()


def test_a_search_from_another_page_works_by_keyboard(visit, top):
    page = visit(top, "problems/level1-1.html")
    page.get_by_role("searchbox").first.fill("step")
    page.keyboard.press("Enter")
    expect(page.locator("#search-results a").first).to_be_visible()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Step2")


def test_strangers_names_stay_text_in_the_search(visit, hostile_site):
    results = search(visit(f"{hostile_site.as_uri()}/"), "onerror")
    expect(results).to_have_count(3)
    expect(results.first).to_contain_text("<img src=x onerror=alert(1)>")


@pytest.fixture
def a_row(synced_site):
    return rows("--store", synced_site.parent / "output", "--host", "Good")[6]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("h100 sxm", "GPUH100 80GB HBM3"),
        ("NVIDIA H100", "GPUH100This name covers several cards"),
        ("nvidia l4", "GPUL4Baseline"),
        ("tesla l4", "GPUL4Baseline"),
        ("step7 l4", "Step7 on L4level1/7"),
        ("h100 pcie step7", "Step7 on H100 PCIe"),
        ("l4 24 GB", "GPUL4Baseline"),
        ("h100 sxm5 baseline", "GPUH100 80GB HBM3"),
        ("h100 pcie compiled", "Timing fileBigH100 PCIe, compiled"),
        ("step7 on l4 compiled", "Step7 on L4level1/7"),
        ("level 2 step1", "Step1level2/1"),
        ("Big", "Timing fileBigH100 PCIe, eager, usable, example/repo, 2025-01-05"),
    ],
)
def test_the_search_takes_what_people_type(synced, query, first):
    expect(search(synced(), query).first).to_contain_text(first)


def test_the_search_does_not_choose_among_namesakes(synced):
    page = synced()
    results = search(page, "h100")
    page.keyboard.press("Enter")
    expect(results.first).to_be_focused()
    expect(results).to_contain_text(["SXM5 module", "PCIe card", "covers several cards"])
    expect(page.locator("#search-namesakes")).to_contain_text(
        "get_device_name", use_inner_text=True
    )


def test_the_search_does_not_choose_a_namesake_for_a_problem(synced):
    page = synced()
    results = search(page, "step7 h100")
    page.keyboard.press("Enter")
    expect(results.first).to_be_focused()
    expect(results).to_contain_text(["on H100 80GB HBM3", "on H100 PCIe", "on H100level1/7"])
    expect(page.locator("#search-namesakes")).to_be_visible()


def test_a_missing_gpu_is_not_taken_for_a_digest(synced, synced_site):
    digests = column("run_digest", "--store", synced_site.parent / "output")
    number = min(digest[7:11] for digest in digests if digest[7:11].isdecimal())
    page = synced()
    results = search(page, number)
    expect(page.locator("#search-missing a")).to_be_visible()
    expect(results).to_have_count(0)


@pytest.mark.parametrize(
    "written",
    [
        lambda row: row["run_digest"][:19] + "…",
        lambda row: row["run_digest"][7:15] + "..." + row["run_digest"][-4:],
        lambda row: row["external_id"],
        lambda row: row["comparison_key"],
    ],
    ids=["ellipsis", "both-ends", "external-id", "comparison-key"],
)
def test_each_name_of_a_run_finds_its_page(synced, a_row, written):
    page = synced()
    search(page, written(a_row)).filter(has_text="Good").click()
    expect(page.locator("main")).to_contain_text(a_row["run_digest"])


def test_the_run_that_was_looked_up_is_cited_with_the_whole_address(visit, top, site):
    stored = rows("--store", site.parent / "output", "--host", "Big", "--mode", "torch")
    runs = [row["run_digest"] for row in stored if row["problem"] == NAMES[5]]
    assert len(runs) > 1
    for digest in runs:
        page = visit(top)
        search(page, digest).first.click()
        expect(page.locator("#citation")).to_contain_text(f"Page <{page.url}>. Run {digest}.")


def site_of(visit):
    run("backfill", "--all")
    run("site", "-o", "site")
    return visit(f"{Path('site').resolve().as_uri()}/")


def test_a_replaced_problems_name_gets_no_time_of_its_successor(visit, world):
    old, new = f"KernelBench/level1/{NAMES[5]}", "KernelBench/level1/5_Convolution.py"
    retimed = timed(LARGE, H100, 1.01).replace(NAMES[5], "5_Convolution.py")
    world(*RELEASES, {old: None, new: module(7), timing_path("Big"): retimed})
    first = search(site_of(visit), "step5 h100").first
    expect(first).to_contain_text("level1/5 is another problem now, no baseline")


def test_a_time_in_the_results_has_its_files_cautions(visit, world):
    world(*RELEASES, {timing_path("Hasty"): changed(timed(LARGE), num_trials=3)})
    expect(search(site_of(visit), "step5 l4").first).to_contain_text("(few_trials)")
