import csv
import gzip
import io
import json
import os
import random
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from connectors.errors import InputError
from connectors.files.logs import read_logs
from connectors.log import LOG_SCHEMA

TAG_PATTERN = r'"user_id":\s*"?[0-9]+|Looker Query Context|requestor=[a-z_]+|job_id=(scheduled_query|sheets)'
SHARED = Path(__file__).parents[2] / "shared"
NOON = datetime(2026, 3, 14, 12, 30)
HEADER = "query_text,start_time,user_name\n"
ROW = "select 1,2026-03-14 12:30:00,ana\n"
PLAIN = [
    {"query_text": text, "start_time": "2026-03-14 12:30:00", "user_name": user}
    for text, user in [
        ("select 1", "ana"),
        ("select \"Größe\", 'a\\b;c'\n\nfrom t\t-- it’s 5 €\\", "josé"),  # noqa: RUF001
        ('"quoted" at both "ends"', None),
    ]
]


def read(*paths, **options):
    log = read_logs(paths, TAG_PATTERN, **options)
    return pa.Table.from_batches(log.batches, LOG_SCHEMA).to_pylist()


def column(rows, name):
    return [row[name] for row in rows]


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)), **dialect)
    writer.writeheader()
    writer.writerows(
        {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in r.items()} for r in rows
    )
    return text.getvalue()


def as_jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def as_parquet(rows):
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_struct_array(pa.array(rows)), sink)
    return sink.getvalue()


FORMATS = {
    "csv": as_csv,
    "tsv": lambda rows: as_csv(rows, delimiter="\t", lineterminator="\n"),
    "json": lambda rows: json.dumps(rows, indent=2),
    "jsonl": as_jsonl,
    "parquet": as_parquet,
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="log"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def assert_is_plain(rows):
    assert column(rows, "query_text") == column(PLAIN, "query_text")
    assert column(rows, "user_name") == column(PLAIN, "user_name")
    assert column(rows, "start_time") == [NOON] * 3


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_rows(save, kind, zipped):
    path = save(FORMATS[kind]([{key.upper(): value for key, value in row.items()} for row in PLAIN]))
    if zipped:
        save(gzip.compress(path.read_bytes()))
    assert read_logs([path], TAG_PATTERN).dialect is None
    assert_is_plain(read(path))


SAVED = {
    "bom": as_csv(PLAIN).encode("utf-8-sig"),
    "json with a bom": as_jsonl(PLAIN).encode("utf-8-sig"),
    "utf-16": as_csv(PLAIN, delimiter="\t").encode("utf-16"),
    "gzipped utf-16 json": gzip.compress(as_jsonl(PLAIN).encode("utf-16")),
    "windows-1252": as_csv(PLAIN, delimiter=";").encode("cp1252"),
    "all quoted": as_csv(PLAIN, quoting=csv.QUOTE_ALL),
    "title": 'sep=;\r\n"Queries, March"\r\n\r\n' + as_csv(PLAIN, delimiter=";"),
    "title of several lines": '"Queries\nof\nMarch"\n"unclosed\n' + as_csv(PLAIN),
    "blank rows": as_csv(PLAIN).replace("\r\n", "\r\n\r\n,,\r\n"),
    "rows of spaces": as_csv(PLAIN).replace("\r\n", "\r\n  \r\n"),
    "mixed line endings": as_csv(PLAIN).replace("\r\n", "\n", 2),
    "concatenated": as_csv(PLAIN[:1]) + as_csv(PLAIN[1:]),
    "spaced header": as_csv(PLAIN).replace("query_text", " Query Text "),
    "other columns": as_csv([{**row, "labels": "x", "state": "CA", "creation_time": 1} for row in PLAIN]),
    "backslash null": as_csv(PLAIN).replace(",\r\n", ",\\N\r\n"),
}


@pytest.mark.parametrize("how", SAVED)
def test_files_as_people_save_them(save, how):
    assert_is_plain(read(save(SAVED[how])))


def test_what_comes_late_in_a_file_is_read_like_the_rest(save):
    late = 'select "é",\n1'
    rows = [PLAIN[0]] * 60_000 + [{**PLAIN[0], "query_text": late, "role_name": "LATE"}]
    for content in as_csv(rows).encode("cp1252"), as_jsonl(rows):
        *early, last = read(save(content))
        assert (len(early), last["query_text"], last["role_name"]) == (60_000, late, "LATE")


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_any_text_survives(save, kind, encoding):
    rng = random.Random(1)
    pieces = [*"\"',;|\t\n\\ aé€¶ß", "\r\n", "\\N", "query_text", *("Σ日😀" if encoding != "cp1252" else "")]
    texts = ["x" + "".join(rng.choices(pieces, k=rng.randrange(40))) for _ in range(500)]
    content = FORMATS[kind]([{**PLAIN[0], "query_text": text} for text in texts]).encode(encoding)
    assert column(read(save(content)), "query_text") == texts


def test_a_stray_byte_does_not_turn_utf_8_into_windows_1252(save):
    content = as_csv([{**PLAIN[0], "query_text": "select größe from t where a = '?'"}]).encode()
    with pytest.raises(InputError, match="mixes text encodings"):
        read(save(content.replace(b"?", b"\xc5")))


def test_a_folder_that_may_not_be_opened_is_not_passed_over():
    with tempfile.TemporaryDirectory() as name:
        folder, user = Path(name), os.geteuid()
        folder.chmod(0o755)
        (folder / "open.csv").write_text(as_csv(PLAIN))
        assert_is_plain(read(folder))
        (folder / "closed").mkdir(0o000)
        os.seteuid(user or 65534)  # nothing is closed to root
        try:
            with pytest.raises(InputError, match="closed: Permission denied"):
                read(folder)
        finally:
            os.seteuid(user)


@pytest.mark.parametrize("kind", FORMATS)
def test_sql_of_several_megabytes(save, kind):
    text = "select 'é',\n" * 500_000
    assert column(read(save(FORMATS[kind]([{**PLAIN[0], "query_text": text}]))), "query_text") == [text]


def test_lines_of_sql_that_look_like_rows_stay_in_their_query(save):
    rng = random.Random(2)
    pieces = ["\nselect 1,2026-01-01,ana", '\n"a",2026-01-01,"b"', ",", "\n", '"']
    texts = ["x" + "".join(rng.choices(pieces, [50, 3, 1, 1, 1], k=rng.randrange(3000))) for _ in range(1200)]
    content = as_csv([{**PLAIN[0], "query_text": text} for text in texts], lineterminator="\n")
    assert column(read(save(content)), "query_text") == texts


@pytest.mark.parametrize("scripts", [False, True])
def test_a_large_file_streams_in_order(tmp_path, scripts):
    ids = [str(number) for number in range(150_000)]
    jobs = {"job_id": ids, "query": ids, "user_email": ids, "creation_time": [NOON] * len(ids)}
    jobs["parent_job_id"] = [str(n - 1) if scripts and n % 3 == 1 else None for n in range(len(ids))]
    pq.write_table(pa.table(jobs), tmp_path / "log", row_group_size=10_000)
    batches = list(read_logs([tmp_path / "log"], TAG_PATTERN).batches)
    log = pa.Table.from_batches(batches)
    assert max(map(len, batches)) <= 16_384
    assert log["query_id"].to_pylist() == ids
    assert log["queries"].to_pylist() == [int(not scripts or n % 3 > 0) for n in range(len(ids))]


def at_times(times):
    return as_csv([{**PLAIN[0], "start_time": time} for time in times])


def test_each_tools_spelling_of_a_time(save):
    epoch = int(NOON.replace(tzinfo=UTC).timestamp())
    times = [
        *("2026-03-14T04:30:00.000-08:00", "2026-03-14 04:30:00.000 -0800", "2026-03-14 18:00:00 +05:30"),
        *("2026-03-14 12:30:00.000 Z", "2026-03-14T12:30:00Z", "2026-03-14 12:30:00.000000 UTC"),
        *("2026-03-14 08:30:00 America/New_York", "2026-03-14 12:30", "2026-03-14 13:30:00+01"),
        *("2026/03/14 12:30:00", "14.03.2026 13:30:00 +01:00", "14.03.26 12:30", "3/14/2026 12:30:00 PM"),
        *("3/14/26 12:30", "Mar 14, 2026, 12:30 PM", "14-Mar-2026 12:30:00.000", "2026-03-14 12:30:00 PM"),
        *(epoch, epoch * 10**3, epoch * 10**6, epoch * 10**9, f"{epoch:.8E}", "46095.5208333333"),
    ]
    assert dict(zip(times, column(read(save(at_times(times))), "start_time"), strict=True)) == dict.fromkeys(
        times, NOON
    )


@pytest.mark.parametrize("kind", [pa.timestamp("ns"), pa.timestamp("ms", "America/Los_Angeles")])
def test_parquet_times_are_utc(tmp_path, kind):
    times = pa.array([NOON.replace(tzinfo=UTC)], kind)
    pq.write_table(pa.table({"query_text": ["x"], "start_time": times, "user_name": ["a"]}), tmp_path / "log")
    assert column(read(tmp_path / "log"), "start_time") == [NOON]


@pytest.mark.parametrize(("other", "first"), [("13/02/2026", (2, 1)), ("02/13/2026", (1, 2))])
def test_another_date_settles_the_order_of_day_and_month(save, other, first):
    assert read(save(at_times(["01/02/2026"] * 200 + [other])))[0]["start_time"] == datetime(2026, *first)


@pytest.mark.parametrize("kind", FORMATS)
def test_snowflake_layout(save, kind):
    accessed = [
        {"objectDomain": "View", "objectName": 'DB.S."My view"', "columns": [{"columnName": "ID"}]},
        {"objectDomain": "TABLE", "objectName": "DB.S.WIDE", "columns": [{"columnName": "TRUNCATED"}]},
        {"objectDomain": "Function", "objectName": "DB.S.F"},
        {"objectDomain": "Table", "objectName": "TRUNCATED"},
    ]
    query = {
        **PLAIN[0],
        "query_id": "q1",
        "query_text": 'select \'"user_id":1\'\n-- Looker Query Context \'{"user_id":42,"slug":"9f"}\'',
        "database_name": "DB",
        "schema_name": "S",
        "role_name": "BI",
        "user_type": "SERVICE",
        "query_tag": '{"user_id": 7}',
        "execution_status": "success",
        "warehouse_size": "X-Large",
        "execution_time": "1,800,000",
        "total_elapsed_time": 1_801_000,
        "direct_objects_accessed": accessed,
        "base_objects_accessed": [{"objectDomain": "Table", "objectName": "DB.S.T"}],
    }
    failed = {**query, "execution_status": "FAIL", "credits_attributed_compute": "0,25", "query_text": None}
    path = save(FORMATS[kind]([query, failed]))
    first, second = read(path)
    assert read_logs([path], TAG_PATTERN).dialect == "snowflake"
    assert first == {
        **{name: query.get(name) for name in LOG_SCHEMA.names},
        "start_time": NOON,
        "client_tags": 'Looker Query Context\n"user_id":42\n"user_id": 7',
        "succeeded": True,
        "queries": 1,
        "seconds": 1801,
        "is_running": False,
        "file_number": 0,
        "cost": 8,
        "cost_unit": "credit",
        "cost_is_estimate": True,
        "access_history": [
            {"table": "db.s.my view", "column": "id"},
            {"table": "db.s.t", "column": None},
            {"table": "db.s.wide", "column": None},
        ],
    }
    assert (second["succeeded"], second["query_text"]) == (False, "")
    assert (second["cost"], second["cost_is_estimate"]) == (0.25, False)


def table(dataset):
    return {"project_id": "p", "dataset_id": dataset, "table_id": "T"}


def job(job_id, **fields):
    return {
        "job_id": job_id,
        "project_id": "p",
        "query": "select 1",
        "user_email": "ana@example.com",
        "creation_time": f"{NOON} UTC",
        "start_time": f"{NOON + timedelta(seconds=1)} UTC",
        "end_time": f"{NOON + timedelta(seconds=3)} UTC",
        "state": "DONE",
        "statement_type": "SELECT",
        "total_bytes_billed": str(2**39),
        "total_slot_ms": "25200000",
        **fields,
    }


@pytest.mark.parametrize("kind", FORMATS)
def test_bigquery_layout(save, kind):
    jobs = [
        job("a", labels=[{"key": "requestor", "value": "looker_studio"}], destination_table=table("_anon")),
        job(
            "scheduled_query_1",
            destination_table=table("out") | {"table_id": "t$20260314"},
            reservation_id="p:US.r",
        ),
        job(
            "extract", job_type="EXTRACT", query=None, statement_type=None, referenced_tables=[table("marts")]
        ),
        job("failed", error_result={"reason": "invalidQuery"}),
        job("running", state="RUNNING"),
    ]
    path = save(FORMATS[kind](jobs))
    rows = read(path)
    assert read_logs([path], TAG_PATTERN).dialect == "bigquery"
    assert {(r["start_time"], r["database_name"], r["user_name"], r["seconds"]) for r in rows} == {
        (NOON, "p", "ana@example.com", 2)
    }
    assert column(rows, "client_tags") == ["requestor=looker_studio", "job_id=scheduled_query", "", "", ""]
    assert column(rows, "destination") == [None, "p.out.t", None, None, None]
    assert column(rows, "succeeded") == [True, True, True, False, False]
    assert [(row["cost"], row["cost_unit"]) for row in rows[:2]] == [(0.5, "tib_billed"), (7, "slot_hour")]
    assert column(rows, "is_running") == [False, False, False, False, True]
    assert column(rows, "job_type") == [None, None, "extract", None, None]
    assert (rows[2]["query_text"], rows[2]["access_history"]) == (
        "",
        [{"table": "p.marts.t", "column": None}],
    )


def test_without_job_types_a_job_with_no_sql_is_taken_to_read(save):
    blank = {"query": None, "statement_type": None}
    jobs = [
        job("out", **blank),
        job("across", **blank, destination_table=table("marts")),
        job("hidden", **blank, destination_table=table("_anon")),
        job("hidden too", query=None),
        job("plain"),
    ]
    assert column(read(save(as_jsonl(jobs))), "job_type") == ["extract", "copy", None, None, None]


@pytest.mark.parametrize("labels", [{"requestor": "x"}, {"labels": [{"key": "requestor", "value": "x"}]}])
def test_bigquery_json_text(save, labels):
    [row] = read(save(as_csv([job("a", labels=labels, error_result="null", destination_table="null")])))
    assert (row["client_tags"], row["succeeded"], row["destination"]) == ("requestor=x", True, None)


def test_a_script_counts_once_and_its_children_take_its_tags(save):
    script = {"statement_type": "SCRIPT", "query": '/* "user_id": 5 */ select 1; select 2'}
    parents = save(as_jsonl([job("parent", **script), job("alone", **script)]), "a")
    rows = read(parents, save(as_jsonl([job("child", parent_job_id="parent")]), "b"))
    assert column(rows, "queries") == [0, 1, 1]
    assert column(rows, "cost") == [None, 0.5, 0.5]
    assert column(rows, "seconds") == [None, 2, 2]
    assert column(rows, "client_tags") == ['"user_id": 5'] * 3
    assert rows[0]["query_text"] == script["query"]


def test_files_folders_and_globs(save, tmp_path):
    for name in "logs/b.csv", "logs/a[1]'s*.csv", "logs/a1's.csv":
        save(as_csv([{**PLAIN[0], "query_id": name[5:]}]), name)
    save("junk", "logs/.DS_Store")
    everything = ["a1's.csv", "a[1]'s*.csv", "b.csv"]
    assert column(read(tmp_path / "logs", tmp_path / "logs/b.csv"), "query_id") == everything
    assert column(read(tmp_path / "*/*.csv"), "query_id") == everything
    assert column(read(tmp_path / "logs/a[1]'s*.csv"), "query_id") == ["a[1]'s*.csv"]
    with pytest.raises(InputError, match="no log file at"):
        read(tmp_path / "logs", tmp_path / "*.json")


def test_warehouses_cannot_be_mixed(save):
    snowflake = save(as_csv([{**PLAIN[0], "warehouse_name": "W"}]), "a")
    with pytest.raises(InputError, match="one warehouse at a time"):
        read_logs([snowflake, save(as_csv([job("a")]), "b")], TAG_PATTERN)


def test_converted_copies_are_removed(save, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    read(save(SAVED["utf-16"]))
    with pytest.raises(InputError):
        read(save((HEADER + "a,b,c").encode("utf-16")))
    assert [path.name for path in tmp_path.iterdir()] == ["log"]


def test_text_alone_is_enough_to_explain(save):
    assert column(read(save('query_text\n"select 1,\n2"\n'), text_only=True), "query_text") == [
        "select 1,\n2"
    ]


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared corpus")
def test_the_corpus_loads():
    paths = list(SHARED.rglob("cases.jsonl"))
    assert paths
    for path in paths:
        cases = [json.loads(line) for line in path.read_bytes().splitlines()]
        assert column(read(path, text_only=True), "query_text") == column(cases, "query_text")


MANY = HEADER + ROW * 50_000
BAD = {
    "empty": ("", "is empty"),
    "empty array": ("[ ]\n", "is empty"),
    "header alone": (HEADER, "holds no queries"),
    "no text at all": (HEADER + ",2026-03-14,ana\n", "holds no queries"),
    "huge object": (as_jsonl([{**PLAIN[0], "query_text": "SECRET" * 12_000_000}]), "over 16 MB"),
    "no header": ("select SECRET,2026-03-14,ana\n", "no header row"),
    "no time": ("query_text,user_name\nSECRET,ana\n", "start_time"),
    "no user": (as_parquet([{"query_text": "SECRET", "start_time": NOON}]), "user_name"),
    "two texts": ("query_text," + HEADER + "a," + ROW, "two query_text columns"),
    "other json": ('{"nodes": "SECRET"}', "query_text"),
    "workbook": (b"PK\x03\x04" + random.Random(1).randbytes(999), "CSV, TSV"),
    "extra field": (MANY + "select 1, SECRET,2026-03-14,ana\n" + ROW, "Row 50,002 of .* more or fewer"),
    "short row": (MANY + "SECRET unterminated quote\n", "more or fewer"),
    "open quote": (MANY + '"select SECRET,2026-03-14,ana\n' + ROW, "never closed"),
    "cut inside quotes": (as_csv(PLAIN[:1]) + '"select\nSECRET', "never closed"),
    "mixed encodings": (f"{HEADER}é{ROW * 90_000}".encode() + b"SECRET\xe9,2026-03-14,a\n", "UTF-8"),
    "huge row": (HEADER + "SECRET" * 7_000_000 + ROW, "over 16 MB"),
    "cut gzip": (gzip.compress(f"{HEADER}é{ROW * 90_000}".encode())[:-99], "cut short"),
    "cut parquet": (as_parquet(PLAIN)[:-9], "cut short"),
    "cut json lines": (as_jsonl(PLAIN * 2000) + '{"query_text": "SECRET', "JSON is malformed"),
    "cut json array": (json.dumps(PLAIN)[:-1] + ",\n", "cut short"),
    "not an object": (as_jsonl(PLAIN) + '"SECRET"\n', "JSON is malformed"),
    "stray object": (as_jsonl([*PLAIN, {"sql": "SECRET"}]), "query 4 is empty"),
    "bad time": (MANY + "SECRET,yesterday,ana\n", "query 50,001 is 'yesterday'"),
    "sql for a time": (HEADER + "2026-03-14,select SECRET,ana\n", "is not a time"),
    "day or month": (at_times(["01/02/2026 10:00"]), "'01/02/2026 10:00', which is ambiguous"),
    "both orders": (at_times(["13/02/2026", "02/13/2026"]), "ambiguous"),
    "two-digit parts": (at_times(["01-02-26 10:00"]), "ambiguous"),
    "abbreviated zone": (at_times(["2026-06-01 10:00:00 BST"]), "known zone"),
    "minutes alone": (at_times(["30:00.0"]), "'30:00.0'"),
    "bad number": (as_csv([job("a", total_bytes_billed="SECRET")]), "total_bytes_billed .* number"),
    "bad nested value": (as_csv([job("a", referenced_tables='[{"SECRET')]), "referenced_tables .* JSON"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_file_is_named_with_its_cause_and_none_of_its_values(save, fault):
    content, cause = BAD[fault]
    path = save(content)
    with pytest.raises(InputError) as caught:
        list(read_logs([path], TAG_PATTERN).batches)
    assert str(path) in str(caught.value)
    assert caught.match(cause)
    assert "SECRET" not in str(caught.value)
