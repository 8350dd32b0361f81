"""Puts a diff into words: the answer first, then the evidence."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import polars as pl

from etl.analysis.diff import Diff
from etl.core.models import FAILED, PASSED, REJECTED, Json
from etl.core.summaries import ProblemChange, ProblemRename
from etl.core.text import count, renames, shorten, some
from etl.reports.document import Detail, Document, Plot, Section
from etl.reports.phrases import alarms, by_medians, change, listed, movement, spread
from etl.reports.report import Report

_FEW = 4
_PARTS = {
    "inputs": "the inputs",
    "arguments": "the constructor's arguments",
    "computation": "the computation",
}


class DiffReport(Diff, Report):
    def document(self, *, everything: bool) -> Document:
        return _tell(self, everything)

    def plot(self) -> Plot:
        moved = pl.col("verdict").is_in(["slower", "faster"])
        group = pl.when(moved).then("verdict").otherwise(pl.lit("no clear change"))
        points = self.rows.drop_nulls("ratio").select("old_mean_ns", "new_mean_ns", group)
        return Plot(("old", "new"), points.rows(), self.threshold)


def _tell(diff: Diff, everything: bool) -> Document:
    changes = _timing_changes(diff, everything)
    sections = [
        _files(diff),
        *_problems(diff),
        _entries(diff),
        _failures(diff),
        _setups(diff),
        _doubted(diff),
        _shifts(diff),
        changes,
    ]
    counts = diff.counts
    found = [f"{n:,} {verdict}" for verdict, n in counts.items() if n]
    unlisted = {
        "unchanged": counts["unchanged"],
        "within noise": counts["within_noise"],
        "redefined and so not comparable": counts["redefined"],
        "moving with their whole file": counts["slower"] + counts["faster"] - len(changes.rows),
    }
    hidden = listed([f"{n:,} {why}" for why, n in unlisted.items() if n])
    closing = []
    if len(found) > 1 or counts["slower"] + counts["faster"]:
        closing.append(f"Verdicts: {', '.join(found)}.")
        if hidden and sum(unlisted.values()) < len(diff.rows):
            closing[0] += f" Not listed: {hidden}."
    if counts["slower"] + counts["faster"] + counts["within_noise"]:
        closing.append(
            f"Rule: slower or faster means that the means differ by over {diff.threshold * 100:g}% "
            f"and by over {diff.sigma:g} times their combined standard deviation, with the same "
            "module, GPU and precision."
        )
    title = f"Diff from {diff.old['label']} to {diff.new['label']}"
    return Document(title, _answer(diff), diff.warnings, sections, closing)


def _answer(diff: Diff) -> str:
    counts, problems = diff.counts, diff.outline
    total, renamed = diff.rows["new_mean_ns"].count(), len(problems["renamed"])
    added = Counter(row["new_status"] for row in _with(diff, "added"))
    removed = Counter(row["old_status"] for row in _with(diff, "removed"))
    # An entry that is rejected on both sides has the verdict `unchanged`, whatever its figures.
    unjudged = diff.rows.filter(
        pl.col("old_status") != PASSED,
        pl.col("new_status") != PASSED,
        pl.col("old_mean_ns").is_not_null(),
        pl.col("old_mean_ns").ne_missing(pl.col("new_mean_ns")),
    ).height
    timings = _tally(
        "timing",
        {
            "slower": counts["slower"],
            "faster": counts["faster"],
            "stale": counts["stale"],
            "not comparable": counts["redefined"] + counts["setup_changed"],
            "doubted": counts["doubted"],
            "changed but unusable": unjudged,
            "newly failing": counts["newly_failing"],
            "recovered": counts["recovered"],
            "new": added[PASSED],
            "gone": removed[PASSED],
        },
    )
    untimed = _tally(
        "new entry", {"failed": added[FAILED], "unusable": added[REJECTED]}, "new entries"
    )
    edits = _tally(
        "problem",
        {
            "redefined": len(problems["changed"]),
            "renamed": renamed,
            "new": len(problems["added"]) - renamed,
            "gone": len(problems["removed"]) - renamed,
        },
    )
    if not (
        timings
        or untimed
        or edits
        or counts["removed"]
        or counts["within_noise"]
        or any(diff.files.values())
    ):
        also = ", and so is every problem" * diff.modules_checked
        if reformatted := len(problems["reformatted"]):
            also += f", though {reformatted:,} are laid out anew"
        return f"Nothing changed: each of the {count(total, 'timing')} is the same{also}."
    steady_times = "No timing changed" + " beyond noise" * bool(counts["within_noise"])
    found = [(f["kind"], _file(f)) for f in diff.findings if f["side"] == "new"]
    first = "; ".join(filter(None, [timings or steady_times, untimed, edits, alarms(found)]))
    old = diff.rows["old_mean_ns"].count()
    steady = diff.rows.filter(pl.col("verdict").is_in(["unchanged", "within_noise"]))
    holding = steady["old_mean_ns"].count() - unjudged
    if not old:
        return f"{first}."
    if holding == old:
        return f"{first}. Speedups against the old timings are unaffected."
    if not holding:
        return f"{first}. No old timing carries over, so old speedups must be measured again."
    return f"{first}. Speedups are unaffected for {holding:,} of the {count(old, 'old timing')}."


def _tally(noun: str, numbers: dict[str, int], plural: str | None = None) -> str:
    """As in "6 timings are slower, 4 faster and 9 new"."""
    parts = [(n, what) for what, n in numbers.items() if n]
    if not parts:
        return ""
    (n, what), *rest = parts
    verb = "" if what == "failed" else "is " if n == 1 else "are "
    lead = f"{count(n, noun, plural)} {verb}{what}"
    return listed([lead, *(f"{n:,} {what}" for n, what in rest)])


def _with(diff: Diff, *verdicts: str) -> list[Json]:
    return diff.rows.filter(pl.col("verdict").is_in(verdicts)).to_dicts()


def _file(row: Mapping[str, object]) -> str:
    return f"{row['host']}/{row['mode']}"


def _path(row: Json) -> str:
    return f"{row['level']}/{row['problem']}"


def _files(diff: Diff) -> Section:
    rows = []
    for verdict, files in (("added", diff.files["added"]), ("removed", diff.files["removed"])):
        groups = defaultdict(list)
        for file in files:
            groups[file["host"] if file["whole_host"] else _file(file)].append(file)
        for name, group in groups.items():
            timings = sum(file["timings"] for file in group)
            others = sum(file["entries"] for file in group) - timings
            entries = count(timings, "timing")
            if others:
                entries += f" and {others:,} failed or unusable"
            modes = f" in {count(len(group), 'mode')}" * group[0]["whole_host"]
            rows.append((name, f"{verdict}, {entries}{modes}"))
    return Section("Hosts and files that came or went", ("host or file", "change"), rows, brief=15)


def _resized(problem: ProblemChange | ProblemRename) -> str:
    old, new = (problem[key] or "unknown shapes" for key in ("old_shapes", "new_shapes"))
    return f"inputs stay {old}" if old == new else f"{old} -> {new}"


def _problems(diff: Diff) -> list[Section]:
    renamed = diff.outline["renamed"]
    paired = {pair[side] for pair in renamed for side in ("old", "new")}
    changed = sorted(diff.outline["changed"], key=lambda p: p["old_shapes"] == p["new_shapes"])
    stale = _by_problem(_with(diff, "stale"))
    alone = [
        Section(
            f"Problems {kind}",
            ("problem", "inputs"),
            [
                (
                    problem["problem"],
                    problem["new_shapes"] or problem["old_shapes"] or "unknown shapes",
                )
                for problem in problems
                if problem["problem"] not in paired
            ],
        )
        for kind, problems in (
            ("added", diff.outline["added"]),
            ("removed", diff.outline["removed"]),
        )
    ]
    return [
        *alone,
        Section(
            "Problems renamed or replaced",
            ("problem", "inputs"),
            [(f"{pair['old']} -> {pair['new']}", _resized(pair)) for pair in renamed],
            brief=4,
        ),
        Section(
            "Problems redefined",
            ("problem", "inputs"),
            [(each["problem"], _resized(each)) for each in changed],
            note="A stale timing describes the old code." * bool(stale),
            brief=_FEW if len(changed) <= _FEW else 2,
            detail=lambda row: _what_changed(diff, row[0], stale),
        ),
    ]


def _by_problem(rows: list[Json]) -> dict[str, list[str]]:
    files = defaultdict(list)
    for row in rows:
        files[_path(row)].append(_file(row))
    return files


def _what_changed(diff: Diff, path: str, stale: dict[str, list[str]]) -> Detail:
    problem = diff.how_changed(path)
    parts = [_PARTS[part] for part in problem["parts"]]
    only = "only " * (problem["parts"] == ["computation"])
    what = f"{only}{listed(parts)} changed" if parts else "other code changed"
    files = stale.get(path)
    return Detail(what + (f"; stale in {some(files, 4)}" if files else ""), problem["lines"])


def _doubted(diff: Diff) -> Section:
    groups = Counter((_file(r), r["new_doubt"] or r["old_doubt"]) for r in _with(diff, "doubted"))
    rows = [(file, f"{doubt}, for {count(n, 'timing')}") for (file, doubt), n in groups.items()]
    return Section("Doubted, and so given no ratio", ("file", "doubt"), rows)


def _entries(diff: Diff) -> Section:
    """Those that came or went inside a file that is on both sides."""
    whole = [_file(file) for file in diff.files["added"] + diff.files["removed"]]
    inside = diff.rows.filter(
        pl.col("verdict").is_in(["added", "removed"]),
        ~pl.concat_str("host", "mode", separator="/").is_in(
            pl.Series(whole, dtype=pl.String).implode()
        ),
    )
    files: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (host, mode), rows in inside.group_by("host", "mode", maintain_order=True):
        verdicts = {_path(row): row["verdict"] for row in rows.iter_rows(named=True)}
        pairs = renames(*([p for p in verdicts if verdicts[p] == v] for v in ("removed", "added")))
        targets = set(pairs.values())
        for path, verdict in verdicts.items():
            if path not in targets:
                what = f"renamed to {pairs[path]}" if path in pairs else verdict
                files[path, what].append(f"{host}/{mode}")
    items = [(path, f"{what} in {some(where, 2)}") for (path, what), where in files.items()]
    return Section("Entries that came or went within a file", ("problem", "change"), items, brief=3)


def _failures(diff: Diff) -> Section:
    rows = [
        (
            f"{_file(row)} {_path(row)}",
            "recovered"
            if row["verdict"] == "recovered"
            else f"newly failing: {shorten(row['new_reason'], 140)}",
        )
        for row in _with(diff, "newly_failing") + _with(diff, "recovered")
    ]
    return Section("Failures", ("timing", "change"), rows)


def _setups(diff: Diff) -> Section:
    groups: dict[tuple[str, ...], int] = defaultdict(int)
    for row in _with(diff, "setup_changed"):
        old, new = (
            f"{row[f'{side}_hardware'] or 'no GPU stated'} {row[f'{side}_precision'] or ''}".strip()
            for side in ("old", "new")
        )
        groups[_file(row), f"{old} -> {new}"] += 1
    rows = [(file, f"{setup}, for {count(n, 'timing')}") for (file, setup), n in groups.items()]
    return Section("Changes of GPU or precision", ("file", "change"), rows)


def _shifts(diff: Diff) -> Section:
    rows = [
        (
            _file(shift),
            f"{change(shift['median'])} at the median of {shift['rows']:,} timings"
            + f"{by_medians(shift['median'], shift['by_medians'], diff.threshold)}; "
            + spread(shift["p05"], shift["p95"]),
        )
        for shift in diff.shifts
    ]
    return Section("Shifts of a whole file", ("file", "shift"), rows)


def _timing_changes(diff: Diff, everything: bool) -> Section:
    slowed = {} if everything else {_file(shift): shift["median"] > 1 for shift in diff.shifts}
    moved = [
        row
        for row in _with(diff, "slower", "faster")
        if slowed.get(_file(row)) != (row["ratio"] > 1)
    ]
    moved.sort(key=lambda row: -max(row["ratio"], 1 / row["ratio"]))
    rows = [
        (
            f"{_file(row)} {_path(row)}",
            movement(row["ratio"], row["old_mean_ns"], row["new_mean_ns"]),
        )
        for row in moved
    ]
    return Section("Timing changes, largest first", ("timing", "change"), rows, brief=10)
