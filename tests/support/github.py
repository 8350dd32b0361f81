"""A loopback server that answers for a git repository as GitHub's REST API does."""

import json
import re
import socket
import struct
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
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


class GitHub:
    """The API, and on another port the host that serves archives."""

    def __init__(self, repository, name=UPSTREAM):
        self.repository = repository
        self.name = name
        self.former_name = None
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

    def _git(self, *arguments):
        return git(self.repository, *arguments)

    def _route(self, request):
        url = urlsplit(request.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if "user-agent" not in request.headers:
            return refusal(403, "A User-Agent is required")
        if url.path.startswith("/archive/"):
            sha = url.path.rpartition("/")[2]
            return Reply(body=self._git("archive", "--format=tar.gz", "--prefix=any-top/", sha))
        found = re.fullmatch(r"/(?:repos/([^/]+/[^/]+)|repositories/7)/(.+)", url.path)
        if found and found[1] and found[1] == self.former_name:
            return Reply(
                301, headers={"Location": f"{self.url}/repositories/7/{found[2]}?{url.query}"}
            )
        if not found or (found[1] or self.name).lower() != self.name.lower():
            return refusal(404, "Not Found")
        try:
            match found[2].split("/"):
                case ["commits"]:
                    return self._commits(query)
                case ["git", "trees", sha] if self._git("cat-file", "-t", sha) == b"tree\n":
                    return self._tree(sha, "recursive" in query)
                case ["git", "blobs", sha] if "raw" in request.headers["accept"]:
                    return Reply(body=self._git("cat-file", "blob", sha))
                case ["compare", ends]:
                    base = self._git("merge-base", *ends.split("...")).decode().strip()
                    return json_reply({"merge_base_commit": {"sha": base}})
                case ["tarball", sha]:
                    return Reply(302, headers={"Location": f"{self.downloads}/archive/{sha}"})
        except subprocess.CalledProcessError:
            pass
        return refusal(404, "Not Found")

    def _commits(self, query):
        if not self._git("for-each-ref"):
            return refusal(409, "Git Repository is empty.")
        size, page = min(int(query.get("per_page", 30)), self.page_size), int(query.get("page", 1))
        paths = [query["path"]] if "path" in query else []
        log = self._git("log", "--format=%H %T %cI %P", query.get("sha", "HEAD"), "--", *paths)
        items = [
            {
                "sha": sha,
                "author": None,
                "committer": None,
                "parents": [{"sha": parent} for parent in parents],
                "commit": {"tree": {"sha": tree}, "committer": {"date": date}},
            }
            for sha, tree, date, *parents in map(str.split, log.decode().splitlines())
        ]
        following = f"{self.url}/repositories/7/commits?{urlencode(query | {'page': page + 1})}"
        link = {"Link": f'<{following}>; rel="next"'} if len(items) > page * size else None
        return json_reply(items[(page - 1) * size : page * size], headers=link)

    def _tree(self, sha, recursive):
        items = []
        for line in (
            self._git("ls-tree", "-lzrt" if recursive else "-lz", sha).decode().split("\0")[:-1]
        ):
            about, path = line.split("\t", 1)
            mode, kind, blob, size = about.split()
            sized = {"size": int(size)} if size.isdigit() and self.tells_sizes else {}
            items.append({"path": path, "mode": mode, "type": kind, "sha": blob, **sized})
        most = self.most_tree_entries
        return json_reply({"sha": sha, "tree": items[:most], "truncated": len(items) > most})
