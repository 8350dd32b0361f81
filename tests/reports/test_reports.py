import csv
import io
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support.command import run
from support.repository import entry, module, timing_path, timings, write_files

import etl

NAME = "=<img src=x onerror=alert(1)> [a](b) *c* `d` | $e$ @f www.g.h \x1b[31m\n# i"
SHOWN = NAME.replace("\x1b", "\\x1b").replace("\n", "\\n")


@pytest.fixture
def hostile(tmp_path):
    problems = [f"level1/{NAME}.py", f"level1/2_{'Long' * 50}.py"]
    for folder, values in (("a", (1.0, 1.0)), ("b", (entry(2.0), {"error": NAME}))):
        files = {f"KernelBench/{path}": module() for path in problems}
        write_files(
            tmp_path / folder, files | {timing_path(NAME): timings(*values, problems=problems)}
        )
    return "diff", "a", "b", "--format"


def test_text_wraps_at_80_columns_but_in_no_path_and_cannot_steer_a_terminal(hostile):
    lines = run(*hostile, "text").stdout.splitlines()
    assert [line.strip() for line in lines if len(line) > 80] == [
        f"level1/2_{'Long' * 50}.py",
        f"level1/{SHOWN}.py",
    ]
    assert all(line.isprintable() and not line.startswith("#") for line in lines)


def test_names_stay_text_in_markdown(hostile):
    markdown = run(*hostile, "markdown").stdout
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close"}
    cells = {child.content.replace("\u200b", "") for child in inline}
    assert f"{SHOWN}/torch level1/{SHOWN}.py" in cells
    assert not re.search(r"@f|www\.g", markdown)


def test_names_stay_text_in_csv(hostile):
    (first, _) = csv.DictReader(io.StringIO(run(*hostile, "csv").stdout))
    assert (first["host"], first["verdict"], first["ratio"]) == (f"'{NAME}", "slower", "2.0")


def test_html_is_self_contained_and_escaped(hostile):
    page = run(*hostile, "html").stdout
    assert "<img src=x" not in page
    assert "&lt;img src=x" in page
    assert [link[:18] for link in re.findall(r'(?:src|href)="([^"]*)', page)] == [
        "data:image/svg+xml"
    ] * 2


def test_any_hosts_name_can_be_drawn_in_a_plot(tmp_path):
    paths = [timing_path("_$\\frac{$"), timing_path("機械")]
    write_files(tmp_path, {paths[0]: timings(), paths[1]: timings(2.0, 4.0, 6.0)})
    done = run("compare", *(tmp_path / path for path in paths), "--format", "html")
    assert done.stdout.count("data:image/svg+xml") == 2
    assert done.stderr == ""


def test_markdown_stays_under_a_mib_and_counts_what_it_leaves_out(tmp_path):
    problems = [f"level1/{number}_{'x' * 200}.py" for number in range(6000)]
    for folder, mean in (("a", 1.0), ("b", 2.0)):
        write_files(
            tmp_path / folder, {timing_path("H"): timings(*[mean] * 6000, problems=problems)}
        )
    markdown = etl.diff("a", "b").render("markdown", everything=True)
    assert 2**19 < len(markdown.encode()) < 2**20
    (hidden,) = re.findall(r"and ([\d,]+) more", markdown)
    assert markdown.count("xxx.py") + int(hidden.replace(",", "")) == 6000


def test_html_opens_in_chromium_with_both_plots_drawn(tmp_path):
    browser = shutil.which("chromium") or pytest.skip("chromium is not installed")
    run("diff", "v1", "v2", "--source", "sample", "--format", "html", "-o", "report.html")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        *["--no-sandbox"] * (os.geteuid() == 0),
        *(f"--user-data-dir={tmp_path / 'profile'}", "--window-size=1100,900"),
    ]
    shot = [
        browser,
        *flags,
        "--screenshot=page.png",
        "--dump-dom",
        Path("report.html").resolve().as_uri(),
    ]
    page = subprocess.run(
        shot, capture_output=True, encoding="utf-8", timeout=120, check=True
    ).stdout
    assert "1.34x slower, from 2.10 ms to 2.81 ms" in page

    from matplotlib.image import imread

    pixels = imread("page.png")[:, :, :3]
    orange = (
        (pixels[:, :, 0] > 0.8) & (abs(pixels[:, :, 1] - 0.42) < 0.12) & (pixels[:, :, 2] < 0.3)
    )
    assert orange[:, :550].any(), "no slower point in the left plot"
    assert orange[:, 550:].any(), "no slower bar in the right plot"


@pytest.mark.parametrize(
    "command",
    [
        "diff v1 v2",
        "compare Example_Large Example_Large/torch-compile-inductor",
        "check Example_Large",
        "score sample --level 1",
    ],
)
def test_json_is_short_for_format_json(command):
    arguments = *command.split(), "--source", "sample"
    assert run(*arguments, "--json").stdout == run(*arguments, "--format", "json").stdout
    assert "Give only one" in run(*arguments, "--json", "--format", "csv", code=2).stderr
