import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.command import answer, refusal, rows, run
from support.repository import EAGER, entry, timings

from etl.errors import InputError
from etl.transform.timings import nanoseconds, read_timings

CLEAN = timings()
SAVED = {
    "bom": b"\xef\xbb\xbf" + CLEAN.encode(),
    "utf-16 from PowerShell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "numbers as strings": re.sub(r": ([\d.]+)", r': "\1"', CLEAN).encode(),
    "100.0 trials": CLEAN.replace(": 100", ": 100.0").encode(),
    "Level1": CLEAN.replace("level1", "Level1").replace("mean", "Mean").encode(),
    "level_1": CLEAN.replace("level", "level_").encode(),
    "Level 1": CLEAN.replace("level", "Level ").encode(),
    "level-1 and no .py": CLEAN.replace("level", "level-").replace(".py", "").encode(),
    "a good status": CLEAN.replace('"mean"', '"status": "OK", "mean"').encode(),
    "reordered": json.dumps(dict(reversed(json.loads(CLEAN).items())), sort_keys=False).encode(),
    "extra keys": timings(
        *(entry(n, gpu_type="x") for n in (1.0, 2.0, 3.0)), meta={"a": 1}
    ).encode(),
}


def own(repo, data, *more):
    Path(EAGER).write_bytes(data)
    return "ingest", "--source", repo, "--file", EAGER, "--host", "mine", *more


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(repo, form):
    run(*own(repo, CLEAN.encode(), "--observed-at", "2025-02-01", "--store", "clean"))
    run(*own(repo, SAVED[form], "--observed-at", "2025-02-01"))
    assert rows() == rows("--store", "clean")


BAD = {
    '{"mean": NaN}': "mean is NaN, not a finite number",
    '{"mean": 1, "std": -Infinity}': "std is -Infinity, not a finite number",
    '{"mean": 1e999}': "mean is Infinity",
    '{"mean": -1}': "mean is -1 ms, which is negative",
    '{"mean": 0}': "mean is 0 ms",
    '{"mean": 1, "min": 1.5}': "min 1.5 is above the mean 1.0",
    '{"mean": 2, "max": 1}': "mean 2.0 is above the max 1.0",
    '{"mean": true}': "mean is true, not a finite number",
    '{"mean": "1,5"}': "mean is '1,5', not a finite number",
    '{"mean": 1, "status": 0}': "status is 0, not a string",
    '{"std": 1}': "no mean",
    '{"mean": 1, "mean": 2}': "the key 'mean' more than once",
    '{"mean": 1}, "2_ReLU.py": {"mean": 2}': "The file has this problem 2 times",
    '{"mean": 1, "num_trials": 2.5}': "num_trials is 2.5, not a whole number",
    '{"mean": 1, "num_trials": 9007199254740993}': "more than JSON holds exactly",
    '{"mean": 1e10}': "more nanoseconds than JSON holds exactly",
    '{"mean": 9e9, "std": 9e9, "num_trials": 1, "hardware": "x"}': "confidence95",
    '{"mean": 1, "hardware": 5090}': "hardware is 5090, not a string",
    '{"mean": 1, "precision": "tf32"}': "precision 'tf32' is none of",
    '{"mean": 1}': "The timing names no GPU. Name the GPU with --hardware.",
    "[1, 2]": "The entry is a list",
}


@pytest.mark.parametrize("bad", BAD)
def test_a_bad_entry_costs_one_row_with_its_place_and_cause(repo, bad):
    report = answer(*own(repo, timings(1.0, "BAD", 3.0).replace('"BAD"', bad).encode()))
    assert report["counts"] == {"passed": 2, "failed": 0, "rejected": 1, "stale": 0}
    (warning,) = (each for each in report["warnings"] if "Rejected" in each)
    assert warning.startswith(f"{EAGER}: Rejected level1/2_ReLU.py: ")
    assert BAD[bad] in warning


def test_null_and_error_entries_are_failed_rows(repo):
    run(*own(repo, timings(None, {"error": "out of\nmemory"}, entry(error=None)).encode()))
    assert [row["status"] for row in rows()] == ["failed", "failed", "passed"]
    assert rows()[1]["reason"] == "error: out of memory"


def test_only_a_status_that_means_success_passes(repo):
    entries = entry(status="wrong_output"), {"mean": 0, "status": "done"}, entry(status="success")
    run(*own(repo, timings(*entries).encode()))
    assert [(row["status"], row["reason"] or None) for row in rows()] == [
        ("failed", "status: wrong_output"),
        ("failed", "status: done"),
        ("passed", None),
    ]


def test_an_entry_marked_incorrect_is_a_failed_row(repo):
    run(*own(repo, timings(entry(correctness=False), 2.0, 3.0).encode()))
    assert rows()[0]["reason"] == "correctness: false"


@pytest.mark.parametrize("meta", [{}, {"precision": "half"}])
def test_a_precision_at_the_top_holds_for_every_entry(repo, meta):
    run(*own(repo, timings(precision="fp16", meta=meta).encode()))
    assert [row["precision"] for row in rows()] == ["fp16"] * 3


def test_two_precisions_for_one_file_reject_its_entries():
    data = timings(precision="fp16", meta={"precision": "fp32"}).encode()
    assert {each.status for each in read_timings(data, "test").entries} == {"rejected"}


def test_what_is_no_level_is_named(repo):
    report = answer(
        *own(repo, timings(levels={"n": 3}, level3=None, extra={"1_A.py": entry()}).encode())
    )
    assert report["counts"]["rejected"] == 2
    assert any("were ignored: levels." in warning for warning in report["warnings"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{\n  "level1": {\n    "a": }', "broken JSON at line 3, column 10"),
        (b"", "broken JSON at line 1, column 1"),
        (b'{"level1":\n {"caf\xe9": 1}}', "line 2, column 7 is not UTF-8"),
        (b"[1, 2]", 'expected layout is {"level1": {"1_Name.py": {"mean"'),
        (b'{"1": [{"compiled": true}]}', "is not a KernelBench timing file"),
        (b"[]", "The file holds a list"),
        (b'{"level": 1, "results": [{"mean": 1}]}', "'results' holds a list"),
        (b'{"level_1": [{"mean": 1}]}', "'level_1' holds a list"),
        (b'{"H100": {"level1": {}}}', "The levels are inside 'H100'"),
    ],
)
def test_an_unreadable_file_gets_one_line(repo, data, message):
    assert message in refusal(*own(repo, data))
    assert not Path("output").exists()


fields = st.sampled_from(["mean", "std", "min", "max", "median", "num_trials", "hardware", "error"])
scalars = (
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(st.characters(), max_size=4)
)
anything = st.recursive(scalars, lambda inner: st.lists(inner, max_size=2), max_leaves=3)
entries = anything | st.dictionaries(fields, st.floats(0, 10) | anything)


@given(st.dictionaries(st.from_regex(r"[0-9]{1,2}_[a-z]{0,2}\.py", fullmatch=True), entries))
def test_every_entry_is_exactly_one_row(problems):
    read = read_timings(json.dumps({"level1": problems}).encode(), "test").entries
    assert sorted(each.problem for each in read) == sorted(problems)
    for each in read:
        if each.status == "passed":
            assert 0 < nanoseconds(each.mean) < 2**53
            assert (each.min or 0) <= each.mean <= (each.max or each.mean)
        else:
            assert each.reason.encode()


@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.binary(max_size=5))
def test_any_bytes_give_entries_or_a_reason(at, cut, noise):
    try:
        outcome = read_timings(CLEAN.encode()[:at] + noise + CLEAN.encode()[at + cut :], "test")
    except InputError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert outcome.startswith("test")
    else:
        assert all(each.mean or each.reason for each in outcome.entries)
