import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from support.command import ROOT, answer, contents, records, refusal, rows, run
from support.repository import EAGER, timings
from support.stores import edit_index

import etl
from etl import transform
from etl.core.canonical import sha256
from etl.store import layout
from etl.store import records as store_records
from etl.store.store import Store
from etl.store.writer import Writer
from etl.transform import hardware

DAMAGE = {
    "edited": lambda path: path.write_bytes(path.read_bytes().replace(b"e", b"E", 1)),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-2]),
    "deleted": Path.unlink,
}


@pytest.fixture
def whole(repo):
    etl.ingest(source=repo)
    return contents()


def first(pattern):
    return sorted(Path("output").rglob(pattern))[0]


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["index.json", "batch.json", "manifests.jsonl", "rows.jsonl"])
def test_verify_names_a_damaged_file_and_rebuild_repairs_it(whole, name, damage):
    DAMAGE[damage](path := first(name))
    (problem,) = answer("verify", code=1)["problems"]
    assert problem.startswith(str(path))
    assert answer("rebuild")["repaired"] == [path.relative_to("output").as_posix()]
    assert contents() == whole


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["timing.json", "modules-*", "LICENSE-*"])
def test_a_damaged_input_is_named_with_the_command_that_restores_it(whole, github, name, damage):
    DAMAGE[damage](path := first(name))
    assert str(path) in run("verify", code=1).stdout
    error = answer("rebuild", code=1)["errors"][0]
    assert error.startswith(f"{path} must be fetched again")
    advice = shlex.split(error.split("`")[1])[1:]
    assert f"Restored {path}" in run(*advice, env={"KBETL_STORE": "another"}).stderr
    assert contents() == whole


def test_a_batch_dropped_from_the_index_is_noticed(whole):
    lines = first("index.json").read_text().splitlines(keepends=True)
    first("index.json").write_text("".join(lines[:1] + lines[2:]))
    run("verify", code=1)
    run("rebuild")
    assert contents() == whole


def test_nothing_is_read_or_loaded_past_damage(whole, repo):
    Path("kept.csv").write_text("earlier")
    DAMAGE["cut"](first("rows.jsonl"))
    assert "kbetl rebuild" in refusal("export", "--format", "csv", "-o", "kept.csv")
    assert Path("kept.csv").read_text() == "earlier"
    first("index.json").unlink()
    assert "kbetl rebuild" in refusal("ingest", "--source", repo)


def test_a_batch_that_lost_both_descriptions_is_set_aside_not_deleted(repo):
    Path(EAGER).write_text(timings())
    run("ingest", "--source", repo, "--file", EAGER, "--host", "mine")
    first("index.json").unlink()
    first("batch.json").unlink()
    assert "lost+found" in answer("rebuild", code=1)["errors"][0]
    run("ingest", "--source", repo)
    assert timings().encode() in contents("output/lost+found").values()


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "fault"),
    [
        ("manifests.jsonl", rb'"samples":100', b'"samples":101', "does not match its digest"),
        ("manifests.jsonl", rb'.*"BenchmarkProtocol".*\n', b"", "refers to a missing"),
        ("rows.jsonl", rb'"mean_ns":', b'"mean_ns":1', "disagrees with its run"),
        ("timing.json", rb"cuda:0", b"cuda:1", "does not match its blob id"),
    ],
)
def test_verify_looks_inside_files_that_match_the_index(whole, name, pattern, replacement, fault):
    with Writer("output") as writer:
        batch = next(iter(writer.store.batches.values()))
        folder = Path("output", layout.folder(batch))
        data = re.sub(pattern, replacement, (folder / name).read_bytes())
        batch = replace(batch, files=batch.files | {name: sha256(data)})
        (folder / name).write_bytes(data)
        (folder / "batch.json").write_bytes(store_records.render_description(batch))
        writer.commit(add=[batch])
    assert fault in run("verify", code=1).stdout


def test_an_older_transform_says_so_and_rebuild_updates_it(repo, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(transform, "VERSION", transform.VERSION - 1)
        older.setattr(hardware, "_match_known_gpu", lambda name: None)
        etl.ingest(source=repo)
    for command in (["verify"], ["export"], ["ingest", "--source", repo]):
        assert "older kbetl" in run(*command).stderr
    before = {row["run_digest"] for row in rows()}
    result = answer("rebuild")
    assert {change["old"] for change in result["changed"]} == before
    assert {change["new"] for change in result["changed"]} == {row["run_digest"] for row in rows()}
    run("ingest", "--source", repo, "--store", "current")
    assert contents() == contents("current")


def test_a_newer_store_is_refused(whole, repo):
    for path in (first("index.json"), first("batch.json")):
        path.write_text(re.sub(r'"format": ?\d', '"format":99', path.read_text()))
    before = contents()
    for command in (["verify"], ["export"], ["rebuild"], ["ingest", "--source", repo]):
        assert "Upgrade kbetl" in refusal(*command)
    assert contents() == before
    first("index.json").unlink()
    assert "Upgrade kbetl" in refusal("rebuild")


def test_another_programs_folder_is_left_alone(repo):
    Path("output").mkdir()
    Path("output/index.json").write_text('{"mine": true}')
    refusal("ingest", "--source", repo)
    refusal("rebuild")
    assert Path("output/index.json").read_text() == '{"mine": true}'


@pytest.mark.parametrize(
    "kept", sorted((ROOT / "tests" / "stores").glob("format-*")), ids=lambda p: p.name
)
def test_a_released_store_still_opens_whole(kept):
    shutil.copytree(kept, "output")
    assert "12 entries in 2 batches" in run("verify").stdout
    origins = "--origin", "sample", "--origin", "file"
    before = rows(*origins)
    assert [row["status"] for row in before].count("passed") == len(records(*origins)) == 12
    assert [row["stale"] for row in before].count("true") == 1
    run("show", before[0]["external_id"])
    assert len({row["measurement"] for row in before}) == 12
    result = answer("rebuild")
    if {batch.transform for batch in Store(kept).batches.values()} == {transform.VERSION}:
        assert result["upgraded"] == 0, "the transform changed: raise etl.transform.VERSION"
    assert rows(*origins) == before
    assert answer("ingest", "--source", "sample")["batches"] == {"new": 2, "existing": 1}


@pytest.mark.parametrize(("field", "value"), [("sequence", "0"), ("origin", None)])
def test_a_record_is_checked_even_under_a_right_checksum(whole, field, value):
    edit_index("output", lambda record: record | {field: value})
    assert f"index.json: '{field}' does not fit the store's format" in refusal("export")
