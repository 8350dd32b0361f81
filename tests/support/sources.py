"""Lists of sources, and the forks that they name."""

from pathlib import Path

from support.command import run
from support.repository import timing_path


def listing(*names, extra=""):
    tables = [f'[[source]]\nrepo = "example/{name}"\nclone = "{name}"\n' for name in names]
    Path("sources.toml").write_text("\n".join(tables) + extra)


def fork(repo, name, *commits, at="HEAD"):
    copy = repo.copy_to(Path(name).absolute())
    copy.git("reset", "-q", "--hard", at)
    for files in commits:
        copy.commit(files, days=10)
    return copy


def synced(repo, extra="", **hosts):
    """Give each host a fork that is named after it and newer than the last, and sync them all.

    A host's value is its timing file, or a list of its versions in which None deletes it.
    """
    for later, (host, texts) in enumerate(hosts.items()):
        versions = texts if isinstance(texts, list) else [texts]
        commits = [{timing_path(host): text} for text in versions]
        fork(repo, host.lower(), *[{}] * 3 * later, *commits)
    listing("repo", *map(str.lower, hosts), extra=extra)
    run("sync")
