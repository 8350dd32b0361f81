"""Writes a baseline as KernelBench's scripts read it."""

from collections.abc import Iterable

import orjson

from etl.baselines.cautions import is_made_up
from etl.baselines.judgement import Judgement
from etl.core.models import SAMPLE_NOTICE, Entry, Json
from etl.core.problem_path import name_of
from etl.core.summaries import Written
from etl.core.text import count, some
from etl.store.table import Table
from etl.transform.rows import with_levels, with_stated
from etl.transform.written import KEY, timings_digest


def render_baseline(table: Table, candidate: Judgement) -> bytes:
    """Write a candidate's current timings as upstream's scripts read them, under today's names."""
    batch = candidate.batch
    wanted = {row.path for row in candidate.usable}
    entries = table.parsers.timings(table.store.timing(batch), batch.label).entries
    by_path: dict[str, Entry] = {}
    for entry in with_levels(entries, [row.path for row in candidate.file.rows]):
        path = candidate.wanted.today.path_of(entry.path)
        if path is None or entry.path not in wanted:
            continue
        # A file may have a problem under both its old name and today's.
        if path == entry.path or path not in by_path:
            stated = with_stated(entry, batch.timing_file.options)
            by_path[path] = stated._replace(problem=name_of(path))
    written = _describe(candidate, timings_digest(by_path.values()))
    notice = {"notice": SAMPLE_NOTICE} if is_made_up(candidate) else {}
    return render_timing_file(by_path.values(), {KEY: notice | written._asdict()})


def warn_of_written(best: Judgement) -> list[str]:
    """Say what a written baseline lacks, and which of its timings are unverified."""
    warnings = []
    if best.missing:
        warnings.append(
            f"The written file lacks {count(len(best.missing), 'problem')}: "
            f"{some(best.missing)}. KernelBench's scoring then divides by fewer problems."
        )
    if best.unverified:
        timings = count(len(best.unverified), "written timing is", "written timings are")
        warnings.append(
            f"{timings} unverified, since nothing shows which version was timed: "
            f"{some(best.unverified)}."
        )
    return warnings


def render_timing_file(entries: Iterable[Entry], top: Json | None = None) -> bytes:
    """Write entries after the keys of `top`: in plain UTF-8, with plain numbers and no nulls."""
    levels = dict(top or {})
    for entry in entries:
        fields = {
            "mean": entry.mean,
            "std": entry.std,
            "min": entry.min,
            "max": entry.max,
            "median": entry.median,
            "num_trials": entry.trials,
            "hardware": entry.hardware,
            **entry.setup.known(),
            "device": entry.device,
        }
        stated = {key: value for key, value in fields.items() if value is not None}
        levels.setdefault(entry.level, {})[entry.problem] = stated
    return orjson.dumps(levels, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _describe(candidate: Judgement, digest: str) -> Written:
    file, batch = candidate.file, candidate.batch
    return Written(
        label=str(file.label),
        repository=batch.origin,
        commit=batch.binding.cited_commit,
        host=batch.host,
        mode=file.mode,
        timing_blob=batch.timing_file.blob,
        licence=file.licence,
        verdict=candidate.verdict,
        cautions=list(candidate.cautions),
        problems_commit=candidate.wanted.today.commit,
        assumed=candidate.unverified,
        timings_digest=digest,
    )
