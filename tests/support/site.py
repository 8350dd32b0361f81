"""Reads a built site as a browser would, without running its scripts."""

import json
import os
import signal
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

from etl.pages import build
from support.command import run
from support.repository import COMPILED, entry, module, timing_path, timings
from support.sources import fork, listing
from support.world import (
    A100,
    EARLY,
    FIRST,
    H100,
    H100_SXM,
    L4,
    LARGE,
    NAMES,
    RESIZE,
    SMALL,
    START,
    changed,
    first,
    history,
    stalled,
    timed,
)

HOSTILE = "<script>alert(1)<\\script><img src=x onerror=alert(1)>\"'&#?%\u202e"


def releases():
    """An old A100, an H100 in two modes, an L4 with one impossible timing, and then an edit."""
    small = json.loads(timed(LARGE, L4))
    small["level1"][NAMES[2]] = entry(0.02, hardware=L4)
    small["level1"][NAMES[3]] = None
    later = {
        "LICENSE": "MIT License\n\nA notice.\n",
        timing_path("Big", COMPILED): timed(LARGE, H100, factor=0.95),
        timing_path("Small"): json.dumps(small),
    }
    return START, EARLY, RESIZE, later, {FIRST: module(LARGE[1]) + "offset = 1\n"}


CAVEAT = "Its script turns a setting off."
REMOVED = "KernelBench/level1/25_Removed.py"
REPLACED = "KernelBench/level1/26_Product_reduction.py"
LONG_HOST = "NVIDIA_GeForce_RTX_5090_hydra_cluster_node_seventeen_rack_four"


def sync_many_kinds():
    """Sync, in the working directory, a lead and forks that have a case of all that pages show."""
    at_first = json.loads(timed(SMALL, A100))
    for path in (REMOVED, REPLACED):
        at_first["level1"][Path(path).name] = entry(0.5, hardware=A100)
    start = START | {REMOVED: module(16), REPLACED: module(32)}
    later = {REMOVED: None, REPLACED: None, "KernelBench/level1/26_Attention.py": module(64)}
    level2 = {f"KernelBench/level2/{NAMES[n]}": module(LARGE[n]) for n in (1, 2)}
    first_file = {timing_path("Early"): json.dumps(at_first)}
    repo = history(Path("repo").absolute(), start, first_file, RESIZE | later | level2)
    repo.commit({timing_path("Big", COMPILED): timed(LARGE, H100, 0.9)})
    repo.commit({timing_path("Big"): timed(LARGE, H100, 1.01)})

    whole = json.loads(timed(LARGE, H100_SXM))
    whole["level2"] = json.loads(timed(first(2), H100_SXM, 1.5))["level1"]
    impossible = changed(timed(LARGE, A100), [2], factor=0.001)
    good = {
        timing_path("Sxm"): json.dumps(whole),
        timing_path("Sxm", "baseline_time_torch_level1.json"): timed(LARGE, H100_SXM),
        timing_path("Bare"): timed(LARGE, H100, 1.1).replace(H100, "NVIDIA H100"),
        timing_path("Good"): stalled(timed(LARGE), [5]),
        timing_path("Odd"): timed(LARGE, H100, 1.3).replace(H100, "Mystery Card"),
        timing_path("Wrong"): impossible,
        timing_path(LONG_HOST): timed(LARGE, H100, 1.2).replace(H100, "NVIDIA L40S"),
    }
    fork(repo, "good", good)
    empty = json.dumps({"level1": dict.fromkeys(NAMES.values())})
    fork(repo, "slow", {timing_path("Slow"): timed(LARGE, factor=3), timing_path("Big"): empty})
    rebased = fork(repo, "rebased", {FIRST: module(LARGE[1]) + "offset = 1\n"})
    rebased.commit(
        {timing_path("Rebased"): timed(LARGE, factor=1.05)}, authored="2025-01-06T12:00Z"
    )
    listing("repo", "good", "rebased", "slow", extra=f'caveat = "{CAVEAT}"')
    run("sync")


def hostile_release():
    """Names that are markup, and names that differ only in case or punctuation."""
    problems = ["level1/1_a b.py", "level1/1_A_b.py", f"level1/2_{HOSTILE}.py", "level1/模型.py"]
    files = {f"KernelBench/{path}": module(8 + at) for at, path in enumerate(problems)}
    files[f"KernelBench/{problems[2]}"] += "# </pre></script><script>alert(1)</script>\n"
    files["LICENSE"] = HOSTILE
    for at, host in enumerate([HOSTILE, "box", "BOX", "b.o.x", "index"]):
        gpu = f"</script>{HOSTILE}" if host == HOSTILE else f"Card {'*' * at}"
        entries = [entry(1.0 + at + n / 8, hardware=gpu) for n in range(len(problems))]
        files[timing_path(host)] = timings(*entries, problems=problems)
    return files


def die_midway():
    """Make this process's build die after it has written the measurements."""
    build.publish_problem = lambda *_: os.kill(os.getpid(), signal.SIGKILL)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path = Path(path)
        self.links, self.ids, self.tags, self._texts = [], set(), [], []
        self.feed(self.path.read_text(encoding="utf-8"))
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        self.tags.append((tag, named))
        self.ids.add(named.get("id"))
        self.links += [named[name] for name in ("href", "src", "action") if name in named]
        if tag not in ("a", "span", "code", "b", "wbr"):
            self._texts.append(" ")

    def handle_data(self, data):
        self._texts.append(data)

    def target(self, link):
        """The file that a link within the site leads to."""
        path = unquote(urlsplit(link).path)
        return Path(os.path.normpath(self.path.parent / path)) if path else self.path

    def linked(self, part):
        return [self.target(link) for link in self.links if part in link]


def pages(folder, kind=""):
    return [Page(path) for path in sorted(Path(folder, kind).rglob("*.html"))]


def page_with(folder, kind, *texts):
    (found,) = [page for page in pages(folder, kind) if all(text in page.text for text in texts)]
    return found


def citation_of(page):
    return page.text.split(" Cite ")[1].split(" Today")[0]


def search_index(folder, name):
    script = Path(folder, "search", f"{name}.js").read_text()
    return json.loads(script.partition(" = ")[2].removesuffix(";\n"))


def page_of_digest(folder, digest):
    digits = digest.removeprefix("sha256:")
    (address,) = [
        run[1] for run in search_index(folder, f"digests-{digits[0]}") if run[0] == digits
    ]
    return Page(Path(folder, address))
