"""Each warehouse's own views, as its documentation lays them out, filled from one synthetic log."""

import json
from datetime import UTC, datetime, time, timedelta
from itertools import count

import pyarrow as pa

from connectors.duck import connect

TODAY = datetime.now(UTC).date()
# Coarser than either warehouse's hash: it ignores comments and every literal, LIMIT's too.
HASH = r"md5(regexp_replace(lower(query_text), '\s|--[^\n]*|(?s:/\*.*?\*/)|''[^'']*''|\b\d+', '', 'g'))"
# Snowflake documents only that a query's comparisons lose their literals, so other statements keep theirs.
SNOWFLAKE_HASH = f"if(regexp_matches(query_text, '(?i)\\bselect\\b'), {HASH}, md5(query_text))"
TABLE = "struct(project_id varchar, dataset_id varchar, table_id varchar)"

_ids = count()
_db = connect()  # one for all, since opening it takes longer than most statements


def ago(days, hour=0):
    return datetime.combine(TODAY - timedelta(days), time(hour), UTC)


def query(text, days_ago=10, user="ANA", **more):
    return {"query_text": text, "start_time": ago(days_ago), "user_name": user, **more}


def audit_entry(table, reason="CREATE_READ_SESSION", days_ago=1, job_project=None, user="spark", **read):
    """A read of `analytics.DATASET.TABLE`, as Cloud Logging's API gives it."""
    dataset, name = table.split(".")
    if job_project:
        read["jobName"] = f"projects/{job_project}/jobs/j1"
    return {
        "insertId": f"i{next(_ids)}",
        "timestamp": ago(days_ago, 2).strftime("%Y-%m-%dT%H:%M:%S.123456789Z"),
        "resource": {"type": "bigquery_dataset", "labels": {"dataset_id": dataset}},
        "protoPayload": {
            "serviceName": "bigquery.googleapis.com",
            "resourceName": f"projects/analytics/datasets/{dataset}/tables/{name}",
            "authenticationInfo": {"principalEmail": f"{user}@analytics.iam.gserviceaccount.com"},
            "metadata": {"tableDataRead": {"reason": reason, **read}},
        },
    }


def view(columns, rows=()):
    """A table with these SQL column definitions, from dicts or an Arrow table that lack any of them."""
    db = _db.cursor()
    db.execute(f"set timezone = 'UTC'; create temp table result ({columns})")
    if len(rows):
        if isinstance(rows, list):
            rows = pa.table(
                {name: [row.get(name) for row in rows] for name in {n for row in rows for n in row}}
            )
        db.register("given", rows)
        db.execute("insert into result by name from given")
    return db.table("result").to_arrow_table()


def select(sql, **tables):
    db = _db.cursor().execute("set timezone = 'UTC'")
    for name, table in tables.items():
        db.register(name, table)
    return db.sql(sql).to_arrow_table()


def varchars(names):
    return ", ".join(f'"{name}" varchar' for name in names.split())


def _log(rows):
    texts = """query_id query_text database_name schema_name user_name user_type role_name query_tag
        execution_status warehouse_size accessed parent_job_id job_type statement_type reservation_id
        query_type"""
    return select(
        """select * replace (
            coalesce(query_id, 'q' || lpad((row_number() over ())::varchar, 9, '0')) as query_id,
            coalesce(execution_status, 'SUCCESS') as execution_status,
            coalesce(database_name, 'ANALYTICS') as database_name,
            coalesce(total_elapsed_time, 1000) as total_elapsed_time)
        from log""",
        log=view(
            f"""{varchars(texts)}, start_time timestamptz, total_elapsed_time bigint, execution_time bigint,
            credits double, cache_hit boolean, labels struct(key varchar, value varchar)[],
            referenced_tables {TABLE}[], destination_table {TABLE}""",
            rows,
        ),
    )


def _catalog(project, spell):
    entries = json.loads((project / "target/catalog.json").read_text()) if project else {}
    tables, columns = [], []
    for entry in (*entries.get("nodes", {}).values(), *entries.get("sources", {}).values()):
        about = entry["metadata"]
        parts = (spell(about[part]) for part in ("database", "schema", "name"))
        name = dict(zip(("table_catalog", "table_schema", "table_name"), parts, strict=True))
        tables.append({**name, "table_type": about["type"]})
        columns += [
            {**name, "column_name": spell(c["name"]), "ordinal_position": c["index"], "data_type": c["type"]}
            for c in entry["columns"].values()
        ]
    return tables, columns


NAME = varchars("table_catalog table_schema table_name")
COLUMNS = f"{NAME}, column_name varchar, ordinal_position int, data_type varchar"


def routine(kind):
    own = (f"{kind}_{part}" for part in ("catalog", "schema", "name", "language", "definition"))
    return varchars(f"{' '.join(own)} argument_signature data_type deleted")


def snowflake_views(rows, project=None, **more):
    log = _log(rows)
    tables, columns = _catalog(project, str.upper)
    warehouses = [{"name": "SMALL", "size": "Small", "is_current": "Y"}]
    given = {"tables": tables, "columns": columns, "shown_warehouses": warehouses}
    layouts = {
        "tables": f"""{NAME}, table_type varchar, {varchars("is_dynamic is_iceberg is_hybrid")},
            bytes bigint, deleted timestamptz,
            created timestamptz default '2020-01-01'""",
        "columns": f"{COLUMNS}, deleted timestamptz",
        "views": f"{NAME}, view_definition varchar, deleted timestamptz",
        "object_dependencies": varchars(
            """referenced_database referenced_schema referenced_object_name referencing_database
            referencing_schema referencing_object_name referencing_object_domain"""
        ),
        "grants_to_shares": varchars(
            "privilege granted_on object_database object_schema object_name share_name"
        )
        + ", deleted_on timestamptz",
        "grants_to_roles": varchars("privilege table_catalog table_schema name granted_to grantee_name")
        + ", deleted_on timestamptz",
        "shown_dynamic_tables": varchars("database_name schema_name name text"),
        "functions": routine("function"),
        "procedures": routine("procedure"),
        "tasks": varchars("task_database task_schema task_name definition deleted"),
        **{
            f"{kind}_policies": varchars("policy_catalog policy_schema policy_name policy_body deleted")
            for kind in ("masking", "row_access", "projection", "aggregation")
        },
        "shown_warehouses": varchars("name size is_current"),
        "shown_alerts": varchars("database_name schema_name name condition action"),
        "shown_streams": varchars("database_name schema_name name table_name"),
        "streams": varchars("stream_catalog stream_schema stream_name table_name deleted"),
    }
    return {
        "query_history": select(
            f"""select query_id, query_text, start_time, database_name, schema_name, user_name, user_type,
                role_name, coalesce(query_tag, '') as query_tag, execution_status, total_elapsed_time,
                execution_time, warehouse_size, coalesce(query_type, 'SELECT') as query_type,
                if(execution_status = 'SUCCESS', {SNOWFLAKE_HASH}, null) as query_parameterized_hash
            from log""",
            log=log,
        ),
        "query_attribution_history": select(
            "select query_id, start_time, credits as credits_attributed_compute from log where credits > 0",
            log=log,
        ),
        "access_history": select(
            """select query_id, start_time as query_start_time, accessed as direct_objects_accessed,
                '[]' as base_objects_accessed
            from log where accessed is not null""",
            log=log,
        ),
        **{name: view(layout, given.get(name, []) + more.get(name, [])) for name, layout in layouts.items()},
    }


def bigquery_views(rows, project=None, **more):
    tables, columns = _catalog(project, str.lower)
    given = {"tables": tables, "columns": columns}
    layouts = {
        "tables": f"{NAME}, table_type varchar, ddl varchar, creation_time timestamptz default '2020-01-01'",
        "columns": f"{COLUMNS}, is_hidden varchar default 'NO'",
        "table_storage": f"{NAME}, total_logical_bytes bigint, deleted boolean default false",
        "routines": varchars("routine_catalog routine_schema routine_name ddl"),
        "schemata_links": varchars("catalog_name schema_name"),
    }
    jobs = select(
        f"""select query_id as job_id, parent_job_id, lower(database_name) as project_id,
            lower(user_name) || '@example.com' as user_email, null::varchar as principal_subject,
            start_time as creation_time, start_time,
            start_time + to_milliseconds(total_elapsed_time) as end_time,
            coalesce(job_type, 'QUERY') as job_type, query_text as query, 'DONE' as state,
            if(job_type is null, coalesce(statement_type, 'SELECT'), null) as statement_type,
            if(execution_status = 'SUCCESS', null, {{'reason': 'invalidQuery'}}) as error_result,
            if(job_type is null, total_elapsed_time * 1048576, null) as total_bytes_billed,
            total_elapsed_time * 10 as total_slot_ms,
            reservation_id, coalesce(labels, []) as labels,
            coalesce(referenced_tables, []) as referenced_tables, destination_table,
            {{'query_hashes': {{'normalized_literals':
                if(cache_hit or execution_status <> 'SUCCESS', null, {HASH})}}}} as query_info
        from log""",
        log=_log(rows),
    )
    return {
        "jobs": jobs,
        **{name: view(layout, given.get(name, []) + more.get(name, [])) for name, layout in layouts.items()},
    }
