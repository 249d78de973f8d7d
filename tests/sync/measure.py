"""Rows and bytes that a sync fetches, against a plain pull: `python -m tests.sync.measure [QUERIES]`."""

import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import pyarrow.parquet as pq

import tests.conftest  # noqa: F401  (keeps the client on loopback)
from connectors.platforms.grouping import GroupedLog
from connectors.platforms.log_source import Patterns
from connectors.platforms.snowflake import source as snowflake
from connectors.platforms.snowflake.session import Session
from connectors.platforms.snowflake.sign_in import arguments_from_dbt
from tests.sync.doubles import SnowflakeDouble
from tests.sync.seeds import TODAY, ago, select, snowflake_views
from usage_advisor.config import Config
from usage_advisor.demo import write_demo
from usage_advisor.history.actors import tag_pattern
from usage_advisor.history.fingerprint import VERBATIM

SHAPES, DAYS, VIEWERS = 20_000, 90, 5


def generated_log(queries):
    """Zipf-distributed shapes of 1 KB, each with a few viewers behind Metabase. No two texts are equal."""
    return select(f"""
        select 'select '
                || array_to_string(['column_' || (shape + n) || ' as measure_' || n for n in range(32)], ', ')
                || ' from marts.fct_' || shape % 500 || ' where account_id in ('
                || array_to_string(range(i, i + 1 + i % 9), ', ') || ')' || chr(10)
                || '-- {{"client":"Metabase","userId":' || (shape + hash(i, 1) % {VIEWERS}) % 200
                || ',"dashboardId":' || shape % 300
                || ',"queryHash":"' || md5(i::varchar) || '"}}' as query_text,
            timestamptz '{ago(DAYS)}' + to_seconds(hash(i, 2) % ({DAYS} * 86400)) as start_time,
            format('01de0000-0000-0000-0000-{{:012x}}', i) as query_id, 'METABASE' as user_name,
            'BI' as role_name, 'SERVICE' as user_type, 'MARTS' as schema_name, 'Small' as warehouse_size,
            500 as execution_time
        from (select i, floor(pow({SHAPES}, hash(i) / 2 ** 64))::int as shape from range({queries}) t(i))""")


def measure(name, log, folder):
    double, views = SnowflakeDouble(folder), snowflake_views(log)
    plain = views["query_history"].drop_columns("query_parameterized_hash")
    print(f"{name}, plain pull: {len(plain):,} rows, {plain.nbytes / 1e6:,.1f} MB")
    double.load(views)
    double.control(page_rows=50_000)
    session = Session(arguments_from_dbt(double.target), 900)
    warehouse = snowflake.Snowflake(session, Patterns(tag_pattern(Config()), VERBATIM), GroupedLog(folder))
    groups = counted = 0
    for back in range(1, 150, 30):
        for batch in warehouse.log(TODAY - timedelta(back + 29), TODAY - timedelta(back)).batches:
            groups, counted = groups + len(batch), counted + sum(batch["queries"].to_pylist())
    assert (counted, warehouse.notices) == (len(log), [])
    sent = double.control()
    print(f"{name}, sync: {groups:,} groups, {sent['rows'] - groups:,} texts, {sent['bytes'] / 1e6:,.1f} MB")
    session.close()
    double.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure("demo", pq.read_table(write_demo(Path(scratch, "demo")).log), Path(scratch))
        measure("generated", generated_log(int(sys.argv[1]) if sys.argv[1:] else 1_000_000), Path(scratch))
