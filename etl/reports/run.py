"""A run and a problem as `show` prints them."""

from etl.cli.output import at_commit, print_table, say
from etl.core.defaults import UPSTREAM
from etl.core.models import Json
from etl.core.modes import short_mode
from etl.core.text import count, duration
from etl.results import ProblemHistory, ProblemVersion, Run

_SPREAD_COLUMNS = {"median": "median_ns", "std": "std_ns", "min": "min_ns", "max": "max_ns"}
_STALE_WORDING = {
    True: "yes: the problem was edited after it was timed",
    False: "no",
    None: "unknown: history does not tell",
}

_Facts = dict[str, str | None]
"""Texts by their label. A fact without a text is not printed."""


def print_problem(history: ProblemHistory) -> None:
    """Print each version of the problem, with a table of its measurements."""
    versions = count(len(history.versions), "version")
    say(f"{history.problem}: {count(len(history.rows), 'measurement')} of {versions}")
    for version in history.versions:
        say()
        say(_version_heading(version))
        say(f"   inputs: {version['shapes'] or 'not known'}")
        rows = [row for row in history.rows if row["version"] == version["version"]]
        print_table(("time", "measured", "GPU", "host/mode"), map(_measurement_row, rows), "   ")


def print_run(run: Run) -> None:
    """Print the run's title, then its figures, its setup and where it came from."""
    say(run.record["run"]["metadata"]["title"])
    facts = _timing_facts(run.row) | _workload_facts(run) | _setup_facts(run) | _origin_facts(run)
    print_table(("", ""), [(label, text) for label, text in facts.items() if text])


def _version_heading(version: ProblemVersion) -> str:
    heading = f"{version['version']}. {version['problem']}{at_commit(version['commit'])}"
    marks = list(version["changes"])
    if version["current"]:
        marks.append("current")
    return f"{heading} ({', '.join(marks)})" if marks else heading


def _measurement_row(row: Json) -> tuple[str, ...]:
    time = duration(row["mean_ns"]) if row["mean_ns"] else row["status"]
    if row["precision"]:
        time += f", {row['precision']}"
    if row["stale"]:
        time += ", stale"
    if row["doubt"]:
        time += f", {row['doubt']}"
    name = f"{row['host']}/{short_mode(row['mode'])}"
    if row["origin"] != UPSTREAM:
        name = f"{row['origin']}:{name}"
    date = (row["measured_at"] or "unknown")[:10]
    gpu = (row["hardware"] or "").removeprefix("NVIDIA ")
    return time, date, gpu, name


def _timing_facts(row: Json) -> _Facts:
    spread = []
    for name, column in _SPREAD_COLUMNS.items():
        if row[column] is not None:
            spread.append(f"{name} {duration(row[column])}")
    rank = None
    if row["rank"]:
        rank = f"{row['rank']} of {row['ranked_among']} among this host's modes"
    return {
        "id": row["external_id"],
        "name": row["run_name"],
        "latency": f"{duration(row['mean_ns'])} (mean)",
        "doubt": row["doubt"],
        "spread": ", ".join(spread),
        "95% interval": _describe_interval(row),
        "rank": rank,
    }


def _describe_interval(row: Json) -> str | None:
    if row["ci_low_ns"] is None or row["ci_high_ns"] is None:
        return None
    low, high = duration(row["ci_low_ns"]), duration(row["ci_high_ns"])
    return f"{low} to {high}" if low != high else None


def _workload_facts(run: Run) -> _Facts:
    workload = run.workload["spec"]
    inputs = []
    for port in run.operation["spec"]["inputs"]:
        tensor = workload["tensors"][port["name"]]
        inputs.append(f"{port['name']} {tensor['shape']} {tensor['dtype']}")
    scalars = workload.get("scalars", {})
    return {
        "axes": ", ".join(f"{axis}={size}" for axis, size in workload["axes"].items()),
        "inputs": ", ".join(inputs),
        "scalars": ", ".join(f"{name}={scalar['value']}" for name, scalar in scalars.items()),
        "precision": run.row["precision"] or "not stated",
    }


def _setup_facts(run: Run) -> _Facts:
    environment = run.record["environment"]["spec"]
    protocol = run.record["protocol"]["spec"]
    versions = {
        "PyTorch": environment["software"].get("framework", {}).get("version"),
        "CUDA": environment["software"].get("cudaToolkit"),
    }
    harness, timer = protocol["harness"]["name"], protocol["measurement"]["timer"]
    trials = run.row["samples"] or "an unstated number of"
    return {
        "GPU": f"{run.row['hardware']} ({environment['hardware']['architecture']})",
        "software": ", ".join(f"{name} {version}" for name, version in versions.items() if version),
        "protocol": f"{harness}, {timer}, mean of {trials} trials",
        "correctness": "not asserted by the source",
    }


def _origin_facts(run: Run) -> _Facts:
    row = run.row
    return {
        "measured": _describe_date(row),
        "stale": _STALE_WORDING[row["stale"]],
        "timed": f"{row['timed_commit'][:7]} ({row['timed_by']})" if row["timed_commit"] else None,
        "current": {True: "yes", False: "no", None: "cannot be told"}[row["current"]],
        "digest": row["run_digest"],
        "comparison key": row["comparison_key"],
        "origin": f"{row['origin']} at {row['commit']}" if row["commit"] else row["origin"],
        "batch": row["batch"],
        "source": run.operation["spec"]["reference"]["artifact"]["uri"],
        "licence": run.implementation["spec"]["licensing"]["declared"],
    }


def _describe_date(row: Json) -> str:
    if row["measured_commit"]:
        return f"by {row['measured_at'][:10]}, first seen in {row['measured_commit'][:7]}"
    return str(row["measured_at"] or "unknown")
