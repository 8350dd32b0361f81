"""The names of the store's files."""

import re

from etl.core.canonical import blob_id
from etl.core.models import Batch
from etl.core.text import slug

INDEX, LOCK, PENDING = "index.json", "store.lock", "pending.tmp"
BATCHES, UPSTREAM, LOST = "batches", "upstream", "lost+found"
DESCRIPTION, TIMING, MANIFESTS, ROWS = "batch.json", "timing.json", "manifests.jsonl", "rows.jsonl"

STAGING = "staging.tmp"
BATCH_FILES = {DESCRIPTION, TIMING, MANIFESTS, ROWS}

BATCH_NAME = re.compile(r"[a-z0-9_-]*_[0-9a-f]{16}_t\d+")
SHARED_NAME = re.compile(r"modules-[0-9a-f]{16}\.jsonl|LICENSE-[0-9a-f]{16}\.txt")


def folder(batch: Batch) -> str:
    """Slugs keep any name inside the store, and the id keeps apart names that differ in case.

    The transform's version is part of it, so a rebuild never overwrites what the index names.
    """
    parts = slug(batch.host)[:40], slug(batch.mode)[:50], (batch.commit or "local")[:7], batch.id
    return f"{BATCHES}/{'_'.join(parts)}_t{batch.transform}"


def staging(folder: str) -> str:
    """Where a batch lies before it is committed, and after it is removed."""
    return STAGING + folder.removeprefix(BATCHES)


def file_of(batch: Batch, name: str) -> str:
    return f"{folder(batch)}/{name}"


def modules_file(batch: Batch) -> str:
    return f"{UPSTREAM}/modules-{batch.modules}.jsonl"


def licence_file(licence: bytes) -> str:
    return f"{UPSTREAM}/LICENSE-{blob_id(licence)[:16]}.txt"


def located(batch: Batch) -> dict[str, str]:
    """The digest of each of the batch's files, by its path in the store."""
    own = folder(batch)
    return {name if "/" in name else f"{own}/{name}": d for name, d in batch.files.items()}


def is_input(path: str) -> bool:
    return path.startswith(f"{UPSTREAM}/") or path.endswith(f"/{TIMING}")
