"""The table of several runs, levels and samples, in every format."""

import csv
import io
import json
import shutil
import subprocess
from itertools import combinations
from pathlib import Path
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.command import answer, prose, run
from support.repository import timing_path, write_files
from support.runs import means, result, sped_up, write_run
from support.world import H100, L4, LARGE, changed, history, modules, timed

from etl.core.models import Result
from etl.scoring.citation import Citation
from etl.scoring.lines import Baseline, BaselineTiming
from etl.scoring.table import Settings, table_line, tally


@pytest.fixture
def two_levels(world):
    level1 = modules(LARGE)
    level2 = {path.replace("level1", "level2"): code for path, code in level1.items()}
    entries = json.loads(timed(LARGE, H100))["level1"]
    world(level1 | level2, {timing_path("Big"): json.dumps({"level1": entries, "level2": entries})})
    half = dict(list(sped_up(0.5).items())[:12])
    return write_run("runs/m_l1", sped_up(1.1), None), write_run("runs/m_level2", half, None)


def test_the_levels_of_a_run_are_pooled(two_levels):
    table = answer("score", *two_levels)["table"]
    assert [(line["name"], line["level"], line["correct"]) for line in table] == [
        ("m", 1, 24),
        ("m", 2, 12),
        ("m", None, 36),
    ]
    assert table[-1]["fast_p"]["1.0"] == 24 / 48
    assert table[-1]["geomean"] == pytest.approx((1.1**24 * 0.5**12) ** (1 / 36))
    assert table[-1]["median"] == pytest.approx(1.1)


def test_out_of_attempted_changes_the_denominator(two_levels):
    table = answer("score", *two_levels, "--out-of", "attempted")["table"]
    assert [line["problems"] for line in table] == [24, 12, 36]
    assert table[-1]["fast_p"]["1.0"] == 24 / 36


def test_a_pooled_line_adds_up_the_ranges_of_its_levels(two_levels):
    slow = json.loads(changed(timed(LARGE, H100), factor=3))["level1"]
    write_files(
        Path(), {"slow/baseline_time_torch.json": json.dumps({"level1": slow, "level2": slow})}
    )
    run("ingest", "--file", "slow")
    table = answer("score", *two_levels)["table"]
    assert [line["fast_1_range"] for line in table] == [[1, 1], [0, 0.5], [0.5, 0.75]]
    assert [line["firm"] for line in table] == [None] * 3


def test_a_given_name_pools_other_folders(two_levels):
    other = write_run("other", sped_up(1.1), "level: 2\n")
    table = answer("score", f"ours={two_levels[0]}", f"ours={other}")["table"]
    assert [(line["name"], line["level"]) for line in table][-1] == ("ours", None)


def test_a_path_with_an_equals_sign_is_taken_whole(two_levels):
    assert answer("score", write_run("lr=3", sped_up(1.1)))["runs"][0]["name"] == "lr=3"


def test_two_runs_of_one_name_and_level_are_not_pooled(two_levels):
    again = write_run("again/m_l1", sped_up(1.1), None)
    assert [line["level"] for line in answer("score", two_levels[0], again)["table"]] == [1, 1]


def test_a_folder_without_results_is_skipped_and_named(two_levels):
    Path("runs/logs").mkdir()
    assert "no results in them: runs/logs." in prose("score", *two_levels, "runs/logs")


@pytest.mark.parametrize("form", ["text", "latex"])
def test_a_refused_run_stops_no_other(two_levels, form):
    wrong = write_run("runs/wrong", sped_up(1.1, gpu=L4))
    done = run("score", wrong, *two_levels, "--baseline", "Big", "--format", form, code=3)
    assert "all" in done.stdout.split()
    assert "runs/wrong" in done.stderr
    assert f"the kernels on {L4}" in " ".join((done.stdout + done.stderr).split())


def test_csv_has_the_tables_figures_as_numbers(two_levels):
    text = run("score", *two_levels, "--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(row["level"], row["fast_1"]) for row in rows] == [
        ("1", "1.0"),
        ("2", "0.0"),
        ("", "0.5"),
    ]


def test_html_has_one_plot_for_all_runs(two_levels):
    other = write_run("<b>other", sped_up(0.9))
    page = run("score", *two_levels, other, "--format", "html").stdout
    assert page.count("data:image/svg+xml") == 1
    assert "<b>other" not in page


HOSTILE_NAME = r"[a]_&%$#{}~^\input é 模型"


def test_latex_escapes_names(two_levels):
    table = run("score", f"{HOSTILE_NAME}={two_levels[0]}", "--format", "latex").stdout
    table = table.replace(r"\allowbreak{}", "")
    assert r"{[}a]\_\&\%\$\#\{\}\textasciitilde{}\textasciicircum{}\textbackslash{}input" in table


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize(
    ("name", "options", "packages"),
    [
        (HOSTILE_NAME, ["--k", "1"], "booktabs"),
        ("deepseek_v4_pro_leaderboard_" * 4, ["--k", "1"], "booktabs"),
        ("GEMMA4_MWM_QWEN_CODER", ["--all"], "booktabs"),
        ("a", ["--all", "--k", "1,2,3"], "booktabs,graphicx"),
    ],
    ids=["hostile", "long", "wide", "too many columns"],
)
def test_latex_compiles_and_fits_the_page(two_levels, name, options, packages):
    named = [f"{name}={folder}" for folder in two_levels]
    run("score", *named, *options, "--format", "latex", "-o", "table.tex")
    preamble = rf"\documentclass{{article}}\usepackage{{{packages}}}"
    Path("paper.tex").write_text(preamble + r"\begin{document}\input{table}\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout


def latex(*arguments, code=0):
    return run("score", *arguments, "--format", "latex", code=code).stdout


def test_latex_is_one_table_whose_lesser_columns_need_all(two_levels):
    brief, whole = latex(*two_levels, "--k", "1"), latex(*two_levels, "--k", "1", "--all")
    assert [text.count(r"\begin{tabular}") for text in (brief, whole)] == [1, 1]
    assert [f"& {name} " in brief for name in ("problems", "compiled", "median")] == [False] * 3
    assert [f"& {name} " in whole for name in ("problems", "compiled", "median")] == [True] * 3


def test_the_latex_note_counts_suspect_unscored_and_refused(world):
    world()
    results = sped_up(0.9) | dict(list(sped_up(500).items())[3:6]) | {9: [result(1, L4)]}
    note = latex(write_run("a", results), write_run("b", sped_up(1, gpu=L4)), code=3)
    assert "a: 3 wins are suspect" in note
    assert "1 correct kernel is unscored" in note
    assert "1 run was refused" in note


def test_the_latex_note_advises_no_flag(three_samples):
    assert "--" not in latex(three_samples, "--ran-on", "c3")


def test_the_opening_compares_runs_on_the_levels_that_they_share(two_levels):
    half = sped_up(0.9) | dict(list(sped_up(1.1).items())[:18])
    runs = [write_run("b_l1", half, None), write_run("c_l1", sped_up(1.1), None)]
    opening = prose("score", *runs, write_run("c_l2", sped_up(0.9), None))
    assert opening.startswith("The runs are compared on level1, which all have. c has the highest")


def test_runs_that_share_no_level_are_not_ranked(two_levels):
    runs = [write_run(name, sped_up(1.1), None) for name in ("b_l1", "c_l2")]
    assert prose("score", *runs).startswith("The runs share no level")


def test_the_opening_names_a_tie(world):
    world()
    runs = [write_run(name, sped_up(1.1)) for name in "ab"]
    assert "The fast_1 of b is as high." in prose("score", *runs)


@pytest.fixture
def three_samples(world):
    world()
    results = {
        number: [result(None), result(time / 1.1, sample_id=1), result(time * 2, sample_id=2)]
        for number, time in means().items()
    }
    return write_run("a", results)


def test_the_report_says_which_sample_it_scored(three_samples):
    assert "scored sample 0 of 3" in prose("score", three_samples)


def test_pass_at_k_uses_every_sample(three_samples):
    (line,) = answer("score", three_samples, "--k", "1,2")["table"]
    assert line["pass_at"] == pytest.approx({"1": 2 / 3, "2": 1})
    assert line["fast_p_at"]["2"]["1.0"] == pytest.approx(2 / 3)


def test_one_more_sample_of_one_problem_lowers_nothing(world):
    world()
    results = sped_up(1.1)
    results[1].append(results[1][0] | {"sample_id": 1})
    score = answer("score", write_run("a", results), "--k", "1,2")
    assert score["table"][0]["pass_at"] == {"1": 1, "2": 1}
    assert any("counts of samples" in warning for warning in score["warnings"])


@pytest.fixture
def impossible_second_samples(world):
    """Three second samples are 500 times as fast, and one is a sound win."""
    world()
    speedups = {4: 500, 5: 500, 6: 500, 7: 1.3}
    results = {
        number: [result(time / 0.9), result(time / speedups.get(number, 0.9), sample_id=1)]
        for number, time in means().items()
    }
    return write_run("a", results)


def test_the_firm_share_stands_beside_fast_1_at_k(impossible_second_samples):
    said = "fast_1@2 is 16.7%, or 4.2% with firm wins alone."
    assert said in prose("score", impossible_second_samples, "--k", "2")


def test_the_suspects_of_every_sample_are_named(impossible_second_samples):
    (baseline,) = answer("score", impossible_second_samples, "--k", "2")["runs"][0]["baselines"]
    named = [(each["number"], each["sample"]) for each in baseline["suspect"]]
    assert named == [(4, 1), (5, 1), (6, 1)]


def test_the_latex_note_says_where_another_samples_suspects_count(impossible_second_samples):
    note = latex(impossible_second_samples, "--k", "2")
    assert "3 kernels of other samples are suspect" in note
    assert "the geomean" not in note


def test_a_kernel_of_exactly_p_times_is_no_win_at_k(world):
    world()
    (line,) = answer("score", write_run("a", sped_up(1)), "--k", "1")["table"]
    assert line["fast_p_at"]["1"]["1.0"] == 0


def test_more_than_the_samples_cannot_be_drawn(three_samples):
    score = answer("score", three_samples, "--k", "5")
    assert score["table"][0]["pass_at"] == {"5": None}
    assert any("pass@5 cannot be estimated" in warning for warning in score["warnings"])


@st.composite
def runtimes_and_k(draw):
    problem = st.lists(st.sampled_from([None, 0.5, 2.0]), min_size=1, max_size=7)
    problems = draw(st.lists(problem, min_size=1, max_size=4))
    return problems, draw(st.integers(1, max(map(len, problems))))


@given(runtimes_and_k())
def test_pass_at_k_is_the_share_of_all_subsets(drawn):
    problems, k = drawn
    samples = {}
    for number, runtimes in enumerate(problems):
        for sample, runtime in enumerate(runtimes):
            samples.setdefault(sample, {})[number] = Result(runtime is not None, runtime)
    references = [BaselineTiming(None, number, mean=1.0) for number in range(len(problems))]
    citation = Citation("b", "b", None, None, None, "file")
    settings = Settings([1.0], [k], "all")
    counted = tally(samples, 0, Baseline(citation, references, None, None, None, None), settings)
    line = table_line("a", 1, "b", [counted], settings)

    def share(is_good):
        return mean(mean(map(is_good, combinations(each, min(k, len(each))))) for each in problems)

    assert line["pass_at"][str(k)] == pytest.approx(share(any))
    assert line["fast_p_at"][str(k)]["1.0"] == pytest.approx(share(lambda subset: 0.5 in subset))


def test_a_synced_store_leads_with_the_pick_of_baseline(world):
    world()
    partial = dict(list(LARGE.items())[:20])
    hosts = {timing_path("Part"): timed(partial, L4), timing_path("Whole"): timed(LARGE, L4, 1.3)}
    history(Path("fork"), modules(LARGE), hosts)
    Path("sources.toml").write_text(
        '[[source]]\nrepo = "ScalingIntelligence/KernelBench"\nclone = "repo"\n'
        '[[source]]\nrepo = "someone/fork"\nclone = "fork"\n'
    )
    run("sync")
    best, other = answer("baseline", "l4")["baselines"]
    score = answer("score", write_run("a", sped_up(1, gpu=L4)))
    assert best["host"] == "Whole"
    assert score["table"][0]["baseline"].startswith(best["label"])
    assert score["runs"][0]["also_fit"] == [other["label"]]
