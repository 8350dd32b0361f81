"""Makes a repository with any number of made-up timings."""

import argparse
import json
import random
import subprocess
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


def timing_file(rng, problems):
    """Each problem has its own typical time, as on real hosts."""
    entries = {}
    for problem in problems:
        mean = float(f"{10 ** random.Random(problem).uniform(-2, 2) * rng.uniform(1, 1.5):.3g}")
        spread = {"std": mean / 50, "min": mean * 0.9, "max": mean * 1.2}
        entries[problem] = {
            "mean": mean,
            **{name: float(f"{value:.3g}") for name, value in spread.items()},
            "num_trials": 100,
            "hardware": "NVIDIA L4",
        }
    return json.dumps({"level1": entries}, indent=4)


def generate(path: Path, commits: int, problems: int, one_host: bool):
    """Each commit adds two hosts of two modes, or else times one mode of one host again."""
    rng, names = random.Random(0), PROBLEMS[:problems]
    files = {
        f"KernelBench/level1/{problem}": MODULE.format(number=number)
        for number, problem in enumerate(names, 1)
    }
    stream = []
    for commit in range(commits):
        for host in ["host"] if one_host else (f"host{commit}a", f"host{commit}b"):
            for mode in [MODES[commit % 2]] if one_host else MODES:
                files[f"results/timing/{host}/baseline_time_{mode}.json"] = timing_file(rng, names)
        date = 1_700_000_000 + commit * 3600
        stream.append(f"commit refs/heads/main\ncommitter bench <> {date} +0000\ndata 0\n")
        stream += [f"M 100644 inline {n}\ndata {len(text)}\n{text}\n" for n, text in files.items()]
        files = {}
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", path], check=True)
    importer = ["git", "--git-dir", path, "fast-import", "--quiet"]
    subprocess.run(importer, input="".join(stream).encode(), check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("commits", type=int)
    parser.add_argument("--problems", type=int, default=len(PROBLEMS))
    parser.add_argument("--one-host", action="store_true")
    generate(**vars(parser.parse_args()))
