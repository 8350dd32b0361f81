"""A clone that lacks an object, or holds a wrong one."""

import zlib

import pytest
from support.command import contents, run
from support.repository import git, timing_path


def object_file(repo, path):
    name = git(repo.path, "rev-parse", f"HEAD:{path}").decode().strip()
    return repo.path / ".git" / "objects" / name[:2] / name[2:]


def failure(repo):
    said = run("ingest", "--source", repo, code=1).stderr
    assert " fsck" in said
    return said


@pytest.fixture
def timing(repo):
    repo.commit({timing_path("New"): "{}"})
    return object_file(repo, timing_path("New"))


def test_a_missing_folder_stops_the_load(repo):
    object_file(repo, "KernelBench/level1").unlink()
    assert "Git cannot read the clone" in failure(repo)
    assert contents() == {}


def test_a_missing_file_is_named(repo, timing):
    timing.unlink()
    assert timing_path("New") in failure(repo)


def test_an_altered_file_is_not_used(repo, timing):
    timing.unlink()
    timing.write_bytes(zlib.compress(b"blob 2\0[]"))
    assert "does not match its blob id" in failure(repo)
