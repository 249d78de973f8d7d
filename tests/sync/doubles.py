"""Loopback stand-ins for the two warehouses. Both run the SQL that they are sent, on DuckDB."""

import json
import operator
import re
import subprocess
import threading
from contextlib import contextmanager
from datetime import datetime
from functools import cache, reduce
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit
from urllib.request import urlopen

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import sqlglot
from sqlglot import exp

from connectors.duck import connect
from tests.sync.seeds import audit_entry

EMULATOR = Path(__file__).parents[2] / ".venv-emulator" / "bin"


class SnowflakeDouble:
    lookups = 0

    def __init__(self, folder):
        self.folder = folder
        script = Path(__file__).with_name("snowflake_server.py")
        self.process = subprocess.Popen(
            [EMULATOR / "python", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.port = int(self.process.stdout.readline())
        self.target = {
            **{
                "type": "snowflake",
                "account": "acme",
                "user": "ana",
                "password": "right-horse",
                "role": "auditor",
            },
            **{"host": "127.0.0.1", "port": self.port, "protocol": "http", "warehouse": "small"},
        }

    def control(self, **changes):
        with urlopen(f"http://127.0.0.1:{self.port}/control", json.dumps(changes).encode()) as reply:
            return json.load(reply)

    def load(self, views):
        for name, table in views.items():
            pq.write_table(table, self.folder / f"{name}.parquet")
        self.control(load=str(self.folder), faults=[], statements=[], logins=[], rows=0, bytes=0)

    def fail(self, *faults):
        self.control(faults=faults)

    @property
    def statements(self):
        return self.control()["statements"]

    @property
    def rows_sent(self):
        return self.control()["rows"]

    def close(self):
        self.process.communicate()


@contextmanager
def serving(answer):
    """Serve `answer(path, headers, body)`: a status, a body and any headers, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            if reply := answer(self.path, self.headers, body):
                status, content, *headers = reply
                content = content if isinstance(content, bytes) else json.dumps(content).encode()
                self.send_response(status)
                for header in [("content-length", len(content)), *headers]:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(content)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class BigQueryDouble:
    """Answers the client's REST calls. Only the project `analytics` in `us`, and those loaded, have rows."""

    page_rows = 2000

    def __init__(self):
        self.db = connect()
        self.jobs = {}
        self.datasets = {"marts": "US"}
        self.estimate = 0  # of a scan of JOBS, which counts other projects' jobs too
        self.audit_log = [audit_entry("staging.stg", "JOB", job_project="analytics")]
        self.audit_role = "privateLogViewer"
        self.load({})

    def load(self, views, place="analytics/us"):
        self.faults, self.requests, self.results = [], [], []
        self.lookups = 0  # of jobs that are not ours
        for name, table in views.items():
            self.db.register("incoming", table)
            self.db.execute(f'create or replace table "{place}/{name}" as from incoming')

    def fail(self, *faults):
        self.faults = faults

    @property
    def statements(self):
        return [request["query"] + json.dumps(request.get("queryParameters")) for request in self.requests]

    @property
    def rows_sent(self):
        return sum(map(len, self.results))

    def answer(self, path, headers, body):
        url = urlsplit(path)
        if url.path == "/token":
            return 200, {"access_token": "right-horse", "expires_in": 3600}
        if headers["authorization"] != "Bearer right-horse":
            return _error(401, "authError", "Request had invalid authentication credentials.")
        if url.path == "/v2/entries:list":
            return self._entries(json.loads(body))
        kind, _, name = url.path.split("/", 5)[5].partition("/")
        if kind == "datasets":
            return 200, {"datasets": [_dataset(name, region) for name, region in self.datasets.items()]}
        if kind == "jobs":
            self.lookups += not name.isdigit()
            if configuration := {"query": {"query": ""}} if name.isdigit() else self.jobs.get(name):
                return 200, {
                    "jobReference": _job(name),
                    "configuration": configuration,
                    "status": {"state": "DONE"},
                }
            return _error(404, "notFound", f"Not found: Job {name}")
        if name:
            return self._page(int(name), int(parse_qs(url.query).get("pageToken", [0])[0]))
        self.requests.append(request := json.loads(body))
        for pattern, fault in self.faults:
            if re.search(pattern, self.statements[-1], re.DOTALL):
                return _FAULTS[fault]
        if "JOBS" in request["query"] and self.estimate > int(request.get("maximumBytesBilled", 1 << 62)):
            return _FAULTS["cap"]
        try:
            self.results.append(self.db.sql(_for_duckdb(_statement_of(request))).to_arrow_table())
        except duckdb.Error as error:
            return _error(400, "invalidQuery", str(error))
        return self._page(len(self.results) - 1, 0)

    def _entries(self, request):
        """Pages of two, after an empty one, as Cloud Logging may send."""
        if not self.audit_role:
            return 403, {
                "error": {"code": 403, "message": "Permission denied", "status": "PERMISSION_DENIED"}
            }
        if "pageToken" not in request:
            return 200, {"nextPageToken": "0"}
        visible = self.audit_log if self.audit_role == "privateLogViewer" else []
        found = [entry for entry in visible if _passes(entry, request["filter"])]
        start = int(request["pageToken"])
        more = {"nextPageToken": str(start + 2)} if start + 2 < len(found) else {}
        return 200, {"entries": found[start : start + 2], **more}

    def _page(self, number, start):
        table, end = self.results[number], start + self.page_rows
        return 200, {
            "jobReference": _job(str(number)),
            "jobComplete": True,
            "schema": {"fields": [_field(field.name, field.type) for field in table.schema]},
            "totalRows": str(len(table)),
            "rows": [{"f": [_cell(value) for value in row.values()]} for row in table[start:end].to_pylist()],
            **({"pageToken": str(end)} if end < len(table) else {}),
        }


def _dataset(name, region):
    return {"datasetReference": {"projectId": "analytics", "datasetId": name}, "location": region}


def _passes(entry, filter):
    """Of Cloud Logging's query language: terms that are joined by AND."""
    tests = {"=": operator.eq, ":": operator.contains, ">=": operator.ge, "<": operator.lt}
    log, *terms = filter.split(" AND ")
    assert log == 'log_id("cloudaudit.googleapis.com/data_access")'
    for term in terms:
        negated, path, test, values = re.fullmatch(r"(NOT )?([\w.]+)(>=|[=:<])(.+)", term).groups()
        found = reduce(lambda part, key: part.get(key, {}), path.split("."), entry) or ""
        if any(tests[test](found, value) for value in re.findall(r'"([^"]*)"', values)) == bool(negated):
            return False
    return True


def _error(status, reason, message):
    return status, {"error": {"code": status, "message": message, "errors": [{"reason": reason}]}}


_FAULTS = {
    "deny": _error(403, "accessDenied", "Access Denied: User does not have the required permissions."),
    "no jobs": _error(
        403, "accessDenied", "Access Denied: User does not have bigquery.jobs.create permission."
    ),
    "cap": _error(400, "bytesBilledLimitExceeded", "Query exceeded limit for bytes billed."),
    "timeout": _error(499, "stopped", "Job execution was cancelled: Job timed out after 900 sec"),
    "drop": None,
}


def _job(name):
    return {"projectId": "analytics", "jobId": name, "location": "us"}


def _statement_of(request):
    return json.dumps({key: request.get(key, []) for key in ("query", "queryParameters", "location")})


@cache  # every test sends the same ones
def _for_duckdb(statement):
    request, values = json.loads(statement), {}
    for parameter in request["queryParameters"]:
        value, kind = parameter["parameterValue"], parameter["parameterType"]["type"]
        if kind == "ARRAY":
            joined = exp.convert(",".join(item["value"] for item in value.get("arrayValues", [])))
            values[parameter["name"]] = exp.func("string_split", joined, exp.convert(","), dialect="duckdb")
        else:
            if re.search(rf"regexp_extract\w*\([^@]*@{parameter['name']}\b", request["query"]):
                assert re.compile(value["value"]).groups == 0, "BigQuery would return a group"
            literal = exp.convert(value["value"])
            values[parameter["name"]] = exp.cast(literal, "timestamptz") if kind == "TIMESTAMP" else literal

    def located(match):
        assert match[2] == request["location"], "a query must run in the region that it reads"
        return f"`{match[1]}/{match[2]}/{match[3].lower()}`"

    sql = re.sub(r"`([^`]+)`\.`region-([^`]+)`\.INFORMATION_SCHEMA\.(\w+)", located, request["query"])
    tree = sqlglot.parse_one(sql, "bigquery")
    assert isinstance(tree, exp.Query), "the connector only reads"
    return tree.transform(lambda n: values[n.name].copy() if isinstance(n, exp.Parameter) else n).sql(
        "duckdb"
    )


def _field(name, kind):
    if pa.types.is_list(kind):
        return {**_field(name, kind.value_type), "mode": "REPEATED"}
    names = {"bool": "BOOLEAN", "double": "FLOAT", "string": "STRING", "timestamp": "TIMESTAMP"}
    return {"name": name, "type": names.get(str(kind).partition("[")[0], "INTEGER")}


def _cell(value):
    if isinstance(value, list):
        return {"v": [_cell(item) for item in value]}
    if isinstance(value, datetime):
        value = round(value.timestamp() * 1e6)
    return {"v": None if value is None else str(value).lower() if isinstance(value, bool) else str(value)}
