"""Oversized input is refused under a cap of 1 GiB of memory."""

import gzip
import resource
import tarfile
from functools import partial

import pytest
from support.command import answer, contents, refusal, run
from support.github import Reply
from support.modules import source
from support.repository import EAGER, release, timing_path, write_files

MIB = 2**20
CAPPED = {"prepare": partial(resource.setrlimit, resource.RLIMIT_AS, (1024 * MIB, 1024 * MIB))}
MODULE = "KernelBench/level1/2_ReLU.py"


def test_a_timing_file_over_64_mib(repo, github, tmp_path):
    repo.commit({timing_path("Big"): b" " * (64 * MIB + 1)})
    folder = write_files(tmp_path / "plain", release() | {timing_path("Big"): b""})
    with (folder / timing_path("Big")).open("wb") as sparse:
        sparse.truncate(4096 * MIB)
    for where in (["--source", repo], ["--source", folder], []):
        report = answer("ingest", *where, "--dry-run", code=1, **CAPPED)
        assert report["batches"]["new"] == 2
        assert "over the limit of 64 MiB" in report["errors"][0]
    assert "64 MiB" in refusal(
        "ingest", "--file", folder / timing_path("Big"), "--host", "a", **CAPPED
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[" * 1_000_000, "nested too deeply"),
        ('{"level1":' * 200_000, "nested too deeply"),
        ("[" + "[]," * 20_000_000 + "[]]", "5,000,000 JSON values"),
    ],
    ids=["lists", "objects", "values"],
)
def test_json_that_would_exhaust_the_reader(tmp_path, text, message):
    (tmp_path / EAGER).write_text(text)
    assert message in refusal("ingest", "--file", EAGER, "--host", "a", **CAPPED)


DOUBLING = "s = (1,)\n" + "s = (s, s)\n" * 80
MODULES = {
    "large": ("#" * (MIB + 1), "over the limit of 1 MiB"),
    "parentheses": ("x = " + "(" * 5000 + ")" * 5000, "too many nested"),
    "minus signs": ("x = " + "-" * 100_000 + "1", "nested too deeply"),
    "long sum": ("x = " + "1+" * 100_000 + "1", "nested too deeply"),
    "deep sum": (source(f"return [torch.rand({'1+' * 200}1)]"), "nested over 60 deep"),
    "power": (source("return [torch.rand(9**9**9)]"), "over 128 bits"),
    "shift": (source("return [torch.rand(1 << 10**12)]"), "over 128 bits"),
    "squaring": (
        source("n = 3\n" + "n = n * n\n" * 60 + "return [torch.rand(n)]"),
        "over 128 bits",
    ),
    "list": (source("return [torch.rand([0] * 10**10)]"), "over 10,000 items"),
    "string": (source("return [torch.rand(len('a' * 10**10))]"), "cannot know"),
    "doubled inputs": (source(DOUBLING + "return s"), "over a limit"),
    "doubled key": (source(DOUBLING + "return [torch.rand({s: 1}[s])]"), "nested sequences"),
    "loops": (source("return [[[0 for a in range(999)] for b in range(999)]]"), "100,000 steps"),
    "long sums": (
        source("r = [1] * 10000\nfor i in range(250):\n    sum(r), 2 in r\nreturn [torch.rand(1)]"),
        "100,000 steps",
    ),
    "inexact": (source("return [torch.rand(2**53 + 1)]"), "JSON cannot hold exactly"),
    "inexact scalar": (
        source("return [torch.rand(1)]", "k = 2**60\ndef get_init_inputs(): return [k]"),
        "JSON cannot hold exactly",
    ),
}


@pytest.mark.parametrize("kind", MODULES)
def test_a_module_over_a_limit_costs_its_own_rows(repo, kind):
    text, message = MODULES[kind]
    repo.commit({MODULE: text})
    report = answer("ingest", "--source", repo, "--ref", "main", **CAPPED)
    assert (report["counts"]["passed"], report["counts"]["rejected"]) == (4, 2)
    assert message in report["warnings"][0]


@pytest.mark.parametrize("tells_sizes", [True, False])
def test_a_large_module_over_http_is_stored_as_from_a_clone(repo, github, tells_sizes):
    repo.commit({MODULE: "#" * (MIB + 1)})
    github.tells_sizes = tells_sizes
    run("ingest", "--ref", "main")
    run("ingest", "--ref", "main", "--source", repo, "--store", "clone")
    assert contents() == contents("clone")
    assert "No timing's record changed" in run("rebuild").stdout


@pytest.mark.parametrize("kind", [tarfile.REGTYPE, tarfile.XHDTYPE], ids=["member", "header"])
def test_an_archive_over_256_mib_unpacked(github, kind):
    member = tarfile.TarInfo("top/big")
    member.size, member.type = 2048 * MIB, kind
    github.fail(
        "/archive/", Reply(body=gzip.compress(member.tobuf()) + gzip.compress(bytes(MIB)) * 2048)
    )
    assert "over the limit of 256 MiB unpacked" in refusal("ingest", **CAPPED)
