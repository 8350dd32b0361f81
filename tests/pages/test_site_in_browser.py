"""The site in Chromium, from disk and from a server's sub-path."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support.command import column, rows, run
from support.repository import timing_path
from support.site import pages
from support.world import H100, LARGE, NAMES, modules, timed

PHONE = {"width": 360, "height": 740}


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module", params=["file", "http"])
def top(request, site):
    """The address of the site's top. The server outlives a test's pages, which may be loading."""
    if request.param == "file":
        yield f"{site.as_uri()}/"
        return
    handler = partial(QuietHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/site/"
        server.shutdown()


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test on any error, dialog or request that leaves the site."""
    faults, contexts = [], []

    def open_page(top, address="index.html", **options):
        def keep_inside(route):
            if route.request.url.startswith(top):
                route.continue_()
            else:
                faults.append(route.request.url)
                route.abort()

        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.route("**/*", keep_inside)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(top + address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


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
        ("100", "GPUA100"),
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
    page.get_by_role("searchbox").first.fill("step1")
    page.keyboard.press("Enter")
    expect(page.locator("#search-results a").first).to_be_visible()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Step10")


def test_a_baseline_is_downloaded_in_two_clicks(visit, top, site):
    run("baseline", H100, "-o", "expected.json", "--store", site.parent / "output")
    page = visit(top)
    page.get_by_role("link", name="H100 PCIe", exact=True).click()
    with page.expect_download(timeout=5000) as download:
        page.get_by_role("link", name="Download the baseline").click()
    assert download.value.suggested_filename == "baseline_time_torch.json"
    assert download.value.path().read_bytes() == Path("expected.json").read_bytes()


@pytest.fixture
def table_page(visit, top):
    page = visit(top, "files/index.html")
    page.get_by_role("link", name="Early").click()
    return page


def test_a_table_sorts_by_time_and_not_by_text(table_page, site):
    stored = rows("--store", site.parent / "output", "--host", "Early")
    means = sorted(int(row["mean_ns"]) for row in stored)
    for expected in (means, means[::-1]):
        table_page.get_by_role("button", name="Mean").click()
        cells = table_page.locator("tbody td:nth-child(3)").all()
        assert [int(cell.get_attribute("data-sort")) for cell in cells] == expected


def test_a_table_filters(table_page):
    table_page.get_by_placeholder("Filter these rows").fill("STEP24")
    expect(table_page.locator("tbody tr:visible a")).to_have_text([f"level1/{NAMES[24][:-3]}"])


def test_a_citation_is_copied(visit, top, site):
    address = pages(site, "measurements")[0].path.relative_to(site).as_posix()
    page = visit(top, address, permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").last.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith("KernelBench level1/")


def test_a_measurement_is_reached_without_scripts(visit, top):
    page = visit(top, java_script_enabled=False)
    expect(page.get_by_role("searchbox")).to_have_count(0)
    page.get_by_role("link", name="5 Step5", exact=True).click()
    page.locator("tbody a").first.click()
    expect(page.locator("main")).to_contain_text("Run digest")


@pytest.mark.parametrize("built", ["site", "hostile_site", "synced_site"])
def test_no_kind_of_page_is_wider_than_a_phone(visit, request, built):
    site = request.getfixturevalue(built)
    page = visit(f"{site.as_uri()}/", viewport=PHONE)
    kinds = "gpus", "files", "problems", "measurements", "compare", "about"
    for each in [site / "index.html", *(p.path for k in kinds for p in pages(site, k)[:4])]:
        page.goto(each.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], each


def test_dark_mode_has_its_own_colours(visit, site):
    colours = "getComputedStyle(document.body).backgroundColor"
    light, dark = (visit(f"{site.as_uri()}/", color_scheme=name) for name in ("light", "dark"))
    assert light.evaluate(colours) != dark.evaluate(colours)


def test_strangers_names_stay_text_in_the_search(visit, hostile_site):
    results = search(visit(f"{hostile_site.as_uri()}/"), "onerror")
    expect(results).to_have_count(3)
    expect(results.first).to_contain_text("<img src=x onerror=alert(1)>")


@pytest.fixture
def synced(visit, synced_site):
    """Opens a page of the synced site."""
    return partial(visit, f"{synced_site.as_uri()}/")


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
        ("level 2 step1", "Step1level2/1"),
        ("Big", "Timing fileBigeager, usable, example/repo, 2025-01-05"),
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


def test_the_address_for_curl_is_whole(visit, top):
    page = visit(top)
    page.get_by_role("link", name="H100 PCIe", exact=True).click()
    expect(page.locator("pre", has_text="curl")).to_contain_text(f"curl -fLO {top}baselines/best/")


def test_the_comparison_shows_and_sorts_times_relative_to_a_gpu(synced):
    page = synced("compare/index.html")
    page.get_by_label("Show times relative to").select_option(label="H100 PCIe")
    page.locator("th").get_by_text("L4", exact=True).click()
    headings = page.locator("th").all_text_contents()

    def ratios(gpu):
        texts = page.locator(f"tbody td:nth-child({headings.index(gpu) + 1}) a").all_text_contents()
        return [float(text[:-1]) for text in texts if text]

    assert set(ratios("H100 PCIe")) == {1}
    assert ratios("L4") == sorted(ratios("L4"))
    assert 6 < ratios("L4")[-2] < 7.5


def test_a_filter_for_the_l4_leaves_out_the_l40s(synced):
    page = synced("files/index.html")
    page.get_by_placeholder("Filter these rows").fill("L4")
    expect(page.locator("tbody tr:visible td:nth-child(3)")).to_have_text(["L4"] * 3)


def test_a_filter_still_filters_after_back(table_page):
    table_page.get_by_placeholder("Filter these rows").fill("step24")
    table_page.locator("tbody tr:visible a").click()
    table_page.go_back()
    expect(table_page.get_by_placeholder("Filter these rows")).to_have_value("step24")
    expect(table_page.locator("tbody tr:visible")).to_have_count(1)


PHONE_FAULTS = """() => {
  const faults = [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    const parent = text.parentElement;
    if (!text.data.trim()) continue;
    if (parent.closest("td") && !parent.checkVisibility()) faults.push(`hidden: ${text.data}`);
    if (parseFloat(getComputedStyle(parent).fontSize) < 11) faults.push(`small: ${text.data}`);
    if (parent.closest("pre, code")) continue;
    for (const word of text.data.matchAll(/[A-Za-z0-9]+/g)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const lines = new Set([...range.getClientRects()].map((box) => box.top));
      if (lines.size > 1) faults.push(`broken: ${word[0]}`);
    }
  }
  return faults;
}"""


def test_on_a_phone_nothing_is_hidden_tiny_or_broken(synced, synced_site):
    page = synced(viewport=PHONE)
    kinds = "gpus", "files", "compare"
    chosen = [each.path for kind in kinds for each in pages(synced_site, kind)]
    for path in (synced_site / "index.html", synced_site / "problems/level1-5.html", *chosen):
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        assert page.evaluate(PHONE_FAULTS) == [], path
