import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Slack(BaseHTTPRequestHandler):
    """A webhook and the Web API, as far as slack_sdk can tell. `server.refusals` are answered first."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        method = self.path.split("?")[0].rsplit("/", 1)[1]
        answers = {
            "chat.postMessage": {"channel": "C123", "ts": "1.2"},
            "files.getUploadURLExternal": {"upload_url": f"{self.server.url}/upload", "file_id": "F1"},
            "files.completeUploadExternal": {"files": [{"id": "F1"}]},
        }
        if self.server.refusals and (refusal := self.server.refusals.pop(0)):
            status, answer = refusal
        else:
            status, answer = 200, json.dumps({"ok": True, **answers[method]}) if method in answers else "ok"
            self.server.received.append((method, body))
        self.send_response(status)
        self.send_header("Retry-After", "7")
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def slack():
    with ThreadingHTTPServer(("127.0.0.1", 0), Slack) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.webhook = f"{server.url}/services/T1/B1/SECRET"
        server.received, server.refusals = [], []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def program(*names):
    """A test that needs a browser skips without it, but not in CI."""
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{names[0]} is not on PATH")
    return path


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page. The test fails if it logs an error or asks for anything but itself."""
    faults, pages = [], []

    def open_page(html, fragment="", **options):
        path = tmp_path / "page.html"
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(**options)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri() + fragment)
        pages.append(page)
        if options.get("java_script_enabled", True):
            page.wait_for_selector("html[data-section]")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults
