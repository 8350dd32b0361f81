"""A loopback server that answers for git repositories as GitHub's REST API does."""

import json
import re
import socket
import struct
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os import PathLike
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode, urlsplit

from support.repository import git

UPSTREAM = "ScalingIntelligence/KernelBench"


class Request(NamedTuple):
    server: str
    path: str
    headers: dict


class Reply(NamedTuple):
    status: int = 200
    body: bytes = b""
    headers: dict | None = None
    delivery: str = "whole"


def json_reply(value, status=200, headers=None):
    return Reply(status, json.dumps(value).encode(), headers)


def refusal(status, message="Refused", **headers):
    named = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return json_reply({"message": message}, status, named)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.github.answer(Request(self.server.role, self.path, headers))
        self.close_connection = reply.delivery != "whole"
        if reply.delivery == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            return
        fields = {"Content-Length": len(reply.body), **(reply.headers or {})}
        lines = [f"HTTP/1.1 {reply.status} Status", *(f"{k}: {v}" for k, v in fields.items())]
        head = ("\r\n".join(lines) + "\r\n\r\n").encode()
        data = head + (
            reply.body[: len(reply.body) // 2] if reply.delivery == "short" else reply.body
        )
        at_once = {"trickle": len(head), "trickle headers": 0}.get(reply.delivery, len(data))
        self.wfile.write(data[:at_once])
        for byte in data[at_once : at_once + 100]:
            self.wfile.write(bytes([byte]))
            time.sleep(0.05)


@dataclass
class Hosted:
    """One repository on the server. A test changes its fields to change the answers."""

    path: PathLike | str
    name: str
    number: int
    former_name: str | None = None
    is_deleted: bool = False
    has_author_dates: bool = True
    private_to: str | None = None
    """The one token that may read the repository."""
    is_failing: bool = False

    def rename(self, name):
        self.former_name, self.name = self.name, name

    def is_visible_to(self, request):
        if self.private_to and request.headers.get("authorization") != f"Bearer {self.private_to}":
            return False
        return not self.is_deleted

    def git(self, *arguments):
        return git(self.path, *arguments)


class GitHub:
    """The API, and on another port the host that serves archives."""

    def __init__(self, repository, name=UPSTREAM):
        self.hosted = []
        self.first = self.add(repository, name)
        self.name = name
        self.page_size = 100
        self.most_tree_entries = 100_000
        self.tells_sizes = True
        self.remaining = None
        self.requests = []
        self._faults = []
        self._servers = [self._serve("api"), self._serve("downloads")]
        self.url, self.downloads = (f"http://127.0.0.1:{s.server_port}" for s in self._servers)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    @property
    def former_name(self):
        return self.first.former_name

    @former_name.setter
    def former_name(self, name):
        self.first.former_name = name

    def add(self, repository, name):
        """Serve one more repository."""
        self.hosted.append(Hosted(repository, name, number=7 + len(self.hosted)))
        return self.hosted[-1]

    def fail(self, pattern, fault, times=1):
        """Answer matching requests with a Reply, or with what a function makes of the right one."""
        self._faults += [(pattern, fault)] * times

    def seen(self, pattern=""):
        return [request for request in self.requests if re.search(pattern, request.path)]

    def api_requests(self):
        return [request for request in self.requests if request.server == "api"]

    def answer(self, request):
        self.requests.append(request)
        if request.server == "api" and self.remaining is not None:
            if self.remaining == 0:
                reset = int(time.time()) + 3600
                return refusal(403, x_ratelimit_remaining=0, x_ratelimit_reset=reset)
            self.remaining -= 1
        reply = self._route(request)
        for at, (pattern, fault) in enumerate(self._faults):
            if re.search(pattern, request.path):
                del self._faults[at]
                return fault(reply) if callable(fault) else fault
        return reply

    def _serve(self, role):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.github, server.role = self, role
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    def _find(self, address):
        """The repository at `repos/owner/name` or `repositories/7`, and whether it has left it."""
        for hosted in self.hosted:
            if address.lower() in (f"repos/{hosted.name.lower()}", f"repositories/{hosted.number}"):
                return hosted, False
        for hosted in self.hosted:
            if hosted.former_name and address.lower() == f"repos/{hosted.former_name.lower()}":
                return hosted, True
        return None, False

    def _route(self, request):
        url = urlsplit(request.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if "user-agent" not in request.headers:
            return refusal(403, "A User-Agent is required")
        if url.path.startswith("/archive/"):
            number, sha = url.path.split("/")[2:]
            hosted, _ = self._find(f"repositories/{number}")
            return Reply(body=hosted.git("archive", "--format=tar.gz", "--prefix=any-top/", sha))
        found = re.fullmatch(r"/(repos/[^/]+/[^/]+|repositories/\d+)/(.+)", url.path)
        hosted, has_moved = self._find(found[1]) if found else (None, False)
        if not hosted or not hosted.is_visible_to(request):
            return refusal(404, "Not Found")
        if has_moved:
            location = f"{self.url}/repositories/{hosted.number}/{found[2]}?{url.query}"
            return Reply(301, headers={"Location": location})
        if hosted.is_failing:
            return refusal(500, "Server Error")
        try:
            match found[2].split("/"):
                case ["commits"]:
                    return self._commits(hosted, query)
                case ["git", "trees", sha] if hosted.git("cat-file", "-t", sha) == b"tree\n":
                    return self._tree(hosted, sha, "recursive" in query)
                case ["git", "blobs", sha] if "raw" in request.headers["accept"]:
                    return Reply(body=hosted.git("cat-file", "blob", sha))
                case ["compare", ends]:
                    base = hosted.git("merge-base", *ends.split("...")).decode().strip()
                    return json_reply({"merge_base_commit": {"sha": base}})
                case ["tarball", sha]:
                    location = f"{self.downloads}/archive/{hosted.number}/{sha}"
                    return Reply(302, headers={"Location": location})
        except subprocess.CalledProcessError:
            pass
        return refusal(404, "Not Found")

    def _commits(self, hosted, query):
        if not hosted.git("for-each-ref"):
            return refusal(409, "Git Repository is empty.")
        size, page = min(int(query.get("per_page", 30)), self.page_size), int(query.get("page", 1))
        paths = [query["path"]] if "path" in query else []
        log = hosted.git("log", "--format=%H %T %cI %aI %P", query.get("sha", "HEAD"), "--", *paths)
        items = [
            {
                "sha": sha,
                "author": None,
                "committer": None,
                "parents": [{"sha": parent} for parent in parents],
                "commit": {
                    "tree": {"sha": tree},
                    "committer": {"date": date},
                    "author": {"date": authored} if hosted.has_author_dates else {},
                },
            }
            for sha, tree, date, authored, *parents in map(str.split, log.decode().splitlines())
        ]
        next_query = urlencode(query | {"page": page + 1})
        following = f"{self.url}/repositories/{hosted.number}/commits?{next_query}"
        link = {"Link": f'<{following}>; rel="next"'} if len(items) > page * size else None
        return json_reply(items[(page - 1) * size : page * size], headers=link)

    def _tree(self, hosted, sha, recursive):
        items = []
        for line in (
            hosted.git("ls-tree", "-lzrt" if recursive else "-lz", sha).decode().split("\0")[:-1]
        ):
            about, path = line.split("\t", 1)
            mode, kind, blob, size = about.split()
            sized = {"size": int(size)} if size.isdigit() and self.tells_sizes else {}
            items.append({"path": path, "mode": mode, "type": kind, "sha": blob, **sized})
        most = self.most_tree_entries
        return json_reply({"sha": sha, "tree": items[:most], "truncated": len(items) > most})
