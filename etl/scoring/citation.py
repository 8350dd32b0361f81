"""What names a baseline in a paper."""

from typing import NamedTuple

from etl.baselines.files import BaselineFile
from etl.core.batch import Batch
from etl.core.canonical import sha256
from etl.core.models import FILE, FOLDER, SAMPLE
from etl.resolve.resolver import ResolvedTimings


class Citation(NamedTuple):
    """A baseline's name, source and setup."""

    label: str
    host: str
    mode: str | None
    hardware: str | None
    precision: str | None
    origin: str
    repository: str | None = None
    commit: str | None = None
    timing_blob: str | None = None
    digest: str | None = None
    """The SHA-256 of a user's own file, which no commit names."""
    is_claimed: bool = False
    """Whether only the file itself says where it comes from."""


def cite(
    file: BaselineFile, resolved: ResolvedTimings, gpu: str | None, precision: str | None
) -> Citation:
    """Cite a file. What `baseline -o` wrote is cited as its original, or else as it claims."""
    claim, original = file.claim, file.original
    is_published = original is not None and original.batch.origin != FILE
    if claim and original and is_published and file.fingerprints <= original.fingerprints:
        return _cite_batch(str(original.label), original.batch, gpu, precision)
    if claim and not original and claim.repository != FILE:
        return Citation(
            label=claim.label,
            host=claim.host,
            mode=claim.mode,
            hardware=gpu,
            precision=precision,
            origin=claim.repository,
            repository=None if claim.repository in (FOLDER, SAMPLE) else claim.repository,
            commit=claim.commit,
            timing_blob=claim.timing_blob,
            is_claimed=True,
        )
    citation = _cite_batch(resolved.label, file.batch, gpu, precision)
    if file.batch.origin == FILE:
        return citation._replace(digest=sha256(resolved.job.inputs.timing))
    return citation


def _cite_batch(label: str, batch: Batch, gpu: str | None, precision: str | None) -> Citation:
    return Citation(
        label=label,
        host=batch.host,
        mode=batch.mode or None,
        hardware=gpu,
        precision=precision,
        origin=batch.origin,
        repository=batch.tree.repository,
        commit=batch.binding.cited_commit,
        timing_blob=batch.timing_file.blob or None,
    )
