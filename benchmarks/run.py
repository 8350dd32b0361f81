"""Times whole kbetl processes against the baseline, in turn. Run it with `just bench`."""

import argparse
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from measuring import HERE, KBETL, RELEASE, measure
from pages import benchmark_site
from sources import benchmark_rows, lacking_clones, merged_rows, synced_rows

import etl

BENCHMARKS = "upstream", "growth", "merges", "sources", "site"
NEED_THE_LIST = {"sources", "site"}


class Work(NamedTuple):
    """A kbetl command, and the most that it may take as a multiple of the baseline's time."""

    arguments: list
    target: float
    fresh_store: Path | None = None
    """A store to delete before each run."""


class Sample(NamedTuple):
    """One run of a command, set against a run of the baseline."""

    seconds: float
    times_baseline: float
    peak_mib: float


def unpack_release(clone, tree):
    """Copy the release's modules and timing files into a new folder, for the baseline to read."""
    tree.mkdir()
    archive = subprocess.check_output(
        ["git", "-C", clone, "archive", RELEASE, "KernelBench", "results"]
    )
    subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)


def upstream_work(clone, scratch):
    """Name the commands to time, in order: the second finds the store that the first made."""
    store = scratch / "store"
    history = scratch / "history"
    pinned = ["--source", clone, "--ref", RELEASE]
    ingest = ["ingest", *pinned, "--store", store]
    backfill = ["backfill", "--all", *pinned, "--store", history]
    return {
        "first ingest": Work(ingest, target=2.3, fresh_store=store),
        "ingest, nothing new": Work(ingest, target=0.7),
        "--help": Work(["--help"], target=0.7),
        "backfill --all": Work(backfill, target=10, fresh_store=history),
        "diff v0 88df56b": Work(["diff", "v0", "88df56b", "--source", clone], target=4),
    }


def print_medians(name, samples, target):
    """Print one command's row of the upstream table."""
    seconds = statistics.median(sample.seconds for sample in samples)
    times_baseline = statistics.median(sample.times_baseline for sample in samples)
    peak_mib = statistics.median(sample.peak_mib for sample in samples)
    print(f"| {name} | {seconds:.2f} | {times_baseline:.2f} | {target} | {peak_mib:.0f} |")


def benchmark_upstream(clone, scratch, rounds):
    """Print a table of what the common commands take on a clone of KernelBench."""
    tree = scratch / "tree"
    unpack_release(clone, tree)
    work_by_name = upstream_work(clone, scratch)
    baseline_samples = []
    samples = {name: [] for name in work_by_name}
    for _ in range(rounds):
        for name, work in work_by_name.items():
            # A machine's speed drifts, so each run is set against a baseline just before it.
            baseline = measure([sys.executable, HERE / "baseline.py", tree])
            if work.fresh_store:
                shutil.rmtree(work.fresh_store, ignore_errors=True)
            cost = measure([KBETL, *work.arguments])
            baseline_samples.append(Sample(baseline.seconds, 1, baseline.peak_mib))
            times_baseline = cost.seconds / baseline.seconds
            samples[name].append(Sample(cost.seconds, times_baseline, cost.peak_mib))
    print("| work | seconds | x baseline | target | peak MiB |\n|---|--:|--:|--:|--:|")
    print_medians("baseline", baseline_samples, target="")
    for name, work in work_by_name.items():
        print_medians(name, samples[name], work.target)


def backfill_generated(scratch, commits, *options):
    """Generate a repository and backfill it. Return the store, and the Cost of the backfill."""
    name = f"{commits}{''.join(options)}"
    source = scratch / f"{name}.git"
    store = scratch / name
    # In a process of its own: a child's peak memory starts from that of this one.
    generate = [sys.executable, HERE / "generate.py", source, str(commits), *options]
    subprocess.run(generate, check=True)
    cost = measure([KBETL, "backfill", "--all", "--source", source, "--store", store])
    return store, cost


def measure_export(scratch, store, form):
    """Export a store in one format, and return the Cost."""
    output = scratch / f"export.{form}"
    return measure([KBETL, "export", "--store", store, "--format", form, "-o", output])


def print_growth(name, small, large, target=""):
    """Print one row of the growth table. A figure of 0 is one that the system does not tell."""
    ratio = f"{large / small:.2f}" if small else "not told"
    print(f"| {name} | {small:,.1f} | {large:,.1f} | {ratio} | {target} |", flush=True)


def growth_with_rows(scratch):
    """Compare stores of 10,000 and 100,000 rows, and set verify against a backfill."""
    small_store, small_backfill = backfill_generated(scratch, 10)
    large_store, large_backfill = backfill_generated(scratch, 100)
    for form in ("csv", "parquet", "kernelindex"):
        small = measure_export(scratch, small_store, form)
        large = measure_export(scratch, large_store, form)
        name = f"MiB of a {form} export, 10,000 to 100,000 rows"
        print_growth(name, small.peak_mib, large.peak_mib, target=1.5)
    print_growth("MiB of their backfill", small_backfill.peak_mib, large_backfill.peak_mib)
    print_growth("seconds of their backfill", small_backfill.seconds, large_backfill.seconds)
    few, many = (
        measure([KBETL, "baseline", "l4", "--store", s]) for s in (small_store, large_store)
    )
    print_growth("seconds of baseline, 20 to 200 hosts of a GPU", few.seconds, many.seconds, 12)
    verify = measure([KBETL, "verify", "--store", small_store])
    name = "seconds of that backfill of 10,000 rows, and of verify"
    print_growth(name, small_backfill.seconds, verify.seconds, target=1)


def growth_with_batches(scratch):
    """Compare the row table's CPU time for 400 and 1,600 batches of one host."""
    cpu_seconds = []
    for batches in (400, 1600):
        store, _ = backfill_generated(scratch, batches, "--one-host", "--problems", "24")
        cpu_seconds.append(measure_export(scratch, store, "csv").cpu_seconds)
    name = "CPU seconds of the row table, 400 to 1,600 batches of a host"
    print_growth(name, *cpu_seconds, target=4.5)


def growth_with_commits(scratch):
    """Compare the bytes that backfills of 500 and 2,000 commits write."""
    written_mib = []
    for commits in (500, 2000):
        _, cost = backfill_generated(scratch, commits, "--one-host", "--problems", "3")
        written_mib.append(cost.written_bytes / 2**20)
    print_growth("MiB that a backfill writes, 500 to 2,000 commits", *written_mib, target=5)


def benchmark_growth(scratch):
    """Print a table of how costs grow with the size of a generated repository."""
    print("\n| growth | from | to | times | target |\n|---|--:|--:|--:|--:|")
    growth_with_rows(scratch)
    growth_with_batches(scratch)
    growth_with_commits(scratch)


def main():
    """Run every benchmark, or the one that `--only` names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", choices=BENCHMARKS)
    options = parser.parse_args()
    chosen = {options.only} if options.only else set(BENCHMARKS)
    clone = os.environ.get("KERNELBENCH_CLONE")
    source_list = os.environ.get("KBETL_BENCH_SOURCES")
    if not clone and chosen & {"upstream", "sources"}:
        parser.error("set KERNELBENCH_CLONE")
    if chosen & NEED_THE_LIST and not source_list:
        if options.only:
            parser.error("set KBETL_BENCH_SOURCES to a copy of sources.toml that names clones")
        print("Leaving out sync and site: KBETL_BENCH_SOURCES is not set.", file=sys.stderr)
        chosen -= NEED_THE_LIST
    if chosen & NEED_THE_LIST and (lacking := lacking_clones(source_list)):
        parser.error(f"{source_list} gives no clone for {', '.join(lacking)}")
    # pip compiles an installed package, but not an editable one.
    compileall.compile_dir(Path(etl.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if "upstream" in chosen:
            benchmark_upstream(clone, scratch, options.rounds)
        if "growth" in chosen:
            benchmark_growth(scratch)
        if "merges" in chosen:
            benchmark_rows(merged_rows(scratch), options.rounds)
        if "sources" in chosen:
            benchmark_rows(synced_rows(clone, source_list, scratch), options.rounds)
        if "site" in chosen:
            benchmark_site(source_list, scratch, options.rounds)


if __name__ == "__main__":
    main()
