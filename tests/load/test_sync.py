"""Following a list of clones into one store."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from support.command import ROOT, advice, answer, column, contents, refusal, rows, run
from support.repository import COMPILED, Repository, git, module, timing_path, write_files
from support.sources import fork, listing
from support.world import (
    A100,
    EARLY,
    EDIT,
    FIRST,
    H100,
    LARGE,
    NAMES,
    SMALL,
    START,
    TIMED,
    modules,
    timed,
)

import etl
from etl.load.sync.source_list import read_source_list

THEIRS = {timing_path("Theirs"): timed(LARGE)}


def hosts_by_origin():
    return sorted({(row["origin"], row["host"]) for row in rows()})


@pytest.fixture
def forks(world):
    """A lead, a fork that adds a host, and a fork of that fork that adds nothing."""
    one = fork(world(), "one", THEIRS)
    fork(one, "two")
    listing("repo", "one", "two")
    return one


def test_each_measurement_is_stored_under_the_first_source_that_has_it(forks):
    report = answer("sync")
    assert hosts_by_origin() == [
        ("example/one", "Theirs"),
        ("example/repo", "Big"),
        ("example/repo", "Early"),
    ]
    assert [source["batches"] for source in report["sources"]] == [
        {"new": 2, "existing": 0, "inherited": 0},
        {"new": 1, "existing": 0, "inherited": 2},
        {"new": 0, "existing": 0, "inherited": 3},
    ]


def test_a_source_that_is_gone_stops_no_other(forks):
    listing("repo", "gone", "one")
    report = answer("sync", code=1)
    assert [bool(source["error"]) for source in report["sources"]] == [False, True, False]
    assert ("example/one", "Theirs") in hosts_by_origin()


def test_a_source_that_goes_loses_nothing_and_passes_nothing_on(forks):
    run("sync")
    before = contents()
    shutil.rmtree("one")
    assert "error: example/one:" in run("sync", code=1).stderr
    assert contents() == before


def test_with_nothing_new_nothing_is_written(forks):
    first = answer("sync")
    before = contents()
    forks.commit({"README.md": "Unrelated."})
    again = answer("sync")
    assert contents() == before
    assert again["sources"][1]["batches"] == {"new": 0, "existing": 1, "inherited": 2}
    assert first["sources"][1]["counts"]["passed"] == 24


def test_a_later_sync_equals_one_at_once(forks):
    run("sync")
    forks.commit({timing_path("Theirs", COMPILED): timed(LARGE, factor=2)})
    assert answer("sync")["sources"][1]["batches"]["new"] == 1
    run("sync", "--store", "at-once")
    assert contents() == contents("at-once")


def test_a_sync_brings_back_what_was_removed(forks):
    run("sync")
    whole = contents()
    run("remove", "--host", "Early", "--yes")
    run("sync")
    assert contents() == whole


def test_a_dry_run_tells_the_same_and_writes_nothing(forks):
    dry = answer("sync", "--dry-run")
    assert not Path("output").exists()
    assert dry["sources"] == answer("sync")["sources"]


def test_the_lead_gets_what_an_ingest_and_a_backfill_give(world):
    world(START, TIMED, EDIT)
    listing("repo")
    run("sync")
    for load in (["ingest"], ["backfill", "--all"]):
        run(*load, "--repo", "example/repo", "--store", "by-hand")
    differing = contents().items() - contents("by-hand").items()
    # The index lists sync.json.
    assert {name for name, _ in differing} == {"sync.json", "index.json"}
    assert answer("status")["batches"] == answer("status", "--store", "by-hand")["batches"]


@pytest.mark.parametrize(("lead", "current"), [("repo", "Big"), ("old", "Early")])
def test_the_first_source_has_todays_problems(world, lead, current):
    fork(world(), "old", {timing_path("Own"): timed(SMALL, H100)}, at="c2")
    listing(lead, *({"repo", "old"} - {lead}))
    run("sync")
    assert answer("status")["today"]["origin"] == f"example/{lead}"
    assert {row["host"] for row in rows() if row["current"] == "true"} - {"Own"} == {current}


def test_a_reformatted_copy_under_another_name_is_inherited(world):
    copy = json.dumps(json.loads(timed(LARGE, H100)), sort_keys=True)
    fork(world(), "one", {timing_path("Renamed"): copy})
    listing("repo", "one")
    assert answer("sync")["sources"][1]["batches"]["new"] == 0


def test_the_leads_files_vouch_for_a_copied_tree(world):
    world()
    Repository(Path("copy").absolute()).commit(modules(LARGE) | THEIRS)
    listing("repo", "copy")
    run("sync")
    assert column("timed_by", "--host", "Theirs") == {"inferred"}
    assert answer("check", "example/copy:Theirs")["files"][0]["verdict"] == "usable"


def test_a_copied_tree_that_timed_other_sizes_is_not_current(world):
    world()
    old_timings = {timing_path("Theirs"): timed(SMALL)}
    Repository(Path("copy").absolute()).commit(modules(LARGE) | old_timings)
    listing("repo", "copy")
    run("sync")
    assert {(row["doubt"], row["current"]) for row in rows("--host", "Theirs")} == {
        ("other_sizes", "false")
    }


def test_a_sync_improves_what_a_backfill_had_to_assume(world):
    world()
    Repository(Path("copy").absolute()).commit(modules(LARGE) | THEIRS)
    run("backfill", "--all", "--source", "copy", "--repo", "example/copy")
    listing("repo", "copy")
    run("sync")
    assert column("timed_by", "--host", "Theirs") == {"inferred"}


def test_what_the_list_states_holds_for_that_host_alone(world):
    nameless = timed(LARGE).replace('"hardware"', '"card"')
    fork(world(), "one", {timing_path("Bare"): nameless, timing_path("Named"): timed(LARGE, A100)})
    listing("repo", "one", extra='hosts.bare = { hardware = "NVIDIA L4", precision = "float32" }')
    run("sync")
    stated = Counter(
        (r["host"], r["hardware"], r["precision"]) for r in rows("--origin", "example/one")
    )
    assert stated == {("Bare", "NVIDIA L4", "fp32"): 24, ("Named", A100, ""): 24}


def follow_the_advised_key(text):
    """Append to the list the line that is advised."""
    (line,) = set(re.findall(r"`(.+? = .+?)`", text))
    with Path("sources.toml").open("a") as file:
        file.write(line.replace("THE GPU'S NAME", "NVIDIA L4") + "\n")


@pytest.mark.parametrize("host", ["Bare", "my box.v2"])
def test_a_host_that_names_no_gpu_is_told_its_key(world, host):
    fork(world(), "one", {timing_path(host): timed(LARGE).replace('"hardware"', '"card"')})
    listing("repo", "one")
    follow_the_advised_key(run("sync").stderr)
    run("sync")
    best = answer("baseline", "L4")["best"]
    assert (best["host"], best["current"]) == (host, 24)


def test_a_host_that_seems_to_be_half_precision_is_told_its_key(world):
    fork(world(), "one", {timing_path("Half"): timed(LARGE, factor=0.5)})
    listing("repo", "one")
    follow_the_advised_key(run("sync").stderr)
    run("sync")
    assert "bf16" in column("precision", "--host", "Half")


@pytest.mark.parametrize("timings_in", ["", "inner/"], ids=["problems", "root"])
def test_a_source_of_another_layout_is_told_its_key(world, timings_in):
    files = {f"inner/{path}": text for path, text in START.items()}
    world(files | {timings_in + path: text for path, text in TIMED.items()})
    listing("repo")
    follow_the_advised_key(run("sync", code=1).stderr)
    assert answer("sync")["sources"][0]["counts"]["passed"] == 24


def test_a_missing_clone_is_called_by_its_key(forks):
    listing("repo", "gone")
    error = answer("sync", code=1)["sources"][1]["error"]
    assert error.startswith("There is no such folder: gone.")
    assert "`clone`" in error


def test_an_unreadable_file_is_its_sources_error_and_costs_only_itself(world):
    fork(world(), "one", THEIRS | {timing_path("Broken"): "{"})
    listing("repo", "one")
    for _ in ("first", "again"):
        assert "Broken" in answer("sync", code=1)["sources"][1]["error"]
    assert ("example/one", "Theirs") in hosts_by_origin()


def test_an_error_ends_when_its_file_leaves_the_history(world):
    one = fork(world(), "one", THEIRS, {timing_path("Broken"): "{"})
    listing("repo", "one")
    run("sync", code=1)
    one.git("reset", "-q", "--hard", "HEAD~")
    run("sync")


def test_a_shallow_clone_is_read_again_once_it_is_deepened(world):
    repo = world(START, TIMED, EDIT | {timing_path("Later"): timed(SMALL, factor=2)})
    git(".", "clone", "--depth", "2", repo.path.as_uri(), "shallow")
    listing("shallow")
    assert "--unshallow" in run("sync", code=1).stderr
    git("shallow", "fetch", "--unshallow")
    run("sync")
    assert column("host") == {"H", "Later"}


def test_each_source_has_its_own_licence_or_none(world):
    repo = world(START | {"LICENSE": "Some Licence\n\nText.\n"}, EARLY)
    fork(repo, "one", {"LICENSE": None, timing_path("Theirs"): timed(SMALL)})
    listing("repo", "one")
    assert [source["licence"] for source in answer("sync")["sources"]] == ["Some Licence", None]
    assert "states none" in run("sync").stdout.splitlines()[-1]


def test_a_clone_is_found_from_the_lists_folder(forks):
    Path("lists").mkdir()
    Path("lists/mine.toml").write_text('[[source]]\nrepo = "example/repo"\nclone = "../repo"\n')
    assert etl.sync("lists/mine.toml").sources[0]["batches"]["new"] == 2


@pytest.mark.parametrize(
    ("extra", "said"),
    [
        ('clones = "x"', "In source 1 (example/repo), 'clones' is none of the keys repo, clone"),
        ("root = 3", "In source 1 (example/repo), 'root' should be a valid string"),
        ('problems = "../up"', "'problems' must stay inside the repository"),
        ('hosts.H = { precision = "tf32" }', "'hosts.H.precision' is one of fp16"),
        ('hosts.H = "NVIDIA L4"', "'hosts.H' must be a table"),
        ('[[source]]\nclone = "one"', "In source 2, 'repo' is missing"),
        ('[[source]]\nrepo = "nobody"\nclone = "x"', "'repo' must be owner/repo, not 'nobody'"),
        ('[[source]]\nrepo = "Example/Repo"\nclone = "x"', "'repo' repeats source 1"),
        ("[[sources]]", "'sources' is no key of the list"),
        ("root = ", "is not TOML in UTF-8: Invalid value"),
    ],
)
def test_a_mistake_names_the_file_the_source_and_the_key(extra, said):
    listing("repo", extra=extra)
    error = refusal("sync")
    assert error.startswith("error: sources.toml")
    assert said in error


def test_a_host_that_the_source_lacks_is_that_sources_error(forks):
    listing("repo", "one", extra='hosts.Typo = { hardware = "NVIDIA L4" }')
    assert "'hosts.Typo'" in answer("sync", code=1)["sources"][1]["error"]


def test_a_list_as_windows_saves_it(forks):
    text = Path("sources.toml").read_text().replace("\n", "\r\n")
    Path("sources.toml").write_bytes(text.encode("utf-8-sig"))
    assert len(answer("sync")["sources"]) == 3


def test_a_damaged_record_of_the_sync_is_named_and_mended(forks):
    run("sync")
    whole = contents()
    Path("output/sync.json").write_text("{}")
    assert "sync.json" in run("verify", code=1).stdout
    run("rebuild")
    run("sync")
    assert contents() == whole


def test_the_shipped_list_is_valid_and_led_by_upstream():
    assert read_source_list(ROOT / "sources.toml")[0].repo == "ScalingIntelligence/KernelBench"


def test_a_file_that_adds_one_level_is_not_inherited(world):
    repo = world()
    added = {f"KernelBench/level2/{NAMES[n]}": module(LARGE[n]) for n in (1, 2, 3)}
    both = json.loads(timed(LARGE, H100))
    both["level2"] = json.loads(timed({n: LARGE[n] for n in (1, 2, 3)}, H100, 2))["level1"]
    fork(repo, "one", added, {timing_path("Big"): json.dumps(both)})
    listing("repo", "one")
    assert answer("sync")["sources"][1]["batches"]["new"] == 1


def test_a_fork_is_read_again_when_a_source_before_it_leaves_the_list(forks):
    run("sync")
    listing("repo", "two")
    run("remove", "--origin", "example/one", "--yes")
    run("sync")
    assert ("example/two", "Theirs") in hosts_by_origin()


@pytest.mark.parametrize("load", [("sync",), ("ingest",), ("backfill", "--all")], ids=" ".join)
@pytest.mark.parametrize(
    "later", [None, {"README.md": "More."}, THEIRS], ids=["last", "text", "timings"]
)
def test_a_commit_dated_in_milliseconds_costs_only_its_own_files(world, load, later):
    repo = world()
    write_files(repo.path, {timing_path("Odd"): timed(LARGE, A100)})
    repo.git("add", "-A")
    git(repo.path, "commit", "-qmOdd", date="@1750000000000 +0000")
    odd = repo.git("rev-parse", "HEAD")[:7]
    if later:
        repo.commit(later)
    listing("repo")
    assert run(*load).stderr.count(f"Left out the timing files that commit {odd} wrote") == 1
    assert column("host", "--current") == ({"Big", "Theirs"} if later is THEIRS else {"Big"})
    before = contents()
    run(*load)
    assert contents() == before


def test_any_exception_stays_with_its_source(forks):
    class Failing(etl.Progress):
        def source(self, repository, number, total):
            self.repository = repository

        def start(self, commits):
            if self.repository == "example/one":
                raise ZeroDivisionError("odd")

    report = etl.sync(progress=Failing())
    assert [source["exit_code"] for source in report.sources] == [0, 1, 0]


@pytest.mark.parametrize(
    ("extra", "said"),
    [
        ('[[source]]\nrepo = "a/b"\nclone = "~nobodyhere/x"', "source 2 (a/b), 'clone' starts at"),
        ('[[source]]\nrepo = "a/b"\nclone = "\\u0000"', "source 2 (a/b), 'clone' holds a null"),
        ("root = " + "[" * 1000 + "]" * 1000, "Line 4 has over 200 dots and opening brackets"),
        ("root = " + "[\n" * 5000, "nests arrays or tables"),
        ("root = " + "9" * 5000, "Line 4 has over 4,000 characters"),
        ("a." * 20_000 + "a = 1", "Line 4 has over 4,000 characters"),
        ("a." * 1000 + "a = 1", "Line 4 has over 200 dots"),
        ("#\n" * 200_000, "over the limit of 256 KiB"),
    ],
    ids=["home", "null", "nested", "nested-lines", "number", "long-key", "dots", "size"],
)
def test_a_list_beyond_a_limit_is_refused_with_the_place(extra, said):
    listing("repo", extra=extra)
    assert said in refusal("sync")


BROKEN = {timing_path("Theirs"): '{"level1": {'}


def test_a_mended_file_gets_one_warning(world):
    one = fork(world(), "one", BROKEN, THEIRS)
    listing("repo", "one")
    assert run("sync").stderr.count("no longer has that version") == 1
    one.commit({timing_path("Next"): timed(LARGE, factor=2)})
    assert run("sync").stderr == ""


def test_an_error_ends_when_its_file_is_mended(world):
    one = fork(world(), "one", BROKEN)
    listing("repo", "one")
    run("sync", code=1)
    one.commit(THEIRS)
    assert "no longer has that version" in run("sync").stderr


@pytest.mark.parametrize("names", [("repo", "one"), ("one",)], ids=["fork", "lead"])
def test_the_error_for_a_broken_file_has_the_line_that_skips_it(world, names):
    fork(world(), "one", THEIRS | {timing_path("Bad"): "{", timing_path("Bad too"): "["})
    listing(*names)
    follow_the_advised_key(run("sync", code=1).stderr)
    assert run("sync").stderr == ""
    assert ("example/one", "Theirs") in hosts_by_origin()


def test_a_fork_does_not_answer_for_a_broken_file_that_it_inherited(world):
    fork(fork(world(), "one", BROKEN), "two")
    listing("repo", "one", "two")
    assert [source["exit_code"] for source in answer("sync", code=1)["sources"]] == [0, 1, 0]


def test_a_skipped_file_is_not_loaded(forks):
    listing("repo", "one", extra=f'skip = ["{timing_path("Theirs")}"]')
    run("sync")
    assert column("host") == {"Big", "Early"}


def test_a_skip_that_fits_no_file_is_pointed_out(forks):
    listing("repo", "one", extra='skip = ["typo.json"]')
    assert "The list skips typo.json" in run("sync").stderr


def test_no_fork_is_loaded_before_the_lead(world):
    fork(world(), "old", {timing_path("Old"): timed(SMALL)}, at="c2")
    listing("repo", "old")
    Path("repo").rename("away")
    assert "example/old: Not read, since" in run("sync", code=1).stderr
    Path("away").rename("repo")
    run("sync")
    run("sync", "--store", "fresh")
    assert contents() == contents("fresh")


def test_forks_are_loaded_while_a_lead_that_was_loaded_is_down(forks):
    listing("repo")
    run("sync")
    shutil.rmtree("repo")
    listing("repo", "one")
    run("sync", code=1)
    assert ("example/one", "Theirs") in hosts_by_origin()


def test_a_new_lead_that_is_down_leaves_todays_problems_as_they_are(forks):
    run("sync")
    listing("two", "repo", "one")
    shutil.rmtree("two")
    run("sync", code=1)
    assert answer("status")["today"]["origin"] == "example/repo"


def test_another_lead_is_announced_once(forks):
    run("sync")
    listing("one", "repo")
    assert "Today's problems are now those of example/one" in run("sync").stderr
    assert run("sync").stderr == ""


def test_a_file_that_its_first_source_lost_comes_back_under_the_next(forks):
    run("sync")
    forks.git("reset", "-q", "--hard", "HEAD~")
    run("sync")
    run("remove", "--origin", "example/one", "--yes")
    run("sync")
    assert answer("baseline", "L4")["best"]["origin"] == "example/two"


def test_a_fork_that_force_pushes_all_timings_away_has_withdrawn_them(forks):
    listing("repo", "one")
    run("sync")
    forks.git("reset", "-q", "--hard", "c1")
    run("sync")
    assert answer("baseline", "L4")["best"]["cautions"][0]["kind"] == "withdrawn"


def test_findings_are_counted_and_the_advised_command_shows_them(world):
    fork(world(), "one", {timing_path("Fast"): timed(LARGE, factor=0.001)})
    listing("repo", "one")
    done = run("sync")
    assert done.stderr == ""
    assert "1 file has findings" in done.stdout
    (command,) = advice(done.stdout)
    assert "unreliable" in run(*command).stdout


def test_the_json_keeps_the_warnings_about_files(world):
    fork(world(), "one", {timing_path("Fast"): timed(LARGE, factor=0.001)})
    listing("repo", "one")
    assert "Fast" in answer("sync")["warnings"][0]


def test_a_file_that_the_lead_mended_gets_one_warning_too(world):
    repo = world()
    listing("repo")
    run("sync")
    for files in (BROKEN, THEIRS, EDIT):
        repo.commit(files)
    assert run("sync").stderr.count("warning") == 1
    repo.commit({timing_path("Next"): timed(LARGE, factor=2)})
    repo.commit({FIRST: module(3)})
    assert run("sync").stderr == ""


def test_a_file_is_traced_again_when_the_lead_gains_a_reference(world):
    repo = world(modules(LARGE))
    repo.commit({timing_path("Few"): timed(dict(list(LARGE.items())[:3]), H100)})
    Repository(Path("copy").absolute()).commit(modules(LARGE) | {timing_path("Own"): timed(LARGE)})
    listing("repo", "copy")
    run("sync")
    assert column("timed_by", "--host", "Own") == {""}
    repo.commit({timing_path("Big"): timed(LARGE, H100)})
    run("sync")
    assert column("timed_by", "--host", "Own") == {"inferred"}


def test_a_files_own_words_do_not_decide_which_warnings_print(world):
    file = json.loads(timed(LARGE)) | {"in a sync's list": 1}
    fork(world(), "one", {timing_path("Theirs"): json.dumps(file)})
    listing("repo", "one")
    assert "Theirs" not in run("sync").stderr
