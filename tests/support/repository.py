"""Real git repositories in KernelBench's shape."""

import copy
import json
import os
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

EAGER = "baseline_time_torch.json"
COMPILED = "baseline_time_torch_compile_inductor_default.json"
GPU = "NVIDIA H100 PCIe"
PROBLEMS = ("level1/1_Matmul.py", "level1/2_ReLU.py", "level2/1_Conv_Sum.py")


def module(rows=8):
    return (
        f"import torch\n\nrows = {rows}\nwidth = 4\ngain = 0.5\n\n"
        "def get_inputs():\n    return [torch.rand(rows, width)]\n\n"
        "def get_init_inputs():\n    return [width, gain]\n"
    )


def entry(mean=1.0, **fields):
    usual = {"mean": mean, "std": mean / 100, "min": mean / 2, "max": mean * 2}
    return usual | {"num_trials": 100, "hardware": GPU, "device": "cuda:0"} | fields


def timings(*entries, problems=PROBLEMS, **top):
    """A timing file. Each entry is a mean, or the entry itself."""
    document = dict(top)
    for path, value in zip(problems, entries or (1.0, 2.0, 3.0), strict=False):
        level, problem = path.split("/", 1)
        document.setdefault(level, {})[problem] = entry(value) if type(value) is float else value
    return json.dumps(document, indent=2)


def timing_path(host, file=EAGER):
    return f"results/timing/{host}/{file}"


def release():
    return {
        "LICENSE": "A licence notice.\n",
        "results/timing/README.md": "Notes.\n",
        **{f"KernelBench/{path}": module(8 + at) for at, path in enumerate(PROBLEMS)},
        timing_path("Alpha_Modal"): timings(1.0, 2.0, 3.0),
        timing_path("Alpha_Modal", COMPILED): timings(0.5, 2.0, 4.0),
    }


def write_files(top, files):
    for name, content in files.items():
        path = top / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return top


def git(directory, *arguments, date=None):
    who = {"NAME": "test", "EMAIL": "test@example.invalid"} | ({"DATE": date} if date else {})
    identity = {f"GIT_{role}_{k}": v for role in ("AUTHOR", "COMMITTER") for k, v in who.items()}
    command = ["git", "-C", directory, *arguments]
    return subprocess.run(
        command, env=os.environ | identity, check=True, capture_output=True
    ).stdout


class Repository:
    """Its commits are a day apart, from 2025-01-01."""

    def __init__(self, path, *options):
        self.path = path
        self.now = datetime(2024, 12, 31, 12, tzinfo=UTC)
        path.mkdir()
        self.git("init", "-q", "--template=", "-b", "main", *options)

    def __fspath__(self):
        return str(self.path)

    def copy_to(self, path):
        twin = copy.deepcopy(self)
        twin.path = shutil.copytree(self.path, path)
        return twin

    def git(self, *arguments):
        return git(self.path, *arguments, date=self.now.isoformat()).decode().strip()

    def commit(self, files, days=1, authored=None):
        self.now += timedelta(days=days)
        write_files(self.path, files)
        self.git("add", "-A")
        date = f"--date={authored or self.now.isoformat()}"
        self.git("-c", "maintenance.auto=false", "commit", "-q", "--allow-empty", "-mChange", date)
        return self.git("rev-parse", "HEAD")
