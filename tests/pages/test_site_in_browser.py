"""The site's tables, downloads and layout, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.command import rows, run
from support.repository import timing_path
from support.site import page_of_digest, pages
from support.world import H100, LARGE, NAMES, modules, timed

PHONE = {"width": 360, "height": 740}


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


def test_a_citations_link_names_its_run_even_if_that_is_the_only_one(visit, top, site):
    row = rows("--store", site.parent / "output", "--host", "Early")[0]
    address = page_of_digest(site, row["run_digest"]).path.relative_to(site)
    link = f"<{top}{address}#run={row['run_digest'].removeprefix('sha256:')}>"
    expect(visit(top, str(address)).locator("#citation")).to_contain_text(link)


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


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        ("level 2", ["level2/1", "level2/2"]),
        ("level 1 2", ["level1/2"]),
        ("l2 1", ["level2/1"]),
        ("2", ["level1/2", "level2/2"]),
        ("19_Step19.py", ["level1/19"]),
        ("step1", ["level1/1", "level2/1"]),
    ],
)
def test_a_filter_takes_a_number_as_a_whole_word(synced, query, kept):
    page = synced("compare/index.html")
    page.get_by_placeholder("Filter these rows").fill(query)
    expect(page.locator("tbody tr:visible .problem .quiet")).to_have_text(kept)


def test_a_filter_still_filters_after_back(table_page):
    table_page.get_by_placeholder("Filter these rows").fill("step24")
    table_page.locator("tbody tr:visible a").click()
    table_page.go_back()
    expect(table_page.get_by_placeholder("Filter these rows")).to_have_value("step24")
    expect(table_page.locator("tbody tr:visible")).to_have_count(1)


@pytest.mark.parametrize("anchor", ["", "#main"])
def test_a_table_is_still_sorted_after_back(table_page, anchor):
    links = table_page.locator("tbody a")
    table_page.get_by_role("button", name="Mean").dblclick()
    slowest_first = links.all_text_contents()
    if anchor:
        table_page.goto(table_page.url + anchor)
    links.first.click()
    table_page.go_back()
    expect(table_page.locator("[aria-sort=descending]")).to_have_text("Mean")
    expect(links).to_have_text(slowest_first)


def test_the_comparison_is_still_sorted_by_relative_times_after_back(synced):
    page = synced("compare/index.html")
    page.get_by_label("Show times relative to").select_option(label="H100 PCIe")
    page.locator("th").get_by_text("L4", exact=True).click()
    before = page.locator("tbody tr").all_text_contents()
    page.locator("tbody a").first.click()
    page.go_back()
    expect(page.locator("tbody tr")).to_have_text(before)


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


def test_on_a_phone_an_axis_of_two_labels_shows_both(visit, world):
    fast, slow = timed(LARGE, H100, 4.6), timed(LARGE, factor=3.9)
    world(modules(LARGE), {timing_path("Fast"): fast, timing_path("Slow"): slow})
    run("ingest")
    run("site", "-o", "site")
    page = visit(f"{Path('site').resolve().as_uri()}/", "problems/level1-1.html", viewport=PHONE)
    expect(page.locator(".ticks").first.locator("text:visible")).to_have_text(["50 ms", "100 ms"])


def test_on_a_phone_no_column_shows_through_the_comparisons_first(synced):
    page = synced("compare/index.html", viewport=PHONE)
    corner = page.locator("th").first
    at_rest = corner.screenshot()
    page.locator(".scroll").evaluate("(box) => (box.scrollLeft = 100)")
    assert page.locator(".scroll").evaluate("(box) => box.scrollLeft") == 100
    assert corner.screenshot() == at_rest
