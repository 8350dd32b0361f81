"""Times whole kbetl processes against the baseline, in turn. Run it with `just bench`."""

import argparse
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import etl

HERE = Path(__file__).parent
KBETL = Path(sys.executable).with_name("kbetl")
RELEASE = "423217d"


def measure(command, fresh=None):
    """Seconds, and the peak MiB of the largest process."""
    if fresh:
        shutil.rmtree(fresh, ignore_errors=True)
    os.sync()
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()}")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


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
        "first ingest": (["ingest", *pinned, "--store", store], store, 2.0),
        "ingest, nothing new": (["ingest", *pinned, "--store", store], None, 0.7),
        "--help": (["--help"], None, 0.7),
        "backfill --all": (["backfill", "--all", *pinned, "--store", history], history, 10),
        "diff v0 88df56b": (["diff", "v0", "88df56b", "--source", clone], None, 4),
    }
    samples = {name: [] for name in ("baseline", *work)}
    for _ in range(rounds):
        for name, (arguments, fresh, _) in work.items():
            # A machine's speed drifts, so each run is set against a baseline just before it.
            base, base_memory = measure(baseline)
            seconds, memory = measure([KBETL, *arguments], fresh)
            samples["baseline"].append((base, 1, base_memory))
            samples[name].append((seconds, seconds / base, memory))
    print("| work | seconds | x baseline | target | peak MiB |\n|---|--:|--:|--:|--:|")
    for name, taken in samples.items():
        seconds, ratio, memory = medians(taken)
        target = work[name][2] if name in work else ""
        print(f"| {name} | {seconds:.2f} | {ratio:.2f} | {target} | {memory:.0f} |")


def scaling(scratch, rounds):
    print("\n| timings | ingest µs/row | MiB | backfill µs/row | MiB | idle ingest ms |")
    print("|--:|--:|--:|--:|--:|--:|")
    samples = {commits: [] for commits in (1, 10, 100)}
    for commits in samples:
        # In a process of its own: a child's peak memory starts from that of this one.
        generate = [sys.executable, HERE / "generate.py", scratch / f"{commits}.git", str(commits)]
        subprocess.run(generate, check=True)
    for _ in range(rounds):
        for commits, taken in samples.items():
            store = scratch / "large"
            where = ["--source", scratch / f"{commits}.git", "--store", store]
            backfill = measure([KBETL, "backfill", "--all", *where], store)
            ingest = measure([KBETL, "ingest", *where], store)
            idle = statistics.median(measure([KBETL, "ingest", *where])[0] for _ in range(5))
            taken.append((*ingest, *backfill, idle))
    for commits, taken in samples.items():
        ingest, ingest_memory, backfill, backfill_memory, idle = medians(taken)
        print(
            f"| {commits * 1000:,} | {ingest / commits * 1000:.0f} | {ingest_memory:.0f} "
            f"| {backfill / commits * 1000:.0f} | {backfill_memory:.0f} | {idle * 1000:.0f} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", choices=["upstream", "scaling"])
    options = parser.parse_args()
    # pip compiles an installed package, but not an editable one.
    compileall.compile_dir(Path(etl.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "scaling":
            clone = os.environ.get("KERNELBENCH_CLONE") or parser.error("set KERNELBENCH_CLONE")
            upstream(clone, Path(scratch), options.rounds)
        if options.only != "upstream":
            scaling(Path(scratch), max(options.rounds // 3, 1))


if __name__ == "__main__":
    main()
