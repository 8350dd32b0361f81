import ast
import pickle
import re
import shlex
import subprocess
import sys
import zipfile
from datetime import date
from pathlib import Path

import click
import pytest
from support.command import ROOT, answer, run
from support.repository import timing_path, timings

import etl
from etl.cli import kbetl
from etl.load.rows import COLUMNS


def doc(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_public_names():
    assert etl.__all__ == [
        *("KbetlError", "LoadError", "LoadReport", "StrictError", "TryLaterError"),
        *("backfill", "compare", "diff", "ingest", "table"),
    ]
    assert [getattr(etl, name).__name__ for name in etl.__all__] == etl.__all__


def test_the_api_returns_what_the_command_prints(repo):
    assert etl.ingest(source=repo).to_dict() == answer("ingest", "--source", repo, "--store", "b")
    assert etl.backfill("alpha_modal", source=repo, until=date(2025, 1, 1)).batches["existing"] == 2
    assert etl.table(modes="torch")["mean_ns"].to_list() == [1_000_000, 2_000_000, 3_000_000]


def test_an_error_carries_its_report_between_processes(repo):
    repo.commit({timing_path("Zeta"): timings({"mean": 0})})
    with pytest.raises(etl.StrictError) as raised:
        etl.ingest(source=repo, strict=True)
    assert pickle.loads(pickle.dumps(raised.value)).report.counts["rejected"] == 1


def test_idle_commands_import_nothing_heavy(repo):
    run("ingest", "--source", repo)
    for arguments in (["--help"], ["ingest", "--source", repo]):
        imports = run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        assert "click" in imports
        assert not re.search(r"\| +(pydantic|polars|httpx|rich|tenacity)", imports)


def test_no_stage_imports_another():
    stages = {"fetch", "transform", "load", "changes", "pipeline", "cli"}
    for stage in stages - {"pipeline", "cli"}:
        trees = (ast.parse(path.read_bytes()) for path in (ROOT / "etl" / stage).rglob("*.py"))
        imports = (n for tree in trees for n in ast.walk(tree) if isinstance(n, ast.ImportFrom))
        used = {node.module.split(".")[1] for node in imports if node.module.startswith("etl.")}
        assert used & stages == {stage}


def test_every_command_option_and_column_is_documented():
    manual = doc("docs/commands.md")
    for name, command in kbetl.commands.items():
        assert f"## {name}\n" in manual
        for option in (p for p in command.params if isinstance(p, click.Option)):
            assert re.search(f"`{option.opts[-1]}[` ]", manual), option.opts
    assert [column for column in COLUMNS if f"`{column}`" not in manual] == []


def test_the_readmes_offline_commands_work():
    commands = re.findall(r"kbetl (\w+ [^#`\n]*--source sample[^#`\n]*)", doc("README.md"))
    assert len(commands) >= 2
    for command in commands:
        assert (
            "made up" in (done := run(*shlex.split(command))).stdout + done.stderr
            or "-o" in command
        )


def test_the_api_example_works():
    (example,) = re.findall(r"```python\n(.*?)```", doc("docs/api.md"), re.DOTALL)
    assert "Example_Retired" in run("-c", example, command=[sys.executable]).stdout


def test_the_wheel_carries_the_sample_and_the_data_files(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
    unpacked = {"PYTHONPATH": str(Path("site").resolve())}
    assert answer("ingest", "--source", "sample", env=unpacked)["counts"]["passed"] == 29
    assert Path("site/etl/__pycache__").is_dir(), "the checkout ran instead of the wheel"
    run("diff", "v1", "v2", "--source", "sample", "--format", "html", env=unpacked)
