"""Reading the log, on what a real server wrote."""

import asyncio
import csv
import gzip
import io
import json
import re
from contextlib import closing, suppress
from datetime import datetime, timedelta

import asyncpg
import psycopg
import psycopg2
import pyarrow as pa
import pytest

from connectors.errors import InputError
from connectors.logs import read_logs
from connectors.platforms.postgres.log import formats
from tests.postgres.server import SUFFIXES

TAGS = r"application_name=[^\n]*|dashboard=\d+"
AWKWARD = 'select \'a,"b"\n\n\tLOG:  statement: é\r\n2020-01-01 00:00:00 UTC,\' -- ERROR:  no\nas "x"'
MODES = {
    "durations": "",
    "statements": "-c log_min_duration_statement=-1 -c log_statement=all",
    "both": "-c log_statement=all",
    "log_duration": "-c log_min_duration_statement=-1 -c log_statement=all -c log_duration=on",
    "verbose": "-c log_statement=mod -c log_error_verbosity=verbose",
}


def read(*paths):
    log = read_logs(paths, TAGS)
    assert log.dialect == "postgres"
    return pa.Table.from_batches(log.batches).to_pylist()


def send(db, *statements):
    for statement in statements:
        with suppress(psycopg.Error):
            db.execute(statement, prepare=False)


@pytest.fixture(scope="module")
def written(server, tmp_path_factory):
    with server.recording(tmp_path_factory.mktemp("log")) as folder, server.connect("ana") as db:
        send(db, "set search_path = marts", "select 1", "select 1", AWKWARD, "select 'the last one'")
    return folder


@pytest.mark.parametrize("mode", MODES)
def test_a_statement_counts_once(mode, server, tmp_path):
    async def fetch_in_parts():
        settings = dict(option.split("=") for option in MODES[mode].split() if option != "-c")
        db = await asyncpg.connect(server.address(), server_settings=settings)
        async with db.transaction():
            [row async for row in db.cursor("select generate_series(1, 9)", prefetch=2)]
        await db.prepare("select 'only prepared'")
        await db.close()

    with server.recording(tmp_path), server.connect(options=MODES[mode], application_name="portal") as db:
        for _ in range(7):  # it is prepared under a name from the sixth run on
            db.execute("select %s::text", ["secret"])
        send(db, "/* dashboard=7 */ select pg_sleep(0.02)", "select 1 / 0", "selec", AWKWARD)
        with suppress(psycopg.Error):
            db.execute("select 1 / (%s * random())::int", [0])
        db.execute("prepare twice (text) as select $1 || $1", prepare=False)
        with closing(psycopg2.connect(server.address(), options=MODES[mode])) as other:
            other.autocommit = True
            other.cursor().execute("prepare once (text) as select $1")
            other.cursor().execute("execute once (%s)", ["secret"])
        asyncio.run(fetch_in_parts())

    expected = [
        *[("select $1::text", True)] * 7,
        ("/* dashboard=7 */ select pg_sleep(0.02)", True),
        ("select 1 / 0", False),
        ("selec", False),
        (AWKWARD, True),
        ("select 1 / ($1 * random())::int", False),
        ("prepare twice (text) as select $1 || $1", True),
        *[("prepare once (text) as select $1", True)] * 2,
        ("BEGIN;", True),
        ("select generate_series(1, 9)", True),
        ("COMMIT;", True),
        *[("select 'only prepared'", True)] * (mode not in ("statements", "log_duration")),
    ]
    expected = [(text.replace("\r", ""), ran) for text, ran in expected]
    for path in (*(tmp_path / f"server.{suffix}" for suffix in SUFFIXES), tmp_path):
        rows = read(path)
        assert [(row["query_text"].replace("\r", ""), row["succeeded"]) for row in rows] == expected
        assert len({row["query_id"] for row in rows}) == len(rows)
        assert "secret" not in str(rows)
        assert not any(row["is_sampled"] for row in rows)
        slept = rows[7]
        assert (slept["user_name"], slept["database_name"]) == ("postgres", "analytics")
        assert slept["seconds"] is None if mode == "statements" else 0.02 <= slept["seconds"] < 20
        application = [] if path.suffix == ".log" else ["application_name=portal"]
        assert slept["client_tags"].split("\n") == ["dashboard=7", *application]


PATHS = [
    'set search_path to "$user", Marts',
    "SET SESSION search_path = 'a', \"b\"; -- why",
    "begin | set local search_path = c | ? | commit",
    "begin | set search_path = d | ? | rollback",
    "begin | set search_path = e | set local search_path = f | ? | end",
    "begin | set search_path = g | select 1 / 0 | commit",
    "set search_path = h; select 1 / 0",
    "set search_path = = i",
    "set local search_path = j",
    "select pg_catalog.set_config('search_path', 'k, l', false)",
    "select set_config('search_path', 'm', true)",
    "begin; set search_path = n; rollback",
    "/* first; */ set schema 'o'; select 'set search_path = p; rollback'",
    "begin | savepoint s | select 1 / 0 | rollback to s | set search_path = q | commit",
    "create function pg_temp.f() returns int set search_path = r language sql as $$ select 1; $$",
    "begin | set search_path = s | commit and chain | set search_path = t | rollback",
]
UNKNOWN_PATHS = [
    "reset search_path",
    "reset all",
    "discard all",
    "set search_path to default",
    "select set_config('search_path', lower('X'), false)",
    "do $$ begin execute 'set search_path = y'; end $$",
    "begin | savepoint s | set search_path = z | rollback to savepoint s | commit",
    'set search_path = "$user" | set role ana',
]


def test_the_search_path_is_the_one_that_the_server_used(server, tmp_path):
    truth = [None]
    with server.recording(tmp_path), server.connect() as db:
        send(db, "show search_path")
        for step in " | ".join(f"{steps} | ?" for steps in PATHS).split(" | "):
            if step == "?":
                [(path,)] = db.execute("show search_path", prepare=False)
                truth.append(re.sub('[" ]', "", path).replace("$user", "postgres"))
            else:
                send(db, step)
        for steps in UNKNOWN_PATHS:
            send(db, "set search_path = known", *steps.split(" | "), "show search_path")
            truth.append(None)
        server.run("show search_path")
    for suffix in SUFFIXES:
        rows = read(tmp_path / f"server.{suffix}")
        paths = [row["schema_name"] for row in rows if row["query_text"] == "show search_path"]
        assert paths == [*truth, None]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_rotated_overlapping_and_unfinished_files(suffix, written, tmp_path, monkeypatch):
    whole = read(written / f"server.{suffix}")
    assert [row["schema_name"] for row in whole] == [None, *["marts"] * 4]
    data = (written / f"server.{suffix}").read_bytes()
    middle = data.rindex(b"\n", 0, data.index(b"statement: select 'a")) + 1
    (tmp_path / "Mon").write_bytes(data[middle:])
    (tmp_path / "Sun.gz").write_bytes(gzip.compress(data[:middle]))
    (tmp_path / "Tue").touch()
    if suffix != "log":  # whose times are too coarse to order files by
        assert sorted(read(tmp_path), key=str) == sorted(whole, key=str)
    assert read(tmp_path / "Sun.gz", tmp_path / "Mon") == whole
    assert read(written / f"server.{suffix}", tmp_path) == whole

    for cut in (data.index(b"the last one"), data.index(b"the last one") - 40):
        (tmp_path / "open").write_bytes(data[:cut])
        assert read(tmp_path / "open") == whole[:-1]
    monkeypatch.setattr(formats, "_PIECE", 37)
    assert read(written / f"server.{suffix}") == whole


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_log_saved_on_windows(suffix, encoding, written, tmp_path):
    text = (written / f"server.{suffix}").read_text()
    (tmp_path / "saved").write_text(text, encoding, newline="\r\n")
    ids = [[row["query_id"] for row in read(path)] for path in (tmp_path, written / f"server.{suffix}")]
    assert ids[0] == ids[1]


def test_a_stderr_log_whose_tabs_an_editor_has_changed(written, tmp_path):
    text = (written / "server.log").read_text()
    (tmp_path / "a.log").write_text(re.sub(r"(?m) +$", "", text.expandtabs(4)))
    assert read(tmp_path)[3]["query_text"].split() == AWKWARD.split()


def test_two_servers_may_have_the_same_process_ids(written, tmp_path):
    (tmp_path / "replica.log").write_text(
        (written / "server.log").read_text().replace("select 1", "select 2")
    )
    texts = [row["query_text"] for row in read(written / "server.json", tmp_path)]
    assert (texts.count("select 1"), texts.count("select 2")) == (2, 2)


def test_json_and_csv_give_the_same_rows_in_every_version(written, tmp_path):
    with (written / "server.csv").open(newline="") as file:
        records = list(csv.reader(file))
    for fields in (23, 24, 26):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(record[:fields] for record in records)
        (tmp_path / "old.csv").write_bytes(text.getvalue().encode())
        assert read(tmp_path) == read(written / "server.json")


def with_prefix(written, path, prefix):
    pattern = r"(?m)^(\S+ \S+) UTC:\S*\(\d+\):(\w+)@(\w+):\[(\d+)\]:"
    path.write_bytes(re.sub(pattern, prefix, (written / "server.log").read_bytes().decode()).encode())
    return path


@pytest.mark.parametrize(
    "prefix",
    [
        r"\1.000 UTC [\4] \2@corp.example@\3 ",
        r"\1 UTC:[local]:\2@corp.example@\3:[\4]:",
        r"\1 UTC:::1(5000):\2@corp.example@\3:[\4]:",
        r"\1 UTC [\4]: [1-1] db=\3,user=\2@corp.example ",
    ],
)
def test_other_prefixes(prefix, written, tmp_path):
    rows = read(with_prefix(written, tmp_path / "a.log", prefix))
    assert [row["query_id"] for row in rows] == [row["query_id"] for row in read(written / "server.log")]
    last = rows[-1]
    assert (last["user_name"], last["database_name"]) == ("ana@corp.example", "analytics")
    assert last["schema_name"] == "marts"


@pytest.mark.parametrize("prefix", [r"\1.000 UTC [\4] ", "", r"[\4] \2@\3 "])
def test_a_prefix_that_says_too_little_is_refused(prefix, written, tmp_path):
    with pytest.raises(InputError, match=r"a\.log .*log_line_prefix = '%m:%r:%u@%d:\[%p\]:'"):
        read(with_prefix(written, tmp_path / "a.log", prefix))


def test_a_poor_prefix_is_no_fault_beside_the_same_log_as_json(written, tmp_path):
    poor = with_prefix(written, tmp_path / "a.log", r"\1.000 UTC [\4] ")
    assert read(poor, written / "server.json") == read(written / "server.json")


@pytest.mark.parametrize(
    ("zone", "name"), [("Asia/Kolkata", "IST"), ("America/Chicago", "C[SD]T"), ("Asia/Kathmandu", r"\+0545")]
)
def test_time_zones(zone, name, server, tmp_path):
    server.run(f"alter system set log_timezone = '{zone}'", "select pg_reload_conf(), pg_sleep(0.1)")
    try:
        with server.recording(tmp_path):
            [(now,)] = server.run("select now() at time zone 'utc'")
    finally:
        server.run("alter system reset log_timezone", "select pg_reload_conf(), pg_sleep(0.1)")
    written_zone = json.loads((tmp_path / "server.json").read_text().splitlines()[0])["timestamp"].split()[2]
    assert re.fullmatch(name, written_zone)
    for path in (tmp_path / "server.json", tmp_path / "server.csv", tmp_path):
        assert abs(read(path)[0]["start_time"] - now) < timedelta(seconds=5)
    if written_zone in ("IST", "CST"):
        with pytest.raises(InputError, match=f"{written_zone}.*log_timezone"):
            read(tmp_path / "server.log")
    else:
        assert abs(read(tmp_path / "server.log")[0]["start_time"] - now) < timedelta(seconds=5)


SAMPLE = "-c log_min_duration_statement=-1 -c log_min_duration_sample=0 -c log_statement_sample_rate=0.5"


@pytest.mark.parametrize(
    ("options", "is_sampled"),
    [
        ("", False),
        ("-c log_min_duration_statement=1000 -c log_statement=all", False),
        ("-c log_min_duration_statement=5", True),
        ("-c log_min_duration_statement=-1", True),
        ("-c log_min_duration_statement=-1 -c log_statement=mod -c log_duration=on", True),
        (SAMPLE, True),
    ],
)
def test_a_log_that_leaves_statements_out_is_known(options, is_sampled, server, tmp_path):
    with server.recording(tmp_path), server.connect(options=options) as db:
        send(db, "select pg_sleep(0.01)", "select 1 / 0", "select 1 into temp kept", "table kept")
        for _ in range(100):
            send(db, "begin", "select 1", "commit", "commit")
            send(db, *["begin", "commit"] * 3)  # enough that no random sample looks whole
    for suffix in SUFFIXES:
        assert {row["is_sampled"] for row in read(tmp_path / f"server.{suffix}")} == {is_sampled}


def test_one_audited_role_does_not_vouch_for_the_others(server, tmp_path):
    with server.recording(tmp_path):
        for options in (MODES["statements"], "-c log_min_duration_statement=5"):
            with server.connect(options=options) as db:
                send(db, "select 1", "select pg_sleep(0.01)")
    assert {row["is_sampled"] for row in read(tmp_path)} == {True}


def test_only_the_days_before_full_logging_are_sampled(tmp_path):
    first, slow, fast = datetime(2026, 3, 1), "2500.0", "0.2"
    days = [*[slow] * 5, fast, slow, fast]  # a quiet day with one slow query is no sign
    (tmp_path / "a.log").write_text(
        "".join(
            f"{first + timedelta(day)} UTC [{day}] ana@shop LOG:  duration: {ms} ms  statement: select 1\n"
            for day, ms in enumerate(days)
        )
    )
    assert [row["is_sampled"] for row in read(tmp_path)] == [True] * 5 + [False] * 3


def test_faults_are_named(written, tmp_path):
    path = tmp_path / "a.json"
    lines = (written / "server.json").read_bytes().splitlines(keepends=True)
    for data, message in [
        (lines[-1], "no statements.*log_min_duration_statement"),
        (lines[0] + lines[1][:50] + b"\n" + lines[2], r"a\.json.*malformed"),
        (gzip.compress(b"".join(lines))[:-20], r"a\.json.*cut short"),
    ]:
        path.write_bytes(data)
        with pytest.raises(InputError, match=message):
            read(path)


def test_an_export_that_quotes_a_log_is_no_server_log(tmp_path):
    path = tmp_path / "export.csv"
    path.write_text(
        "start_time,user_name,query_text,error\n2026-03-01 00:00:00 UTC,ana,select 1,ERROR:  no\n"
    )
    assert read_logs([path], TAGS).dialect is None
