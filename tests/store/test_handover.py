"""Output for KernelIndex, a warehouse and upstream's scripts."""

import hashlib
import json
import re
import sys
from functools import partial
from pathlib import Path

import duckdb
import pytest
import yaml
from support.command import ROOT, answer, column, contents, records, refusal, rows, run
from support.kernelindex import Catalogue
from support.repository import EAGER, entry, module, timing_path, timings
from support.world import EDIT, SMALL, START, TIMED, timed

PARTS = "export", "--format", "kernelindex", "--history", "-o", "parts"


def published(parse=yaml.safe_load):
    catalogue = Catalogue()
    for part in Path("parts").glob("kbetl-*.yaml"):
        catalogue.publish(part.read_bytes(), parse)
    return catalogue


def test_parts_of_several_commits_publish_where_a_submission_would_not(world):
    world()
    run("backfill", "--all")
    done = run("export", "--format", "submission")
    assert "KernelIndex would refuse" in done.stderr
    assert "--format kernelindex" in done.stderr
    with pytest.raises(AssertionError, match="is taken"):
        Catalogue().publish(done.stdout.encode())
    run(*PARTS)
    assert published().runs == column("run_digest")


MIT_GRANT = "Permission is hereby granted, free of charge, to any person\nobtaining a copy of this"


@pytest.mark.parametrize(
    ("notice", "said"),
    [
        (None, "no licence"),
        (f"  Apache License\n\nA part is under MIT: {MIT_GRANT}", "the licence 'Apache License'"),
        ("Copyright 2025. All rights reserved.", "the licence 'Copyright 2025. All rights"),
        (f"MIT License\n\n{MIT_GRANT}", None),
        (f"# The MIT License (MIT)\n\n{MIT_GRANT}", None),
        (f"Copyright 2025\n\n{MIT_GRANT}", None),
    ],
)
def test_an_export_of_manifests_warns_of_a_source_that_is_not_mit(world, notice, said):
    world(START | TIMED | ({"LICENSE": notice} if notice else {}))
    run("ingest", "--repo", "example/fork")
    for export in (["export"], ["export", "--format", "submission"], PARTS):
        warnings = run(*export).stderr
        assert ("declare MIT" in warnings) == bool(said)
        assert not said or f"example/fork came with {said}" in warnings
    assert "MIT" not in run("export", "--format", "csv").stderr


def test_no_implementation_takes_over_anothers_page(world):
    world()
    run("backfill", "--all")
    run(*PARTS)
    pages = published().pages
    assert len(pages) == 48
    for name, (digest,) in pages.items():
        assert name.endswith(f"-{digest.removeprefix('sha256:')[:8]}")


def test_each_cited_module_lies_beside_the_parts(world):
    world()
    run("backfill", "--all")
    assert "maintainers must attach" in run(*PARTS).stderr
    digests = set()
    for path in Path("parts").glob("*.py"):
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        assert path.name == f"kbetl-{digest}.py"
        digests.add(f"sha256:{digest}")
    assert digests == published().sources != set()


def test_an_edited_module_is_not_overwritten(world):
    world()
    run("ingest")
    run(*PARTS)
    min(Path("parts").glob("*.py")).write_text("mine")
    before = contents("parts")
    assert "was edited" in refusal(*PARTS)
    assert contents("parts") == before


@pytest.mark.parametrize("is_sample", [True, False])
def test_only_the_samples_runs_are_titled_as_made_up(repo, is_sample):
    run("ingest", "--source", "sample" if is_sample else repo)
    titles = [record["run"]["metadata"]["title"] for record in records()]
    assert {title.startswith("Made-up sample · ") for title in titles} == {is_sample}


def test_the_runs_of_one_operation_are_split_when_they_outgrow_a_part(repo):
    repo.commit({timing_path(f"host{n}"): timings(1.0 + n / 1000) for n in range(1, 160)})
    run("ingest", "--source", repo, "--mode", "torch")
    assert "the limit is 262,144" in run("export", "--format", "submission").stderr
    run(*PARTS)
    assert len(list(Path("parts").glob("*.yaml"))) > 1
    assert len(published(partial(yaml.load, Loader=yaml.CSafeLoader)).runs) == 162


def test_long_and_odd_names_stay_apart_and_stay_yaml(repo):
    paths = [f"level1/7_{'a' * 120}{end}.py" for end in ("b", "c", "\x85\u2028")]
    files = {f"KernelBench/{path}": module() for path in paths}
    repo.commit(files | {timing_path("H"): timings(entry(std=8.4e-6), 2.0, 3.0, problems=paths)})
    run("ingest", "--source", repo, "--host", "H")
    run(*PARTS)
    assert published().runs == column("run_digest")


def test_an_export_replaces_its_own_parts_and_nothing_else(world):
    world()
    run("backfill", "--all")
    others = {"theirs.yaml": b"a: 1", f"kbetl-{'0' * 16}.yaml": b"not ours"}
    others |= {"theirs.py": b"a = 1", f"kbetl-{'0' * 64}.py": b"not ours"}
    Path("parts").mkdir()
    for name, data in others.items():
        Path("parts", name).write_bytes(data)
    run(*PARTS)
    assert "so the file stays" in run(*PARTS, "--host", "Big").stderr
    run(*PARTS[:-1], "fresh", "--host", "Big")
    assert contents("parts") == contents("fresh") | others
    before = contents("parts")
    max(Path("output").rglob("manifests.jsonl")).write_text("")
    refusal(*PARTS)
    assert contents("parts") == before
    assert "-o DIR" in refusal(*PARTS[:-2], code=2)


def test_doubted_runs_are_left_out_and_counted(world):
    world()
    Path(EAGER).write_text(timed(SMALL))
    run("ingest")
    run("ingest", "--file", EAGER, "--host", "mine", "--ref", "c3")
    assert "Left out 24 runs whose time looks wrong" in run(*PARTS, "--own").stderr
    assert published().runs == column("run_digest", "--host", "Big")
    assert "holds 24 runs whose time looks wrong" in run("export").stderr


def test_a_baseline_comes_back_as_upstreams_script_reads_it(repo):
    saved = timings(entry(num_trials="100"), None, 3.0).encode("utf-16")
    repo.commit({timing_path("Gone"): saved})
    repo.commit({timing_path("Gone"): None})
    run("backfill", "--all", "--source", repo)
    done = run("export", "--format", "baseline", "--host", "Gone")
    assert json.loads(done.stdout) == {
        "level1": {"1_Matmul.py": entry()},
        "level2": {"1_Conv_Sum.py": entry(3.0)},
    }
    assert "Left out 1 problem with no timing" in done.stderr
    error = refusal("export", "--format", "baseline", "--host", "Alpha_Modal", code=2)
    chosen = re.search(r"--batch \w+", error)[0].split()
    assert json.loads(run("export", "--format", "baseline", *chosen).stdout) == json.loads(
        timings()
    )


def run_recipe(words):
    """Run the manual's one Python example that has these words, and return what it prints."""
    manual = "".join((ROOT / p).read_text("utf-8") for p in ("docs/handover.md", "CHANGELOG.md"))
    (script,) = [s for s in re.findall(r"```python\n(.*?)```", manual, re.S) if words in s]
    return run("-c", script, command=[sys.executable]).stdout


def in_warehouse(statement):
    with duckdb.connect("warehouse.duckdb") as db:
        return db.execute(statement).fetchall()


def test_the_manuals_warehouse_follows_the_store(world):
    world()
    for command, total in (
        (["ingest"], 24),
        (["ingest"], 24),
        (["backfill", "--all"], 48),
        (["remove", "--host", "Big", "--yes"], 24),
    ):
        run(*command)
        assert run_recipe("etl.export") == f"{total}\n"


def test_the_manuals_warehouse_gains_a_new_column(repo):
    run("ingest", "--source", repo)
    run_recipe("etl.export")
    in_warehouse("alter table timings drop column problem_version")
    run_recipe("etl.export")
    assert in_warehouse("select count(problem_version) from timings") == [(len(rows()),)]


def test_the_manual_widens_a_table_that_must_stay(repo):
    run("ingest", "--source", repo)
    run_recipe("etl.export")
    in_warehouse("alter table timings drop column problem_version")
    in_warehouse("alter table timings add column note text default 'mine'")
    in_warehouse("create unique index by_measurement on timings (measurement)")
    run_recipe("alter table")
    run_recipe("alter table")
    in_warehouse("insert or replace into timings by name from 'rows.parquet'")
    counts = in_warehouse("select count(*), count(problem_version), count(note) from timings")
    assert counts == [(len(rows()),) * 3]


def test_status(repo):
    run("ingest", "--source", "sample")
    run("ingest", "--source", repo)
    status = answer("status")
    assert (status["format"], len(status["batches"])) == (5, 5)
    assert status["batches"][0]["batch"] == rows()[0]["batch"]
    assert "timings in 5 batches" in run("status").stdout
    assert len(answer("status", "--host", "Example_Small")["batches"]) == 1


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["ingest", "--source", "nowhere"], 1),
        (["ingest", "--max-wait", "0"], 75),
        (["ingest", "--no-such-option"], 2),
        (["backfill", "--source", "sample"], 2),
        (["status"], 1),
        (["diff", "nope", "--source", "sample"], 1),
        (
            [
                "score",
                "sample",
                "--level",
                "1",
                "--baseline",
                "Example_Small",
                "--source",
                "sample",
            ],
            3,
        ),
    ],
)
def test_a_failure_is_json_too(arguments, code):
    failure = answer(*arguments, code=code)
    assert (failure["exit_code"], len(failure["error"]) > 10) == (code, True)


@pytest.mark.parametrize("command", [["status"], ["hosts"], ["show", "1_Step1"], ["check", "Big"]])
def test_a_report_names_todays_commit_once(world, command):
    repo = world()
    run("ingest")
    said = " ".join(run(*command).stdout.split())
    assert said.count(f"those of ScalingIntelligence/KernelBench at {repo.c[3][:7]}") == 1


def test_status_gives_today_as_json(world):
    repo = world()
    run("ingest")
    today = answer("status")["today"]
    assert (today["origin"], today["commit"]) == ("ScalingIntelligence/KernelBench", repo.c[3])


def test_current_keeps_only_the_current_rows(world):
    world(START, TIMED, EDIT)
    run("backfill", "--all")
    expected = [row for row in rows() if row["current"] == "true"]
    assert rows("--current") == expected
    assert len(expected) == 23


@pytest.mark.parametrize("form", ["kernelindex", "submission"])
@pytest.mark.parametrize(
    ("options", "operations", "outdated"),
    [(["--history"], 48, 24), (["--current", "--distinct"], 24, 0)],
)
def test_an_export_says_what_it_adds_to_kernelindex(world, form, options, operations, outdated):
    world()
    run("backfill", "--all")
    said = run("export", "--format", form, "-o", "out", *options).stderr
    assert f"adds {operations} operations" in said
    assert f"{outdated} are outdated" in said


def test_a_current_submission_has_no_manifest_of_an_outdated_row(world):
    world(START, TIMED, EDIT)
    run("backfill", "--all")
    submission = json.loads(run("export", "--format", "submission", "--current").stdout)
    assert len(submission["operations"]) == len(submission["implementations"]) == 23
