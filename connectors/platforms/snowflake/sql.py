"""Every statement that is sent to Snowflake. Parameters are bound as `%(name)s`."""

from collections.abc import Iterable

from connectors.client_tags import LEADING_COMMENTS, TRAILING_COMMENTS
from connectors.platforms import chores, grouping
from connectors.platforms.snowflake.layout import PARENT_TYPES, REFRESH
from connectors.platforms.snowflake.sizes import estimated_credits_sql

# Each view that is read, with the database role in SNOWFLAKE that opens it.
ROLES = {
    "query_history": "GOVERNANCE_VIEWER",
    "query_attribution_history": "GOVERNANCE_VIEWER",
    "access_history": "GOVERNANCE_VIEWER",
    "tables": "OBJECT_VIEWER",
    "columns": "OBJECT_VIEWER",
    "views": "OBJECT_VIEWER",
    "functions": "OBJECT_VIEWER",
    "procedures": "OBJECT_VIEWER",
    "tasks": "OBJECT_VIEWER",
    "masking_policies": "GOVERNANCE_VIEWER",
    "row_access_policies": "GOVERNANCE_VIEWER",
    "projection_policies": "GOVERNANCE_VIEWER",
    "aggregation_policies": "GOVERNANCE_VIEWER",
    "object_dependencies": "OBJECT_VIEWER",
    "grants_to_shares": "SECURITY_VIEWER",
    "grants_to_roles": "SECURITY_VIEWER",
}


_REWRITES = (REFRESH, *chores.NAMES, *chores.VALUES)
PATTERNS = {
    "values": grouping.VALUES,
    "constant_tests": grouping.CONSTANT_TESTS,
    "leading": LEADING_COMMENTS,
    "trailing": TRAILING_COMMENTS,
    "chore": "|".join([REFRESH.pattern, chores.HAS_RUN_NAME, chores.IS_CHORE]),
    **chores.parameters(_REWRITES),
}


def _rewritten(text: str, rewrites: Iterable[chores.Rewrite]) -> str:
    for number in map(_REWRITES.index, rewrites):
        text = f"regexp_replace({text}, %(pattern_{number})s, %(replacement_{number})s)"
    return text


def _in_period(time: str) -> str:
    return f"{time} >= cast(%(since)s as timestamp_tz) and {time} < cast(%(until)s as timestamp_tz)"


# The session is part of the key because it decides which tables a text reads. A text near 100,000
# characters may have been cut, and stands for no other. The view may list a query twice.
_KEYED = f"""
history as (
    select query_id, start_time, coalesce(query_text, '') as sql_text, query_tag, query_parameterized_hash,
        database_name, schema_name, user_name, role_name, user_type, query_type, execution_status,
        total_elapsed_time, execution_time, warehouse_size
    from snowflake.account_usage.query_history
    where {_in_period("start_time")} and coalesce(query_tag, '') <> %(tag)s
    qualify row_number() over (partition by query_id order by total_elapsed_time desc nulls last) = 1),
judged as (
    select history.*, case
        when length(sql_text) >= 99990 then sql_text
        when regexp_count(lower(sql_text), %(chore)s) > 0
            then {_rewritten("regexp_replace(lower(sql_text), %(leading)s, '')", _REWRITES)}
        when coalesce(query_parameterized_hash, '') = '' or regexp_count(lower(sql_text), %(verbatim)s) > 0
            then sql_text end as exact_text
    from history),
keyed as (
    select judged.*, md5(coalesce(database_name, '') || chr(10) || coalesce(schema_name, '') || chr(10) ||
        coalesce(exact_text, query_parameterized_hash || regexp_replace(lower(sql_text), %(values)s, '') ||
            array_to_string(regexp_substr_all(sql_text, %(constant_tests)s), ','))) as text_key
    from judged)"""

_COSTS = f"""
    select query_id, sum(credits_attributed_compute) as attributed
    from snowflake.account_usage.query_attribution_history
    where {_in_period("start_time")}
    group by query_id"""
_ESTIMATE = estimated_credits_sql("warehouse_size", "cast(execution_time as double)", "total_elapsed_time")
_NO_COSTS = "select '' as query_id, cast(null as double) as attributed"


def groups(with_costs: bool) -> str:
    return f"""
with {_KEYED},
costs as ({_COSTS if with_costs else _NO_COSTS}),
marked as (
    select keyed.*, costs.attributed is null as cost_is_estimate,
        convert_timezone('UTC', start_time) as utc_time,
        coalesce(upper(execution_status), '') = 'SUCCESS' as succeeded,
        succeeded and coalesce(query_type, '') in {PARENT_TYPES} as is_parent,
        coalesce(costs.attributed, iff(is_parent, 0, {_ESTIMATE})) as credits,
        array_to_string(regexp_substr_all(
            coalesce(regexp_substr(sql_text, %(leading)s), '') || chr(10) ||
            coalesce(regexp_substr(sql_text, %(trailing)s), '') || chr(10) || coalesce(query_tag, ''),
            %(client_tags)s), chr(10)) as client_tags
    from keyed left join costs on costs.query_id = keyed.query_id)
select text_key, min(query_id) as sample_id, min_by(left(md5(sql_text), 8), query_id) as text_hash,
    min(utc_time) as start_time, database_name, schema_name, user_name, role_name, user_type, client_tags,
    succeeded, cast(sum(iff(is_parent, 0, 1)) as bigint) as queries,
    cast(sum(iff(is_parent, 0, total_elapsed_time)) as double) / 1000 as seconds,
    sum(credits) as cost, 'credit' as cost_unit, cost_is_estimate
from marked
group by text_key, cast(utc_time as date), database_name, schema_name, user_name, role_name, user_type,
    client_tags, succeeded, cost_is_estimate, credits is null"""


TEXTS = f"""
select query_id as sample_id, query_text
from snowflake.account_usage.query_history
where {_in_period("start_time")} and query_id in (%(ids)s)"""


def _reads(asked: str, key: str) -> str:
    """What the rows of the CTE `asked` read. A list of columns that was cut short stands for the table."""
    table = _rewritten("""lower(replace(o.value:"objectName"::varchar, '"', ''))""", chores.NAMES)
    return f"""
with {asked},
accessed as (
    select {key}, direct_objects_accessed as entries from asked
    union all
    select {key}, base_objects_accessed from asked)
select distinct {key}, {table} as table_name,
    nullif(c.value:"columnName"::varchar, 'TRUNCATED') as column_name
from accessed, lateral flatten(input => accessed.entries) o,
    lateral flatten(input =>
        iff(array_size(o.value:"columns") > 0, o.value:"columns", parse_json('[{{}}]'))) c
where upper(o.value:"objectDomain"::varchar) not in ('FUNCTION', 'PROCEDURE', 'STAGE')
    and o.value:"objectName"::varchar <> 'TRUNCATED'"""


# Samples speak for their key.
READS_OF_SAMPLES = _reads(
    f"""asked as (
    select query_id as sample_id, direct_objects_accessed, base_objects_accessed
    from snowflake.account_usage.access_history
    where {_in_period("query_start_time")} and query_id in (%(ids)s))""",
    "sample_id",
)
# Equal texts may read different tables (`identifier($name)`), so of those every run is asked.
READS_OF_EXACT_TEXTS = _reads(
    f"""{_KEYED},
asked as (
    select keyed.text_key, a.direct_objects_accessed, a.base_objects_accessed
    from keyed join snowflake.account_usage.access_history a on a.query_id = keyed.query_id
    where {_in_period("a.query_start_time")} and keyed.exact_text is not null)""",
    "text_key",
)

TABLES = """
select table_catalog, table_schema, table_name, bytes as size_bytes,
    iff(is_dynamic = 'YES', 'DYNAMIC TABLE', table_type) as table_type, is_iceberg, is_hybrid,
    convert_timezone('UTC', created) as created
from snowflake.account_usage.tables
where deleted is null and table_type <> 'TEMPORARY TABLE'
order by created"""

COLUMNS = """
select table_catalog, table_schema, table_name, column_name, data_type
from snowflake.account_usage.columns
where deleted is null
order by table_catalog, table_schema, table_name, ordinal_position"""

VIEWS = """
select table_catalog, table_schema, table_name, view_definition
from snowflake.account_usage.views
where deleted is null"""

_POLICY = "policy_catalog, policy_schema, policy_name, policy_body"
_ROUTINE_COLUMNS = {
    "functions": """function_catalog, function_schema, function_name, argument_signature, data_type,
        function_language, function_definition""",
    "procedures": """procedure_catalog, procedure_schema, procedure_name, argument_signature, data_type,
        procedure_language, procedure_definition""",
    "tasks": "task_database, task_schema, task_name, definition",
    "masking_policies": f"{_POLICY}, 'masking policy' as routine_type",
    "row_access_policies": f"{_POLICY}, 'row access policy' as routine_type",
    "projection_policies": f"{_POLICY}, 'projection policy' as routine_type",
    "aggregation_policies": f"{_POLICY}, 'aggregation policy' as routine_type",
}
ROUTINES = {
    view: f"select {columns} from snowflake.account_usage.{view} where deleted is null"
    for view, columns in _ROUTINE_COLUMNS.items()
}

DEPENDENCIES = """
select distinct referenced_database as table_catalog, referenced_schema as table_schema,
    referenced_object_name as table_name, lower(referencing_object_domain) as kind,
    lower(referencing_database || '.' || referencing_schema || '.' || referencing_object_name) as reader
from snowflake.account_usage.object_dependencies
where referencing_database is not null and referencing_schema is not null
order by reader"""

# A table is shared directly, or through a database role.
SHARES = """
select object_database as table_catalog, object_schema as table_schema, object_name as table_name, share_name
from snowflake.account_usage.grants_to_shares
where deleted_on is null and privilege = 'SELECT'
union
select r.table_catalog, r.table_schema, r.name, s.share_name
from snowflake.account_usage.grants_to_shares s
join snowflake.account_usage.grants_to_roles r
    on split_part(r.grantee_name, '.', -1) = split_part(s.object_name, '.', -1)
where s.deleted_on is null and replace(s.granted_on, ' ', '_') = 'DATABASE_ROLE'
    and r.deleted_on is null and r.granted_to = 'DATABASE_ROLE' and r.privilege = 'SELECT'
order by share_name"""

STREAMS = """
select stream_catalog as database_name, stream_schema as schema_name, stream_name as name, table_name
from snowflake.account_usage.streams
where deleted is null and table_name is not null"""

# SHOW lists only what the role has a privilege on.
SHOW_ALERTS = "show alerts in account"
SHOW_STREAMS = "show streams in account"
SHOW_DYNAMIC_TABLES = "show dynamic tables in account"
SHOW_WAREHOUSES = "show warehouses"

# An account has several names to connect by, and one locator in its region.
ACCOUNT = "select current_account() as locator, current_region() as region"

VOLUME = f"""
select count(*) as queries, coalesce(sum(length(query_text)), 0) as text_bytes
from snowflake.account_usage.query_history
where {_in_period("start_time")} and coalesce(query_tag, '') <> %(tag)s"""

# The statements that `advisor doctor` sends, by the view that each is the first to need.
BY_VIEW = {
    "query_history": (groups(with_costs=False), TEXTS),
    "query_attribution_history": (groups(with_costs=True),),
    "access_history": (READS_OF_SAMPLES, READS_OF_EXACT_TEXTS),
    "tables": (TABLES,),
    "columns": (COLUMNS,),
    "views": (VIEWS,),
    **{view: (statement,) for view, statement in ROUTINES.items()},
    "object_dependencies": (DEPENDENCIES,),
    "grants_to_shares": (SHARES,),
}
