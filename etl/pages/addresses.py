"""Where each page and file lies, below the site's top, and where its sources lie on GitHub.

Names come from strangers. An address keeps only their lower-case letters and digits, and a digest
tells apart the names that are then alike.
"""

import hashlib
import re
from functools import lru_cache
from urllib.parse import quote

from etl.baselines.judgement import Judgement
from etl.core.batch import Batch
from etl.core.models import FILE, FOLDER, SAMPLE
from etl.core.problem_path import level_of, number_of
from etl.core.text import slug, well_formed
from etl.fetch.source import TIMING_FOLDER
from etl.transform.gpu_names import gpu_key, name_words, short_gpu

HOME = "index.html"
TIMING_FILES = "files/index.html"
COMPARISON = "compare/index.html"
ABOUT = "about/index.html"
SCRIPT = "kbetl_measure.py"
TABLE, DISTINCT_TABLE = "data/timings", "data/timings-distinct"
"""Each is there with the endings .parquet and .csv."""

_LONGEST_SLUG = 40
_DIGEST_DIGITS = 16
_PLAIN_LEVEL = re.compile(r"level[0-9]{1,9}")
_PLAIN_FILE = re.compile(r"baseline_time[a-z0-9_-]{0,80}\.json")


def gpu(name: str) -> str:
    """Give the page of a GPU under one of its names."""
    return f"gpus/{gpu_id(name)}.html"


@lru_cache(maxsize=256)
def gpu_id(name: str) -> str:
    """Name a GPU in an address. Case and punctuation do not count."""
    key = " ".join(name_words(name))
    return _readable_name(key, key)


def timing_file(batch: Batch) -> str:
    """Give the page of a stored timing file."""
    return f"files/{_slug(batch.host)}-{batch.id}.html"


def baseline(candidate: Judgement) -> str:
    """Give the download of a baseline by its measurement, which no later load changes."""
    identity = " ".join([*sorted(candidate.file.measurement), gpu_key(candidate.hardware)])
    folder = _readable_name(short_gpu(candidate.hardware or ""), identity)
    return f"baselines/{folder}/{_file_name(candidate.file.mode)}"


def baseline_of_batch(candidate: Judgement) -> str:
    """Give the same download by its batch. No page links there, but published links do."""
    batch = candidate.batch
    folder = _readable_name(batch.host, f"{batch.id} {candidate.hardware}")
    name = batch.file if _PLAIN_FILE.fullmatch(batch.file) else "baseline_time.json"
    return f"baselines/{folder}/{name}"


def best_baseline(gpu_name: str, mode: str) -> str:
    """Give the download that has the best baseline of a GPU and mode, whichever file that is."""
    return f"baselines/best/{gpu_id(gpu_name)}/{_file_name(mode)}"


@lru_cache(maxsize=4096)
def problem(path: str) -> str:
    """Give the page of a problem, which stays when the problem is renamed."""
    level, number = level_of(path), number_of(path)
    if number is not None and number < 10**9 and _PLAIN_LEVEL.fullmatch(level):
        return f"problems/{level}-{number}.html"
    return problem_by_name(path)


def problem_by_name(path: str) -> str:
    """Give the page of a problem that has no number to itself."""
    return f"problems/{_readable_name(path, path)}.html"


def measurement(key: str) -> str:
    """Give the page of a value of the table's `measurement` column."""
    level_key, _, path = key.partition(":")
    return f"measurements/{level_key}/{_problem_name(path)}.html"


def manifest(digest: str, data: bytes | None = None) -> str:
    """Give the JSON file of a manifest. Its `data` tells it from others of the same digest."""
    digits = digest.removeprefix("sha256:")
    variant = f"-{hashlib.sha256(data).hexdigest()[:_DIGEST_DIGITS]}" if data else ""
    return f"manifests/{digits[:2]}/{digits}{variant}.json"


def licence(notice: bytes) -> str:
    """Give the text file of a licence notice."""
    return f"licences/{hashlib.sha256(notice).hexdigest()[:_DIGEST_DIGITS]}.txt"


def repository_url(origin: str) -> str | None:
    """Give an origin's page on GitHub, if the origin is a repository."""
    return None if origin in (FILE, FOLDER, SAMPLE) else f"https://github.com/{quote(origin)}"


def file_url(origin: str | None, commit: str | None, path: str) -> str | None:
    """Give the page of a file on GitHub, if a commit there has the file."""
    repository = repository_url(origin) if origin else None
    if repository is None or commit is None:
        return None
    return f"{repository}/blob/{quote(commit)}/{quote(well_formed(path))}"


def timing_file_url(batch: Batch) -> str | None:
    """Give the page of a batch's timing file on GitHub."""
    parts = batch.root, TIMING_FOLDER, batch.host, batch.file
    return file_url(batch.origin, batch.binding.holding_commit, "/".join(filter(None, parts)))


def _file_name(mode: str) -> str:
    """Name a baseline as KernelBench's scripts look for it."""
    is_plain = re.fullmatch(r"[a-z0-9-]{1,80}", mode)
    return (
        f"baseline_time_{mode.replace('-', '_') if is_plain else _readable_name(mode, mode)}.json"
    )


@lru_cache(maxsize=4096)
def _problem_name(path: str) -> str:
    return _readable_name(path.removesuffix(".py"), path)


def _readable_name(text: str, identity: str) -> str:
    digest = hashlib.sha256(identity.encode("utf-8", "surrogatepass")).hexdigest()
    return f"{_slug(text)}-{digest[:_DIGEST_DIGITS]}"


@lru_cache(maxsize=1024)
def _slug(text: str) -> str:
    return slug(text)[:_LONGEST_SLUG].strip("-") or "unnamed"
