"""Files that were timed on tensor cores, or at 16 bits, and do not say so."""

import json
from collections import Counter
from pathlib import Path

import pytest
from support.command import answer, column, rows, run
from support.runs import result, write_run
from support.world import A100, LARGE, PRODUCT, RELEASES, product, timed

FILE = "baseline_time_torch.json"
LOAD = "ingest", "--file", FILE, "--host", "mine"
MS_AT_PEAK = 2 * 4096**3 / 19.5e9


def save(mean, gpu=A100, factor=1.0):
    levels = json.loads(timed(LARGE, A100, factor).replace(A100, gpu))
    levels["level1"][PRODUCT] = {"mean": mean, "hardware": gpu}
    Path(FILE).write_text(json.dumps(levels))


def findings(*options):
    (file,) = answer("check", FILE, *options)["files"]
    return {finding["kind"]: finding for finding in file["findings"]}


def test_a_product_beyond_the_peak_is_named_with_its_speed(world):
    world(*RELEASES, product())
    save(1.1)
    finding = findings()["tf32"]
    assert finding["problems"] == [f"level1/{PRODUCT}"]
    assert "125 TFLOPS" in finding["message"]
    assert "19.5 TFLOPS" in finding["message"]


def test_a_tf32_file_is_a_baseline_only_for_kernels_with_tf32(world):
    world(*RELEASES, product())
    save(1.1)
    assert "also ran with TF32 on" in answer("check", FILE)["files"][0]["next_step"]


def test_tf32_is_warned_of_and_is_no_doubt(world):
    world(*RELEASES, product())
    save(1.1)
    assert "tensor cores" in run(*LOAD).stderr
    assert column("doubt") == {""}


@pytest.mark.parametrize(("share_of_peak", "is_found"), [(1.19, False), (1.21, True)])
@pytest.mark.parametrize(
    ("returned", "shapes"),
    [
        ("torch.bmm(A, B)", ((4, 1024, 4096), (4, 4096, 4096))),
        ("torch.matmul(A, B)", ((4, 1024, 4096), (4096, 4096))),
        ("torch.matmul(A.T, B)", ((2048, 8192), (2048, 4096))),
        ("B @ A", ((2048, 8192), (4096, 2048))),
    ],
)
def test_the_arithmetic_bound(world, returned, shapes, share_of_peak, is_found):
    world(*RELEASES, product(returned, shapes))
    save(MS_AT_PEAK / share_of_peak)
    assert ("tf32" in findings()) == is_found


@pytest.mark.parametrize("returned", ["A * B", "torch.matmul(A[:8], B)", "torch.add(A, B)"])
def test_other_problems_have_no_arithmetic_bound(world, returned):
    world(*RELEASES, product(returned))
    save(1.1)
    assert "tf32" not in findings()


def test_a_gpu_without_a_known_peak_shows_no_tf32(world):
    world(*RELEASES, product())
    save(0.1, "NVIDIA GH200 144G HBM3e")
    assert "tf32" not in findings()


@pytest.mark.parametrize("gpu", ["NVIDIA B200", "NVIDIA GB200"])
def test_tf32_shows_on_blackwell(world, gpu):
    world(*RELEASES, product())
    save(0.2, gpu)
    assert "at most 80" in findings()["tf32"]["message"]


@pytest.mark.parametrize(("precision", "is_found"), [("fp32", True), ("bf16", False)])
def test_only_fp32_has_an_arithmetic_bound(world, precision, is_found):
    world(*RELEASES, product())
    save(1.1)
    assert ("tf32" in findings("--precision", precision)) == is_found


def test_a_16_bit_file_is_not_called_tf32(world):
    world(*RELEASES, product())
    save(1.1, factor=0.5)
    assert findings().keys() & {"tf32", "half_precision"} == {"half_precision"}


@pytest.fixture
def halved(world):
    world()
    Path(FILE).write_text(timed(LARGE, factor=0.5))


@pytest.mark.usefixtures("halved")
def test_every_timing_of_a_16_bit_file_is_doubted_and_unranked():
    run(*LOAD)
    assert Counter(row["doubt"] for row in rows()) == {"impossible": 8, "precision": 16}
    assert column("rank") == {""}


@pytest.mark.usefixtures("halved")
def test_no_timing_of_a_16_bit_file_enters_a_ratio():
    comparison = answer("compare", "Big", FILE)
    assert (comparison["ratio"]["median"], comparison["doubted"]) == (None, 24)


@pytest.mark.usefixtures("halved")
def test_stating_the_precision_lifts_every_doubt():
    run(*LOAD, "--precision", "bf16")
    assert column("doubt") == {""}


@pytest.mark.parametrize(("baseline_ms", "is_suspect"), [(8.0, True), (1.2, False)])
def test_a_kernel_beyond_the_peak_is_suspect_unless_its_baseline_is_too(
    world, baseline_ms, is_suspect
):
    world(*RELEASES, product())
    save(baseline_ms)
    number = int(PRODUCT.partition("_")[0])
    folder = write_run("a", {number: [result(1.1, A100)]})
    (baseline,) = answer("score", folder, "--baseline", FILE)["runs"][0]["baselines"]
    assert ["tensor cores" in each["reason"] for each in baseline["suspect"]] == (
        [True] if is_suspect else []
    )
