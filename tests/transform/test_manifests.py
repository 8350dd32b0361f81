import json

import pytest
from pydantic import ValidationError
from support.command import ROOT, records, rows, run
from support.repository import COMPILED, entry, module, timing_path, timings

from etl.core import modes
from etl.core.binding import TimingFile, Tree
from etl.core.defaults import UPSTREAM
from etl.core.models import Blob
from etl.provenance.bind import ReadFile, ReadTree, untraced
from etl.transform import hardware, names, schema
from etl.transform.parsers import Parsers
from etl.transform.rows import timing_set
from etl.transform.runs import Deriver

PUBLISHED = ROOT / "fixtures" / "published"


def published_line(path):
    lines = map(json.loads, (PUBLISHED / "problems.jsonl").read_text().splitlines())
    return next(line for line in lines if line["problem"] == path)


def module_like(line):
    """A module with the published one's constants and inputs, for the reader to work out."""
    constants = "".join(f"{n} = {v}\n" for n, v in (line["axes"] | line["scalars"]).items())
    inputs = (f"torch.rand({', '.join(map(str, each['shape']))})" for each in line["inputs"])
    return (
        f"import torch\n{constants}def get_inputs(): return [{', '.join(inputs)}]\n"
        f"def get_init_inputs(): return [{', '.join(line['scalars'])}]\n"
    ).encode()


class WithPublishedBytes(Parsers):
    """Only the digest and size of upstream's bytes are given, since those are not kept here."""

    def facts(self, module):
        line = published_line(module.id)
        return super().facts(module)._replace(sha256=f"sha256:{line['sha256']}", size=line["size"])


@pytest.mark.parametrize("file", sorted(PUBLISHED.glob("*.json")), ids=lambda file: file.stem[12:])
def test_published_record_comes_out_equal(file):
    expected = json.loads(file.read_text(encoding="utf-8"))
    native = expected["run"]["spec"]["sourceNative"]
    host, mode, path = native["externalId"].split("/", 2)
    gpu = expected["environment"]["spec"]["hardware"]
    given = {name.removesuffix("_ms"): value for name, value in native["metrics"].items()}
    given |= {"num_trials": 100, "hardware": f"{gpu['product']} {gpu['formFactor']}"}
    timing_file = TimingFile(
        origin=UPSTREAM,
        host=host,
        mode=mode,
        name="baseline_time_torch.json",
        blob="",
        observed_at="2026-03-05T08:38:15.000Z",
        options={},
    )
    tree = Tree(
        repository=UPSTREAM,
        root="",
        commit="423217d9fda91e0c2d67e4a43bf62f96f6d104f1",
        committed_at=timing_file.observed_at,
        sequence=0,
        modules_id="",
    )
    modules = {path: Blob(path, module_like(published_line(path)))}
    file = ReadFile(timing_file, timings(given, problems=[path]).encode(), "", "test")
    job = untraced(file, ReadTree(tree, modules, None))
    derived = Deriver().derive(timing_set(job, WithPublishedBytes()))
    made = {each["kind"]: each for each in map(json.loads, derived.manifests.values())}
    assert expected == {
        "run": made["BenchmarkRun"],
        "protocol": made["BenchmarkProtocol"],
        "environment": made["ExecutionEnvironment"],
    }


def mutations(value):
    """The value with one wrong thing in it, in every place."""
    if isinstance(value, dict):
        yield value | {"Unexpected": 1}
        for key, item in value.items():
            yield from (value | {key: wrong} for wrong in mutations(item))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ([*value[:at], wrong, *value[at + 1 :]] for wrong in mutations(item))
    else:
        yield from (None, True, "X" * 3000, float("nan"))


def test_models_are_strict_in_every_field(repo):
    run("ingest", "--source", repo, "--torch-version", "2.9", "--cuda-version", "13")
    lines = next((repo.path.parent / "output").rglob("manifests.jsonl")).read_bytes().splitlines()
    by_kind = {each["manifest"]["kind"]: each["manifest"] for each in map(json.loads, lines)}
    assert len(by_kind) == 7
    latency = by_kind["BenchmarkRun"]["spec"]["timing"]["latencyNs"]
    latency["confidence95"] = tuple(latency["confidence95"])
    for kind, manifest in by_kind.items():
        validate = schema.model(kind).model_validate
        validate(manifest)
        for wrong in mutations(manifest):
            with pytest.raises(ValidationError):
                validate(wrong)


def test_what_an_entry_lacks_is_left_out(repo):
    sparse = {"mean": 2.5, "hardware": "NVIDIA B200"}
    noisy = entry(1.0, std=3.0, min=0.9, median=0.95, num_trials=5)
    repo.commit({timing_path("H"): timings(sparse, noisy, entry(135.0, std=8.4e-6))})
    run("ingest", "--source", repo, "--host", "H")
    bare, five, _ = records()
    assert bare["run"]["spec"]["timing"] == {
        "primaryStatistic": "mean",
        "latencyNs": {"mean": 2500000},
    }
    assert "measurements" not in bare["run"]["spec"]
    assert "Mean of an unstated number of timed" in json.dumps(bare["protocol"])
    assert "Mean of 5 timed" in json.dumps(five["protocol"])
    assert five["run"]["spec"]["timing"]["latencyNs"] == {
        "mean": 1_000_000,
        "minimum": 900_000,
        "maximum": 2_000_000,
        "median": 950_000,
        "confidence95": [900_000, 3_629_616],
    }
    assert five["run"]["spec"]["sourceNative"]["metrics"]["median_ms"] == 0.95
    assert bare["environment"]["metadata"]["name"] == "kernelbench-h-nvidia-b200"
    run("verify")


def test_precision_comes_from_the_entry_then_meta_then_the_flag(repo):
    mask = "import torch\ndef get_inputs(): return [torch.rand(2), torch.rand(2) > 0]"
    repo.commit(
        {
            "KernelBench/level1/1_Matmul.py": mask,
            timing_path("H"): timings(
                entry(precision="torch.float16"), 2.0, meta={"precision": "bf16"}
            ),
            timing_path("H", COMPILED): timings(1.0),
        }
    )
    run("ingest", "--source", repo, "--host", "H", "--precision", "fp64")
    assert [(row["precision"], row["shapes"]) for row in rows()] == [
        ("fp16", "2 fp16, 2 bool"),
        ("bf16", "9x4 bf16"),
        ("fp64", "2 fp64, 2 bool"),
    ]
    assert {row["ranked_among"] for row in rows()} == {"1"}


def test_a_huge_scalar_verifies_and_an_unknown_one_is_warned_of(repo):
    code = module().replace("0.5", "1e16; other = load()").replace("gain]", "gain, other]")
    repo.commit({"KernelBench/level1/1_Matmul.py": code})
    assert "has an unknown value" in run("ingest", "--source", repo, "--ref", "main").stderr
    run("verify")


def test_a_name_too_long_for_the_format_costs_one_row(repo):
    paths = [f"level1/7_{'a' * 120}.py", f"level1/7_{'a' * 121}.py", f"level1/8_{'b' * 210}.py"]
    files = {f"KernelBench/{path}": module() for path in paths}
    repo.commit(files | {timing_path("H"): timings(problems=paths)})
    run("ingest", "--source", repo, "--host", "H")
    first, second, third = rows()
    assert len(first["run_name"]) == len(second["run_name"]) == 100
    assert first["run_name"] != second["run_name"]
    assert (third["status"], "fileName" in third["reason"]) == ("rejected", True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NVIDIA H100 80GB HBM3", ("nvidia", "NVIDIA H100", "sm_90", "80GB HBM3")),
        ("NVIDIA A100-SXM4-80GB", ("nvidia", "NVIDIA A100", "sm_80", "SXM4-80GB")),
        ("NVIDIA B200", ("nvidia", "NVIDIA B200", "sm_100")),
        ("NVIDIA GeForce RTX 3090", ("nvidia", "NVIDIA GeForce RTX 3090", "sm_86")),
        ("NVIDIA GeForce RTX 3090 Ti", ("nvidia", "NVIDIA GeForce RTX 3090 Ti", "sm_86")),
        ("NVIDIA GeForce RTX 4090", ("nvidia", "NVIDIA GeForce RTX 4090", "sm_89")),
        ("NVIDIA A10G", ("nvidia", "NVIDIA A10G", "sm_86")),
        ("Tesla V100-SXM2-32GB", ("nvidia", "Tesla V100", "sm_70", "SXM2-32GB")),
        ("AMD Instinct MI250X/MI250", ("amd", "AMD Instinct MI250X/MI250", "gfx90a")),
        ("AMD GPU", ("amd", "AMD GPU", "unknown")),
        ("NVIDIA L40", ("nvidia", "NVIDIA L40", "sm_89")),
        ("NVIDIA A40", ("nvidia", "NVIDIA A40", "sm_86")),
        ("NVIDIA H20", ("nvidia", "NVIDIA H20", "sm_90")),
        ("NVIDIA H800 PCIe", ("nvidia", "NVIDIA H800", "sm_90", "PCIe")),
        ("NVIDIA GB200", ("nvidia", "NVIDIA GB200", "sm_100")),
        ("AMD Instinct MI325X", ("amd", "AMD Instinct MI325X", "gfx942")),
        ("AMD Instinct MI355X", ("amd", "AMD Instinct MI355X", "gfx950")),
        ("NVIDIA RTX 4080 Laptop GPU", ("nvidia", "NVIDIA RTX 4080 Laptop GPU", "unknown")),
        ("NVIDIA T400", ("nvidia", "NVIDIA T400", "unknown")),
        ("TPU v5e", ("unknown", "TPU v5e", "unknown")),
    ],
)
def test_hardware_profile(text, expected):
    assert tuple(hardware.profile(text).values()) == expected


def test_two_strings_never_share_a_profile():
    texts = [f"NVIDIA H100{a}{b}" for a in (" ", "-", "  ") for b in ("PCIe", "SXM-80", "8 0", "")]
    assert len({str(hardware.profile(text)) for text in texts}) == len(texts)


@pytest.mark.parametrize(
    ("name", "key", "title"),
    [
        ("", "torch", "PyTorch eager"),
        ("_torch_compile_inductor_default", "torch-compile-inductor", "torch.compile (inductor)"),
        (
            "_torch_compile_inductor_max-autotune",
            "torch-compile-inductor-max-autotune",
            "torch.compile (inductor, max-autotune)",
        ),
        ("_torch_compile_cudagraphs", "torch-compile-cudagraphs", "torch.compile (cudagraphs)"),
        ("_My_XLA", "my-xla", "My_XLA"),
    ],
)
def test_mode(name, key, title):
    file = f"baseline_time{name}.json"
    assert (modes.file_mode(file), modes.mode_title(key, file)) == (key, title)


@pytest.mark.parametrize(
    ("path", "family"),
    [
        ("level1/1_Sum_then_Matmul.py", "reduction"),
        ("level1/2_cumsum.py", "scan"),
        ("level1/3_GroupNorm_.py", "groupnorm"),
        ("level1/4_KLDivLoss.py", "kl-divergence"),
        ("level1/5_Summit.py", "other"),
        ("level_tk/0_toy_bmm.py", "gemm"),
        ("level10/1_Conv.py", "model"),
    ],
)
def test_family(path, family):
    assert names.family(*path.split("/")) == family
