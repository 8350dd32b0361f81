"""What the figures tell of a user's own file, in ingest, check and compare."""

import json
import math
import os
import shutil
from pathlib import Path

import pytest
from support.command import (
    ROOT,
    advice,
    answer,
    column,
    contents,
    occurring,
    prose,
    refusal,
    rows,
    run,
)
from support.repository import COMPILED, EAGER, module, timing_path, write_files
from support.world import A100, FIRST, H100, L4, LARGE, NAMES, RELEASES, SMALL, modules, timed

from etl.transform import findings

OWN = "ingest", "--file", EAGER, "--host", "mine"


@pytest.fixture
def repo(world):
    return world()


def save(text, name=EAGER):
    Path(name).write_text(text)
    return name


def kinds(*arguments):
    (file,) = answer("check", *arguments)["files"]
    return [finding["kind"] for finding in file["findings"] if finding["kind"] != "too_short"]


def test_a_file_of_the_old_sizes_is_bound_to_them(repo):
    save(timed(SMALL))
    (warning,) = answer(*OWN)["warnings"]
    assert f"the file timed the problem sizes of {repo.c[2][:7]}" in warning
    assert "24 timings would be impossibly fast" in warning
    bound = {(r["commit"], r["timed_by"], r["doubt"], r["current"]) for r in rows()}
    assert bound == {(repo.c[2], "inferred", "", "false")}
    for name in (EAGER, "mine"):
        assert occurring(answer("compare", "Big", name)["counts"]) == {"not_comparable": 24}
    opening = prose("compare", "Big", EAGER).split("Compared:")[0]
    assert opening.startswith("No problem can be compared")
    assert "other problem sizes" in opening
    assert "times as fast" in prose("compare", "Early", EAGER).split(". ")[0]


@pytest.mark.parametrize(("sizes", "stated", "fitting"), [(SMALL, 3, 2), (LARGE, 2, 3)])
def test_a_stated_ref_stands_and_its_advice_works(repo, sizes, stated, fitting):
    save(timed(sizes))
    run(*OWN, "--ref", f"c{stated}", "--strict", code=3)
    (warning,) = answer(*OWN, "--ref", f"c{stated}", "--store", "s")["warnings"]
    doubted = {(r["commit"], r["timed_by"], r["doubt"], r["rank"]) for r in rows("--store", "s")}
    assert doubted == {(repo.c[stated], "stated", "other_sizes", "")}
    (twice,) = answer(*advice(warning)[0], env={"KBETL_SOURCE": "nowhere"})["warnings"]
    assert column("commit", "--store", "s", "--distinct") == {repo.c[fitting]}
    run(*advice(twice)[0], input="y\n")
    assert column("doubt", "--store", "s") == {""}


def test_too_few_timings_infer_nothing_and_are_still_bounded(repo):
    save(timed(dict(list(SMALL.items())[:19])))
    assert answer(*OWN)["doubted"] == 19
    assert {(r["commit"], r["timed_by"], r["doubt"]) for r in rows()} == {
        (repo.c[3], "", "impossible")
    }
    assert answer("compare", "Big", EAGER)["doubted"] == 19


@pytest.mark.parametrize(("share", "doubt"), [(0.96, ""), (0.94, "impossible")])
@pytest.mark.parametrize(
    ("gpu", "cache_mib", "bandwidth"), [(L4, 48, 300), (A100, 40, 1555), ("NVIDIA X", 256, 16380)]
)
def test_the_memory_bound(repo, share, doubt, gpu, cache_mib, bandwidth):
    least = (LARGE[1] * 16 - cache_mib * 2**20) / bandwidth / 1e6
    save(json.dumps({"level1": {NAMES[1]: {"mean": least * share, "hardware": gpu}}}))
    run(*OWN)
    assert column("doubt") == {doubt}


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_another_unit(repo, factor):
    save(timed(LARGE, H100, factor))
    assert "probably not milliseconds" in answer(*OWN)["warnings"][0]
    assert column("doubt") == {"unit"}
    assert kinds(EAGER) == ["unit"]


def test_half_precision(repo):
    save(timed(LARGE, factor=0.5))
    report = answer(*OWN)
    assert (report["doubted"], "bf16 or fp16" in report["warnings"][0]) == (24, True)
    assert kinds(EAGER) == ["half_precision"]
    run("check", EAGER, "--fail-on", "impossible", code=3)
    assert kinds(EAGER, "--precision", "bf16") == []
    assert answer(*OWN, "--precision", "bf16")["doubted"] == 0


def test_a_doubted_row_gets_no_speed_verdict(world):
    world(*RELEASES, {timing_path("Big"): timed(LARGE, H100, 0.5)})
    assert occurring(answer("diff", "c3", "c4")["counts"]) == {"doubted": 24}


def test_a_copy_of_a_published_file_has_its_history(repo):
    repo.commit({FIRST: module(2**27)})
    save(timed(LARGE, H100))
    (file,) = answer("check", EAGER)["files"]
    assert (file["timed_commit"], file["timed_by"], file["current"]) == (repo.c[3], "history", 23)
    assert kinds(EAGER) == ["repeats"]


def test_an_edit_upstream_does_not_rebind_a_stored_file(repo):
    save(timed(LARGE))
    run(*OWN)
    repo.commit({FIRST: module(2**27)})
    assert answer(*OWN)["batches"] == {"new": 0, "existing": 1}
    run("ingest")
    assert [row["current"] for row in rows("--host", "mine")] == ["false", *["true"] * 23]


def test_reruns_of_one_second_keep_their_order(repo):
    for factor in (3, 1.5, 2, 4):
        os.utime(save(timed(LARGE, factor=factor)), (0, 1_750_000_000))
        run(*OWN)
        assert answer("compare", "mine", EAGER)["ratio"]["median"] == 1


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("torch_L4", "torch"),
        ("mine", "torch"),
        ("torch_compile_inductor_mine", "torch-compile-inductor"),
    ],
)
def test_a_mode_that_is_really_a_name(repo, name, mode):
    file = save(timed(LARGE), f"baseline_time_{name}.json")
    (warning,) = answer("ingest", "--file", file, "--host", "mine")["warnings"]
    assert warning.endswith(f"--mode {mode}.")


@pytest.mark.parametrize(
    ("device", "is_warned"),
    [
        ('"TPU v5e"', True),
        (f'"{L4}", "device": "cpu"', True),
        ('"AMD Instinct MI300X", "device": "cuda:0"', False),
    ],
)
def test_a_device_without_cuda_events(repo, device, is_warned):
    save(timed(LARGE).replace(f'"{L4}"', device))
    assert ("CUDA events" in run(*OWN).stderr) == is_warned


def test_check_a_file_a_folder_a_host_and_a_stored_host(repo):
    write_files(Path("rig"), {EAGER: timed(LARGE), COMPILED: timed(SMALL)})
    run("ingest", "--file", "rig", "--mode", "torch")
    before = contents()
    files = answer("check", "rig", "Early", f"rig/{EAGER}", "file:rig")["files"]
    assert [(f["host"], f["mode"], f["generation"], f["current"]) for f in files] == [
        ("rig", "torch", "current", 24),
        ("rig", "torch-compile-inductor", "other", 0),
        ("Early", "torch", "other", 0),
        ("rig", "torch", "current", 24),
        ("rig", "torch", "current", 24),
    ]
    assert [file["nearest"]["host"] for file in files[:2]] == ["Big", "Early"]
    assert prose("check", f"rig/{EAGER}").startswith("rig is usable. All 24 timings")
    assert prose("check", "Early").startswith("Early is outdated.")
    for form in ("csv", "markdown", "html"):
        assert "other_sizes" in run("check", "rig", "--format", form).stdout
    assert contents() == before


def test_check_gates(repo):
    save(json.dumps({"level1": dict.fromkeys(NAMES.values())}))
    run("check", EAGER, "--fail-on", "mostly_failed", code=3)
    run("check", EAGER, "--fail-on", "unit,impossible")
    assert "does not know 'bad'" in refusal("check", EAGER, "--fail-on", "bad", code=2)


def test_notes_are_no_alarms(repo):
    levels = json.loads(timed(LARGE))
    levels["level1"][NAMES[1]]["std"] = 1000
    assert kinds(save(json.dumps(levels))) == ["noisy"]
    assert "Take care" not in prose("check", EAGER)
    assert answer(*OWN)["warnings"] == []


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (timed(SMALL), "probably timed different problem sizes"),
        (timed(LARGE, factor=1000), "not in the same unit"),
    ],
)
def test_two_plain_files_are_told_apart(other, said):
    arguments = "compare", save(timed(LARGE), "a.json"), save(other, "b.json")
    assert said in prose(*arguments).split(". ")[0]
    assert said in " ".join(answer(*arguments)["warnings"])


def test_impossible_rows_in_a_format_1_store_show_a_doubt():
    shutil.copytree(ROOT / "tests" / "stores" / "doubted-1", "output")
    before, table = contents(), rows()
    assert [row["doubt"] for row in table] == ["", "impossible"]
    assert (
        "Left out 1 run whose time looks wrong"
        in run("export", "--format", "kernelindex", "--own", "--history", "-o", "parts").stderr
    )
    assert answer("status")["batches"][0]["doubted"] == 1
    assert contents() == before
    run("rebuild")
    assert rows() == table


def test_a_stored_doubt_is_a_finding_and_no_baseline(repo):
    save(timed(LARGE, H100, 1000))
    run(*OWN)
    assert kinds("file:mine") == ["unit"]
    assert "not in milliseconds" in prose("compare", "Big", "file:mine").split("Compared:")[0]
    save(json.dumps({"1": {"correctness": True, "runtime": 50}}), "results.json")
    assert "doubted" in refusal(
        "score", "results.json", "--level", "1", "--baseline", "mine", code=3
    )


def test_a_problem_that_grew_since_binds_the_file_to_before(repo):
    save(timed(LARGE))
    run(*OWN)
    repo.commit({FIRST: module(LARGE[1] * 64)})
    assert answer(*OWN)["batches"] == {"new": 0, "existing": 1}
    run(*OWN, "--store", "fresh")
    assert (column("commit", "--store", "fresh"), column("doubt", "--store", "fresh")) == (
        {repo.c[3]},
        {""},
    )


def test_show_prefers_the_binding_that_is_not_doubted(repo):
    save(timed(SMALL))
    run(*OWN, "--ref", "c3")
    run(*OWN)
    assert f"rows={SMALL[1]}," in prose("show", f"mine/torch/level1/{NAMES[1]}")


def test_a_file_that_is_stored_under_another_name_is_pointed_out(repo):
    save(timed(LARGE))
    run(*OWN)
    (warning,) = answer("ingest", "--file", EAGER, "--host", "again")["warnings"]
    assert "repeats the values of file:mine/torch" in warning
    assert len(rows("--distinct")) == 24


def with_spread(text, spread):
    """Return the timing file with every other problem slower and the rest faster."""
    levels = json.loads(text)
    for at, entry in enumerate(levels["level1"].values()):
        factor = math.exp(spread if at % 2 else -spread)
        for figure in ("mean", "std", "min", "max"):
            entry[figure] *= factor
    return json.dumps(levels)


@pytest.mark.parametrize(
    ("best", "rival", "is_inferred"),
    [(0.3, 0.46, False), (0.3, 0.5, True), (0.02, 0.11, False), (0.02, 0.13, True)],
    ids=["within the factor", "beyond the factor", "within the margin", "beyond the margin"],
)
def test_nothing_is_inferred_when_a_rival_generation_is_close(world, best, rival, is_inferred):
    mine = timed(LARGE, factor=4)
    repo = world(
        modules(SMALL),
        {timing_path("Old"): with_spread(mine, best)},
        modules(LARGE) | {timing_path("Old"): None, timing_path("New"): with_spread(mine, rival)},
    )
    (file,) = answer("check", save(mine))["files"]
    assert file["nearest"]["host"] == "Old"
    assert (file["timed_commit"] == repo.c[2]) is is_inferred
    assert ("other_sizes" in kinds(EAGER)) is is_inferred


def test_a_copied_file_is_no_reference_for_the_sizes_that_it_was_copied_to(world):
    # The problems shrink, so that the copy breaks no memory bound.
    big = timed(LARGE, H100)
    repo = world(
        modules(LARGE),
        {timing_path("Big"): big},
        modules(SMALL) | {timing_path("Big"): None, timing_path("Small"): timed(SMALL, A100)},
        {timing_path("Copy"): big},
        {timing_path("Copy"): None},
    )
    save(timed(LARGE))
    run(*OWN)
    assert (column("timed_commit"), column("timed_by")) == ({repo.c[2]}, {"inferred"})


def test_a_file_of_other_sizes_than_its_stated_ref_is_not_current(repo):
    save(timed(SMALL))
    run(*OWN, "--ref", "c3")
    assert (column("doubt"), column("current")) == ({"other_sizes"}, {"false"})


def test_a_new_kind_of_finding_reaches_the_opening_and_the_gate(repo, monkeypatch):
    def detect(timings):
        return findings.Detected([], "it was timed on a Tuesday")

    kind = findings.FindingKind("tuesday", findings.Severity.ALARM, "is from a Tuesday", detect)
    monkeypatch.setitem(findings.KINDS, kind.name, kind)
    opening = run("check", "Big", "--fail-on", "tuesday", code=3).stdout.split("\n\n")[0]
    assert "is from a Tuesday" in " ".join(opening.split())
