"""What is known of a GPU from its name."""

import json
from pathlib import Path

import pytest
from support.command import column, run
from support.world import NAMES

from etl.transform import hardware
from etl.transform.gpu_names import is_same_chip, is_same_gpu

# The ends of the digests that release 0.1.0 gives.
RELEASED_DIGESTS = {
    "Tesla V100-SXM3-32GB": "f87dbe319bdd788d",
    "NVIDIA H20-3e": "76b9efbff382875a",
    "NVIDIA GeForce RTX 4090 D": "890780abc99f1ffe",
    "NVIDIA RTX 6000 Ada Generation": "e3985569fa441cb3",
    "AMD Instinct MI250X/MI250": "d4b6be8671eedff0",
    "NVIDIA A100-SXM4-40GB MIG 1g.5gb": "35d3fc4e876ff012",
}


@pytest.mark.parametrize(("gpu", "digest"), RELEASED_DIGESTS.items())
def test_a_known_gpu_keeps_its_environment_digest(world, gpu, digest):
    world()
    file = Path("baseline_time_torch.json")
    file.write_text(json.dumps({"level1": {NAMES[1]: {"mean": 1000, "hardware": gpu}}}))
    run("ingest", "--file", file, "--host", "mine")
    (stored,) = column("environment_digest")
    assert stored.endswith(digest)


def figures(gpu):
    memory = hardware.memory(gpu)
    return memory.bytes_per_ms / 1e6, memory.cache_bytes / 2**20, hardware.fp32_peak(gpu)


def test_every_reference_gpu_has_its_figures(reference):
    lines = (reference / "gpus.tsv").read_text(encoding="utf-8").splitlines()[1:]
    assert lines
    for line in lines:
        name, architecture, bandwidth, cache, peak, *_ = line.split("\t")
        if name == "NVIDIA A100 80GB PCIe":
            cache = 40  # The reference has 80, which no A100 has.
        if name == "NVIDIA B200":
            peak = 80  # The reference has none.
        assert hardware.profile(name)["architecture"] == architecture
        assert figures(name) == (int(bandwidth), int(cache), float(peak) if peak else None), name


@pytest.mark.parametrize(
    ("gpu", "expected"),
    [
        ("NVIDIA A100", (2040, 40, 19.5)),
        ("Tesla V100", (981, 6, 16.4)),
        ("NVIDIA H100", (3940, 50, 66.9)),
        ("NVIDIA GH200", (4900, 60, None)),
    ],
)
def test_a_name_of_several_cards_gets_the_highest_figures(gpu, expected):
    assert figures(gpu) == expected


@pytest.mark.parametrize("model", ["RTX 4070 Ti", "RTX 3060 Ti", "RTX 5090 Laptop GPU"])
def test_another_card_of_the_same_number_is_unknown(model):
    gpu = f"NVIDIA GeForce {model}"
    assert (hardware.profile(gpu)["architecture"], hardware.fp32_peak(gpu)) == ("unknown", None)


def test_a_max_q_workstation_card_is_no_laptop():
    gpu = "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition"
    assert figures(gpu) == (1790, 128, 109.7)


def test_a_mig_slice_has_a_share_of_its_card():
    assert figures("NVIDIA A100-SXM4-80GB MIG 3g.40gb") == (2040 * 0.75, 40, 19.5 * 0.75)
    assert figures("NVIDIA A100-SXM4-80GB MIG 7g.80gb") == figures("NVIDIA A100-SXM4-80GB")


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("NVIDIA L4", "Nvidia L4"),
        ("NVIDIA H100 PCIe", "NVIDIA H100-PCIe"),
        ("NVIDIA A100 80GB PCIe", "nvidia_a100_pcie_80gb"),
        ("NVIDIA GeForce RTX 4090", "RTX4090"),
        ("Tesla T4", "NVIDIA T4"),
        ("NVIDIA H100 80GB HBM3", "NVIDIA H100-SXM5"),
        ("NVIDIA A100-SXM4-80GB MIG 3g.40gb", "nvidia a100 sxm4 80gb mig-3g-40gb"),
    ],
)
def test_another_spelling_is_the_same_gpu_with_the_same_figures(usual, other):
    assert is_same_gpu(usual, other)
    assert figures(other) == figures(usual)


@pytest.mark.parametrize(
    ("one", "other"),
    [("NVIDIA L4", "NVIDIA L40"), ("NVIDIA H100", "NVIDIA H100 PCIe"), ("AMD GPU", "NVIDIA GPU")],
)
def test_namesakes_are_other_gpus(one, other):
    assert not is_same_gpu(one, other)


def test_a_manifest_does_not_know_another_spelling():
    assert hardware.profile("Nvidia L4")["architecture"] == "unknown"


@pytest.mark.parametrize(
    ("other", "is_twin"),
    [("NVIDIA A800-SXM4-40GB", True), ("NVIDIA A800-SXM4-80GB", False), ("NVIDIA A800", False)],
)
def test_a_twin_has_the_same_form_and_memory(other, is_twin):
    assert is_same_chip("NVIDIA A100-SXM4-40GB", other) == is_twin


def test_every_a100_has_40_mib_of_cache():
    assert figures("NVIDIA A100 80GB PCIe") == (1940, 40, 19.5)
