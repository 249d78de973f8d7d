"""An invented catalog, and `advisor explain` over it."""

import csv
import json

from tests.kit import advisor

TABLES = {
    "shop.main.orders": "order_id,cust_id,total,status,placed,items",
    "shop.main.customers": "cust_id,name,city,boss_id,profile",
    "shop.main.refunds": "order_id,amount,reason",
    "shop.main.sales": "region,q1,q2",
    "shop.main.odd": "Unit Price,select,date,value,year,key",
    "shop.old.orders": "order_id,total,note",
    "shop.web.hits_2025": "cust_id,url",
    "shop.web.hits_2026": "cust_id,url,agent",
    "data-lake.raw.taps": "cust_id,screen",
    "lake.public.clicks": "cust_id,url",
}
TYPES = {
    "items": "ARRAY<STRUCT<sku STRING, total NUMERIC, parts ARRAY<STRUCT<status STRING>>>>",
    "profile": "STRUCT<city STRING, age INT64, tags ARRAY<STRING>>",
}


def explain(folder, texts, dialect, tables=TABLES):
    """What each text reads, when run in `shop.main`."""
    log, catalog = folder / "log.jsonl", folder / "catalog.csv"
    session = {"database_name": "shop", "schema_name": "main"}
    log.write_text("".join(json.dumps({"query_text": text, **session}) + "\n" for text in texts))
    with catalog.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["table_catalog", "table_schema", "table_name", "column_name", "data_type"])
        for table, columns in tables.items():
            writer.writerows([*table.split("."), c, TYPES.get(c, "")] for c in columns.split(","))
    return explain_log(log, dialect, *(("--catalog", catalog) if tables else ()))


def explain_log(log, dialect, *options):
    result = advisor("explain", "--log", log, "--dialect", dialect, *options)
    assert result.status == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]
