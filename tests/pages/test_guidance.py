"""What the pages say to lead a visitor to the right file and the right number."""

import json
import re
from pathlib import Path

import pytest
from support.command import advice, answer, refusal, run
from support.repository import module, timing_path, write_files
from support.site import CAVEAT, Page, page_with, pages
from support.sources import fork, listing
from support.world import A100, H100, H100_SXM, L4, LARGE, NAMES, RELEASES, first, timed, with_meta

from etl.core.packaged import packaged
from etl.pages.chart import choose_axis


def gpu_page(site, name):
    (page,) = [each for each in pages(site, "gpus") if each.text.startswith(f"{name} ·")]
    return page


def file_pages(site, host):
    return [page for page in pages(site, "files") if page.text.startswith(f"{host},")]


def problem_page(site, number):
    return Page(site / "problems" / f"level1-{number}.html")


def test_namesakes_link_to_each_other_and_say_which_is_which(synced_site):
    page = gpu_page(synced_site, "NVIDIA H100")
    assert set(page.linked("gpus/")) == {gpu_page(synced_site, n).path for n in (H100, H100_SXM)}
    for said in ("covers several cards", "The SXM5 module", "torch.cuda.get_device_name()"):
        assert said in page.text


def test_a_files_page_has_its_cautions(synced_site):
    (page,) = file_pages(synced_site, "Slow")
    assert CAVEAT in page.text
    assert "over 1.25 times slower than" in page.text


def test_a_file_that_is_not_the_best_says_so(synced_site):
    assert "Another file is the best baseline of the L4" in file_pages(synced_site, "Slow")[0].text


def test_a_card_a_gpus_page_and_a_files_page_say_who_agrees(synced_site):
    best = answer("baseline", "L4", "--store", synced_site.parent / "output")["best"]
    shown = Page(synced_site / "index.html"), gpu_page(synced_site, L4)
    assert "agree with it" in best["agreement"]
    for page in (*shown, *file_pages(synced_site, best["host"])):
        assert best["agreement"] in page.text


def test_a_card_has_its_cautions(synced_site):
    assert "partial The file covers only" in Page(synced_site / "index.html").text


@pytest.mark.parametrize("said", ["knows no GPU named 'Mystery Card'", "The written file lacks"])
def test_the_commands_warnings_stand_wherever_a_file_is_offered(synced_site, said):
    shown = Page(synced_site / "index.html"), gpu_page(synced_site, "Mystery Card")
    assert all(said in page.text for page in (*shown, *file_pages(synced_site, "Odd")))


@pytest.fixture
def restated(world):
    world()
    write_files(Path(), {"mine/baseline_time_torch.json": timed(LARGE, factor=0.5)})
    run("ingest", "--file", "mine")
    run("ingest", "--file", "mine", "--precision", "bf16")
    return run("site", "-o", "site", "--own")


def test_a_file_that_must_not_be_used_has_no_download(restated):
    assert page_with("site", "files", "Do not use this file").linked("baselines/") == []
    assert page_with("site", "files", "This file is usable").linked("baselines/")


def test_the_build_warns_of_a_file_that_is_stored_with_other_options(restated):
    (command,) = advice(restated.stderr)
    run(*command, "--yes")
    assert run("site", "-o", "site", "--own").stderr == ""
    assert "This file is usable" in page_with("site", "files", "Timing file mine").text


def test_the_best_files_address_stays_when_a_better_file_comes(world):
    repo = world()
    run("ingest")
    run("site", "-o", "site")
    (download,) = Page("site/index.html").linked("baselines/")
    repo.commit({timing_path("Big"): timed(LARGE, H100, 1.1)})
    run("backfill", "--all")
    run("site", "-o", "site")
    run("baseline", H100, "-o", "best.json")
    assert download.read_bytes() == Path("best.json").read_bytes()


def test_each_mode_has_an_address_for_its_best_file(synced_site):
    store = "--store", synced_site.parent / "output"
    run("baseline", H100, "--mode", "inductor", "-o", "best.json", *store)
    (download,) = set(gpu_page(synced_site, H100).linked("torch_compile_inductor.json"))
    assert download.read_bytes() == Path("best.json").read_bytes()


def test_a_gpus_page_says_how_to_give_the_file_to_upstreams_script(synced_site):
    assert "baseline_file=baseline_time_torch.json" in gpu_page(synced_site, L4).text


def test_a_shard_is_not_offered(synced_site):
    assert "torch-level1" not in gpu_page(synced_site, H100_SXM).text
    shard = page_with(synced_site, "files", "Timing file Sxm torch-level1")
    assert shard.linked("baselines/") == []
    assert "only repeats a part" in shard.text


def test_a_file_to_which_a_fork_added_a_level_is_still_the_best(world):
    repo = world()
    added = {f"KernelBench/level2/{NAMES[n]}": module(LARGE[n]) for n in (1, 2, 3)}
    both = json.loads(timed(LARGE, H100))
    both["level2"] = json.loads(timed(first(3), H100, 2))["level1"]
    fork(repo, "one", added, {timing_path("Big"): json.dumps(both)})
    listing("repo", "one")
    run("sync")
    run("site", "-o", "site")
    run("baseline", H100, "-o", "best.json")
    (download,) = Page("site/index.html").linked("baselines/")
    assert download.read_bytes() == Path("best.json").read_bytes()


def test_a_gpu_without_a_baseline_has_the_reason_and_the_steps(synced_site):
    text = gpu_page(synced_site, A100).text
    assert re.search(r"Its best eager file, \w+, is (outdated|unreliable)\. \w", text)
    assert "kbetl measure my-host" in text
    assert 'repo = "YOU/KernelBench"' in text


def test_the_site_says_what_kbetl_is_and_what_to_do_about_a_missing_gpu(synced_site):
    (about,) = set(Page(synced_site / "index.html").linked("#your-gpu"))
    assert "kbetl is the command-line tool" in Page(about).text
    assert "kbetl measure my-host" in Page(about).text


def test_the_site_offers_the_timing_script(synced_site):
    (script,) = Page(synced_site / "about/index.html").linked("kbetl_measure.py")
    assert script.read_bytes() == packaged("measuring/kbetl_measure.py").read_bytes()


def test_a_gpus_page_lists_eager_compiled_and_their_ratio(synced_site):
    text = gpu_page(synced_site, H100).text
    assert re.search(r"level1/5 Step5 [\d.]+ ms [\d.]+ ms 1\.12.", text)


def test_a_problems_page_marks_the_timing_to_use_and_those_not_to(synced_site):
    text = problem_page(synced_site, 5).text
    assert re.search("stalled noisy[a-z ]* L4 eager Good", text)
    assert re.search("caveat[a-z ]* slower L4 eager Slow", text)
    assert len(re.findall(r"recommended[a-z ]* L4 eager", text)) == 1


def test_the_dots_fill_the_chart(synced_site):
    tags = problem_page(synced_site, 8).tags
    places = [float(at["cx"].rstrip("%")) for tag, at in tags if tag == "circle"]
    assert max(places) - min(places) > 80


@pytest.mark.parametrize("times", [[2, 11], [2, 25], [100, 200]])
def test_an_axis_fits_its_times(times):
    axis = choose_axis(times)
    assert axis.place(times[1]) - axis.place(times[0]) > 70


def test_the_chart_counts_outputs_and_a_constant_problem_says_so(clone):
    run("ingest", "--source", clone, "--host", "H100_Modal", "--mode", "torch")
    run("site", "-o", "site")
    assert "H100 80GB HBM3 least time 3.82 ms" in Page("site/problems/level1-23.html").text
    assert "returns zeros" in Page("site/problems/level2-80.html").text


def test_older_versions_are_linked_from_the_top_and_say_what_changed_and_when(synced_site):
    page = problem_page(synced_site, 5)
    assert page.text.index("1 other version") < page.text.index("Today's version")
    assert "Since this version: input sizes changed. First timed on 2025-01-02, at" in page.text


def test_a_number_that_another_problem_had_says_so(synced_site):
    assert "was once another problem: Product reduction" in problem_page(synced_site, 26).text
    assert "another problem" not in problem_page(synced_site, 5).text


def test_a_removed_problem_keeps_its_page_and_its_code(synced_site):
    text = problem_page(synced_site, 25).text
    assert "This problem is not among today's." in text
    assert "rows = 16" in text


def test_a_timing_of_an_unknown_version_stands_apart(synced_site):
    unknown = problem_page(synced_site, 1).text.split("Unknown versions")[1]
    assert "unverified L4 eager Rebased" in unknown


def test_a_doubted_timing_is_neither_charted_nor_recommended(synced_site):
    current, others = problem_page(synced_site, 2).text.split("Timings that may not hold")
    assert ("Wrong" in current, "doubted" in others) == (False, True)


def test_a_replaced_file_links_to_its_successor(synced_site):
    replaced = page_with(synced_site, "files", "Timing file Big eager", "was replaced by")
    (successor,) = set(replaced.linked("files/big-"))
    assert "2025-01-05" in Page(successor).text


def test_the_command_on_a_files_page_gives_its_verdict(synced_site):
    for page in pages(synced_site, "files"):
        for label in re.findall(r"holds the file: kbetl check (\S+)", page.text):
            (file,) = answer("check", label, "--store", synced_site.parent / "output")["files"]
            assert f"This file is {file['verdict']} {file['reason']}" in page.text


def test_a_baseline_of_the_sample_says_that_it_is_made_up():
    run("ingest", "--source", "sample")
    run("site", "-o", "site")
    download = Page("site/index.html").linked("baselines/")[0]
    assert "made up" in json.loads(download.read_text())["kbetl"]["notice"]


def test_the_compiled_baseline_is_on_the_card_and_the_gpus_page(synced_site):
    for page in Page(synced_site / "index.html"), gpu_page(synced_site, H100):
        assert "baseline_time_torch_compile_inductor.json" in [
            each.name for each in page.linked("baselines/best/")
        ]
        assert "under torch.compile" in page.text


def test_a_gpu_without_a_compiled_baseline_says_how_to_time_one(synced_site):
    assert "kbetl measure my-host --compile default" in gpu_page(synced_site, L4).text


def test_a_files_page_shows_its_setup(world):
    world(*RELEASES, {timing_path("Told"): with_meta(timed(LARGE), torch_version="2.9.1")})
    run("ingest")
    run("site", "-o", "site")
    assert "Setup Stated: PyTorch 2.9.1." in file_pages(Path("site"), "Told")[0].text


@pytest.mark.parametrize("url", [None, "https://example.invalid/me/kbetl"])
def test_the_site_says_how_to_get_kbetl(url):
    run("ingest", "--source", "sample")
    run("site", "-o", "site", *(["--kbetl-url", url] if url else []))
    assert f"git clone {url or 'REPOSITORY'} kbetl" in Page("site/about/index.html").text


def test_a_script_is_no_address_of_kbetl():
    assert "web address" in refusal("site", "-o", "site", "--kbetl-url", "javascript:0", code=2)


def test_a_gpu_with_compiled_timings_alone_has_its_page():
    run("ingest", "--source", "sample")
    run("site", "-o", "site", "--mode", "inductor")
    texts = [path.read_text() for path in Path("site/gpus").glob("*.html")]
    assert any("Only other modes than eager" in text for text in texts)
