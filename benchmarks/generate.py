"""Makes a repository with any number of made-up timings, 1,000 to a commit."""

import json
import random
import subprocess
import sys
from pathlib import Path

PROBLEMS = [f"{number}_Made_up_matmul.py" for number in range(1, 251)]
MODES = ["torch", "torch_compile_inductor_default"]
MODULE = """import torch

rows, columns = {number} * 8, 512


def get_inputs():
    return [torch.rand(rows, columns), torch.rand(columns, rows)]


def get_init_inputs():
    return []
"""


def timing_file(rng):
    entries = {}
    for problem in PROBLEMS:
        mean = float(f"{10 ** rng.uniform(-2, 2):.3g}")
        spread = {"std": mean / 50, "min": mean * 0.9, "max": mean * 1.2}
        entries[problem] = {
            "mean": mean,
            **{name: float(f"{value:.3g}") for name, value in spread.items()},
            "num_trials": 100,
            "hardware": "NVIDIA L4",
        }
    return json.dumps({"level1": entries}, indent=4)


def generate(path: Path, commits: int):
    """Each commit adds two hosts of two modes."""
    rng = random.Random(0)
    files = {
        f"KernelBench/level1/{problem}": MODULE.format(number=number)
        for number, problem in enumerate(PROBLEMS, 1)
    }
    stream = []
    for commit in range(commits):
        for host in (f"host{commit}a", f"host{commit}b"):
            for mode in MODES:
                files[f"results/timing/{host}/baseline_time_{mode}.json"] = timing_file(rng)
        date = 1_700_000_000 + commit * 3600
        stream.append(f"commit refs/heads/main\ncommitter bench <> {date} +0000\ndata 0\n")
        stream += [f"M 100644 inline {n}\ndata {len(text)}\n{text}\n" for n, text in files.items()]
        files = {}
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", path], check=True)
    importer = ["git", "--git-dir", path, "fast-import", "--quiet"]
    subprocess.run(importer, input="".join(stream).encode(), check=True)


if __name__ == "__main__":
    generate(Path(sys.argv[1]), int(sys.argv[2]))
