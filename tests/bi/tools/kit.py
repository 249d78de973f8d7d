"""A BI tool's files beside a `shop`, and a loopback server for its API."""

import json
import textwrap
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from connectors.bi import tools
from connectors.bi.tool import BiSettings, Removal, Site
from connectors.dbt.artifacts import read_project


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"))


def site_of(shop, tool, **settings):
    shop.write_project()
    return Site(BiSettings(tool=tool, **settings), shop.folder, read_project(shop.folder))


def read(site):
    return tools.read(site, site.folder / "synced").model


def fields(model):
    return {f"{view.name}.{field.name}": field for view in model.views for field in view.fields}


def used(dashboard):
    return {str(field) for tile in dashboard.tiles for field in tile.fields}


def edited(site, action, *names, views=()):
    """The new texts, after the tool's `remove` or `hide`."""
    model = read(site)
    pairs = [
        (view, each) for view in model.views for each in view.fields if f"{view.name}.{each.name}" in names
    ]
    assert len(pairs) >= len(names)
    removal = Removal(pairs, [view for view in model.views if view.name in views], [])
    return getattr(tools.tool_of(site), action)(site, removal, lambda path: (site.folder / path).read_text())


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: str


@dataclass
class Failure:
    status: int
    headers: tuple = ()
    body: str = '{"message": "no", "documentation_url": "https://cloud.google.com/looker/docs/r/err/4.0/404"}'


class Stub:
    """Answers by path. An answer is JSON, a `Failure`, or a function of the request."""

    page_limit = 2

    def __init__(self, answers):
        self.answers, self.requests, self.url = answers, [], ""

    def answer(self, request):
        self.requests.append(request)
        answer = self.answers.get(request.path, Failure(404))
        return answer(request) if callable(answer) else answer

    def page(self, items, request):
        offset = int(request.query.get("offset", 0))
        return items[offset : offset + min(int(request.query["limit"]), self.page_limit)]

    def fail_once(self, path, failure):
        answer = self.answers[path]

        def once(request):
            self.answers[path] = answer
            return failure

        self.answers[path] = once


@contextmanager
def serving(stub):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body.decode())
            answer = stub.answer(request)
            reply = answer if isinstance(answer, Failure) else Failure(200, body=json.dumps(answer))
            self.send_response(reply.status)
            for name, value in (("Content-Type", "application/json"), *reply.headers):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body.encode())

        do_POST = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        stub.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield stub
        finally:
            server.shutdown()
