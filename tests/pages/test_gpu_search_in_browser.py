"""The site's search knows a GPU as `kbetl baseline` does."""

from contextlib import chdir

import pytest
from playwright.sync_api import expect
from support.command import run
from support.repository import COMPILED, module, timing_path
from support.world import H100, LARGE, NAMES, history, modules, timed

import etl
from etl.transform.gpu_names import chip_key, short_gpu
from etl.transform.gpu_table import all_cards

GPUS = {
    "A100-80GB": "NVIDIA A100-SXM4-40GB",
    "Sxm": "NVIDIA H100 80GB HBM3",
    "Pcie": H100,
    "Bare": "NVIDIA H100",
    "L4": "NVIDIA L4",
    "L40S": "NVIDIA L40S",
    "RTX4090_box": "NVIDIA GeForce RTX 4090",
    "Plain": "NVIDIA GeForce RTX 5090",
    "Cut": "NVIDIA GeForce RTX 5090 D v2",
    "RTX6000Ada": "NVIDIA RTX A6000",
    "T4": "Tesla T4",
    "MI300X": "AMD Instinct MI300X",
}
NEAR_MISSES = [
    *("RTX 6000", "rtx4090", "4090d", "RTX 4090 Ti", "RTX 4090 Mobile", "409", "5090", "5090 d"),
    *("RTX 4090 24GB", "RTX 4090 24 GB", "RTX 4090 48GB", "a100 80gb", "a100-40gb", "a800 sxm"),
    *("h100", "NVIDIA H100", "Tesla H100", "h100 sxm", "H100-SXM5-80GB", "h100 80gb", "h10"),
    *("nvidia t4", "geforce", "mi300", "rtx", "constructor"),
]
SEARCH = """async (query) => {
  document.querySelector("#search input").value = query;
  await search();
  const texts = (link) => [...link.children].map((part) => part.textContent);
  return {
    results: [...document.querySelectorAll("#search-results a")].map(texts),
    asks: !document.querySelector("#search-namesakes").hidden,
    lacks: !document.querySelector("#search-missing").hidden,
  };
}"""


@pytest.fixture(scope="module")
def folder(offline, tmp_path_factory):
    """Has the store and the site of a dozen GPUs. Some hosts are named after another card."""
    files = modules(LARGE) | {f"KernelBench/level2/{NAMES[n]}": module(n) for n in (1, 2, 12)}
    files["KernelBench/level3/20_MobileNetV2.py"] = module(20)
    for at, (host, gpu) in enumerate(GPUS.items()):
        files[timing_path(host)] = timed(LARGE, factor=2 + at / 8).replace("NVIDIA L4", gpu)
    files[timing_path("Sxm", COMPILED)] = timed(LARGE, H100).replace(H100, GPUS["Sxm"])
    folder = tmp_path_factory.mktemp("gpus")
    with chdir(folder):
        run("ingest", "--source", history(folder / "repo", files))
        run("site", "-o", "site")
    return folder


@pytest.fixture
def page(visit, folder):
    return visit(f"{(folder / 'site').as_uri()}/")


def test_the_search_and_the_command_agree_on_every_name(page, folder):
    pages = {short_gpu(gpu): chip_key(gpu) for gpu in GPUS.values()}
    names = [name for card in all_cards() for name in (card.name, *card.other_names)]
    with_vendor = [f"{card.vendor.upper()} {card.name}" for card in all_cards()]
    found = set()
    for name in (*names, *with_vendor, *GPUS.values(), *NEAR_MISSES):
        chips = set(map(chip_key, etl.baseline(name, store=folder / "output").models))
        shown = page.evaluate(SEARCH, name)
        gpus = {pages[gpu] for kind, gpu, _ in shown["results"] if kind == "GPU"}
        assert (gpus, shown["asks"], shown["lacks"]) == (chips, len(chips) > 1, not chips), name
        found |= gpus
    assert found == set(pages.values())


@pytest.mark.parametrize("form", ["level {} {} {}", "{2} l{0} {1}", "level{}/{} on {}"])
@pytest.mark.parametrize(
    ("gpu", "name"), [("4090", "RTX 4090"), ("l4", "L4"), ("a100 sxm4", "A100-SXM4-40GB")]
)
def test_a_level_and_a_number_put_their_problem_first(page, form, gpu, name):
    for level, number in [*((1, number) for number in NAMES), (2, 1), (2, 2), (2, 12)]:
        _, title, note = page.evaluate(SEARCH, form.format(level, number, gpu))["results"][0]
        assert title == f"Step{number} on {name}"
        assert note.startswith(f"level{level}/{number},")


@pytest.mark.parametrize(
    ("query", "heading"),
    [("RTX 4090 24GB", "RTX 4090"), ("h100 sxm compiled", "Sxm"), ("RTX4090_box", "box")],
)
def test_enter_opens_the_page_that_is_meant(page, query, heading):
    page.get_by_role("searchbox").fill(query)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text(heading)


@pytest.mark.parametrize("query", ["a100 80gb", "RTX 6000"])
def test_enter_does_not_open_a_host_that_is_named_after_a_missing_card(page, query):
    page.get_by_role("searchbox").fill(query)
    page.keyboard.press("Enter")
    expect(page.locator("#search-results a")).to_be_focused()
    expect(page.locator("#search-missing")).to_be_visible()


@pytest.mark.parametrize("query", ["RTX 4090 D", "4090 d step7", "step7 l40", "step7 a100 80gb"])
def test_a_missing_card_gets_nothing_of_a_similar_one(page, query):
    assert page.evaluate(SEARCH, query) == {"results": [], "asks": False, "lacks": True}


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("L4 19_Step19", "Step19 on L4"),
        ("NVIDIA L4 19", "Step19 on L4"),
        ("step7 compiled", "Step7"),
        ("a6000 compiled", "RTX A6000"),
        ("mobilenet v2 4090", "MobileNetV2 on RTX 4090"),
        ("step7 5090 d v2", "Step7 on RTX 5090 D v2"),
    ],
)
def test_each_word_goes_to_the_problem_the_gpu_or_the_mode(page, query, first):
    assert page.evaluate(SEARCH, query)["results"][0][1] == first


@pytest.mark.parametrize(("query", "kept"), [("NVIDIA GeForce RTX 4090", 1), ("RTX 4090 B", 0)])
def test_a_filter_takes_a_cards_whole_name(visit, folder, query, kept):
    page = visit(f"{(folder / 'site').as_uri()}/", "files/index.html")
    page.get_by_placeholder("Filter these rows").fill(query)
    expect(page.locator("tbody tr:visible")).to_have_count(kept)
