"""Clones that belong to another user, which git refuses until they are trusted."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest
from support.command import refusal, run
from support.repository import git, timing_path, timings, write_files

pytestmark = pytest.mark.skipif(
    not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give a folder away"
)
ANOTHER_USER = 54321


@pytest.fixture(autouse=True)
def own_git_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


def give_away(folder):
    os.chown(folder, ANOTHER_USER, ANOTHER_USER)


def trust_as_advised(error):
    assert "belongs to another user" in error
    subprocess.run(shlex.split(error.splitlines()[-1]), check=True)


@pytest.mark.parametrize(
    ("making", "source", "foreign"),
    [
        (["clone", ".", "../their clone"], "their clone", "their clone"),
        (["clone", ".", "../theirs"], "theirs", "theirs/.git"),
        (["clone", ".", "../theirs"], "theirs/.git", "theirs/.git"),
        (["clone", "--bare", ".", "../theirs"], "theirs", "theirs"),
        (["worktree", "add", "../theirs"], "theirs", "theirs"),
        (["worktree", "add", "../theirs"], "theirs", "upstream/.git/worktrees/theirs"),
    ],
)
def test_a_foreign_clone_is_refused_until_it_is_trusted(repo, making, source, foreign):
    repo.git(*making)
    give_away(foreign)
    trust_as_advised(refusal("ingest", "--source", source))
    assert "Alpha_Modal" in run("hosts", "--source", source).stdout


def test_the_foreign_checkout_around_an_own_file_is_refused(repo):
    write_files(repo.path, {timing_path("mine"): timings(7.0)})
    give_away(repo.path)
    command = "ingest", "--source", "sample", "--file", repo.path / timing_path("mine")
    assert "safe.directory" in refusal(*command)


def test_an_own_bare_clone_is_read_where_git_wants_bare_clones_named(repo):
    repo.git("clone", "--bare", ".", "../bare")
    repo.git("config", "--global", "safe.bareRepository", "explicit")
    assert "Alpha_Modal" in run("hosts", "--source", "bare").stdout


def test_a_command_in_a_foreign_clones_configuration_runs_only_after_trust(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    git(".", "clone", "--bare", "--filter=blob:none", repo.path.as_uri(), "theirs")
    mark = shlex.quote(str(tmp_path / "ran"))
    git("theirs", "config", "remote.origin.uploadpack", f"touch {mark}; git-upload-pack")
    give_away("theirs")
    error = refusal("ingest", "--source", "theirs")
    assert not Path("ran").exists()
    trust_as_advised(error)
    run("ingest", "--source", "theirs")
    assert Path("ran").exists()
