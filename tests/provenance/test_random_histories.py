"""Random histories, loaded in random orders, against a record of what each timing really timed."""

import json
import random
from datetime import timedelta
from itertools import count
from pathlib import Path

import pytest
from support.command import rows, run
from support.repository import EAGER, Repository, entry, module, timing_path, write_files

# Too few for their figures to be evidence, so the history alone must tell.
PROBLEMS = [f"{number}_Step{number}.py" for number in range(1, 5)]
HOSTS = "A", "B"
SIZES = 8, 16, 32


class Bench:
    """Times problems. No two timings have one mean, so a mean tells which size was timed."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.size_by_mean_ns = {}
        self._means = count(100)

    def some_problems(self):
        return self.random.sample(PROBLEMS, self.random.randint(1, len(PROBLEMS)))

    def time(self, sizes, before):
        """Time all problems for a new file, and only some for one that exists."""
        file = dict(before)
        for problem in self.some_problems() if before else PROBLEMS:
            mean = next(self._means)
            self.size_by_mean_ns[mean * 10**6] = sizes[problem]
            file[problem] = entry(float(mean))
        return file


class Project:
    """A repository, with the sizes and the timing files that its head has."""

    def __init__(self, bench, repository, sizes, files):
        self.bench, self.repository = bench, repository
        self.sizes, self.files = dict(sizes), dict(files)
        self.commits = []
        self.replaced = []

    def step(self):
        steps = self.edit, self.edit, self.rerun, self.rerun, self.revert_file, self.drop_entry
        self.bench.random.choice(steps)()

    def edit(self):
        """With so few sizes, many an edit is a revert."""
        for problem in self.bench.some_problems():
            self.sizes[problem] = self.bench.random.choice(SIZES)
        self.commit()

    def rerun(self):
        host = self.bench.random.choice(HOSTS)
        self.write(host, self.bench.time(self.sizes, self.files.get(host, {})))

    def revert_file(self):
        if self.replaced:
            self.write(*self.bench.random.choice(self.replaced))

    def drop_entry(self):
        host = self.bench.random.choice(sorted(self.files))
        if len(self.files[host]) > 2:
            file = dict(self.files[host])
            del file[self.bench.random.choice(sorted(file))]
            self.write(host, file)

    def write(self, host, file):
        if host in self.files:
            self.replaced.append((host, self.files[host]))
        self.files[host] = file
        self.commit()

    def commit(self):
        tree = {f"KernelBench/level1/{name}": module(size) for name, size in self.sizes.items()}
        for host, file in self.files.items():
            tree[timing_path(host)] = json.dumps({"level1": file})
        self.commits.append(self.repository.commit(tree))

    def fork(self):
        copy = self.repository.copy_to(Path("fork").absolute())
        # Own files of one host and instant are listed as they were loaded, so avoid a tie.
        copy.now += timedelta(hours=1)
        return Project(self.bench, copy, self.sizes, self.files)

    def own_file(self, name, source):
        """Rerun part of a committed file, or time all anew. Return the command that loads it."""
        host = self.bench.random.choice([*sorted(self.files), "me"])
        file = self.bench.time(self.sizes, self.files.get(host, {}))
        path = f"{name}/{host}"
        write_files(Path(path), {EAGER: json.dumps({"level1": file})})
        date = self.repository.now.isoformat()
        return "ingest", "--file", path, "--ref", self.commits[-1], "--observed-at", date, *source


def make_history(bench):
    """Build upstream, a fork and own files. Return today's sizes, and the loads."""
    as_upstream = "--source", "upstream"
    as_fork = "--source", "fork", "--repo", "example/fork"
    repository = Repository(Path("upstream").absolute())
    upstream = Project(bench, repository, dict.fromkeys(PROBLEMS, SIZES[0]), {})
    upstream.commit()
    upstream.rerun()
    for _ in range(bench.random.randint(0, 4)):
        upstream.step()
    fork = upstream.fork()
    fork.edit()
    loads = []
    for project, source in (upstream, as_upstream), (fork, as_fork):
        for _ in range(bench.random.randint(1, 4)):
            project.step()
        loads.append(project.own_file(f"own-{len(loads)}", source))
        for _ in range(bench.random.randint(0, 2)):
            project.step()
        loads.append(("ingest", *source))
        loads.append(("backfill", "--all", *source))
        with_timings = project.commits[1:] or project.commits
        loads.append(("ingest", "--ref", bench.random.choice(with_timings), *source))
    return upstream.sizes, loads


@pytest.mark.parametrize("seed", range(6))
def test_current_is_what_was_really_timed_in_any_order_of_loading(seed):
    bench = Bench(seed)
    today, loads = make_history(bench)
    tables = []
    for store in "one", "other":
        bench.random.shuffle(loads)
        for load in loads:
            run(*load, "--store", store)
        table = rows("--store", store)
        assert {int(row["mean_ns"]) for row in table} == bench.size_by_mean_ns.keys()
        for row in table:
            is_todays = bench.size_by_mean_ns[int(row["mean_ns"])] == today[row["problem"]]
            assert row["current"] == json.dumps(is_todays), (row, loads)
        tables.append(rows("--distinct", "--store", store))
    assert tables[0] == tables[1]
