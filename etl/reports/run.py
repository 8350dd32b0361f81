"""One stored timing, in words."""

from etl.baselines.standing import CURRENT, DOUBTED, MEANINGS
from etl.core.defaults import OUTDATED, UNVERIFIED
from etl.core.models import HISTORY, INFERRED, STATED, Json
from etl.core.modes import short_mode
from etl.core.setup import Setup
from etl.core.text import duration
from etl.core.today import describe_today, name_origin
from etl.reports.document import Document, Section, plain_table
from etl.reports.report import PlainReport, Report
from etl.reports.stored import describe_date, describe_doubt, short_digest
from etl.results import Run

_TRIAL_COLUMNS = {"median": "median_ns", "std": "std_ns", "min": "min_ns", "max": "max_ns"}
_EVIDENCE = {
    STATED: "as stated with --ref",
    HISTORY: "according to git history",
    INFERRED: "inferred from the file's times",
}
_EDITED = {
    True: "yes, so this page describes newer code than was timed",
    False: "no",
    None: "unknown",
}

_VERSIONS = {
    CURRENT: MEANINGS[CURRENT],
    UNVERIFIED: "The timing is assumed to be for today's version of the problem.",
    OUTDATED: "The timing is outdated: today's version of the problem is not the one timed.",
}
_NO_VERSION = "kbetl cannot tell which version of the problem was timed."

_Facts = dict[str, str | None]
"""Texts by their label. A fact without a text is not printed."""


def run_report(run: Run) -> Report:
    """Give the time and whether it holds today, then the setup and where the timing came from."""
    sections = [
        _facts_section("Timing", _timing_facts(run.row)),
        _facts_section("Problem", workload_facts(run)),
        _facts_section("Setup", setup_facts(run)),
        _facts_section("Source", _origin_facts(run)),
        _facts_section("Names in kbetl and KernelIndex", _name_facts(run)),
    ]
    closing = [describe_today(today) for today in run.todays]
    title = run.record["run"]["metadata"]["title"]
    document = Document(title, _answer(run.row), [], sections, closing)
    return PlainReport(document, run.record, run.warnings)


def describe_other_runs(run: Run) -> list[str]:
    """Name each other stored timing that fits the name which was asked for."""
    return [
        f"The name also fits a timing of {other['host']} from "
        f"{name_origin(other['origin'], other['commit'])}, "
        f"whose digest is {short_digest(other['run_digest'])}."
        for other in run.others
    ]


def _answer(row: Json) -> str:
    return (
        f"{row['level']}/{row['problem']} took {duration(row['mean_ns'])} on average "
        f"on {row['host']}, in mode {short_mode(row['mode'])}. {describe_standing(row)}"
    )


def describe_standing(row: Json) -> str:
    """Say whether a timing holds for today's problem, and what speaks against it."""
    sentences = [_NO_VERSION if row["current"] is None else _VERSIONS[row["standing"]]]
    for flag in row["flags"]:
        if flag == DOUBTED:
            doubt = describe_doubt(row["doubt"])
            sentences.insert(
                0, f"The timing is doubted ({doubt}), so comparisons and scores skip it."
            )
        else:
            sentences.append(MEANINGS[flag])
    return " ".join(sentences)


def _facts_section(title: str, facts: _Facts) -> Section:
    return plain_table(title, ("", ""), [(label, text) for label, text in facts.items() if text])


def _timing_facts(row: Json) -> _Facts:
    trials = []
    for name, column in _TRIAL_COLUMNS.items():
        if row[column] is not None:
            trials.append(f"{name} {duration(row[column])}")
    rank = None
    if row["rank"]:
        rank = f"{row['rank']} of {row['ranked_among']} among this host's modes, fastest first"
    return {
        "trials": ", ".join(trials),
        "95% interval of the mean": _describe_interval(row),
        "rank": rank,
    }


def _describe_interval(row: Json) -> str | None:
    if row["ci_low_ns"] is None or row["ci_high_ns"] is None:
        return None
    low, high = duration(row["ci_low_ns"]), duration(row["ci_high_ns"])
    return f"{low} to {high}" if low != high else None


def workload_facts(run: Run) -> _Facts:
    """Word the sizes, inputs and precision of a run's problem."""
    workload = run.workload["spec"]
    inputs = []
    for port in run.operation["spec"]["inputs"]:
        tensor = workload["tensors"][port["name"]]
        inputs.append(f"{port['name']} {tensor['shape']} {tensor['dtype']}")
    scalars = workload.get("scalars", {})
    return {
        "sizes": ", ".join(f"{axis}={size}" for axis, size in workload["axes"].items()),
        "inputs": ", ".join(inputs),
        "other arguments": ", ".join(
            f"{name}={scalar['value']}" for name, scalar in scalars.items()
        ),
        "precision": run.row["precision"] or "not stated",
    }


def setup_facts(run: Run) -> _Facts:
    """Word a run's GPU, software and method."""
    environment = run.record["environment"]["spec"]
    protocol = run.record["protocol"]["spec"]
    software = environment["software"]
    versions = {
        "PyTorch": software.get("framework", {}).get("version"),
        "CUDA": software.get("cudaToolkit"),
        "cuDNN": software.get("libraries", {}).get("cudnn"),
        "driver": software.get("driver"),
    }
    switches = Setup(None, run.row["tf32_matmul"], run.row["tf32_convolution"])
    harness, timer = protocol["harness"]["name"], protocol["measurement"]["timer"]
    trials = run.row["samples"] or "an unstated number of"
    return {
        "GPU": f"{run.row['hardware']} ({environment['hardware']['architecture']})",
        "software": ", ".join(f"{name} {version}" for name, version in versions.items() if version),
        "switches": ", ".join(switches.words()),
        "method": f"{harness}, {timer}, mean of {trials} trials",
        "correctness": "not asserted by the timing file",
    }


def _origin_facts(run: Run) -> _Facts:
    row = run.row
    date = describe_date(row)
    if row["measured_commit"]:
        date += f" in {row['measured_commit'][:7]}"
    return {
        "loaded from": name_origin(row["origin"], row["commit"]),
        "timing file": date if row["measured_at"] else "date unknown",
        "code timed": describe_timed_code(row),
        "edited before loading": _EDITED[row["stale"]],
        "code link": run.operation["spec"]["reference"]["artifact"]["uri"],
        "licence": run.licence or "the source states none",
    }


def describe_timed_code(row: Json) -> str:
    """Say which code a timing timed, and how that is known."""
    if row["problem_version"] is None:
        return "unknown"
    if row["timed_by"] is None:
        return "assumed to be the code beside the timing file, for want of evidence"
    place = f"at {row['timed_commit'][:7]}" if row["timed_commit"] else "in the folder"
    return f"the problem {place}, {_EVIDENCE[row['timed_by']]}"


def _name_facts(run: Run) -> _Facts:
    return {
        "title": run.record["run"]["metadata"]["title"],
        "id": run.row["external_id"],
        "name": run.row["run_name"],
        "digest": run.row["run_digest"],
        "comparison key": run.row["comparison_key"],
        "batch": run.row["batch"],
    }
