"""The random life of a lead and a few forks, as a daily sync meets it."""

import random
import subprocess
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import etl
from support.repository import Repository, module, timing_path
from support.world import A100, FIRST, L4, LARGE, SMALL, modules, timed

HOSTS = "Ash", "Birch", "Cedar", "Elm"
NAMES = "repo", "one", "two", "three"
DAYS = 5


class Life:
    """Repositories in the working directory, to which something happens on each day."""

    def __init__(self, seed, github=None):
        self.random = random.Random(seed)
        self.log = []
        lead = Repository(Path(NAMES[0]).absolute())
        self.root = lead.commit(modules(SMALL) | {timing_path("First"): timed(SMALL, A100)})
        self.now = lead.now
        self.order = list(NAMES[: self.random.randint(2, len(NAMES))])
        self.repositories = {NAMES[0]: lead}
        for name in self.order[1:]:
            self.repositories[name] = lead.copy_to(Path(name).absolute())
        self.github, self.skips, self.stated = github, {}, {}
        for name, repository in self.repositories.items() if github else ():
            github.add(repository.path, f"example/{name}")
        self.write_list()

    def pass_a_day(self):
        weights = {
            self.time_a_host: 8,
            self.revert: 2,
            self.delete: 2,
            self.force_push: 3,
            self.amend: 2,
            self.resize: 2,
            self.edit: 1,
            self.merge: 6,
            self.copy: 2,
            self.break_a_file: 1,
            self.reorder: 1,
            self.skip_a_file: 2,
            self.restate_a_host: 1,
            self.lose_a_record: 1,
            self.withdraw_and_restore: 2,
        }
        for event in self.random.choices(list(weights), weights.values(), k=3):
            name = self.random.choice(self.order)
            self.now += timedelta(hours=7)
            self.repositories[name].now = self.now
            self.log.append(f"{name}: {event.__name__} {event(self.repositories[name])}")

    @contextmanager
    def some_out_of_reach(self):
        away = [name for name in self.order if self.random.random() < 0.15 and not self.github]
        self.log.append(f"sync, with {away} out of reach")
        for name in away:
            Path(name).rename(f"{name}.away")
        yield
        for name in away:
            Path(f"{name}.away").rename(name)

    def mend_what_is_broken(self):
        for repository in self.repositories.values():
            repository.now = self.now + timedelta(hours=1)
            broken = [path for path, text in _files(repository).items() if text.endswith("{")]
            if broken:
                repository.commit(dict.fromkeys(broken), days=0)

    def time_a_host(self, repository):
        """Add a host, or time one again."""
        host = self.random.choice(HOSTS)
        gpu = L4 if HOSTS.index(host) % 2 else A100
        factor = self.random.choice([1, 1, 1, 1.5]) * self.random.uniform(1, 1.1)
        repository.commit({timing_path(host): timed(_sizes(repository), gpu, factor)}, days=0)
        return host, factor

    def revert(self, repository):
        if repository.git("rev-parse", "HEAD") != self.root:
            repository.git("read-tree", "-u", "--reset", "HEAD~")
            repository.commit({}, days=0)

    def delete(self, repository):
        paths = self.random.sample(sorted(_files(repository)), min(1, len(_files(repository))))
        repository.commit(dict.fromkeys(paths), days=0)
        return paths

    def force_push(self, repository):
        earlier = repository.git("rev-list", "--first-parent", "-4", "HEAD").split()
        back = self.random.randrange(len(earlier))
        repository.git("reset", "-q", "--hard", earlier[back])
        return back

    def amend(self, repository):
        """Force-push the same files in a newer commit."""
        if repository.git("rev-parse", "HEAD") != self.root:
            repository.git("commit", "-q", "--amend", "--allow-empty", "--reset-author", "-mAgain")

    def resize(self, repository):
        repository.commit(modules(LARGE if _sizes(repository) is SMALL else SMALL), days=0)

    def edit(self, repository):
        repository.commit({FIRST: module(2 ** self.random.randint(15, 17))}, days=0)

    def merge(self, repository):
        other = self.random.choice(self.order)
        side = self.random.choice(["ours", "theirs"])
        repository.git("fetch", "-q", self.repositories[other].path, "main")
        try:
            repository.git("merge", "-q", "-X", side, "-mMerge", "FETCH_HEAD")
        except subprocess.CalledProcessError:
            # One side deleted what the other changed, and the changed file stays.
            repository.commit({}, days=0)
        return other, side

    def copy(self, repository):
        """Take over another repository's timing files without their history."""
        other = self.random.choice(self.order)
        repository.commit(_files(self.repositories[other]), days=0)
        return other

    def break_a_file(self, repository):
        host = self.random.choice(HOSTS)
        repository.commit({timing_path(host): '{"level1": {'}, days=0)
        return host

    def reorder(self, repository):
        self.random.shuffle(self.order)
        self.write_list()
        return self.order

    def skip_a_file(self, repository):
        """Make the list skip one of a source's hosts, in place of any that it skipped before."""
        host = self.random.choice(HOSTS)
        self.skips[repository.path.name] = f'skip = ["{timing_path(host)}"]\n'
        self.write_list()
        return host

    def restate_a_host(self, repository):
        """Make the list state the precision of the first host."""
        precision = self.random.choice(["fp32", "bf16"])
        self.stated[repository.path.name] = f'hosts.First.precision = "{precision}"\n'
        self.write_list()
        return precision

    def lose_a_record(self, repository):
        name = self.random.choice(["sync.json", "withdrawn.json"])
        Path("daily", name).unlink(missing_ok=True)
        return name

    def withdraw_and_restore(self, repository):
        """Delete a file, which a sync sees, and force-push the deletion away."""
        paths = self.delete(repository)
        self.sync("daily")
        repository.git("reset", "-q", "--hard", "HEAD~")
        return paths

    def sync(self, store):
        return (
            etl.sync(store=store, api_url=self.github.url) if self.github else etl.sync(store=store)
        )

    def write_list(self):
        tables = []
        for name in self.order:
            clone = "" if self.github else f'clone = "{name}"\n'
            keys = clone + self.skips.get(name, "") + self.stated.get(name, "")
            tables.append(f'[[source]]\nrepo = "example/{name}"\n{keys}')
        Path("sources.toml").write_text("\n".join(tables))


def _files(repository):
    paths = repository.path.glob("results/timing/*/*.json")
    return {path.relative_to(repository.path).as_posix(): path.read_text() for path in paths}


def _sizes(repository):
    second, text = list(modules(SMALL).items())[1]
    return SMALL if (repository.path / second).read_text() == text else LARGE
