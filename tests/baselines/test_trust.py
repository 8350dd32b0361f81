"""Peers, cautions and the steps of the ranking."""

import json
import re
from pathlib import Path

import pytest
from support.command import answer, contents, prose, run
from support.repository import EAGER, timing_path, write_files
from support.sources import listing, synced
from support.world import (
    A100,
    A800,
    H100,
    H100_SXM,
    LARGE,
    PRODUCT,
    RELEASES,
    START,
    changed,
    first,
    modules,
    product,
    stalled,
    timed,
)

HONEST = timed(LARGE)
A_THIRD = range(3, 25, 3)


def ranking(gpu="L4", *options):
    """Each file's host with the kinds of its cautions, best first."""
    found = answer("baseline", gpu, *options)["baselines"]
    return [(each["host"], *(c["kind"] for c in each["cautions"])) for each in found]


def opening(*arguments):
    return " ".join(run("baseline", *arguments).stdout.split("\n\n")[0].split())


def best(gpu="L4"):
    return answer("baseline", gpu)["best"]


def test_files_that_agree_come_before_one_that_is_slow_on_some_problems(world):
    synced(
        world(),
        One=HONEST,
        Two=timed(LARGE, factor=1.04),
        Three=changed(timed(LARGE, factor=1.01), A_THIRD, 3),
    )
    assert ranking() == [("Two",), ("One",), ("Three", "slower")]
    assert best()["agrees_with"] == ["example/one:One/torch"]
    assert "1 other repository agree with it: One from example/one" in opening("L4")


def test_the_caution_says_on_how_many_problems_and_by_how_much(world):
    synced(world(), One=HONEST, Three=changed(timed(LARGE, factor=1.01), A_THIRD, 3))
    slow = answer("baseline", "L4")["baselines"][-1]
    assert slow["slower_than"] == ["example/one:One/torch"]
    assert re.search("on 8 of 24 problems.* 3.03 times", slow["cautions"][0]["message"])


@pytest.mark.parametrize(("slow", "kinds"), [(2, ()), (3, ("slower",))])
def test_a_file_is_slower_only_on_over_a_tenth(world, slow, kinds):
    synced(world(), One=HONEST, Two=changed(timed(LARGE, factor=1.02), range(1, slow + 1), 2))
    assert ("Two", *kinds) in ranking()


def test_files_that_are_each_slow_as_often_neither_agree_nor_are_slower(world):
    synced(
        world(),
        One=changed(HONEST, range(1, 6), 2),
        Two=changed(timed(LARGE, factor=1.01), range(6, 10), 2),
    )
    assert (ranking(), best()["agrees_with"]) == ([("Two",), ("One",)], [])


def test_of_two_that_disagree_the_faster_is_first(world):
    synced(world(), One=HONEST, Two=timed(LARGE, factor=8))
    assert ranking() == [("One",), ("Two", "slower")]
    assert "No other machine confirms it. Two from example/two is slower." in opening("L4")


def test_the_lead_stays_before_a_faster_stranger(world):
    synced(world(*RELEASES, {timing_path("Main"): timed(LARGE, factor=2)}), One=HONEST)
    assert ranking() == [("Main", "slower"), ("One",)]
    assert "One is 2.00 times as fast" in opening("L4")
    assert "Use this file" not in prose("baseline", "L4")


def test_your_own_file_comes_before_the_leads(world):
    synced(world(*RELEASES, {timing_path("Main"): HONEST}))
    write_files(Path(), {f"mine/{EAGER}": timed(first(23), factor=1.03)})
    run("ingest", "--file", "mine")
    assert (best()["host"], best()["own"]) == ("mine", True)


def test_a_copy_of_a_published_file_is_not_your_own(world):
    synced(world(), One=HONEST, extra='caveat = "Fans off."')
    write_files(Path(), {f"mine/{EAGER}": timed(first(23))})
    run("ingest", "--file", "mine")
    assert ranking() == [("One", "caveat")]
    assert answer("check", "file:mine")["files"][0]["cautions"][0]["kind"] == "caveat"


def test_a_near_copy_confirms_nothing(world):
    synced(world(), One=HONEST, Two=changed(HONEST, [1, 2], 1.05))
    assert best()["agrees_with"] == []


@pytest.mark.parametrize(
    "other",
    [
        timed(first(19), factor=0.9),
        changed(timed(LARGE, factor=0.6), precision="bf16"),
        timed(LARGE, factor=0.1),
    ],
    ids=["few shared", "other precision", "unreliable"],
)
def test_what_is_no_peer_neither_agrees_nor_is_faster(world, other):
    synced(world(), One=timed(LARGE, factor=1.1), Two=other)
    assert (best()["host"], best()["agrees_with"], best()["slower_than"]) == ("One", [], [])


def test_peers_are_at_most_20_and_of_every_repository(world):
    many = {timing_path(f"H{n}"): timed(LARGE, factor=1 + n / 200) for n in range(1, 24)}
    synced(world(*RELEASES, many), One=HONEST)
    assert len(best()["agrees_with"]) == 20
    assert "example/one:One/torch" in best()["agrees_with"]


@pytest.mark.parametrize("key", ["caveat", "hosts.one.caveat"])
def test_a_caveat_is_in_the_opening(world, key):
    synced(world(), One=HONEST, extra=f'{key} = "Timed with the fans off."')
    assert "Timed with the fans off." in opening("L4")
    assert "Use this file" not in prose("baseline", "L4")


def test_editing_a_caveat_stores_no_batch_again(world):
    synced(world(), One=HONEST, extra='caveat = "Old."')
    before = contents()
    listing("repo", "one", extra='hosts.One.caveat = "New."')
    run("sync")
    assert {name for name, _ in contents().items() ^ before.items()} == {"sync.json"}
    assert best()["cautions"] == [{"kind": "caveat", "message": "New."}]


def test_a_reverted_rerun_is_withdrawn(world):
    synced(world(), One=[HONEST, timed(LARGE, factor=0.93), HONEST])
    assert ranking() == [("One",), ("One", "withdrawn")]
    assert answer("check", "example/one:One")["files"][0]["cautions"] == []
    run("baseline", "L4", "-o", "b.json")
    assert json.loads(Path("b.json").read_text())["level1"] == json.loads(HONEST)["level1"]


def test_a_deleted_file_is_withdrawn_and_confirms_nothing(world):
    synced(world(), One=HONEST, Two=[timed(LARGE, factor=0.95), None])
    assert (ranking(), best()["agrees_with"]) == ([("One",), ("Two", "withdrawn")], [])


def test_a_measurement_that_the_lead_merges_becomes_the_leads(world):
    repo = world()
    synced(repo, One=HONEST, extra='caveat = "Fans off."')
    repo.commit({timing_path("One"): HONEST}, days=30)
    run("sync")
    assert (ranking(), best()["source"]) == ([("One",)], "example/repo")


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (timed(first(22)), ()),
        (timed(first(21)), ("partial",)),
        (stalled(HONEST, [1, 2]), ()),
        (stalled(HONEST, [1, 2, 3]), ("stalled",)),
        (changed(HONEST, range(1, 13), num_trials=19), ()),
        (changed(HONEST, range(1, 14), num_trials=19), ("few_trials",)),
    ],
    ids=range(6),
)
def test_a_caution_begins_at_its_threshold(world, text, kinds):
    synced(world(), One=text)
    assert ranking() == [("One", *kinds)]


def test_a_file_without_cautions_beats_a_fuller_one(world):
    synced(world(), One=timed(first(22)), Two=changed(timed(LARGE, factor=1.02), num_trials=3))
    assert ranking() == [("One",), ("Two", "few_trials")]


@pytest.mark.parametrize("commits", [RELEASES, (START, modules(LARGE))], ids=["beside", "alone"])
def test_a_twin_is_offered_and_said_to_be_one(world, commits):
    synced(
        world(*commits[:-1], commits[-1] | {timing_path("Big"): timed(LARGE, H100)}),
        One=timed(LARGE, A800),
    )
    assert best("A100-SXM4-40GB")["host"] == "One"
    assert "timed on an A800-SXM4-40GB, which is the same chip" in opening("A100-SXM4-40GB")


def test_the_gpu_itself_comes_before_its_twin(world):
    synced(world(), One=timed(LARGE, A100), Two=timed(LARGE, A800, 1.02))
    assert (best("a100")["host"], best("a800")["host"]) == ("One", "Two")


def test_a_card_is_found_by_its_other_name(world):
    synced(world(), One=timed(LARGE, H100_SXM))
    assert best("H100 SXM")["host"] == "One"


def test_namesakes_are_told_apart(world):
    synced(world(), One=timed(LARGE, H100_SXM))
    said = prose("baseline", "h100")
    assert all(words in said for words in ("SXM5 module", "PCIe card", "get_device_name()"))


def test_without_a_gpu_each_has_one_line(world):
    synced(world(), One=HONEST, Two=timed(LARGE, factor=1.04))
    assert re.findall(r"example/\w+:(\w+)", run("baseline").stdout) == ["Big", "Two"]


def test_a_file_with_tf32_on_is_no_peer(world):
    def with_product(factor, mean):
        file = json.loads(timed(LARGE, A100, factor))
        file["level1"][PRODUCT] = {"mean": mean, "hardware": A100}
        return json.dumps(file)

    synced(world(*RELEASES, product()), One=with_product(2, 8), Two=with_product(1, 1.1))
    assert ranking("A100")[:2] == [("One",), ("Two", "tf32")]
