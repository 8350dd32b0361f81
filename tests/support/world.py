"""A made-up KernelBench in a small and a large generation, with enough problems for a profile."""

import json

from support.repository import Repository, module, timing_path

L4, A100, H100 = "NVIDIA L4", "NVIDIA A100-SXM4-40GB", "NVIDIA H100 PCIe"
A800, H100_SXM = "NVIDIA A800-SXM4-40GB", "NVIDIA H100 80GB HBM3"
BYTES_PER_MS = {L4: 300e6, A100: 1555e6, H100: 2039e6, A800: 1555e6, H100_SXM: 3350e6}
NAMES = {number: f"{number}_Step{number}.py" for number in range(1, 25)}
SMALL = {number: 2 ** (14 + number % 8) for number in NAMES}
LARGE = {number: 2 ** (23 + number * 5 % 7) for number in NAMES}
PRODUCT = "25_Product.py"
SQUARES = (4096, 4096), (4096, 4096)
FIRST = f"KernelBench/level1/{NAMES[1]}"
FULL_SETUP = {
    "precision": "fp32",
    "tf32_matmul": False,
    "tf32_convolution": True,
    "compile_backend": None,
    "compile_mode": None,
    "timing_method": "cuda_event",
    "warmup": 5,
    "torch_version": "2.11.0+cu130",
    "cuda_version": "13.0",
    "cudnn_version": 91900,
    "driver_version": "580.178.04",
    "measured_at": "2026-01-02T03:04:05Z",
}


def modules(sizes, header=""):
    return {f"KernelBench/level1/{NAMES[n]}": header + module(rows) for n, rows in sizes.items()}


def product(returned="torch.matmul(A, B)", shapes=SQUARES):
    source = (
        "import torch\n\n"
        "class Model(torch.nn.Module):\n"
        f'    def forward(self, A, B):\n        """Multiply."""\n        return {returned}\n\n'
        f"def get_inputs():\n    return [torch.rand{shapes[0]}, torch.rand{shapes[1]}]\n\n"
        "def get_init_inputs():\n    return []\n"
    )
    return {f"KernelBench/level1/{PRODUCT}": source}


def timed(sizes, gpu=L4, factor=1.0):
    """What that GPU might take: a launch, and one to three passes over the input."""
    entries = {}
    for number, rows in sizes.items():
        mean = factor * (0.01 + rows * 16 / BYTES_PER_MS[gpu] * (1.15 + number % 3))
        figures = {"mean": mean, "std": mean / 100, "min": mean * 0.98, "max": mean * 1.1}
        rounded = {name: float(f"{value:.3g}") for name, value in figures.items()}
        entries[NAMES[number]] = rounded | {"num_trials": 100, "hardware": gpu}
    return json.dumps({"level1": entries}, indent=2)


def changed(text, numbers=NAMES, factor=1, **fields):
    """A timing file in which these problems take `factor` times as long, and have these fields."""
    file = json.loads(text)
    for number in numbers:
        entry = file["level1"][NAMES[number]]
        entry |= {name: entry[name] * factor for name in ("mean", "std", "min", "max")} | fields
    return json.dumps(file)


def with_meta(text, **meta):
    """A timing file that states this of its setup."""
    return json.dumps({"meta": meta} | json.loads(text))


def stalled(text, numbers):
    """A timing file in which one trial of each of these problems took 300 times as long."""
    file = json.loads(text)
    for number in numbers:
        entry = file["level1"][NAMES[number]]
        usual = entry["mean"]
        entry |= {"mean": usual * 3.99, "std": usual * 29.8, "max": usual * 300}
    return json.dumps(file)


def first(count, sizes=LARGE):
    """The sizes of the first few problems."""
    return dict(list(sizes.items())[:count])


START = modules(SMALL)
EARLY = {timing_path("Early"): timed(SMALL, A100)}
RESIZE = modules(LARGE) | {timing_path("Early"): None, timing_path("Big"): timed(LARGE, H100)}
RELEASES = START, EARLY, RESIZE
TIMED = {timing_path("H"): timed(SMALL)}
EDIT = {FIRST: module(2**20)}
WEEK = (
    {timing_path("New"): timed(LARGE)},
    {timing_path("Big"): timed(LARGE, H100, 1.4)},
    {timing_path("Big"): timed(LARGE, H100, 0.5)},
    {timing_path("Big"): timed(LARGE, H100, 1.4)},
    {timing_path("New"): None},
    {f"KernelBench/level1/{NAMES[5]}": module(LARGE[5] * 2)},
    {"README.md": "Reworded.\n"},
)
"""A host comes and goes, another gets slower, is overwritten and reverted, and a problem grows."""


def history(path, *commits):
    """A repository whose commits are tagged c1, c2, and so on, and listed in `c` from 1."""
    repository = Repository(path)
    repository.c = [None]
    for files in commits or RELEASES:
        repository.c.append(repository.commit(files))
        repository.git("tag", f"c{len(repository.c) - 1}")
    return repository
