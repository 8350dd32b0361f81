"""Sync against the loopback GitHub, which serves upstream and three forks."""

import signal
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from support.command import answer, contents, run
from support.faulty import break_the_disk
from support.github import UPSTREAM, Reply, refusal
from support.repository import module, timing_path, timings

from etl.errors import UnknownRefError
from etl.fetch.api import Api
from etl.fetch.github import GitHub
from etl.fetch.source import GitHubMemory


@pytest.fixture
def forks(repo, github, tmp_path):
    """The forks, each with a host of its own. sources.toml lists them, and so does clones.toml."""
    repo.commit({"KernelBench/level1/2_ReLU.py": module(64)})
    repo.commit({timing_path("Beta"): timings(4.0, 5.0, 6.0)})
    made = []
    for number, owner in enumerate(["ann", "bob", "cat"], 1):
        fork = repo.copy_to(tmp_path / owner)
        fork.commit({timing_path(owner): timings(10.0 * number, 8.0 + number, 20.0 + number)})
        github.add(fork.path, f"{owner}/fork")
        made.append(fork)
    entries = {each.path: f'[[source]]\nrepo = "{each.name}"\n' for each in github.hosted}
    Path("sources.toml").write_text("".join(entries.values()))
    with_clones = (f"{entry}clone = '{path}'\n" for path, entry in entries.items())
    Path("clones.toml").write_text("".join(with_clones))
    return made


@pytest.fixture
def sync(github, forks):
    return ["sync", "--api-url", github.url]


def from_clones():
    run("sync", "clones.toml", "--store", "expected")
    return contents("expected")


def write_times():
    return {path: path.stat().st_mtime_ns for path in Path("output").rglob("*")}


def test_github_gives_the_same_store_as_clones(sync):
    assert [each["batches"]["new"] for each in answer(*sync)["sources"]] == [5, 1, 1, 1]
    assert contents() == from_clones()


def test_no_tree_is_asked_for_twice(sync, github):
    run(*sync)
    trees = [request.path.rpartition("/")[2] for request in github.seen("/git/trees/")]
    assert len(trees) == len(set(trees)) > 3


def test_a_rate_limit_anywhere_is_resumed_to_the_same_bytes(sync, github):
    run(*sync, "--store", "undisturbed")
    for allowed in range(0, len(github.api_requests()), 5):
        store = f"after-{allowed}"
        github.remaining = allowed
        github.requests.clear()
        run(*sync, "--store", store, code=75)
        assert len(github.api_requests()) == allowed + 1
        github.remaining = None
        run(*sync, "--store", store)
        assert contents(store) == contents("undisturbed")


def test_the_longest_wait_counts_for_all_sources_together(sync, github, sleeps):
    github.fail("ann/fork", refusal(429, retry_after=40))
    github.fail("bob/fork", refusal(429, retry_after=40))
    run(*sync, "--max-wait", "60", code=75)
    assert sleeps == [40]


@pytest.mark.parametrize("step", [5, 30, 55])
def test_a_killed_sync_is_resumed_to_the_same_bytes(sync, step):
    run(*sync, prepare=partial(break_the_disk, "kill", step), code=-signal.SIGKILL)
    run(*sync)
    assert contents() == from_clones()


@pytest.mark.parametrize(
    ("field", "value", "code"),
    [("is_deleted", True, 1), ("private_to", "another", 1), ("is_failing", True, 75)],
)
def test_a_lost_source_stops_no_other_and_loses_nothing(
    sync, github, forks, sleeps, field, value, code
):
    run(*sync)
    batches = {name: data for name, data in contents().items() if name.startswith("batches/")}
    setattr(github.hosted[1], field, value)
    forks[2].commit({timing_path("Later"): timings(41.0, 42.0, 43.0)})
    sources = answer(*sync, code=code)["sources"]
    assert [each["repo"] for each in sources if each["error"]] == ["ann/fork"]
    assert "no such folder" not in sources[1]["error"]
    assert "list" in sources[1]["error"]
    assert [each["batches"]["new"] for each in sources] == [0, 0, 0, 1]
    assert batches
    assert batches.items() <= contents().items()
    run("verify")


def test_a_renamed_source_costs_one_more_request(sync, github):
    run(*sync, "--store", "before")
    usual = len(github.api_requests())
    github.requests.clear()
    github.hosted[1].rename("ann/renamed")
    renamed = [each for each in answer(*sync)["warnings"] if "renamed" in each]
    assert ["ann/fork" in each for each in renamed] == [True]
    assert len(github.api_requests()) == usual + 1
    assert contents() == contents("before")


def test_a_move_to_another_server_takes_no_token_along(sync, github):
    def move(_):
        return Reply(301, headers={"Location": github.downloads + github.requests[-1].path})

    github.fail("ann/fork", move)
    run(*sync, env={"GITHUB_TOKEN": "secret"})
    assert [each.server for each in github.seen("ann/fork")][:3] == ["api", "downloads", "api"]
    assert {each.server for each in github.requests if "authorization" in each.headers} == {"api"}


@pytest.mark.parametrize("has_unrelated_commits", [False, True])
def test_an_idle_sync_asks_twice_a_source_and_writes_nothing(
    sync, github, repo, forks, has_unrelated_commits
):
    run(*sync)
    before = write_times()
    if has_unrelated_commits:
        for repository in (repo, *forks):
            repository.commit({"README.md": "News."})
    github.requests.clear()
    run(*sync)
    assert len(github.requests) <= 2 * len(github.hosted)
    assert write_times() == before


def test_a_source_with_an_unreadable_file_is_idle_too_and_keeps_its_error(sync, github, forks):
    forks[0].commit({timing_path("Broken"): "{"})
    error = answer(*sync, code=1)["sources"][1]["error"]
    assert "Broken" in error
    before = write_times()
    github.requests.clear()
    assert answer(*sync, code=1)["sources"][1]["error"] == error
    assert len(github.requests) <= 2 * len(github.hosted)
    assert write_times() == before


def test_the_need_for_a_token_is_said_first_and_only_without_one(sync):
    assert "GITHUB_TOKEN" in run(*sync).stderr.splitlines()[0]
    assert "GITHUB_TOKEN" not in run(*sync, env={"GITHUB_TOKEN": "secret"}).stderr


def test_a_shared_memory_lends_no_repository_another_ones_commit(github, forks):
    memory = GitHubMemory()
    with (
        closing(GitHub("ann/fork", Api(github.url, 0, 15, print), memory)) as fork,
        closing(GitHub(UPSTREAM, Api(github.url, 0, 15, print), memory)) as upstream,
    ):
        theirs = fork.resolve(None)
        with pytest.raises(UnknownRefError):
            upstream.resolve(theirs.sha)
        assert not upstream.is_ancestor(theirs.sha, upstream.resolve(None))
        assert fork.is_ancestor(upstream.resolve(None).sha, theirs)
