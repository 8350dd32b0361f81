"""A candidate as JSON has it."""

from etl.baselines.cautions import describe_agreement
from etl.baselines.judgement import Judgement
from etl.core.models import INFERRED, STATED
from etl.core.setup import Setup
from etl.core.summaries import SetupField, Trust
from etl.results import BaselineSummary


def summarize_trust(candidate: Judgement) -> Trust:
    """Say how far a file can be trusted, as every report on it does."""
    original = candidate.file.original
    return {
        "cautions": list(candidate.cautions),
        "agreement": describe_agreement(candidate),
        "agrees_with": [str(peer.file.label) for peer in candidate.agreeing],
        "slower_than": [str(peer.file.label) for peer in candidate.slower_than],
        "faster_than": [str(peer.file.label) for peer in candidate.faster_than],
        "stalled": candidate.stalled,
        "copy_of": str(original.label) if original else None,
        "setup": {name: _setup_field(candidate, name) for name in Setup._fields},
    }


def _setup_field(candidate: Judgement, name: str) -> SetupField:
    value = getattr(candidate.setup, name)
    by = STATED if value == getattr(candidate.stated, name) else INFERRED
    return {"value": value, "by": None if value is None else by}


def summarize_baseline(candidate: Judgement) -> BaselineSummary:
    """Describe a stored file as `baseline --json` does."""
    file, batch = candidate.file, candidate.batch
    return {
        "label": str(file.label),
        "origin": batch.origin,
        "host": batch.host,
        "mode": batch.mode,
        "hardware": candidate.hardware,
        "precision": candidate.precision,
        "verdict": candidate.verdict,
        "current": len(candidate.usable),
        "assumed": len(candidate.unverified),
        "timings": len(candidate.timings),
        "serves": candidate.serves,
        "faults": candidate.faults,
        "date": batch.measured_at,
        "licence": file.licence,
        "batch": batch.id,
        "root": file.label.root,
        "source": file.owner.origin,
        "own": file.is_own,
        "twin": candidate.is_twin,
        "problems": len(candidate.wanted.problems),
        "covered": candidate.covered,
        **summarize_trust(candidate),
    }
