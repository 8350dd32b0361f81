import ast
import graphlib
import json
import os
import pickle
import re
import shlex
import socket
import subprocess
import sys
import zipfile
from collections import Counter
from datetime import date
from pathlib import Path

import click
import pytest
from support.command import KBETL, ROOT, answer, contents, run
from support.repository import PROBLEMS, release, timing_path, timings

import etl
from etl import errors
from etl.cli.group import kbetl
from etl.core.packaged import packaged
from etl.exports.columns import COLUMNS
from etl.load.sync.source_list import read_source_list


def doc(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_public_names():
    released = {"KbetlError", "LoadError", "LoadReport", "StrictError", "TryLaterError"}
    released |= {"backfill", "compare", "diff", "ingest", "table"}
    error_tree = {name for name in vars(errors) if name.endswith("Error")}
    assert set(etl.__all__) >= released | error_tree | set(kbetl.commands)
    assert [getattr(etl, name).__name__ for name in etl.__all__] == etl.__all__
    assert [name for name in etl.__all__ if f"`{name}" not in doc("docs/api.md")] == []


def test_the_suite_reaches_nothing_but_loopback():
    # The event alone is raised, so that not even a broken guard lets a packet out.
    with socket.socket() as unused, pytest.raises(RuntimeError, match="not loopback"):
        sys.audit("socket.connect", unused, ("192.0.2.1", 443))
    lookup = "import sys; sys.audit('socket.getaddrinfo', 'example.invalid', 443, 0, 0, 0)"
    done = subprocess.run([sys.executable, "-c", lookup], capture_output=True, text=True)
    assert "not loopback" in done.stderr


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
        assert not re.search(r"\| +(pydantic|polars|httpx|rich|jinja2|tenacity)", imports)


def test_a_store_does_not_depend_on_the_hash_seed():
    for seed in ("1", "2"):
        load = "backfill", "--all", "--source", "sample", "--store", seed
        run(*load, command=KBETL, env={"PYTHONHASHSEED": seed})
    assert contents("1") == contents("2")


def imports():
    """Each module of the package with those that it imports, however and wherever it does."""
    files = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "etl").rglob("*.py")
    }
    graph = {}
    for module, path in files.items():
        names = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                inner = (f"{node.module}.{alias.name}" for alias in node.names)
                names |= {name if name in files else node.module for name in inner}
        graph[module] = names & files.keys()
    return graph


# What each layer may import, beside itself and what every layer shares.
SHARED = {"core", "errors", "results"}
STAGES = {"fetch", "transform", "provenance", "store", "resolve"}
FEATURES = {"load", "baselines", "scoring", "analysis", "exports"}
LAYERS = {
    **{shared: set() for shared in SHARED},
    "fetch": set(),
    "reader": set(),
    "measuring": set(),
    "transform": {"reader"},
    "provenance": {"fetch", "transform"},
    "store": {"transform", "provenance"},
    "resolve": STAGES,
    "load": STAGES,
    "baselines": STAGES,
    "scoring": STAGES | {"baselines"},
    "analysis": STAGES | {"baselines"},
    "exports": STAGES | {"baselines"},
    "reports": {"transform", "baselines", "scoring", "analysis"},
    "pages": STAGES | {"baselines", "analysis", "exports", "reports"},
    "commands": STAGES | FEATURES | {"measuring", "reports", "pages"},
    "api": {"commands", "reports"},
    "etl": {"api"},
    "cli": {"etl", "reports", "transform", "baselines"},
    "__main__": {"cli"},
}


def layer_of(module):
    return module.split(".")[1] if "." in module else module


def test_each_layer_imports_only_those_below_it():
    wrong = []
    for module, used_modules in imports().items():
        layer = layer_of(module)
        allowed = {layer} | SHARED | LAYERS[layer]
        wrong += [(module, used) for used in used_modules if layer_of(used) not in allowed]
    assert wrong == []


def test_each_command_has_one_entry_point_that_only_the_api_imports():
    graph = imports()
    for name in kbetl.commands:
        importers = [module for module, used in graph.items() if f"etl.commands.{name}" in used]
        assert importers == ["etl.api"]


def test_no_imports_run_in_a_circle():
    graph = imports()
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(graph)


def test_every_command_option_and_column_is_documented():
    manual = doc("docs/commands.md")
    for name, command in kbetl.commands.items():
        assert f"## {name}\n" in manual
        for option in (p for p in command.params if isinstance(p, click.Option)):
            assert re.search(f"`{option.opts[-1]}[` ]", manual), option.opts
    assert [c.name for c in COLUMNS if f"`{c.name}`" not in doc("docs/handover.md")] == []


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_of_the_manual_leads_somewhere():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", doc(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def console_examples(*, offline):
    """Each command with the start of its output."""
    manual = "".join(doc(page) for page in ("README.md", *ROOT.glob("docs/*.md")))
    examples = re.findall(r"^\$ kbetl (.+)\n((?:[^$`].*\n)+)", manual, re.MULTILINE)
    needs_the_forks = "baseline"
    chosen = [
        (shlex.split(command), shown)
        for command, shown in examples
        if ("sample" in command) == offline and not command.startswith(needs_the_forks)
    ]
    assert len(chosen) == 3
    return chosen


def test_the_readmes_first_command_builds_the_page_that_it_names():
    first = re.search(r"^python3 -m venv .*", doc("README.md"), re.MULTILINE)[0]
    for command in first.split(" && .venv/bin/kbetl ")[1:]:
        run(*shlex.split(command))
    assert Path(re.search(r"Then open `(.+?)`", doc("README.md"))[1]).is_file()


def test_the_manuals_offline_examples_print_what_it_shows():
    for command, shown in console_examples(offline=True):
        assert run(*command).stdout.startswith(shown)


def test_the_manuals_examples_on_upstream_print_what_it_shows(clone):
    for command, shown in console_examples(offline=False):
        pin = [] if command[0] == "diff" else ["--ref", "423217d"]
        assert run(*command, *pin, "--source", clone).stdout.startswith(shown)


def readme_pipeline():
    """The upstream entry, the name that `show` gets, and the shortened record."""
    readme = doc("README.md")
    entry, record = map(json.loads, re.findall(r"```json\n(.*?)```", readme, re.DOTALL))
    return entry, re.search(r"`kbetl show (\S+) --json`", readme)[1], record


def shortened(whole, like):
    """Cut a JSON value down to the keys and the digits of digests that another one shows."""
    if isinstance(like, dict):
        return {key: shortened(whole[key], like[key]) for key in like}
    if isinstance(like, str) and like.endswith("…"):
        return whole[: len(like) - 1] + "…"
    return whole


def test_the_readmes_entry_and_record_are_those_that_kernelindex_published():
    entry, name, record = readme_pipeline()
    records = [json.loads(path.read_bytes()) for path in ROOT.glob("fixtures/published/*.json")]
    by_id = {each["run"]["spec"]["sourceNative"]["externalId"]: each for each in records}
    published = by_id[f"{name}.py"]
    assert record == shortened(published, like=record)
    spec, gpu = published["run"]["spec"], published["environment"]["spec"]["hardware"]
    assert entry[f"{Path(name).name}.py"] == {
        **{key.removesuffix("_ms"): ms for key, ms in spec["sourceNative"]["metrics"].items()},
        "num_trials": spec["timing"]["samples"],
        "hardware": f"{gpu['product']} {gpu['formFactor']}",
    }


def test_an_ingest_of_upstream_makes_the_readmes_record(clone):
    _, name, record = readme_pipeline()
    run("ingest", "--ref", "423217d", "--source", clone)
    assert record == shortened(answer("show", name), like=record)


def test_the_api_example_works():
    (example,) = re.findall(r"```python\n(.*?)```", doc("docs/api.md"), re.DOTALL)
    assert "Example_Retired" in run("-c", example, command=[sys.executable]).stdout


@pytest.fixture
def unpacked(tmp_path):
    """The environment in which kbetl runs from its wheel."""
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
    return {"PYTHONPATH": f"{Path('site').resolve()}{os.pathsep}{os.environ['PYTHONPATH']}"}


def test_the_wheel_syncs_its_own_list_in_an_empty_folder(unpacked, repo, github):
    lead, *forks = read_source_list(ROOT / "sources.toml")
    for source in forks:
        copy = repo.copy_to(Path(source.repo).absolute())
        files = {f"{source.root or '.'}/{path}": text for path, text in release().items()}
        if source.problems:
            files |= {f"{source.problems}/{path}": "" for path in PROBLEMS}
        copy.commit(files)
        github.add(copy.path, source.repo)
    Path("empty").mkdir()
    done = run("sync", "--api-url", github.url, cwd="empty", env=unpacked)
    assert f"comes with: {Path('site/etl/sources.toml').resolve()}" in done.stderr
    assert all(source.repo in done.stdout for source in (lead, *forks))


def test_a_checkout_comes_with_the_list_at_its_top():
    assert packaged("sources.toml").samefile(ROOT / "sources.toml")


def test_the_wheel_carries_the_sample_and_the_data_files(unpacked):
    assert answer("ingest", "--source", "sample", env=unpacked)["counts"]["passed"] == 29
    assert Path("site/etl/__pycache__").is_dir(), "the checkout ran instead of the wheel"
    run("score", "sample", "--level", "1", "--source", "sample", "--format", "html", env=unpacked)
    run("site", "-o", "pages", env=unpacked)


def test_no_file_imports_a_private_name_of_another():
    private = [
        f"{path.relative_to(ROOT)}: {name.name}"
        for path in (ROOT / "etl").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom)
        for name in node.names
        if name.name.startswith("_") and not name.name.endswith("__")
    ]
    assert private == []


def test_no_class_name_is_used_twice():
    names = Counter(
        node.name.lstrip("_")
        for path in (ROOT / "etl").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, uses in names.items() if uses > 1] == []


@pytest.mark.parametrize("name", kbetl.commands)
def test_help_lists_the_network_options_apart(name):
    own, _, network = run(name, "--help").stdout.partition("\nNetwork:\n")
    assert "--api-url" not in own
    assert ("--api-url" in network) == any(p.name == "api_url" for p in kbetl.commands[name].params)
