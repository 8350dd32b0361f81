import ast
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.checkout import PROBLEMS, make_checkout
from support.command import advice, answer, contents, refusal, run

import etl
from etl.core.advice import time_your_own
from etl.core.modes import file_mode
from etl.measuring import kbetl_measure

FILE = Path("results/timing/mine/baseline_time_torch.json")
SCRIPT = [sys.executable, kbetl_measure.__file__]
PYTHON = "--python", sys.executable
SECOND = "level1/2_B.py"


@pytest.fixture(autouse=True)
def checkout(working_directory, tmp_path, monkeypatch):
    make_checkout(tmp_path / "checkout")
    monkeypatch.chdir(tmp_path / "checkout")
    for name in ("GPU", "TORCH", "NVIDIA_TF32_OVERRIDE"):
        monkeypatch.delenv(name, raising=False)


def script(*arguments, **options):
    return run("mine", *arguments, command=SCRIPT, **options)


def written(path=FILE):
    return json.loads(path.read_text())


def timed():
    levels = {key: value for key, value in written().items() if key != "meta"}
    return {f"{level}/{name}" for level, entries in levels.items() for name in entries}


def calls():
    """What the timer was called with, since this was last asked."""
    log = Path("calls.jsonl")
    lines = log.read_text().splitlines()
    log.write_text("")
    return [json.loads(line) for line in lines]


def edit(problem, text):
    Path("KernelBench", problem).write_bytes(text.encode())


def program(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{text}\n")
    Path(path).chmod(0o755)
    return str(Path(path).parent.absolute())


def test_a_copy_of_the_script_times_levels_1_to_3_in_order():
    copy = shutil.copy(kbetl_measure.__file__, ".")
    run("mine", command=[sys.executable, "-S", "-E", copy])
    assert timed() == set(PROBLEMS)
    assert [call["name"] for call in calls()] == [Path(path).name for path in PROBLEMS]


def test_the_script_is_python_3_10():
    tree = ast.parse(Path(kbetl_measure.__file__).read_text(), feature_version=(3, 10))
    assert "etl" not in [getattr(node, "module", "").partition(".")[0] for node in tree.body]


@pytest.mark.parametrize("torch", ["2.5.1", "2.9.0"])
def test_the_file_states_its_setup(torch):
    script(env={"TORCH": torch, "PATH": program("bin/nvidia-smi", "echo 580.1; echo 580.1")})
    meta = written()["meta"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", meta.pop("measured_at"))
    assert meta == {
        "written_by": "kbetl_measure",
        "hardware": "NVIDIA L4",
        "precision": "fp32",
        "tf32_matmul": False,
        "tf32_convolution": True,
        "compile_backend": None,
        "compile_mode": None,
        "timing_method": "cuda_event",
        "warmup": 5,
        "torch_version": torch,
        "cuda_version": "13.0",
        "cudnn_version": "91900",
        "driver_version": "580.1",
        "failed": {},
    }


def test_an_unknown_driver_is_left_out():
    script(env={"PATH": program("bin/nvidia-smi", "echo no devices; exit 6")})
    assert "driver_version" not in written()["meta"]


def test_a_modules_digest_is_of_its_text_with_line_feeds():
    edit(SECOND, "# é\r\nx = 1\r\n")
    script()
    digest = hashlib.sha256("# é\nx = 1\n".encode()).hexdigest()
    assert written()["level1"]["2_B.py"]["module_sha256"] == digest


def test_tf32_and_the_precision_are_set_and_stated():
    script("--tf32", "--precision", "bf16")
    assert written()["meta"].items() >= {"tf32_matmul": True, "precision": "bf16"}.items()
    assert {call["precision"] for call in calls()} == {"bf16"}


def test_nvidias_override_turns_both_switches_off():
    script(env={"NVIDIA_TF32_OVERRIDE": "0"})
    meta = written()["meta"]
    assert (meta["tf32_matmul"], meta["tf32_convolution"]) == (False, False)


@pytest.mark.parametrize(
    ("option", "name", "backend", "mode"),
    [
        ("default", "inductor_default", "inductor", "default"),
        ("max-autotune", "inductor_max-autotune", "inductor", "max-autotune"),
        ("cudagraphs", "cudagraphs", "cudagraphs", None),
    ],
)
def test_a_compiled_file_has_upstreams_name(option, name, backend, mode):
    script("--compile", option)
    meta = written(FILE.with_name(f"baseline_time_torch_compile_{name}.json"))["meta"]
    assert (meta["compile_backend"], meta["compile_mode"]) == (backend, mode)
    keys = "use_torch_compile", "torch_compile_backend", "torch_compile_options"
    assert {tuple(call[key] for key in keys) for call in calls()} == {(True, backend, mode)}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def forward(): raise RuntimeError('CUDA out of memory')", "CUDA out of memory"),
        ("import no_such_package", "No module named 'no_such_package'"),
        ("import os; os._exit(7)", "exited with code 7"),
        ("import os; os.kill(os.getpid(), 9)", "signal 9"),
        ("import torch; torch.backends.cudnn.allow_tf32 = False", "changes PyTorch's TF32"),
    ],
)
def test_a_failure_costs_that_problem_alone(source, cause):
    edit(SECOND, source)
    assert cause in script().stdout
    assert timed() == set(PROBLEMS) - {SECOND}
    assert list(written()["meta"]["failed"]) == [SECOND]
    assert cause in written()["meta"]["failed"][SECOND]


def test_it_is_an_error_if_every_problem_fails():
    edit("level2/1_D.py", "1 / 0")
    assert "Every problem failed" in script("--level", "2", code=1).stderr


def test_a_second_run_times_only_what_failed_or_was_edited():
    edit(SECOND, "open('needed').close()")
    script()
    calls()
    Path("needed").touch()
    edit("level3/1_E.py", "# edited")
    script()
    assert [call["name"] for call in calls()] == ["2_B.py", "1_E.py"]
    assert (timed(), written()["meta"]["failed"]) == (set(PROBLEMS), {})


def test_an_edited_problem_that_fails_loses_its_old_timing():
    script()
    edit(SECOND, "1 / 0")
    script()
    assert SECOND not in timed()


def test_a_finished_file_is_left_alone():
    script()
    before = FILE.stat().st_ino, FILE.read_bytes()
    script()
    assert (FILE.stat().st_ino, FILE.read_bytes()) == before


def test_another_level_is_added_to_the_file():
    script()
    script("--level", "4")
    assert timed() == {*PROBLEMS, "level4/1_F.py"}


@pytest.mark.parametrize("source", ["", "1 / 0"])
def test_a_problem_that_is_gone_is_dropped_aloud(source):
    edit(SECOND, source)
    script()
    Path("KernelBench", SECOND).unlink()
    assert f"Dropped {SECOND}" in script().stdout
    assert "2_B" not in FILE.read_text()


@contextmanager
def held_at_the_second_problem(*command):
    """Start a command in a process group of its own, and wait until its timer is held."""
    os.mkfifo("gate")
    edit(SECOND, "import pathlib; pathlib.Path('gate').read_text()")
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(command, text=True, **options) as process, open("gate", "w") as gate:
        yield process, gate
    Path("gate").unlink()
    Path("gate").touch()


@pytest.mark.parametrize(
    ("command", "number", "code"),
    [
        ([*SCRIPT, "mine"], signal.SIGKILL, -9),
        ([*SCRIPT, "mine"], signal.SIGINT, 130),
        ([sys.executable, "-m", "etl", "measure", "mine", *PYTHON], signal.SIGINT, 130),
    ],
)
def test_a_run_that_is_stopped_resumes(command, number, code):
    with held_at_the_second_problem(*command) as (process, _):
        os.killpg(process.pid, number)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == code
    assert (timed(), written()["meta"]["failed"]) == ({PROBLEMS[0]}, {})
    calls()
    script()
    assert len(calls()) == len(PROBLEMS) - 1
    assert timed() == set(PROBLEMS)


def test_the_worker_ends_when_the_script_is_killed():
    with held_at_the_second_problem(*SCRIPT, "mine") as (process, gate):
        process.kill()
        process.wait()
        gate.close()
        # The pipes close only once the worker, which shares them, has ended.
        assert process.communicate(timeout=100)[1] == ""


def test_two_runs_on_other_levels_keep_each_others_timings():
    with held_at_the_second_problem(*SCRIPT, "mine", "--level", "1") as (process, gate):
        script("--level", "2", "--level", "3")
        gate.close()
        process.communicate()
    assert timed() == set(PROBLEMS)


@pytest.mark.parametrize(
    ("arguments", "env", "difference"),
    [
        (["--precision", "fp16"], {}, 'precision is "fp32" there and "fp16" here'),
        (["--tf32"], {}, "tf32_matmul"),
        ([], {"GPU": "NVIDIA H200"}, "NVIDIA H200"),
        ([], {"TORCH": "2.9.1"}, "torch_version"),
        ([], {"NVIDIA_TF32_OVERRIDE": "0"}, "tf32_convolution"),
    ],
)
def test_a_file_never_mixes_setups(arguments, env, difference):
    script("--level", "1")
    before = contents("results")
    assert difference in script(*arguments, env=env, code=1).stderr
    assert contents("results") == before


@pytest.mark.parametrize("text", ['{"level1": {}}', '{"meta": {}}', "[]", "", "{"])
def test_a_file_of_another_writer_is_kept(text):
    FILE.parent.mkdir(parents=True)
    FILE.write_text(text)
    assert "was not written by kbetl measure" in script(code=1).stderr
    assert FILE.read_text() == text


@pytest.mark.parametrize(
    ("files", "env", "arguments", "cause"),
    [
        ({}, {"GPU": ""}, [], "sees no GPU"),
        ({"src/torch.py": "import torch_is_absent"}, {}, [], "lacks PyTorch"),
        ({"src/kernelbench/eval.py": "import absent"}, {}, [], "No module named 'absent'"),
        ({"src/kernelbench/timing.py": ""}, {}, [], "b6c5259"),
        ({}, {"NVIDIA_TF32_OVERRIDE": "0"}, ["--tf32"], "Unset NVIDIA_TF32_OVERRIDE"),
        ({}, {}, ["--level", "9"], "level9 has no problems"),
    ],
)
def test_what_cannot_work_is_refused_and_writes_nothing(files, env, arguments, cause):
    for name, text in files.items():
        Path(name).write_text(text)
    assert cause in script(*arguments, env=env, code=1).stderr
    assert cause in refusal("measure", "mine", *arguments, *PYTHON, env=env)
    assert not Path("results").exists()


@pytest.mark.parametrize("host", ["..", "../up", "a/b", "", ".hidden", "-x", "a\n"])
def test_a_host_is_a_plain_folder_name(host):
    assert "no host name" in run("--", host, command=SCRIPT, code=2).stderr
    assert "no host name" in refusal("measure", "--", host, code=2)


def test_a_folder_outside_any_checkout_is_refused():
    assert "in no checkout" in refusal("measure", "mine", cwd="..")


def test_an_unknown_mode_is_refused_with_the_choices():
    assert "max-autotune" in refusal("measure", "mine", "--compile", "fast", code=2)


def test_the_command_ends_with_checks_report():
    done = run("measure", "mine", *PYTHON, "--source", ".")
    assert "level1/1_A.py: 2.0 ms" in done.stderr
    assert done.stdout == run("check", FILE, "--source", ".").stdout


def test_json_is_checks_even_from_a_subfolder():
    (file,) = answer("measure", "mine", *PYTHON, "--source", "..", cwd="src")["files"]
    assert (file["host"], file["counts"]["passed"]) == ("mine", len(PROBLEMS))


def test_a_measured_file_is_stated_and_has_no_unverified_timing():
    (file,) = answer("measure", "mine", *PYTHON, "--source", ".")["files"]
    assert (file["timed_by"], file["current"], file["assumed"]) == ("stated", len(PROBLEMS), 0)
    assert file["setup"]["tf32_convolution"] == {"value": True, "by": "stated"}


def test_the_function_returns_the_file_and_prints_nothing(capfd):
    assert etl.measure("mine", levels=[2], python=sys.executable) == FILE
    assert (timed(), capfd.readouterr()) == ({"level2/1_D.py"}, ("", ""))


def test_python_is_the_named_one_else_the_checkouts_else_the_first_that_is_not_kbetls():
    def chosen(*arguments, code=1):
        return refusal("measure", "mine", *arguments, env={"PATH": path}, code=code)

    path = os.path.dirname(sys.executable)
    assert "no python apart from kbetl's" in chosen(code=2)
    path += os.pathsep + program("other/python", "exit 11")
    assert "other/python stopped with code 11" in chosen()
    program(".venv/bin/python", "exit 12")
    assert ".venv/bin/python stopped with code 12" in chosen()
    assert "code 11" in chosen("--python", "other/python")
    assert "no program" in chosen("--python", "absent", code=2)


@pytest.mark.parametrize("option", [None, *kbetl_measure.INDUCTOR_MODES, "cudagraphs"])
def test_the_advice_for_a_setup_times_that_setup(option):
    file = kbetl_measure.timing_file(Path(), "my-host-fp16-tf32", option)
    (command,) = advice(time_your_own("fp16", file_mode(file.name), tf32=True, level="level4"))
    run(*command, *PYTHON, "--source", ".")
    assert written(file)["meta"].items() >= {"precision": "fp16", "tf32_matmul": True}.items()
    assert list(written(file)) == ["meta", "level4"]
