import gc
import os
import socket
from contextlib import chdir
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme
from hypothesis import settings

pytest.register_assert_rewrite("support")

from support.command import run  # noqa: E402
from support.forking import stop_server  # noqa: E402
from support.github import GitHub  # noqa: E402
from support.guard import sitecustomize as guard  # noqa: E402
from support.repository import Repository, release  # noqa: E402
from support.site import hostile_release, releases, sync_many_kinds  # noqa: E402
from support.world import history  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=200
)
settings.load_profile("seeded")

OUTSIDE = {
    name: Path(os.environ[name]).resolve()
    for name in ("KBETL_REFERENCE", "KERNELBENCH_CLONE")
    if os.environ.get(name)
}


@pytest.fixture(scope="session", autouse=True)
def offline():
    """No test can reach GitHub: the default API is a port of ours that refuses connections, and
    this process and every Python that it starts refuse any address that is not loopback."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in list(os.environ):
            if name.startswith(("KBETL_", "GIT_", "GITHUB_", "GH_")) or "proxy" in name.lower():
                patch.delenv(name)
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.setenv("KBETL_API_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("PYTHONWARNINGS", "error")
        patch.setenv("PYTHONPATH", os.path.dirname(guard.__file__))
        patch.setenv("PYTHONUTF8", "1")
        yield
        stop_server()


@pytest.fixture(scope="session", autouse=True)
def one_authority():
    """Spare each HTTP client from reading every public certificate authority."""
    with trustme.CA().cert_pem.tempfile() as path, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", path)
        yield


def pytest_collection_finish():
    # What is imported lives to the end, so the garbage collector need not walk it again.
    gc.freeze()


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def first_release(offline, tmp_path_factory):
    repository = Repository(tmp_path_factory.mktemp("release") / "upstream")
    repository.first = repository.commit(release())
    return repository


@pytest.fixture
def repo(first_release, tmp_path):
    return first_release.copy_to(tmp_path / "upstream")


@pytest.fixture
def sleeps(monkeypatch):
    """The whole seconds of each wait before a retry. None of them takes any time."""
    asked = []
    clock = SimpleNamespace(sleep=lambda seconds: asked.append(round(seconds)))
    monkeypatch.setattr("tenacity.nap.time", clock)
    return asked


@pytest.fixture
def github(repo, monkeypatch):
    with GitHub(repo.path) as server:
        monkeypatch.setenv("KBETL_API_URL", server.url)
        yield server


def outside(name):
    return OUTSIDE.get(name) or pytest.skip(f"{name} is not set")


@pytest.fixture(scope="session")
def reference():
    return outside("KBETL_REFERENCE")


@pytest.fixture(scope="session")
def clone():
    return outside("KERNELBENCH_CLONE")


@pytest.fixture
def world(tmp_path, monkeypatch):
    """Makes a repository of the given commits, and makes it every command's source."""
    monkeypatch.setenv("KBETL_SOURCE", "repo")
    return partial(history, tmp_path / "repo")


def build_site(folder, *commits):
    """Load a made-up history into `folder/output`, and build its site in `folder/site`."""
    source = history(folder / "repo", *commits)
    store = ["--store", folder / "output"]
    run("backfill", "--all", "--source", source, *store)
    run("ingest", "--source", source, *store)
    run("site", "-o", folder / "site", *store)
    return folder / "site"


@pytest.fixture(scope="session")
def site(offline, tmp_path_factory):
    return build_site(tmp_path_factory.mktemp("site"), *releases())


@pytest.fixture(scope="session")
def hostile_site(offline, tmp_path_factory):
    return build_site(tmp_path_factory.mktemp("hostile"), hostile_release())


@pytest.fixture(scope="session")
def synced_site(offline, tmp_path_factory):
    folder = tmp_path_factory.mktemp("synced")
    with chdir(folder):
        sync_many_kinds()
        run("site", "-o", "site")
    return folder / "site"
