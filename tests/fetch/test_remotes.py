"""Clones whose remotes have other names, disagree, or are ahead."""

import shlex
import subprocess
from pathlib import Path

import pytest
from support.command import answer, column, refusal, run
from support.repository import git, timing_path, timings

LOADS = [["ingest"], ["backfill", "--all"]]


@pytest.fixture
def topic(repo):
    """The head of a branch that the clone "mine" has only from its remote "theirs"."""
    repo.git("switch", "-c", "topic")
    head = repo.commit({timing_path("Topic"): timings(4.0)})
    repo.git("switch", "main")
    git(".", "clone", "--origin", "theirs", repo.path, "mine")
    return head


def add_remote(name, repo, topic_at):
    git("mine", "remote", "add", name, repo.path)
    git("mine", "update-ref", f"refs/remotes/{name}/topic", topic_at)


def fall_behind(repo):
    repo.commit({timing_path("Later"): timings(5.0)})
    git("mine", "fetch")


def follow_advice(text):
    (command,) = [line for line in text.splitlines() if line.lstrip().startswith("git -C")]
    subprocess.run(shlex.split(command), check=True, capture_output=True)


def test_a_branch_is_found_whatever_the_remote_is_called(topic):
    assert answer("ingest", "--source", "mine", "--ref", "topic")["commit"] == topic


def test_remotes_that_agree_need_no_choice(repo, topic):
    add_remote("second", repo, topic)
    assert answer("ingest", "--source", "mine", "--ref", "topic")["commit"] == topic


def test_remotes_that_differ_are_named(repo, topic):
    add_remote("second", repo, repo.first)
    error = refusal("ingest", "--source", "mine", "--ref", "topic")
    assert f"theirs/topic is at {topic[:7]}, second/topic is at {repo.first[:7]}" in error


def test_origin_wins_over_a_remote_that_differs_with_a_warning(repo, topic):
    add_remote("origin", repo, repo.first)
    report = answer("ingest", "--source", "mine", "--ref", "topic")
    assert report["commit"] == repo.first
    assert any("--ref theirs/topic" in warning for warning in report["warnings"])


@pytest.mark.parametrize("load", LOADS)
def test_a_clone_that_is_behind_is_told_how_to_catch_up(repo, topic, load):
    assert "behind" not in run(*load, "--source", "mine").stderr
    fall_behind(repo)
    follow_advice(run(*load, "--source", "mine").stderr)
    done = run(*load, "--source", "mine")
    assert "Later" in done.stdout + done.stderr
    assert "behind" not in done.stderr


def test_a_named_branch_that_is_not_checked_out_can_catch_up(repo, topic):
    git("mine", "switch", "topic")
    fall_behind(repo)
    follow_advice(run("ingest", "--source", "mine", "--ref", "main").stderr)
    report = answer("ingest", "--source", "mine", "--ref", "main")
    assert report["commit"] == repo.git("rev-parse", "main")


def test_a_branch_that_was_not_read_gets_no_warning(repo, topic):
    fall_behind(repo)
    assert "behind" not in run("ingest", "--source", "mine", "--ref", "theirs/main").stderr


def test_a_sync_with_nothing_new_tells_a_clone_that_is_behind_how_to_catch_up(repo, topic):
    Path("sources.toml").write_text('[[source]]\nrepo = "example/mine"\nclone = "mine"\n')
    assert "behind" not in run("sync").stderr
    fall_behind(repo)
    follow_advice(run("sync").stderr)
    run("sync")
    assert "Later" in column("host")


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/example/fork.git",
        "https://name:word@github.com/example/fork",
        "git://github.com/example/fork",
        "git@github.com:example/fork",
        "org-123@github.com:example/fork.git",
        "git@github.com-work:example/fork.git",
        "ssh://git@ssh.github.com:443/example/fork.git",
        "git+ssh://git@github.com/example/fork",
    ],
)
def test_a_clone_is_credited_to_the_repository_that_its_remote_names(repo, url):
    repo.git("remote", "add", "upstream", "https://github.com/ScalingIntelligence/KernelBench")
    repo.git("remote", "add", "origin", url)
    assert run("ingest", "--source", repo).stderr == ""
    assert column("origin") == {"example/fork"}


def test_repo_overrides_the_remote(repo):
    repo.git("remote", "add", "origin", "https://github.com/example/fork.git")
    run("ingest", "--source", repo, "--repo", "example/other")
    assert column("origin") == {"example/other"}


def test_commits_that_were_not_pushed_are_pointed_out(topic):
    git("mine", "remote", "set-url", "theirs", "https://github.com/example/fork.git")
    assert run("ingest", "--source", "mine").stderr == ""
    git("mine", "merge", "theirs/topic")
    assert "has commits that example/fork lacks" in run("ingest", "--source", "mine").stderr
