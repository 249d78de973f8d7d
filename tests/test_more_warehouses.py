"""Exports from Databricks and Redshift, and models that a log cannot speak for."""

import csv
import json

import pytest

from tests.kit import Advice, Shop, advisor, with_users

READ = "-- weekly\nselect spare, 'a\\nb' as b from db.marts.dim_users\r\nwhere id > 0"


def write(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)
    return path


def advice(shop, *files):
    shop.write_project()
    logs = [argument for file in files for argument in ("--log", file)]
    return Advice(advisor("recommend", "--format", "json", "--dbt", shop.folder, *logs).json)


def explained(*files):
    logs = [argument for file in files for argument in ("--log", file)]
    return [json.loads(line) for line in advisor("explain", *logs).out.splitlines()]


def escaped(text):
    return text.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")


def redshift_row(sql, id=1, user="ana", time="2026-01-05 10:00:00", **more):
    return {
        **{"query_id": id, "user_id": 100, "username": f"{user:<20}", "database_name": "db"},
        **{"query_type": "SELECT", "status": "success   ", "start_time": time, "elapsed_time": 2_000_000},
        **{"query_text": sql[:4000], **more},
    }


def as_redshift(shop, **same):
    rows = [
        redshift_row(escaped(row["QUERY_TEXT"]), n, row["USER_NAME"].lower(), row["START_TIME"]) | same
        for n, row in enumerate(shop.rows)
    ]
    return write(shop.folder / "history.csv", rows)


def as_databricks(shop):
    rows = [
        {
            **{"statement_id": row["QUERY_ID"], "statement_text": row["QUERY_TEXT"]},
            **{"executed_by": row["USER_NAME"].lower(), "start_time": row["START_TIME"]},
            **{"execution_status": "FINISHED", "total_duration_ms": 900},
            "query_source": json.dumps({"dashboard_id": "01ef" if row["USER_NAME"] == "VIEWER" else None}),
        }
        for row in shop.rows
    ]
    return write(shop.folder / "history.csv", rows)


def users_on(dialect, folder):
    shop = Shop(folder, dialect)
    with_users(shop)
    return shop


def test_redshifts_escaped_line_ends_hide_no_read(tmp_path):
    shop = users_on("redshift", tmp_path)
    assert "dim_users.spare" in advice(shop, as_redshift(shop)).sure_cuts
    shop.ran(READ, days=[3])
    assert "dim_users.spare" not in advice(shop, as_redshift(shop)).cuts

    plain = [
        {
            "query_text": escaped(row["QUERY_TEXT"]),
            "start_time": row["START_TIME"],
            "user_name": row["USER_NAME"],
        }
        for row in shop.rows
    ]
    assert "dim_users.spare" not in advice(shop, write(tmp_path / "plain.csv", plain)).cuts


def test_redshifts_pieces_are_joined_before_they_are_unescaped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = escaped("select a -- " + "x" * 3987 + "\nfrom db.marts.t" + " " * 4000 + "join db.marts.u on true")
    assert text[3999:4001] == "\\n"
    pieces = [{"sequence": n, "text": text[n * 4000 : n * 4000 + 4000]} for n in (2, 0, 1, 1)]
    short = redshift_row("select 1 from db.marts.v", 2, sequence=None, text=None)
    own = redshift_row("select 2", 3, user_id=1, sequence=None, text=None)

    joined = write(tmp_path / "joined.csv", [*(redshift_row(text, **piece) for piece in pieces), short, own])
    history = write(tmp_path / "history.csv", [redshift_row(text), redshift_row(short["query_text"], 2)])
    texts = write(
        tmp_path / "texts.csv",
        [{"query_id": 1, **p} for p in pieces],
    )
    for files in ([joined], [history, texts]):
        assert [each["tables"] for each in explained(*files)] == [
            ["db.marts.t", "db.marts.u"],
            ["db.marts.v"],
        ]

    gap = write(tmp_path / "gap.csv", [redshift_row(text, **piece) for piece in pieces[:2]])
    for file in (history, gap):
        assert not explained(file)[0]["understood"]


def test_a_redshift_text_that_was_cut_short_holds_what_it_names(tmp_path):
    shop = users_on("redshift", tmp_path)
    shop.ran("select id from {dim_users} where " + "id > 0 and " * 400 + "spare", days=[3])
    assert "cut short" in advice(shop, as_redshift(shop)).held["dim_users.spare"]


def test_a_redshift_export_of_one_users_rows_is_a_doubt(tmp_path):
    shop = users_on("redshift", tmp_path)
    found = advice(shop, as_redshift(shop, username="ana"))
    assert "sys:monitor" in json.dumps(found.doubts["unseen:own-rows-only"])
    assert not found.sure_cuts


def test_databricks_classic_clusters_are_a_doubt_until_lineage_is_given(tmp_path):
    shop = users_on("databricks", tmp_path)
    shop.model("fct_scores", "select id from {dim_users}")
    shop.built("fct_scores")
    history = as_databricks(shop)
    found = advice(shop, history)
    assert "unseen:classic-clusters" in found.doubts
    assert {"fct_scores", "dim_users.spare"} <= found.cuts - found.sure_cuts

    read = {"created_by": "ana", "event_time": shop.rows[0]["START_TIME"], "direct_access": "true"}
    lineage = [
        {**read, "source_table_full_name": source, "target_table_full_name": target, "statement_id": id}
        for source, target, id in [
            ("db.marts.fct_scores", "", ""),
            ("db.marts.dim_users", "db.marts.fct_scores", ""),  # dbt's build, on a classic cluster
            ("db.marts.dim_users", "", "in-the-history"),
        ]
    ]
    found = advice(shop, history, write(tmp_path / "lineage.csv", lineage))
    assert found.sure_cuts >= {"dim_users.spare"}
    assert "fct_scores" not in found.cuts


@pytest.mark.parametrize(
    ("dialect", "sql", "is_cut"),
    [
        ("databricks", "select spare from identifier('db.marts.dim_users')", False),
        ("databricks", "select spare from identifier(:table)", False),
        ("databricks", "optimize db.marts.dim_users where id > 0 zorder by (spare)", False),
        ("databricks", "optimize db.marts.dim_users zorder by (id)", True),
        (
            "databricks",
            "Listing columns 'catalog : db, schemaPattern : marts, tablePattern : dim_users'",
            True,
        ),
        ("redshift", "alter table db.archive.users append from db.marts.dim_users", False),
    ],
)
def test_a_platforms_own_statements(dialect, sql, is_cut, tmp_path):
    shop = users_on(dialect, tmp_path)
    shop.ran(sql, days=[3])
    export = {"databricks": as_databricks, "redshift": as_redshift}[dialect]
    assert ("dim_users.spare" in advice(shop, export(shop)).cuts) == is_cut


def test_databricks_redaction_names_the_group(tmp_path):
    shop = users_on("databricks", tmp_path)
    shop.ran("<REDACTED>", by="bo")
    assert "databricks_pii_access" in json.dumps(advice(shop, as_databricks(shop)).doubts["hidden-text:bo"])


def test_a_databricks_dashboard_is_a_reader(tmp_path):
    shop = users_on("databricks", tmp_path)
    shop.ran("select spare from {dim_users}", by="viewer")
    shop.write_project()
    usage = advisor(
        "usage", "dim_users.spare", "--format", "json", "--dbt", tmp_path, "--log", as_databricks(shop)
    )
    assert "01ef" in usage.out


@pytest.mark.parametrize(
    ("name", "config", "reason"),
    [
        ("fct_lake", {"table_format": "iceberg"}, "Iceberg"),
        ("fct_lake", {"table_format": "default"}, None),
        ("fct_tmp_2024", {}, "scratch table"),
        ("fct_tmp_2", {}, None),
    ],
)
def test_a_model_that_the_log_cannot_speak_for_is_held(name, config, reason, tmp_path):
    shop = users_on("snowflake", tmp_path)
    shop.model(name, "select id from {dim_users}", config=config)
    shop.built(name)
    found = shop.advice()
    assert reason in found.held[name] if reason else name in found.sure_cuts
