"""A fork chooses its hosts' and GPUs' names. Pasted advice must treat them as names."""

from pathlib import Path

from support.command import advice, column, run
from support.repository import timing_path
from support.runs import sped_up, write_run
from support.sources import fork, listing, synced
from support.world import EDIT, H100, L4, LARGE, RELEASES, modules, timed


def with_host(repo, host, text):
    fork(repo, "one", {timing_path(host): text})
    listing("repo", "one")
    run("sync")


def test_the_command_for_upstreams_script_holds_no_host(world):
    with_host(world(), "(1+1)", timed(LARGE))
    printed = run("baseline", "L4", "-o", "b.json").stdout
    (command,) = [line for line in printed.splitlines() if "benchmark_eval_analysis" in line]
    assert "1+1" not in command
    assert command.split()[:3] == ["uv", "run", "python"]


def test_each_run_without_a_baseline_is_advised_its_own_precision(world):
    world()
    for name, precision in (("a", "fp32"), ("b", "fp16"), ("c", "fp16")):
        write_run(name, sped_up(2, gpu=L4), f"level: 1\nprecision: {precision}\n")
    advised = advice(run("score", "a", "b", "c", code=3).stderr)
    assert [command for command in advised if command[0] == "measure"] == [
        ["measure", "my-host"],
        ["measure", "my-host-fp16", "--precision", "fp16"],
    ]


def test_a_missing_compiled_baseline_is_advised_in_its_mode(world):
    world(
        modules(LARGE),
        {timing_path("One", "baseline_time_torch_compile_inductor_default.json"): timed(LARGE)},
    )
    run("ingest")
    printed = run("baseline", "4090", "--mode", "inductor", code=3).stdout
    assert ["measure", "my-host", "--compile", "default"] in advice(printed)


def test_a_host_named_like_an_option_is_backfilled_as_a_host(world):
    world(*RELEASES, {timing_path("--store=elsewhere"): timed(LARGE)}, EDIT)
    run(*advice(run("ingest").stdout)[-1])
    assert not Path("elsewhere").exists()
    assert len(column("commit", "--host", "--store=elsewhere")) == 2


def test_a_gpu_named_like_an_option_writes_no_file(world):
    synced(world(), Odd=timed(LARGE).replace(L4, "--output=planted"))
    for command in advice(run("baseline", "planted").stdout + run("baseline").stdout):
        run(*command, code=None)
    assert not Path("planted").exists()


def test_the_other_baselines_are_quoted_for_a_shell(world):
    with_host(world(), "$(id)", timed(LARGE, H100, 1.05))
    printed = run("score", write_run("run", sped_up(1.1))).stdout
    assert "'example/one:$(id)/torch'" in printed
