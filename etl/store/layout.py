"""The names of the store's files."""

import hashlib
import re

import orjson

from etl.core.batch import Batch
from etl.core.canonical import blob_id
from etl.core.text import slug
from etl.store.batch_records import format_of

INDEX, LOCK, PENDING = "index.json", "store.lock", "pending.tmp"
SYNC, WITHDRAWN = "sync.json", "withdrawn.json"
SOURCE_RECORDS = SYNC, WITHDRAWN
BATCHES, UPSTREAM, STAGING, LOST = "batches", "upstream", "staging.tmp", "lost+found"
DESCRIPTION, TIMING, MANIFESTS, ROWS = "batch.json", "timing.json", "manifests.jsonl", "rows.jsonl"
BATCH_FILES = {DESCRIPTION, TIMING, MANIFESTS, ROWS}
REMOVAL = f"{STAGING}/removal.txt"
"""Lists the batch folders of a removal that is under way, one a line."""

BATCH_NAME = re.compile(r"[a-z0-9_-]*_[0-9a-f]{16}_t\d+(-[0-9a-f]{6})?")
SHARED_NAME = re.compile(
    r"modules-[0-9a-f]{16}\.jsonl|LICENSE-[0-9a-f]{16}\.txt|today-[0-9a-f]{16}\.json"
)


def folder(batch: Batch) -> str:
    """Name a batch's folder.

    Slugs keep any name inside the store, and the id keeps apart names that differ in case. The
    ending changes with the transform and the provenance, so that neither a rebuild nor a load that
    has learnt more ever overwrites what the index names.
    """
    commit = (batch.commit or "local")[:7]
    name = f"{slug(batch.host)[:40]}_{slug(batch.mode)[:50]}_{commit}_{batch.id}"
    ending = f"t{batch.transform}"
    if format_of(batch) >= 3:
        ending += f"-{_provenance_digest(batch)[:6]}"
    return f"{BATCHES}/{name}_{ending}"


def staging(folder: str) -> str:
    """Name the place where a batch lies before it is committed, and after it is removed."""
    return STAGING + folder.removeprefix(BATCHES)


def file_of(batch: Batch, name: str) -> str:
    """Name one of the files in a batch's folder."""
    return f"{folder(batch)}/{name}"


def modules_file(modules_id: str) -> str:
    """Name the file of a tree's modules, which batches and todays share."""
    return f"{UPSTREAM}/modules-{modules_id}.jsonl"


def licence_file(licence: bytes) -> str:
    """Name a licence notice, by its bytes."""
    return f"{UPSTREAM}/LICENSE-{blob_id(licence)[:16]}.txt"


def today_file(content: bytes) -> str:
    """Name a today's file, by its bytes."""
    return f"{UPSTREAM}/today-{blob_id(content)[:16]}.json"


def located(batch: Batch) -> dict[str, str]:
    """Give the digest of each of the batch's files, by its path in the store."""
    own = folder(batch)
    return {
        f"{own}/{name}" if name in BATCH_FILES else name: digest
        for name, digest in batch.files.items()
    }


def is_licence(path: str) -> bool:
    """Tell whether a path is that of a licence notice."""
    return path.startswith(f"{UPSTREAM}/LICENSE-")


def is_today(path: str) -> bool:
    """Tell whether a path is that of a today's file."""
    return path.startswith(f"{UPSTREAM}/today-")


def is_input(path: str) -> bool:
    """Tell whether a file came from a source, so that it cannot be derived again."""
    is_shared = path.startswith(f"{UPSTREAM}/") and not is_today(path)
    return is_shared or path.endswith(f"/{TIMING}")


def _provenance_digest(batch: Batch) -> str:
    """Digest what a batch timed. Stored folders are named by this, so it never changes."""
    binding, provenance = batch.binding, batch.provenance
    known = [
        provenance.rules,
        provenance.measured_commit,
        (provenance.timed.commit, provenance.timed.by, provenance.timed.fits_nothing),
        {path: (timed.commit, timed.by) for path, timed in provenance.exceptions.items()},
        binding.stale,
        binding.timed_modules_id,
        binding.doubt,
    ]
    return hashlib.sha256(orjson.dumps(known, option=orjson.OPT_SORT_KEYS)).hexdigest()
