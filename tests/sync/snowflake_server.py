"""fakesnow's server, plus what it lacks: paged results, failures, SHOW, a locator, connector 5's login.

It runs in the emulator's environment, prints its port, and ends when its standard input closes.
"""

import asyncio
import base64
import gzip
import json
import os
import re
import socket
import sys
import threading
import warnings
from importlib import import_module
from pathlib import Path
from urllib.parse import parse_qs

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

connect = duckdb.connect
duckdb.connect = lambda *args, config=None, **named: connect(
    *args, config={**(config or {}), "autoinstall_known_extensions": False}, **named
)

server = import_module("fakesnow.server")  # only now, so that its DuckDB downloads nothing
to_ipc = server.to_ipc
Cursor = import_module("fakesnow.cursor").FakeSnowflakeCursor
translate, translations = Cursor._transform, {}


def translated_once(cursor, tree, parameters):
    """It takes far longer than running the statement, and every test sends the same ones."""
    if (text := tree.sql("snowflake")) not in translations:
        translations[text] = translate(cursor, tree, parameters)
    return translations[text]


Cursor._transform = translated_once

state = {"faults": [], "statements": [], "logins": [], "page_rows": 2000, "rows": 0, "bytes": 0}
state.update(locator="AB123", is_admin=False)
pages, loaded = [], {}


def load(folder):
    db = server.shared_fs.connect("SNOWFLAKE", "ACCOUNT_USAGE")._duck_conn
    for path in Path(folder).glob("*.parquet"):
        if loaded.get(path.stem) != (content := path.read_bytes()):
            db.execute(f"create or replace table snowflake.account_usage.{path.stem} as from '{path}'")
            loaded[path.stem] = content
    for column in ("direct_objects_accessed", "base_objects_accessed"):
        db.execute(f"alter table snowflake.account_usage.access_history alter {column} type json")


def refusal(code, message):
    data = {"errorCode": code, "sqlState": "02000", "queryId": "01de0000-0000-0000-0000-000000000000"}
    return JSONResponse({"success": False, "code": code, "message": message, "data": data})


def resent(request, body):
    async def receive():
        return {"type": "http.request", "body": json.dumps(body).encode()}

    headers = [(name, value) for name, value in request.scope["headers"] if name != b"content-encoding"]
    return Request({**request.scope, "headers": headers}, receive)


async def login(request, body):
    state["logins"].append(body["data"])
    if body["data"].get("PASSWORD") not in (None, "right-horse"):
        return refusal("390100", "Incorrect username or password was specified.")
    reply = json.loads((await server.login_request(resent(request, body))).body)
    reply["data"].update(masterToken="m", sessionId=1, validityInSeconds=3600, masterValidityInSeconds=3600)
    reply["data"]["sessionInfo"]["roleName"] = request.query_params.get("roleName", "PUBLIC").upper()
    return JSONResponse(reply)


async def query(request, body):
    sql = body["sqlText"]
    state["statements"].append(sql)
    # The documented grants do not open STREAMS.
    for pattern, fault in [*state["faults"], *([] if state["is_admin"] else [(r"\.streams\b", "deny")])]:
        if re.search(pattern, sql, re.DOTALL):
            if fault == "deny":
                return refusal("002003", "SQL compilation error: Object does not exist or not authorized.")
            if fault == "timeout":
                return refusal(
                    "000630", "Statement reached its statement or warehouse timeout of 900 second(s)."
                )
            if fault == "no warehouse":
                return refusal("000606", "No active warehouse selected in the current session.")
            if fault == "hang":
                await asyncio.sleep(20)
            return Response(b"{", headers={"content-length": "100"})  # the server then drops the connection
    body["sqlText"] = re.sub(
        r"^show (.*?)(?: in account)?$",
        lambda m: f"select * from snowflake.account_usage.shown_{m[1].replace(' ', '_')}",
        sql.replace("current_account()", repr(state["locator"])).replace(
            "current_region()", "'AWS_US_WEST_2'"
        ),
    )
    reply = json.loads((await server.query_request(resent(request, body))).body)
    if not reply["success"]:
        return refusal("001003", reply["message"])
    if rowset := reply["data"].get("rowsetBase64"):
        table = pa.ipc.open_stream(base64.b64decode(rowset)).read_all()
        table = pa.table(list(map(spoiled, table.columns)), schema=table.schema)
        state["rows"] += len(table)
        state["bytes"] += table.nbytes
        first, *rest = (table.slice(i, state["page_rows"]) for i in range(0, len(table), state["page_rows"]))
        reply["data"]["rowsetBase64"] = base64.b64encode(to_ipc(first)).decode()
        if rest:
            reply["data"].update(chunks=[page(request, part) for part in rest], chunkHeaders={"x-page": "1"})
    return JSONResponse(reply)


def spoiled(column):
    """Snowflake sends what it was given, which may not be UTF-8. Here `<FF>` stands for such a byte."""
    if not pa.types.is_string(column.type):
        return column
    column = pc.replace_substring(column, b"<FF>".hex().upper(), "FF")
    return pc.replace_substring(column.cast(pa.binary()), b"<FF>", b"\xff").combine_chunks().view(pa.string())


async def token(request):
    form = parse_qs((await request.body()).decode())
    is_right = request.headers["authorization"] == "Basic " + base64.b64encode(b"app:app-horse").decode()
    if is_right and form == {"grant_type": ["refresh_token"], "refresh_token": ["refresh-horse"]}:
        return JSONResponse({"access_token": "access-horse", "expires_in": 600})
    return JSONResponse({"error": "invalid_grant"}, 400)


def page(request, part):
    pages.append(to_ipc(part).to_pybytes())
    size = len(pages[-1])
    url = f"{request.base_url}pages/{len(pages) - 1}"
    return {"url": url, "rowCount": len(part), "uncompressedSize": size, "compressedSize": size}


async def control(request, body):
    if folder := body.pop("load", None):
        load(folder)
        pages.clear()
        state.update(locator="AB123", is_admin=False)
    state.update(body)
    return JSONResponse(state)


ROUTES = {"/session/v1/login-request": login, "/queries/v1/query-request": query, "/control": control}


async def app(scope, receive, send):
    if route := ROUTES.get(scope["path"]):
        request = Request(scope, receive)
        body = await request.body()
        is_packed = request.headers.get("content-encoding") == "gzip"
        reply = await route(request, json.loads(gzip.decompress(body) if is_packed else body))
    elif scope["path"] == "/oauth/token-request":
        reply = await token(Request(scope, receive))
    elif scope["path"].startswith("/pages/"):
        content = gzip.compress(pages[int(scope["path"].rpartition("/")[2])], 1)
        reply = Response(content, headers={"content-encoding": "gzip"})
    else:
        reply = server.app
    await reply(scope, receive, send)


if __name__ == "__main__":
    server.logger.setLevel("ERROR")
    warnings.simplefilter("ignore")
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
    uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="critical")).run([listener])
