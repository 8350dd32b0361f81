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


def three_digits(value):
    """Round a time as KernelBench's timing scripts do."""
    return float(f"{value:.3g}")


def timing_file(rng, problems):
    """Make up a timing file's text. Each problem has its own typical time, as on real hosts."""
    entries = {}
    for problem in problems:
        typical = 10 ** random.Random(problem).uniform(-2, 2)
        mean = three_digits(typical * rng.uniform(1, 1.5))
        entries[problem] = {
            "mean": mean,
            "std": three_digits(mean / 50),
            "min": three_digits(mean * 0.9),
            "max": three_digits(mean * 1.2),
            "num_trials": 100,
            "hardware": "NVIDIA L4",
        }
    return json.dumps({"level1": entries}, indent=4)


def timing_paths(commit, one_host):
    """List a commit's timing files: two new hosts of two modes, or one mode of the one host."""
    if one_host:
        hosts = ["host"]
        modes = [MODES[commit % 2]]
    else:
        hosts = [f"host{commit}a", f"host{commit}b"]
        modes = MODES
    return [f"results/timing/{host}/baseline_time_{mode}.json" for host in hosts for mode in modes]


def commit_text(commit, files, branch="main", parents=()):
    """Write a commit of these files for `git fast-import`, an hour after the commit before.

    `parents` are the numbers of earlier commits. Without them, the commit continues its branch.
    """
    date = 1_700_000_000 + commit * 3600
    commands = [
        f"commit refs/heads/{branch}\nmark :{commit + 1}\n",
        f"committer bench <> {date} +0000\ndata 0\n",
    ]
    for keyword, parent in zip(("from", "merge"), parents, strict=False):
        commands.append(f"{keyword} :{parent + 1}\n")
    for path, text in files.items():
        commands.append(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n")
    return "".join(commands)


def module_files(problems):
    """Make up each problem's module, by its path."""
    return {
        f"KernelBench/level1/{problem}": MODULE.format(number=number)
        for number, problem in enumerate(problems, 1)
    }


def linear_history(rng, commits, problems, one_host):
    """Yield commits that each have new timings. The first has the modules too."""
    for commit in range(commits):
        files = module_files(problems) if commit == 0 else {}
        for timing_path in timing_paths(commit, one_host):
            files[timing_path] = timing_file(rng, problems)
        yield commit_text(commit, files)


def merged_history(rng, hosts, problems):
    """Yield a commit of the modules, and then for each host a branch's commit and its merge."""
    yield commit_text(0, module_files(problems))
    # Each branch starts before the last merge, or git would list the history as a straight line.
    start = main = 0
    for host in range(hosts):
        files = {f"results/timing/host{host}/baseline_time_torch.json": timing_file(rng, problems)}
        proposal, merge = main + 1, main + 2
        yield commit_text(proposal, files, "proposal", [start])
        yield commit_text(merge, files, "main", [main, proposal])
        start, main = main, merge


def generate(path: Path, commits: int, problems: int, one_host: bool, merged: bool = False):
    """Make a bare repository in which so many commits bring new timings."""
    rng = random.Random(0)
    names = PROBLEMS[:problems]
    if merged:
        stream = merged_history(rng, commits, names)
    else:
        stream = linear_history(rng, commits, names, one_host)
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", path], check=True)
    importer = ["git", "--git-dir", path, "fast-import", "--quiet"]
    subprocess.run(importer, input="".join(stream).encode(), check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("commits", type=int)
    parser.add_argument("--problems", type=int, default=len(PROBLEMS))
    shape = parser.add_mutually_exclusive_group()
    shape.add_argument("--one-host", action="store_true")
    shape.add_argument("--merged", action="store_true", help="each host comes by a merged branch")
    options = parser.parse_args()
    generate(options.path, options.commits, options.problems, options.one_host, options.merged)
