"""Entries of the audit log, as Cloud Logging's API, a sink or Log Analytics lays them out.

A read that is no job becomes the query that would do the same. A job's read is only a trace of it.
"""

from connectors.platforms.layout import Layout

DIRECT_REASONS = ("CREATE_READ_SESSION", "TABLEDATA_LIST_REQUEST")

_PAYLOADS = ("protopayload", "protopayload_auditlog", "proto_payload")
_ROWS = r"""(
    select *, read ->> 'reason' as reason,
        replace(concat_ws('.', place.project, place.dataset, place.name), '`', '') as read_table
    from (
        select *,
            try(coalesce(entry ->> 'metadata', entry ->> 'metadataJson')::json) -> 'tableDataRead' as read,
            regexp_extract(coalesce(entry ->> 'resourceName', entry ->> 'resource_name'),
                'projects/([^/]+)/datasets/([^/]+)/tables/([^/$@]+)', ['project', 'dataset', 'name']) as place
        from (
            select *, coalesce(as_json(protopayload, 'protoPayload'),
                as_json(protopayload_auditlog, 'protopayload_auditlog'),
                as_json(proto_payload, 'proto_payload') ->> 'audit_log') as entry
            from {rows})))"""

# A list that is missing or cut short stands for every column. Of `address.city`, the column is `address`.
_FIELDS = """case when (read ->> 'fieldsTruncated') is distinct from 'true' then list_aggr(
    list_sort(list_distinct(
        ['`' || replace(split_part(field, '.', 1), '`', '') || '`' for field in read ->> '$.fields[*]'])),
    'string_agg', ', ') end"""
_IS_TRACE = "reason = 'JOB'"
_USER = """coalesce(
    entry ->> '$.authenticationInfo.principalEmail', entry ->> '$.authentication_info.principal_email',
    entry ->> '$.authenticationInfo.principalSubject', entry ->> '$.authentication_info.principal_subject')"""

AUDIT_LAYOUT = Layout(
    recognises=lambda columns: not columns.isdisjoint(_PAYLOADS),
    own_columns=(*_PAYLOADS, "insertid", "insert_id"),
    text_columns=_PAYLOADS,
    user_columns=_PAYLOADS,
    time_columns=("timestamp",),
    # A dataset named _... holds the results of queries, which clients download in the same way.
    rows=f"""(from {_ROWS}
        where reason in {(*DIRECT_REASONS, "JOB")}
            and place.name <> '' and not starts_with(place.dataset, '_'))""",
    own_values={
        "query_id": "coalesce(as_text(insertid), as_text(insert_id))",
        "id_scope": "read_table",
        "job_type": f"if({_IS_TRACE}, 'trace', 'read')",
        "queries": f"if({_IS_TRACE}, 0, 1)",
        "query_text": f"""if({_IS_TRACE}, '',
            'select ' || coalesce({_FIELDS}, '*') || ' from `' || read_table
            || '` -- read without a query')""",
        "database_name": f"""if({_IS_TRACE},
            nullif(regexp_extract(read ->> 'jobName', 'projects/([^/]+)/', 1), ''), place.project)""",
        "user_name": _USER,
        "access_history": f"if({_IS_TRACE}, [{{'table': lower(read_table), 'column': null::varchar}}], null)",
    },
    tags=(),
)
