"""One run as `show` prints it."""

from etl.models import Json
from etl.results import Run
from etl.text import duration

_SPREAD = {"median": "median_ns", "std": "std_ns", "min": "min_ns", "max": "max_ns"}


def page(run: Run) -> list[tuple[str, str]]:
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
        "spread": ", ".join(spread),
        "95% interval": " to ".join(interval),
        "rank": f"{row['rank']} of {row['ranked_among']} among this host's modes",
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
            None: "unknown: there is no history to tell",
        }[row["stale"]],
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
        return f"by {row['measured_at'][:10]}, when {row['measured_commit'][:7]} wrote the file"
    return str(row["measured_at"] or "unknown")
