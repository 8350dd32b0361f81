"""The scheduled workflow's shell steps, against the loopback server and a bare repository."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.command import ROOT, contents, rows, run
from support.github import UPSTREAM
from support.repository import Repository, git, timing_path, timings

WORKFLOW = yaml.safe_load((ROOT / ".github" / "workflows" / "ingest.yml").read_text())


@pytest.fixture
def fork(repo, tmp_path, github):
    """The list's second source, which adds three timings."""
    repository = repo.copy_to(tmp_path / "fork")
    repository.commit({timing_path("Theirs"): timings(7.0, 8.0, 9.0)})
    return github.add(repository.path, "their/fork")


@pytest.fixture
def job(tmp_path, github, fork):
    project = Repository(tmp_path / "project")
    listed = "".join(f'[[source]]\nrepo = "{name}"\n' for name in (UPSTREAM, fork.name))
    project.commit({"sources.toml": listed})
    git(".", "clone", "-q", "--bare", project, "remote.git")

    def run_job(host="", **variables):
        """The ids or names of the steps that failed, and the summary."""
        runner = tmp_path / "runner"
        shutil.rmtree(runner, ignore_errors=True)
        runner.mkdir()
        git(runner, "clone", "-q", "--depth=1", (tmp_path / "remote.git").as_uri(), "checkout")
        (summary := runner / "summary.md").touch()
        environment = os.environ | WORKFLOW["env"] | {"PUBLISH_SITE": ""} | variables
        environment |= {
            "HOST": host,
            "KBETL_API_URL": github.url,
            "GITHUB_STEP_SUMMARY": str(summary),
            "GITHUB_OUTPUT": str(runner / "outputs"),
            "RUNNER_TEMP": str(runner),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        failed = []
        for step in WORKFLOW["jobs"]["ingest"]["steps"]:
            if "run" in step and step.get("id") != "install" and (not failed or "if" in step):
                assert "${{" not in step["run"]
                shell = ["bash", "-eo", "pipefail", "-c", step["run"]]
                if subprocess.run(shell, cwd=runner / "checkout", env=environment).returncode:
                    failed.append(step["name"])
        return failed, summary.read_text(encoding="utf-8")

    return run_job


def saved():
    """The data branch's commit subjects, and its store's rows."""
    shutil.rmtree("data", ignore_errors=True)
    git(".", "clone", "-q", "--branch", "data", "remote.git", "data")
    run("verify", "--store", "data/store")
    assert sorted(os.listdir("data")) == [".git", ".gitattributes", ".gitignore", "store"]
    return git("data", "log", "--format=%s").decode().splitlines(), rows("--store", "data/store")


def uploaded_site():
    """The folder that the last run hands to GitHub Pages, if it hands over any."""
    (upload,) = [step for step in WORKFLOW["jobs"]["ingest"]["steps"] if step.get("id") == "upload"]
    assert "steps.site.outputs.built == 'true'" in upload["if"]
    outputs = Path("runner/outputs")
    if not outputs.exists() or outputs.read_text() != "built=true\n":
        return None
    return Path("runner/checkout", upload["with"]["path"])


def test_scheduled_runs_keep_the_store_on_a_branch(job, repo):
    failed, summary = job()
    assert (failed, "9 timings" in summary) == ([], True)
    failed, summary = job()
    assert (failed, "Nothing is new" in summary) == ([], True)
    repo.commit({timing_path("Brief"): timings(4.0, 5.0, 6.0)})
    repo.commit({timing_path("Brief"): None, timing_path("Alpha_Modal"): timings(1.5, 2.0, 3.0)})
    failed, summary = job()
    assert failed == []
    assert summary.lstrip().startswith(f"retimed: {UPSTREAM}:Alpha_Modal (torch).")
    subjects, stored = saved()
    assert subjects == ["Sync the sources", "Sync the sources"]
    assert len(stored) == 18


def test_a_named_source_replaces_the_list_and_a_host_is_backfilled(job, repo, github):
    assert job(KBETL_SOURCE=UPSTREAM)[0] == []
    repo.commit({timing_path("Brief"): timings(4.0, 5.0, 6.0)})
    repo.commit({timing_path("Brief"): None})
    assert job("brief", KBETL_SOURCE=UPSTREAM)[0] == []
    subjects, stored = saved()
    assert (subjects, len(stored)) == (["Backfill brief", f"Ingest {UPSTREAM}"], 9)
    assert not github.seen("their/fork")


def test_a_deleted_fork_fails_the_run_after_the_rest_is_saved(job, fork):
    fork.is_deleted = True
    failed, summary = job()
    assert (failed, "their/fork" in summary) == (["Load"], True)
    assert len(saved()[1]) == 6


def test_it_fails_only_when_a_person_is_needed(job, repo, github):
    github.remaining = 0
    assert job()[0] == []
    assert job("Alpha_Modal")[0] == ["Load"]
    github.remaining = None
    assert job("--all $(echo x)")[0] == ["Load"]
    repo.commit({timing_path("Broken"): "{"})
    assert job()[0] == ["Load"]
    assert {row["host"] for row in saved()[1]} == {"Alpha_Modal", "Theirs"}


def test_the_site_of_the_saved_store_is_published(job):
    assert job(PUBLISH_SITE="true")[0] == []
    saved()
    run("site", "-o", "expected", "--store", "data/store")
    assert contents(uploaded_site()) == contents("expected")


def test_the_site_names_the_repository_that_built_it(job):
    job(PUBLISH_SITE="true", GITHUB_REPOSITORY="me/kbetl")
    assert b"git clone https://github.com/me/kbetl" in contents(uploaded_site())["about/index.html"]


@pytest.mark.parametrize("variable", ["", "false"])
def test_no_site_is_published_unless_the_variable_asks(job, variable):
    assert (job(PUBLISH_SITE=variable)[0], uploaded_site()) == ([], None)


def test_a_deleted_fork_does_not_stop_the_site(job, fork):
    fork.is_deleted = True
    assert job(PUBLISH_SITE="true")[0] == ["Load"]
    assert "Alpha_Modal" in (uploaded_site() / "files/index.html").read_text()


@pytest.mark.parametrize("source", ["", UPSTREAM])
def test_a_first_run_that_meets_a_rate_limit_has_no_site_and_does_not_fail(job, github, source):
    github.remaining = 0
    assert (job(PUBLISH_SITE="true", KBETL_SOURCE=source)[0], uploaded_site()) == ([], None)


def test_actionlint_accepts_the_workflows():
    actionlint = shutil.which("actionlint") or pytest.skip("actionlint is not installed")
    files = sorted((ROOT / ".github" / "workflows").iterdir())
    done = subprocess.run([actionlint, *files], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
