"""Lists of sources, and the forks that they name."""

from pathlib import Path


def listing(*names, extra=""):
    tables = [f'[[source]]\nrepo = "example/{name}"\nclone = "{name}"\n' for name in names]
    Path("sources.toml").write_text("\n".join(tables) + extra)


def fork(repo, name, *commits, at="HEAD"):
    copy = repo.copy_to(Path(name).absolute())
    copy.git("reset", "-q", "--hard", at)
    for files in commits:
        copy.commit(files, days=10)
    return copy
