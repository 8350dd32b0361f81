"""A run and a problem as `show` prints them."""

from etl.cli.output import print_table, say
from etl.core.defaults import UPSTREAM
from etl.core.models import Json
from etl.core.modes import short_mode
from etl.core.text import count, duration
from etl.results import ProblemHistory, Run

_SPREAD = {"median": "median_ns", "std": "std_ns", "min": "min_ns", "max": "max_ns"}


def print_problem(history: ProblemHistory) -> None:
    versions = count(len(history.versions), "version")
    say(f"{history.problem}: {count(len(history.rows), 'measurement')} of {versions}")
    for version in history.versions:
        marks = [*version["changes"], *["current"] * version["current"]]
        at = f" at {version['commit'][:7]}" if version["commit"] else ""
        say()
        say(
            f"{version['version']}. {version['problem']}{at}"
            + f" ({', '.join(marks)})" * bool(marks)
        )
        say(f"   inputs: {version['shapes'] or 'not known'}")
        rows = [row for row in history.rows if row["version"] == version["version"]]
        print_table(("time", "measured", "GPU", "host/mode"), map(_measurement, rows), "   ")


def print_run(run: Run) -> None:
    say(run.record["run"]["metadata"]["title"])
    print_table(("", ""), _facts(run))


def _measurement(row: Json) -> tuple[str, ...]:
    time = duration(row["mean_ns"]) if row["mean_ns"] else row["status"]
    marks = filter(None, [row["precision"], "stale" * bool(row["stale"]), row["doubt"]])
    origin = f"{row['origin']}:" * (row["origin"] != UPSTREAM)
    name = f"{origin}{row['host']}/{short_mode(row['mode'])}"
    gpu = (row["hardware"] or "").removeprefix("NVIDIA ")
    return ", ".join([time, *marks]), (row["measured_at"] or "unknown")[:10], gpu, name


def _facts(run: Run) -> list[tuple[str, str]]:
    row, case = run.row, run.workload["spec"]
    environment, protocol = run.record["environment"]["spec"], run.record["protocol"]["spec"]
    software = environment["software"]
    versions = {
        "PyTorch": software.get("framework", {}).get("version"),
        "CUDA": software.get("cudaToolkit"),
    }
    tensors = (
        (port["name"], case["tensors"][port["name"]]) for port in run.operation["spec"]["inputs"]
    )
    interval = (duration(row[end]) for end in ("ci_low_ns", "ci_high_ns") if row[end] is not None)
    spread = (
        f"{name} {duration(row[key])}" for name, key in _SPREAD.items() if row[key] is not None
    )
    lines = {
        "id": row["external_id"],
        "name": row["run_name"],
        "latency": f"{duration(row['mean_ns'])} (mean)",
        "doubt": row["doubt"],
        "spread": ", ".join(spread),
        "95% interval": " to ".join(ends) if len(set(ends := list(interval))) > 1 else "",
        "rank": row["rank"] and f"{row['rank']} of {row['ranked_among']} among this host's modes",
        "axes": ", ".join(f"{axis}={size}" for axis, size in case["axes"].items()),
        "inputs": ", ".join(f"{name} {it['shape']} {it['dtype']}" for name, it in tensors),
        "scalars": ", ".join(
            f"{name}={it['value']}" for name, it in case.get("scalars", {}).items()
        ),
        "precision": row["precision"] or "not stated",
        "GPU": f"{row['hardware']} ({environment['hardware']['architecture']})",
        "software": ", ".join(f"{name} {version}" for name, version in versions.items() if version),
        "protocol": (
            f"{protocol['harness']['name']}, {protocol['measurement']['timer']}, mean of "
            f"{row['samples'] or 'an unstated number of'} trials"
        ),
        "correctness": "not asserted by the source",
        "measured": _measured(row),
        "stale": {
            True: "yes: the problem was edited after it was timed",
            False: "no",
            None: "unknown: history does not tell",
        }[row["stale"]],
        "timed": row["timed_commit"] and f"{row['timed_commit'][:7]} ({row['timed_by']})",
        "current": "yes" if row["current"] else "no",
        "digest": row["run_digest"],
        "comparison key": row["comparison_key"],
        "origin": row["origin"] + (f" at {row['commit']}" if row["commit"] else ""),
        "batch": row["batch"],
        "source": run.operation["spec"]["reference"]["artifact"]["uri"],
        "licence": run.implementation["spec"]["licensing"]["declared"],
    }
    return [(label, text) for label, text in lines.items() if text]


def _measured(row: Json) -> str:
    if row["measured_commit"]:
        return f"by {row['measured_at'][:10]}, first seen in {row['measured_commit'][:7]}"
    return str(row["measured_at"] or "unknown")
