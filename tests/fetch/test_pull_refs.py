"""A pull request that a clone has not fetched."""

import subprocess

from support.command import refusal, run
from support.world import EDIT, START, TIMED, history


def test_the_advised_fetch_brings_a_pull_request(tmp_path):
    upstream = history(tmp_path / "upstream", START, TIMED, EDIT)
    upstream.git("update-ref", "refs/pull/7/head", "c3")
    subprocess.run(["git", "clone", "-q", tmp_path / "upstream", tmp_path / "mine"], check=True)
    diff = "diff", "c2...refs/pull/7/head", "--source", tmp_path / "mine"
    fetch = run(*diff, code=1).stderr.splitlines()[-1]
    subprocess.run(fetch, shell=True, check=True, capture_output=True)
    assert "1_Step1" in run(*diff).stdout


def test_another_unknown_ref_gets_no_fetch(repo):
    assert "fetch origin" not in refusal("ingest", "--source", repo, "--ref", "pull/x")
