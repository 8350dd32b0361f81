"""Nothing is lost or cut short, and a program that uses the library is left alone."""

import io
import os
import pty
import resource
import shutil
import signal
import stat
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest
from support.command import KBETL, ROOT, answer, column, contents, refusal, rows, run
from support.repository import EAGER, module, timing_path, timings, write_files

import etl

CSV = "export", "--format", "csv"


@pytest.fixture
def older_index(repo):
    """A store whose index is from before a user's own file was loaded."""
    run("ingest", "--source", repo)
    older = Path("output/index.json").read_bytes()
    Path(EAGER).write_text(timings(7.0))
    repo.commit({"KernelBench/level3/1_New.py": module()})
    run("ingest", "--source", repo, "--file", EAGER, "--host", "mine")
    repo.git("reset", "--hard", repo.first)
    whole = contents()
    Path("output/index.json").write_bytes(older)
    return whole


@pytest.mark.parametrize(
    "command", [["rebuild"], ["ingest"], ["backfill", "--all"]], ids=lambda c: c[0]
)
def test_a_batch_that_an_older_index_lacks_is_adopted(repo, older_index, command):
    assert "1 batch is outside the index" in run("verify").stderr
    assert "adopted 1 complete batch" in run(*command, env={"KBETL_SOURCE": os.fspath(repo)}).stderr
    assert contents() == older_index


def test_a_removal_adopts_it_too(older_index):
    assert "adopted" in run("remove", "--host", "Alpha_Modal", "--yes").stderr
    assert column("host") == {"mine"}
    run("verify")


def test_one_that_is_damaged_is_set_aside_with_its_modules(repo, older_index):
    next(Path("output/batches").glob("mine_*/rows.jsonl")).unlink()
    assert "lost+found" in run("ingest", "--source", repo).stderr
    kept = contents("output/lost+found")
    assert timings(7.0).encode() in kept.values()
    assert any(name.startswith("modules-") for name in kept)


def test_an_index_in_a_git_conflict(older_index):
    ours, theirs = Path("output/index.json").read_bytes(), older_index["index.json"]
    Path("output/index.json").write_bytes(
        b"<<<<<<< ours\n%s=======\n%s>>>>>>> theirs\n" % (ours, theirs)
    )
    run("rebuild")
    assert contents() == older_index


@pytest.mark.parametrize(
    "files",
    [
        {"index.json": '{"my": "index"}', "batches/0001.csv": "a,b"},
        {"batches/0001.csv": "a,b"},
        {"pending.tmp": "mine"},
    ],
    ids=["index", "batches", "pending"],
)
def test_someone_elses_folder_is_refused_untouched(repo, files):
    before = contents(write_files(Path("output"), files))
    for command in (["ingest", "--source", repo], ["rebuild"], ["verify"]):
        error = refusal(*command)
        assert "is no kbetl store" in error
        assert "rebuild" not in error
    assert contents() == before


def test_foreign_files_inside_a_store_survive(repo):
    run("ingest", "--source", repo)
    batch = next(Path("output/batches").iterdir()).relative_to("output")
    foreign = {f"{batch}/notes.txt": b"a", "upstream/notes.txt": b"b", "batches/x.csv": b"c"}
    write_files(Path("output"), foreign | {"index.json": '{"my": "index"}'})
    assert "was not kbetl's" in run("rebuild").stderr
    run("remove", "--host", "Alpha_Modal", "--yes")
    assert contents().items() >= (foreign | {"lost+found/index.json": b'{"my": "index"}'}).items()
    run("ingest", "--source", repo)
    assert len(rows()) == 6


def test_an_export_through_a_link_keeps_the_file_and_its_permissions(repo):
    run("ingest", "--source", repo)
    real = write_files(Path(), {"real.csv": "yesterday"}) / "real.csv"
    real.chmod(0o640)
    Path("latest.csv").symlink_to(real)
    run(*CSV, "-o", "latest.csv")
    exported = real.read_text()
    assert (exported, stat.S_IMODE(real.stat().st_mode)) == (run(*CSV).stdout, 0o640)
    max(Path("output").rglob("rows.jsonl")).write_text("")
    for form in ("csv", "parquet"):
        assert "was edited or cut" in refusal("export", "--format", form, "-o", "latest.csv")
    assert (Path("latest.csv").is_symlink(), real.read_text()) == (True, exported)


@pytest.mark.parametrize(
    "command",
    [CSV, ["status", "--json"], ["diff", "v1", "v2", "--source", "sample"]],
    ids=lambda c: c[0],
)
def test_a_short_write_to_unbuffered_stdout_fails(command):
    run("ingest", "--source", "sample")
    small = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (500, 500))
    environment = os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    with Path("cut").open("wb") as cut:
        done = subprocess.run(
            [*KBETL, *command],
            stdout=cut,
            stderr=subprocess.PIPE,
            env=environment,
            preexec_fn=small,
        )
    assert (done.returncode, b"File too large" in done.stderr, b"Traceback" in done.stderr) == (
        1,
        True,
        False,
    )


def test_stopping_and_continuing_a_piped_export_loses_nothing(repo):
    problems = [f"level1/{number}_Absent.py" for number in range(2000)]
    repo.commit({timing_path("Many"): timings(*[1.0] * 2000, problems=problems)})
    run("ingest", "--source", repo)
    with subprocess.Popen(
        [*KBETL, *CSV],
        stdout=subprocess.PIPE,
        bufsize=0,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
    ) as process:
        start = process.stdout.read(1)
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        process.send_signal(signal.SIGCONT)
        assert (start + process.stdout.readall()).decode() == run(*CSV).stdout


def test_a_reader_beside_a_removal_is_told_to_try_again(repo):
    run("ingest", "--source", repo)

    class Removing(io.BytesIO):
        def writelines(self, chunks):
            etl.remove(modes="torch")
            super().writelines(chunks)

    with pytest.raises(etl.StoreChangedError) as raised:
        etl.export(Removing())
    assert raised.value.exit_code == 75


FORKING_HOST = """
import etl, os, sys, time

class Forking(etl.Progress):
    def stored(self, batch):
        if os.fork() == 0:
            os.write(1, b"forked\\n")
            os.read(0, 1)
            os._exit(0)
        if sys.argv[2] == "dies":
            os._exit(0)

etl.backfill(all_hosts=True, source=sys.argv[1], progress=Forking())
"""


@pytest.mark.parametrize("fate", ["finishes", "dies"])
def test_a_process_forked_during_a_load_does_not_keep_the_lock(repo, fate):
    command = [sys.executable, "-c", FORKING_HOST, repo, fate]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
        assert host.wait() == 0
        host.stdout.readline()  # A child can drop the lock only once it runs.
        run("rebuild")


def test_ctrl_c_while_starting_prints_no_traceback():
    write_files(Path("slow"), {"click.py": "import time\nprint(flush=True)\ntime.sleep(60)\n"})
    path = {"PYTHONPATH": f"{Path('slow').resolve()}{os.pathsep}{os.environ['PYTHONPATH']}"}
    pipe = subprocess.PIPE
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [*KBETL, "--help"],
        stdout=pipe,
        stderr=pipe,
        env=os.environ | path,
        preexec_fn=interruptible,
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"error: interrupted\n", 130)


def test_csv_on_a_terminal_passes_no_control_character(repo):
    repo.commit({timing_path("H"): timings(problems=["level1/1_\x1b[2J\x9b.py"])})
    run("ingest", "--source", repo)
    reader, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen([*KBETL, *CSV], stdout=terminal):
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(reader, 4096):
                shown += chunk
    os.close(reader)
    assert "1_\\u001b[2J\\u009b.py" in shown.decode()
    assert "\x1b" in run(*CSV).stdout


def test_a_long_backfill_commits_less_often_and_still_keeps_what_it_fetched(repo, github):
    for mean in range(40):
        repo.commit({timing_path("Beta"): timings(4.0 + mean)})
    github.remaining = 70
    assert "35 timing files stored" in run("backfill", "--all", code=75).stderr
    github.remaining = 20
    assert answer("backfill", "--all")["batches"] == {"new": 7, "existing": 35}


def test_an_index_from_before_an_upgrade():
    shutil.copytree(kept := ROOT / "tests" / "stores" / "format-1", "output")
    run("rebuild")
    upgraded = contents()
    shutil.copy(kept / "index.json", "output")
    assert "adopted 2 complete batches" in run("rebuild").stderr
    assert contents() == upgraded
