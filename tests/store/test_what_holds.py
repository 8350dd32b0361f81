"""What an export hands over: the rows that hold, and nothing private unless it is asked for."""

import json
import os
from pathlib import Path

import pytest
from support.command import answer, column, contents, records, refusal, rows, run
from support.repository import COMPILED, EAGER, module, timing_path, write_files
from support.sources import fork, listing, synced
from support.world import H100, LARGE, NAMES, RELEASES, WEEK, changed, timed

MINE = f"mine/{EAGER}"


def live_a_week(world):
    repo = world(*RELEASES, *WEEK)
    for commit in repo.c[3:]:
        repo.git("reset", "--hard", commit)
        run("ingest")


def parts(*options):
    run("export", "--format", "kernelindex", "-o", "parts", *options)
    documents = [json.loads(path.read_bytes()) for path in Path("parts").glob("*.yaml")]
    return [record["run"]["spec"] for document in documents for record in document["runs"]]


def load_own(text, day, *options):
    write_files(Path(), {MINE: text})
    os.utime(MINE, (1_750_000_000 + day * 86_400,) * 2)
    run("ingest", "--file", "mine", *options)


def first_means(*options):
    return sorted(int(row["mean_ns"]) for row in rows(*options) if row["problem"] == NAMES[1])


def first_mean(text):
    return round(json.loads(text)["level1"][NAMES[1]]["mean"] * 1e6)


def test_current_keeps_only_what_holds(world):
    live_a_week(world)
    assert len(rows("--current", "--distinct")) == 23
    assert first_means("--current", "--distinct") == [first_mean(timed(LARGE, H100, 1.4))]


def test_distinct_keeps_a_whole_file_before_its_shard(world):
    slow = timed(LARGE, H100, 1.1)
    shards = {timing_path("Two"): slow, timing_path("Two", "baseline_time_torch_level1.json"): slow}
    world(*RELEASES, shards, {timing_path("One"): timed(LARGE, H100, 1.05)})
    run("ingest")
    assert column("mode", "--distinct") == {"torch"}


def test_kernelindex_gets_what_holds_once(world):
    live_a_week(world)
    held = [record["run"]["spec"] for record in records("--current", "--distinct")]
    assert len(held) == 23
    assert sorted(parts(), key=str) == sorted(held, key=str)


def test_kernelindex_gets_the_history_on_request(world):
    live_a_week(world)
    assert len(parts("--history")) == sum(not row["doubt"] for row in rows())


def test_a_level_that_was_not_timed_again_still_holds(world):
    second = {f"KernelBench/level2/{NAMES[n]}": module(n) for n in range(1, 5)}
    level2 = {"level2": json.loads(timed(dict.fromkeys(range(1, 5), 4)))["level1"]}
    versions = [json.dumps(json.loads(timed(LARGE, factor=f)) | level2) for f in (1, 1.2)]
    world(*RELEASES, second, *({timing_path("One"): text} for text in versions))
    run("backfill", "One")
    assert len(rows("--current", "--distinct")) == 28
    assert sum(row["recommended"] == "true" for row in rows("--distinct")) == 28


def test_the_table_has_each_files_judgement(world):
    synced(world(), One=changed(timed(LARGE), num_trials=3), extra='caveat = "Hot."')
    judged = {(r["host"], r["withdrawn"], r["verdict"], r["cautions"]) for r in rows()}
    assert judged == {
        ("Big", "false", "usable", ""),
        ("Early", "true", "outdated", "withdrawn"),
        ("One", "false", "usable", "caveat,few_trials"),
    }


@pytest.mark.parametrize("options", [(), ("--distinct",)])
def test_the_recommended_rows_are_what_baseline_writes(world, options):
    compiled = {timing_path("Big", COMPILED): timed(LARGE, H100, 0.95)}
    edited = {f"KernelBench/level1/{NAMES[5]}": module(LARGE[5]) + "offset = 1\n"}
    synced(world(*RELEASES, compiled, edited), One=timed(LARGE), Two=timed(LARGE, factor=1.02))
    written = []
    for gpu, mode in (("L4", "torch"), ("h100", "torch"), ("h100", "inductor")):
        file = json.loads(run("baseline", gpu, "--mode", mode, "-o", "-").stdout)
        written += [(name, round(each["mean"] * 1e6)) for name, each in file["level1"].items()]
    recommended = [row for row in rows(*options) if row["recommended"] == "true"]
    assert sorted((row["problem"], int(row["mean_ns"])) for row in recommended) == sorted(written)


def test_a_later_load_withdraws_your_own_file(world):
    world()
    load_own(timed(LARGE), 1)
    load_own(timed(LARGE, factor=1.2), 2)
    assert first_means("--current") == [first_mean(timed(LARGE, factor=1.2))]


def test_your_own_file_holds_again_when_you_go_back_to_it(world):
    world()
    for day, factor in enumerate([1, 1.2, 1, 1]):
        load_own(timed(LARGE, factor=factor), day)
    assert first_means("--current", "--distinct") == [first_mean(timed(LARGE))]


def test_your_own_file_is_replaced_even_if_the_source_has_its_values(world):
    repo = world()
    load_own(timed(LARGE), 1)
    repo.commit({timing_path("Published"): timed(LARGE)})
    run("ingest")
    load_own(timed(LARGE, factor=1.2), 2)
    assert first_means("--current", "--origin", "file") == [first_mean(timed(LARGE, factor=1.2))]


def test_a_file_of_another_setup_withdraws_nothing(world):
    world()
    load_own(timed(LARGE), 1)
    load_own(timed(LARGE, factor=0.6), 2, "--precision", "bf16")
    assert column("withdrawn") == {"false"}


def test_a_file_that_the_list_comes_to_skip_is_no_baseline(world):
    bad = timing_path("Bad")
    fork(world(), "one", {timing_path("Good"): timed(LARGE)}, {bad: timed(LARGE, factor=1.2)})
    listing("repo", "one")
    run("sync")
    listing("repo", "one", extra=f'skip = ["{bad}"]')
    run("sync")
    assert [each["host"] for each in answer("baseline", "L4")["baselines"]] == ["Good"]
    assert "Bad" not in column("host", "--current")


@pytest.mark.parametrize(
    ("before", "after", "precision"),
    [
        ("bf16", "fp16", "fp16"),
        ("fp16", "bf16", "bf16"),
        ("bf16", None, ""),
        (None, "bf16", "bf16"),
    ],
)
def test_only_what_the_list_now_states_of_a_host_holds(world, before, after, precision):
    fork(world(), "one", {timing_path("Theirs"): timed(LARGE)})
    for stated in before, after:
        listing("repo", "one", extra=f'hosts.Theirs.precision = "{stated}"' if stated else "")
        run("sync")
    assert column("precision", "--current", "--host", "Theirs") == {precision}
    assert column("recommended", "--current", "--host", "Theirs") == {"true"}


def test_a_skip_reaches_the_fork_that_first_stored_the_file(world):
    repo, bad = world(), {timing_path("Bad"): timed(LARGE, factor=1.2)}
    synced(repo, Bad=timed(LARGE, factor=1.2))
    repo.commit(bad)
    listing("repo", extra=f'skip = {list(bad)}\n[[source]]\nrepo = "example/bad"\nclone = "bad"')
    run("sync")
    assert column("host", "--current") == {"Big"}


def test_a_forks_skip_does_not_reach_the_source_before_it(world):
    good = {timing_path("Good"): timed(LARGE)}
    fork(world(*RELEASES, good), "one")
    listing("repo", "one", extra=f"skip = {list(good)}")
    run("sync")
    assert "Good" in column("host", "--current")


def test_a_deleted_copy_does_not_hold_for_its_original_holding(world):
    copy = changed(timed(LARGE), [1], 1.01)
    synced(world(), Original=timed(LARGE), Copy=[copy, None])
    assert column("host", "--current") == {"Big", "Original"}


@pytest.fixture
def with_secret(world):
    """A store with a private file, which is faster than Big and timed an uncommitted edit."""
    repo = world()
    run("ingest")
    secret = changed(timed(LARGE, H100, 1.02), range(2, 25, 3), 0.4)
    edit = {f"KernelBench/level1/{NAMES[5]}": module(LARGE[5]) + "secret_gain = 1\n"}
    write_files(repo.path, {timing_path("secret-host"): secret} | edit)
    run("ingest", "--file", "repo/results/timing/secret-host")
    assert "slower" in column("cautions", "--host", "Big")


PUBLISHING = [("site",), ("export", "--format", "kernelindex", "--history")]


def published(*arguments):
    done = run(*arguments, "-o", "public")
    return b"".join(contents("public").values()) + str(
        list(contents("public"))
    ).encode(), done.stderr


@pytest.mark.parametrize("command", PUBLISHING, ids=lambda command: command[0])
def test_publishing_leaves_out_your_own_files_and_says_so(with_secret, command):
    everything, warnings = published(*command)
    assert b"secret" not in everything
    assert "Left out your own timings, of secret-host" in warnings


@pytest.mark.parametrize("command", PUBLISHING, ids=lambda command: command[0])
@pytest.mark.parametrize("option", [("--own",), ("--origin", "file")])
def test_your_own_files_are_published_on_request(with_secret, command, option):
    assert b"secret-host" in published(*command, *option)[0]


@pytest.mark.parametrize(
    "option", [(), ("--origin", "ScalingIntelligence/KernelBench"), ("--own", "--host", "Big")]
)
def test_what_a_site_leaves_out_leaves_no_trace(with_secret, option):
    run("site", "-o", "filtered", *option)
    run("remove", "--origin", "file", "--yes")
    run("site", "-o", "without")
    assert contents("filtered") == contents("without")


def test_a_site_of_only_your_own_files_needs_the_option(world):
    world()
    load_own(timed(LARGE), 1)
    assert "pass --own" in refusal("site", "-o", "site")
