"""The sections of a diff's report, one function each."""

from collections import Counter, defaultdict

import polars as pl

from etl.analysis.diff import Diff, Shift, UnpairedFile
from etl.core.models import Json
from etl.core.problem_path import renames
from etl.core.summaries import CodeChange, ProblemChange, ProblemRename
from etl.core.text import count, duration, shorten, some
from etl.reports.document import Detail, Section
from etl.reports.phrases import change, factor, listed, medians_disagree, problem_path
from etl.reports.stored import describe_doubt, name_file
from etl.transform.findings import is_alarm

_FEW_PROBLEMS = 4
_LONGEST_REASON = 140
_UNKNOWN_SHAPES = "unknown shapes"
_PARTS = {
    "inputs": "the inputs",
    "arguments": "the constructor's arguments",
    "computation": "the computation",
}


def findings(diff: Diff) -> Section:
    """List what speaks against the files that changed, the new side's first."""
    rows = []
    for finding in diff.findings:
        if is_alarm(finding["kind"]):
            side = "" if finding["side"] == "new" else ", before the change"
            rows.append((f"{name_file(finding)}{side} ({finding['kind']})", finding["message"]))
    return Section("Findings", ("file", "evidence"), rows, brief=10)


def unpaired_files(diff: Diff) -> Section:
    """List the files that one side lacks, with those of a whole host on one line."""
    rows = _unpaired_file_rows("added", diff.files["added"])
    rows += _unpaired_file_rows("removed", diff.files["removed"])
    return Section(
        "Hosts and timing files added or removed", ("host or file", "change"), rows, brief=15
    )


def unpaired_problems(diff: Diff) -> list[Section]:
    """List the new problems, then those that are gone, but for those that were only renamed."""
    problems = diff.outline
    renamed = {path for rename in problems["renamed"] for path in (rename["old"], rename["new"])}
    sections = []
    for title, changes in (("added", problems["added"]), ("removed", problems["removed"])):
        rows = [
            (each["problem"], each["new_shapes"] or each["old_shapes"] or _UNKNOWN_SHAPES)
            for each in changes
            if each["problem"] not in renamed
        ]
        sections.append(Section(f"Problems {title}", ("problem", "input shapes"), rows))
    return sections


def renamed_problems(diff: Diff) -> Section:
    """List the problems that kept their level and number under another name."""
    rows = [
        (f"{rename['old']} -> {rename['new']}", _describe_shapes(rename))
        for rename in diff.outline["renamed"]
    ]
    return Section(
        "Problems renamed or replaced", ("problem", "input shapes"), rows, brief=_FEW_PROBLEMS
    )


def edited_problems(diff: Diff) -> Section:
    """List the problems whose code changed, resized ones first, each with its changed lines."""
    problems = sorted(
        diff.outline["changed"], key=lambda problem: problem["old_shapes"] == problem["new_shapes"]
    )
    stale_in = defaultdict(list)
    for row in _rows_with_verdict(diff, "stale"):
        stale_in[problem_path(row)].append(name_file(row))
    return Section(
        "Problems edited",
        ("problem", "input shapes"),
        [(problem["problem"], _describe_shapes(problem)) for problem in problems],
        brief=_FEW_PROBLEMS if len(problems) <= _FEW_PROBLEMS else 2,
        detail=lambda row: _code_detail(diff.how_changed(row[0]), stale_in.get(row[0], [])),
    )


def unpaired_entries(diff: Diff) -> Section:
    """List the entries that came or went inside a file that is on both sides."""
    whole_files = {name_file(file) for file in diff.files["added"] + diff.files["removed"]}
    entries = diff.rows.filter(pl.col("verdict").is_in(["added", "removed"]))
    files_by_change = defaultdict(list)
    for (host, mode), own_entries in entries.group_by("host", "mode", maintain_order=True):
        file = name_file({"host": host, "mode": mode})
        if file in whole_files:
            continue
        for path, what in _entry_changes(own_entries).items():
            files_by_change[path, what].append(file)
    rows = [
        (path, f"{what} in {some(files, 2)}") for (path, what), files in files_by_change.items()
    ]
    return Section(
        "Entries added to or removed from a timing file", ("problem", "change"), rows, brief=3
    )


def failures(diff: Diff) -> Section:
    """List the timings that began to fail, then those that recovered."""
    rows = []
    for row in _rows_with_verdict(diff, "newly_failing"):
        reason = shorten(row["new_reason"], _LONGEST_REASON)
        rows.append((_timing_name(row), f"no usable timing now: {reason}"))
    for row in _rows_with_verdict(diff, "recovered"):
        rows.append((_timing_name(row), "has a usable timing now"))
    return Section("Timings lost or regained", ("timing", "change"), rows)


def setup_changes(diff: Diff) -> Section:
    """Count each file's timings that moved to another GPU or setup."""
    timings: Counter[tuple[str, str]] = Counter()
    for row in _rows_with_verdict(diff, "setup_changed"):
        old = _describe_setup(row, "old")
        new = _describe_setup(row, "new")
        timings[name_file(row), f"{old} -> {new}"] += 1
    return Section("Changes of GPU or setup", ("file", "change"), _counted_rows(timings))


def doubts(diff: Diff) -> Section:
    """Count each file's timings that have no ratio because one side is doubted."""
    timings: Counter[tuple[str, str]] = Counter()
    for row in _rows_with_verdict(diff, "doubted"):
        timings[name_file(row), describe_doubt(row["new_doubt"] or row["old_doubt"])] += 1
    return Section(
        "Not compared, since a value looks wrong", ("file", "why"), _counted_rows(timings)
    )


def shifts(diff: Diff) -> Section:
    """List the files that became slower or faster as a whole."""
    rows = [(name_file(shift), _describe_shift(shift, diff.threshold)) for shift in diff.shifts]
    return Section("Timing files that are slower or faster as a whole", ("file", "change"), rows)


def timing_changes(diff: Diff, everything: bool) -> Section:
    """List the timings that moved. Those that moved with their whole file need `everything`."""
    moved = _rows_with_verdict(diff, "slower", "faster")
    if not everything:
        file_is_slower = {name_file(shift): shift["median"] > 1 for shift in diff.shifts}
        moved = [row for row in moved if file_is_slower.get(name_file(row)) != (row["ratio"] > 1)]
    moved.sort(key=lambda row: factor(row["ratio"]), reverse=True)
    rows = []
    for row in moved:
        before, after = duration(row["old_mean_ns"]), duration(row["new_mean_ns"])
        rows.append((_timing_name(row), f"{change(row['ratio'])}, from {before} to {after}"))
    return Section("Timing changes, largest first", ("timing", "change"), rows, brief=10)


def _describe_shift(shift: Shift, threshold: float) -> str:
    text = f"{change(shift['median'])}, at the median of {shift['rows']:,} timings."
    best, worst = change(shift["p05"]), change(shift["p95"])
    if best != worst:
        text += f" The middle 90% range from {best} to {worst}."
    by_medians = shift["by_medians"]
    if by_medians and medians_disagree(shift["median"], by_medians, threshold):
        text += f" Outlying trials distort this: the median trials are {change(by_medians)}."
    return text


def _rows_with_verdict(diff: Diff, *verdicts: str) -> list[Json]:
    return diff.rows.filter(pl.col("verdict").is_in(verdicts)).to_dicts()


def _timing_name(row: Json) -> str:
    return f"{name_file(row)} {problem_path(row)}"


def _counted_rows(timings: Counter[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(file, f"{what}, for {count(n, 'timing')}") for (file, what), n in timings.items()]


def _unpaired_file_rows(verdict: str, files: list[UnpairedFile]) -> list[tuple[str, str]]:
    groups = defaultdict(list)
    for file in files:
        name = file["host"] if file["whole_host"] else name_file(file)
        groups[name].append(file)
    rows = []
    for name, group in groups.items():
        timings = sum(file["timings"] for file in group)
        untimed = sum(file["entries"] for file in group) - timings
        text = f"{verdict}, with {count(timings, 'timing')}"
        if group[0]["whole_host"]:
            text += f" in {count(len(group), 'mode')}"
        if untimed:
            text += f" and {count(untimed, 'entry', 'entries')} without one"
        rows.append((name, text))
    return rows


def _describe_shapes(problem: ProblemChange | ProblemRename) -> str:
    old = problem["old_shapes"] or _UNKNOWN_SHAPES
    new = problem["new_shapes"] or _UNKNOWN_SHAPES
    return f"input shapes stay {old}" if old == new else f"{old} -> {new}"


def _describe_setup(row: Json, side: str) -> str:
    gpu = f"{row[f'{side}_hardware'] or 'no GPU stated'} {row[f'{side}_precision'] or ''}".strip()
    return " with ".join(filter(None, [gpu, row[f"{side}_departures"]]))


def _code_detail(code: CodeChange, stale_files: list[str]) -> Detail:
    if not code["parts"]:
        text = "Other code than the inputs and the computation changed."
    elif code["parts"] == ["computation"]:
        text = "Only the computation changed."
    else:
        parts = [_PARTS[part] for part in code["parts"]]
        text = f"{listed(parts).capitalize()} changed."
    if stale_files:
        text += f" Not measured again in {some(stale_files, 4)}."
    return text, code["lines"]


def _entry_changes(entries: pl.DataFrame) -> dict[str, str]:
    """Say of each of one file's unpaired entries whether it was added, removed or renamed."""
    changes = {problem_path(row): row["verdict"] for row in entries.iter_rows(named=True)}
    removed = [path for path, verdict in changes.items() if verdict == "removed"]
    added = [path for path, verdict in changes.items() if verdict == "added"]
    for old, new in renames(removed, added).items():
        changes[old] = f"renamed to {new}"
        del changes[new]
    return changes
