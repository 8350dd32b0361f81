"""The site in Chromium, from disk and from a server's sub-path."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support.command import rows, run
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


@pytest.mark.parametrize("built", ["site", "hostile_site"])
def test_no_kind_of_page_is_wider_than_a_phone(visit, request, built):
    site = request.getfixturevalue(built)
    page = visit(f"{site.as_uri()}/", viewport=PHONE)
    kinds = "gpus", "files", "problems", "measurements"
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
