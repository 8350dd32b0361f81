"""A kernel must also write its outputs, and some problems return only zeros."""

import csv

import pytest
from support.command import ROOT, answer
from support.repository import module
from support.runs import means, result, sped_up, write_run
from support.world import BYTES_PER_MS, H100, H100_SXM, LARGE, NAMES

from etl.core.models import Input
from etl.transform import outputs
from etl.transform.evidence import input_bytes
from etl.transform.outputs import Outputs
from etl.transform.versions import module_version

# So many that the baseline runs at the H100's FP32 peak.
FLOPS = round(means()[4] * 51.2e9)


@pytest.fixture
def known_outputs(world, monkeypatch):
    """Problem 2 writes as much as it reads, problem 3 is constant, and problem 4 multiplies."""
    world()
    versions = {n: module_version(module(LARGE[n]).encode()) for n in (2, 3, 4)}
    table = {
        versions[2]: Outputs((Input("out", (), (LARGE[2] * 4,), "fp32"),), is_constant=False),
        versions[3]: Outputs((), is_constant=True),
        versions[4]: Outputs((), is_constant=False, matmul_flops=FLOPS),
    }
    monkeypatch.setattr(outputs, "_outputs_by_version", lambda: table)


def suspects(results, *options):
    rows = answer("score", write_run("a", results), *options)["runs"][0]["rows"]
    return {row["number"]: row["suspect"] for row in rows if row["suspect"]}


@pytest.mark.usefixtures("known_outputs")
@pytest.mark.parametrize(("passes", "is_suspect"), [(1.5, True), (1.9, False)])
def test_a_kernel_that_only_writes_is_suspect(passes, is_suspect):
    time = passes * LARGE[2] * 16 / BYTES_PER_MS[H100]
    assert (2 in suspects(sped_up(0.9) | {2: [result(time)]})) == is_suspect


@pytest.mark.usefixtures("known_outputs")
def test_only_a_win_on_a_constant_problem_is_suspect():
    assert "returns zeros" in suspects(sped_up(1.1))[3]
    assert 3 not in suspects(sped_up(0.9))


@pytest.mark.usefixtures("known_outputs")
@pytest.mark.parametrize(("speedup", "is_suspect"), [(1.15, False), (1.3, True)])
def test_the_fp32_peak_bounds_any_problem_with_matrix_products(speedup, is_suspect):
    found = suspects(sped_up(0.9) | {4: sped_up(speedup)[4]})
    assert ("FP32 peak" in found.get(4, "")) == is_suspect


def test_the_operations_are_the_references(reference):
    def operations(path):
        lines = csv.DictReader(path.read_text().splitlines(), delimiter="\t")
        return {
            line["problem"]: line["matmul_flops"] for line in lines if line["matmul_flops"] != "0"
        }

    assert operations(ROOT / "etl/transform/outputs.tsv") == operations(
        reference / "matmul-flops.tsv"
    )


@pytest.mark.usefixtures("known_outputs")
def test_the_constant_problems_can_be_skipped():
    score = answer("score", write_run("a", sped_up(1.1)), "--skip", "constant")
    # The made-up problems repeat their sizes, and so their versions, in every seventh.
    assert score["skipped_problems"] == [f"level1/{NAMES[n]}" for n in (3, 10, 17, 24)]


def shipped_lines():
    text = (ROOT / "etl/transform/outputs.tsv").read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


def test_three_of_upstreams_problems_are_constant():
    constant = [line["problem"] for line in shipped_lines() if line["constant"] == "yes"]
    assert [path.partition("_")[0] for path in constant] == ["level2/23", "level2/80", "level2/83"]


def test_the_outputs_have_the_references_bytes(reference):
    lines = (reference / "outputs.tsv").read_text(encoding="utf-8").splitlines()
    expected = {
        line["problem"]: int(line["output_bytes"]) for line in csv.DictReader(lines, delimiter="\t")
    }
    ours = {
        line["problem"]: input_bytes(outputs.outputs_of(line["problem_version"]).tensors)
        for line in shipped_lines()
    }
    assert ours.items() >= expected.items()


@pytest.mark.parametrize(("runtime", "is_suspect"), [(2.15, True), (4.3, False)])
def test_upstreams_softmax_on_an_h100(clone, runtime, is_suspect):
    results = {23: [result(runtime, H100_SXM)]}
    options = "--source", clone, "--ran-on", "423217d", "--baseline", "H100_Modal@423217d"
    assert (23 in suspects(results, *options)) == is_suspect
