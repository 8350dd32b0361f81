"""Reads a built site as a browser would, without running its scripts."""

import json
import os
import signal
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

from etl.pages import build
from support.repository import COMPILED, entry, module, timing_path, timings
from support.world import EARLY, FIRST, H100, L4, LARGE, NAMES, RESIZE, START, timed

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
        if tag not in ("a", "span", "code", "b"):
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


def search_index(folder, name):
    script = Path(folder, "search", f"{name}.js").read_text()
    return json.loads(script.partition(" = ")[2].removesuffix(";\n"))


def page_of_digest(folder, digest):
    digits = digest.removeprefix("sha256:")
    (address,) = [
        run[1] for run in search_index(folder, f"digests-{digits[0]}") if run[0] == digits
    ]
    return Page(Path(folder, address))
