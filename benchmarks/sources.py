"""Times the commands on many sources, each against another command of the same round."""

import shutil
import statistics
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

from measuring import HERE, KBETL, RELEASE, measure

BACKFILL = "upstream's backfill --all"


class Row(NamedTuple):
    """A kbetl command, and the most that it may take as a multiple of the row named `against`."""

    name: str
    arguments: list
    against: str | None = None
    target: float | None = None
    fresh: Path | None = None
    """A folder to delete before each run."""


def synced_rows(clone, source_list, scratch):
    """Name the commands to time, in order: those after the first sync find its store."""
    upstream, synced = scratch / "upstream", scratch / "synced"
    backfill = ["backfill", "--all", "--source", clone, "--ref", RELEASE, "--store", upstream]
    store = ["--store", synced]
    return [
        Row(BACKFILL, backfill, fresh=upstream),
        Row("first sync", ["sync", source_list, *store], BACKFILL, 7, fresh=synced),
        Row("sync, nothing new", ["sync", source_list, *store], BACKFILL, 1),
        Row("baseline 4090", ["baseline", "4090", *store], BACKFILL, 0.5),
        Row("show level1/19", ["show", "level1/19", *store], BACKFILL, 0.5),
    ]


def merged_rows(scratch):
    """Generate histories of 40 and 400 merged hosts, and name their backfills."""
    few = merged_backfill(scratch, 40)
    return [few, merged_backfill(scratch, 400)._replace(against=few.name, target=12)]


def merged_backfill(scratch, hosts):
    """Generate a history in which each host comes by a merge, and name its backfill."""
    source, store = scratch / f"merged{hosts}.git", scratch / f"merged{hosts}"
    shape = [str(hosts), "--merged", "--problems", "20"]
    subprocess.run([sys.executable, HERE / "generate.py", source, *shape], check=True)
    backfill = ["backfill", "--all", "--source", source, "--store", store]
    return Row(f"backfill of {hosts} merged hosts", backfill, fresh=store)


def lacking_clones(source_list):
    """Name the listed repositories that a sync would read from GitHub."""
    sources = tomllib.loads(Path(source_list).read_text("utf-8-sig"))["source"]
    return [source["repo"] for source in sources if "clone" not in source]


def run_round(rows):
    """Run each row once, and return the Costs by name."""
    costs = {}
    for row in rows:
        if row.fresh:
            shutil.rmtree(row.fresh, ignore_errors=True)
        costs[row.name] = measure([KBETL, *row.arguments])
    return costs


def median_cells(row, rounds, figure):
    """Give the median of one of a Cost's figures, and that of its ratio in each round."""
    own = [getattr(costs[row.name], figure) for costs in rounds]
    if not row.against:
        return [f"{statistics.median(own):.2f}", ""]
    others = [getattr(costs[row.against], figure) for costs in rounds]
    ratios = [mine / other for mine, other in zip(own, others, strict=True)]
    return [f"{statistics.median(own):.2f}", f"{statistics.median(ratios):.2f}"]


def benchmark_rows(rows, round_count):
    """Print a table of the rows. They take turns, since a machine's speed drifts."""
    rounds = [run_round(rows) for _ in range(round_count)]
    print("\n| work | against | CPU seconds | times | seconds | times | target | peak MiB |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for row in rows:
        peak_mib = statistics.median(costs[row.name].peak_mib for costs in rounds)
        cells = [
            row.name,
            row.against or "",
            *median_cells(row, rounds, "cpu_seconds"),
            *median_cells(row, rounds, "seconds"),
            str(row.target or ""),
            f"{peak_mib:.0f}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
