"""No page sets a figure or a badge where a visitor would read it wrongly."""

from support.command import run
from support.repository import COMPILED, timing_path
from support.site import Page, page_with, pages
from support.sources import fork, listing
from support.world import LARGE, timed


def l4_page(world, files):
    """The lead's L4 is the best eager one, and a fork has these files."""
    repo = world()
    fork(repo, "other", files)
    repo.commit({timing_path("Best"): timed(LARGE, factor=1.2)})
    listing("repo", "other")
    run("sync")
    run("site", "-o", "site")
    return page_with("site", "gpus", "NVIDIA L4 ·")


def ratios_of(page):
    return {round(float(word[:-1]), 1) for word in page.text.split() if word.endswith("×")}  # noqa: RUF001


def test_a_ratio_is_of_one_machine(world):
    eager, compiled = timed(LARGE, factor=1.01), timed(LARGE, factor=1.0)
    page = l4_page(world, {timing_path("Two"): eager, timing_path("Two", COMPILED): compiled})
    assert "those of Two, which is another machine" in page.text
    assert ratios_of(page) == {1.0}


def test_a_machine_without_eager_times_gives_no_ratio(world):
    page = l4_page(world, {timing_path("Two", COMPILED): timed(LARGE)})
    assert ratios_of(page) == set()
    assert "so there is no ratio" in page.text


def badge_links(page):
    return [
        named["href"]
        for tag, named in page.tags
        if tag == "a" and "badge" in named.get("class", "")
    ]


def test_a_files_badge_beside_a_timing_links_to_its_reason(synced_site):
    page = Page(synced_site / "problems/level1-7.html")
    (link,) = [link for link in badge_links(page) if link.endswith("#slower")]
    reason = Page(page.target(link))
    assert "slower" in reason.ids
    assert "over 1.25 times slower than" in reason.text


def test_no_badge_in_a_table_goes_unexplained(synced_site):
    listing_page = Page(synced_site / "files/index.html")
    for page in [*pages(synced_site, "problems"), *pages(synced_site, "gpus"), listing_page]:
        for table in page.path.read_text().split("<table")[1:]:
            assert '<span class="badge' not in table.partition("</table>")[0], page.path


def test_timings_of_unknown_version_are_not_called_other_code(synced_site):
    text = Page(synced_site / "problems/level1-1.html").text
    unknown, other_code = text.split("Unknown versions")[1].split("are of other code")
    assert "Rebased" in unknown
    assert "Rebased" not in other_code
