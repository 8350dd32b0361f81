"""Times whole kbetl processes against the baseline, in turn. Run it with `just bench`."""

import argparse
import compileall
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import etl

HERE = Path(__file__).parent
KBETL = Path(sys.executable).with_name("kbetl")
RELEASE = "423217d"


class Cost(NamedTuple):
    seconds: float
    mib: float
    """The peak of the largest process."""
    cpu: float
    written: int
    """Bytes handed to write(), where the system tells."""


def measure(command, fresh=None):
    if fresh:
        shutil.rmtree(fresh, ignore_errors=True)
    os.sync()
    with tempfile.TemporaryFile() as log:
        before, start = written(), time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()}")
    mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(seconds, mib, usage.ru_utime + usage.ru_stime, written() - before)


def written():
    """Linux adds a child's count to its parent's when it ends."""
    counts = Path("/proc/self/io")
    return int(re.search(r"wchar: (\d+)", counts.read_text())[1]) if counts.exists() else 0


def generated(path, commits, *options):
    # In a process of its own: a child's peak memory starts from that of this one.
    subprocess.run([sys.executable, HERE / "generate.py", path, str(commits), *options], check=True)
    return path


def medians(samples):
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def upstream(clone, scratch, rounds):
    tree, store, history = scratch / "tree", scratch / "store", scratch / "history"
    tree.mkdir()
    archive = subprocess.check_output(
        ["git", "-C", clone, "archive", RELEASE, "KernelBench", "results"]
    )
    subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
    baseline = [sys.executable, HERE / "baseline.py", tree]
    pinned = ["--source", clone, "--ref", RELEASE]
    work = {
        "first ingest": (["ingest", *pinned, "--store", store], store, 2.3),
        "ingest, nothing new": (["ingest", *pinned, "--store", store], None, 0.7),
        "--help": (["--help"], None, 0.7),
        "backfill --all": (["backfill", "--all", *pinned, "--store", history], history, 10),
        "diff v0 88df56b": (["diff", "v0", "88df56b", "--source", clone], None, 4),
    }
    samples = {name: [] for name in ("baseline", *work)}
    for _ in range(rounds):
        for name, (arguments, fresh, _) in work.items():
            # A machine's speed drifts, so each run is set against a baseline just before it.
            base, base_memory, *_ = measure(baseline)
            seconds, memory, *_ = measure([KBETL, *arguments], fresh)
            samples["baseline"].append((base, 1, base_memory))
            samples[name].append((seconds, seconds / base, memory))
    print("| work | seconds | x baseline | target | peak MiB |\n|---|--:|--:|--:|--:|")
    for name, taken in samples.items():
        seconds, ratio, memory = medians(taken)
        target = work[name][2] if name in work else ""
        print(f"| {name} | {seconds:.2f} | {ratio:.2f} | {target} | {memory:.0f} |")


def growth(scratch):
    def backfilled(commits, *options):
        name = f"{commits}{''.join(options)}"
        source, store = generated(scratch / f"{name}.git", commits, *options), scratch / name
        return store, measure([KBETL, "backfill", "--all", "--source", source, "--store", store])

    def export(store, form):
        output = scratch / f"export.{form}"
        return measure([KBETL, "export", "--store", store, "--format", form, "-o", output])

    def line(work, small, large, target):
        ratio = f"{large / small:.2f}" if small else "not told"
        print(f"| {work} | {small:,.1f} | {large:,.1f} | {ratio} | {target} |", flush=True)

    print("\n| growth | from | to | times | target |\n|---|--:|--:|--:|--:|")
    (usual, making), (large, making_large) = backfilled(10), backfilled(100)
    for form in ("csv", "parquet", "kernelindex"):
        peaks = (export(store, form).mib for store in (usual, large))
        line(f"MiB of a {form} export, 10,000 to 100,000 rows", *peaks, 1.5)
    line("MiB of their backfill", making.mib, making_large.mib, "")
    line("seconds of their backfill", making.seconds, making_large.seconds, "")
    checking = measure([KBETL, "verify", "--store", usual])
    line(
        "seconds of that backfill of 10,000 rows, and of verify",
        making.seconds,
        checking.seconds,
        1,
    )
    one_host = "--one-host", "--problems", "24"
    cpu = (export(backfilled(batches, *one_host)[0], "csv").cpu for batches in (400, 1600))
    line("CPU seconds of the row table, 400 to 1,600 batches of a host", *cpu, 4.5)
    few = "--one-host", "--problems", "3"
    sizes = (backfilled(commits, *few)[1].written / 2**20 for commits in (500, 2000))
    line("MiB that a backfill writes, 500 to 2,000 commits", *sizes, 5)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", choices=["upstream", "growth"])
    options = parser.parse_args()
    # pip compiles an installed package, but not an editable one.
    compileall.compile_dir(Path(etl.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "growth":
            clone = os.environ.get("KERNELBENCH_CLONE") or parser.error("set KERNELBENCH_CLONE")
            upstream(clone, Path(scratch), options.rounds)
        if options.only != "upstream":
            growth(Path(scratch))


if __name__ == "__main__":
    main()
