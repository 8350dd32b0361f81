"""What speaks for and against each of some timing files."""

from collections import Counter
from typing import NamedTuple

import polars as pl

from etl.core.defaults import FINDINGS
from etl.core.models import Finding, Json, TimingSet, row_counts


class Checked(NamedTuple):
    label: str
    timings: TimingSet
    findings: list[Finding]
    current: int
    generation: str | None
    nearest: Json | None


class Check:
    """`files` as JSON has them, `counts` of files by finding, and `rows`, a finding each."""

    def __init__(self, files: list[Checked], warnings: list[str]) -> None:
        self.files = list(map(_about, files))
        self.warnings = warnings
        kinds = Counter(kind for file in files for kind in {f.kind for f in file.findings})
        self.counts = {kind: kinds[kind] for kind in FINDINGS}
        texts = dict.fromkeys(("label", "host", "mode", "timed_commit", "timed_by"), pl.String)
        schema = texts | {
            "current": pl.Int64,
            "kind": pl.String,
            "problems": pl.Int64,
            "message": pl.String,
        }
        lines = [
            file | finding | {"problems": len(finding.get("problems", ()))}
            for file in self.files
            for finding in file["findings"] or [{}]
        ]
        self.rows = pl.DataFrame(
            [{name: line.get(name) for name in schema} for line in lines], schema
        )

    def to_dict(self) -> Json:
        return {"files": self.files, "warnings": self.warnings}


def _about(file: Checked) -> Json:
    plan, rows = file.timings.plan, file.timings.rows
    return {
        "label": file.label,
        "host": plan.host,
        "mode": plan.mode or None,
        "hardware": sorted({row.entry.hardware for row in rows if row.entry.hardware}),
        "counts": row_counts(rows),
        "doubted": sum(bool(row.doubt) for row in rows),
        "timed_commit": plan.timed_commit,
        "timed_at": plan.committed_at if plan.timed_commit == plan.commit else None,
        "timed_by": plan.timed_by,
        "generation": file.generation,
        "current": file.current,
        "nearest": file.nearest,
        "findings": [finding._asdict() for finding in file.findings],
    }
