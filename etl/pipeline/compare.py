"""Gathers the two sides of a comparison."""

from pathlib import Path

from etl.pipeline.own_file import plain_job, read_own_file
from etl.pipeline.resolve import Name, is_file, named, resolve
from etl.pipeline.session import Session
from etl.reports.compare import ComparisonReport
from etl.transform.names import family


def compare(
    session: Session, a: Name, b: Name, ref: str | None, threshold: float
) -> ComparisonReport:
    # Files are read first, so that a bad one is refused before any request.
    files = [read_own_file(session, Path(name)) for name in (a, b) if is_file(name)]
    if len(files) == 2:
        left, right = (named(session, plain_job(file), file.place) for file in files)
    else:
        left, right = (resolve(session, name, ref) for name in (a, b))
    warnings = list(dict.fromkeys(left.cautions + right.cautions))
    sides, labels = (left.timings, right.timings), (left.label, right.label)
    return ComparisonReport(sides, labels, family, threshold, warnings)
