"""Opens the site in Chromium, from disk and from a server's sub-path."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module", params=["file", "http"])
def top(request, site):
    """The address of the site's top. The server outlives a test's pages, which may be loading."""
    if request.param == "file":
        yield f"{site.as_uri()}/"
        return
    handler = partial(QuietHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/site/"
        server.shutdown()


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test on any error, dialog or request that leaves the site."""
    faults, contexts = [], []

    def open_page(top, address="index.html", **options):
        def keep_inside(route):
            if route.request.url.startswith(top):
                route.continue_()
            else:
                faults.append(route.request.url)
                route.abort()

        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.route("**/*", keep_inside)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(top + address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def synced(visit, synced_site):
    """Opens a page of the synced site."""
    return partial(visit, f"{synced_site.as_uri()}/")
