"""An export of QUERY_HISTORY, which may be joined to its costs and to ACCESS_HISTORY."""

from connectors.platforms.chores import Rewrite
from connectors.platforms.layout import Layout
from connectors.platforms.snowflake.sizes import estimated_credits_sql

# Each refresh of a dynamic table is logged with the table's id and the moment, and its name in a comment.
REFRESH = Rewrite(
    r"^\s*alter dynamic table /\* ([^*]+) = \*/ identifier\([0-9]+\) refresh[^;]*;?\s*$",
    r"alter dynamic table \1 refresh",
)
# The `query_type` of a statement that lasts as long as those that it runs, which are logged too.
PARENT_TYPES = "('CALL', 'MULTI_STATEMENT')"

_COLUMNS = (
    *("role_name", "user_type", "query_tag", "query_type", "execution_status", "total_elapsed_time"),
    *("execution_time", "warehouse_name", "warehouse_size", "credits_attributed_compute"),
    *("direct_objects_accessed", "base_objects_accessed", "query_parameterized_hash"),
)

# A list that Snowflake has cut short ends with the name TRUNCATED.
_MACROS = """
create macro snowflake_reads(objects) as flatten([
    [
        {'table': lower(replace(o.objectName, '"', '')), 'column': lower(nullif(c.columnName, 'TRUNCATED'))}
        for c in if(len(o.columns) > 0, o.columns, [null])
    ]
    for o in from_json(objects,
        '[{"objectDomain": "varchar", "objectName": "varchar", "columns": [{"columnName": "varchar"}]}]')
    if o.objectName <> 'TRUNCATED'
        and lower(coalesce(o.objectDomain, '')) not in ('function', 'procedure', 'stage')
]);
"""

_RUN_TIME = "as_whole(execution_time, 'execution_time')"
_ELAPSED = f"coalesce(as_whole(total_elapsed_time, 'total_elapsed_time'), {_RUN_TIME})"
_ESTIMATE = estimated_credits_sql("as_text(warehouse_size)", _RUN_TIME, _ELAPSED)
_SUCCEEDED = "coalesce(lower(as_text(execution_status)) = 'success', true)"
_IS_PARENT = f"coalesce(upper(as_text(query_type)) in {PARENT_TYPES} and {_SUCCEEDED}, false)"
_CREDITS = "as_decimal(credits_attributed_compute, 'credits_attributed_compute')"

LAYOUT = Layout(
    recognises=lambda columns: not columns.isdisjoint(_COLUMNS),
    own_columns=_COLUMNS,
    own_values={
        "succeeded": _SUCCEEDED,
        "queries": f"if({_IS_PARENT}, 0, 1)",
        "is_running": "not regexp_matches(lower(as_text(execution_status)), 'success|fail|incident')",
        "seconds": f"if({_IS_PARENT}, 0, {_ELAPSED} / 1000)",
        "cost": f"coalesce({_CREDITS}, if({_IS_PARENT}, 0, {_ESTIMATE}))",
        "cost_unit": "'credit'",
        "cost_is_estimate": f"{_CREDITS} is null",
        "access_history": """list_concat(
            snowflake_reads(as_json(direct_objects_accessed, 'direct_objects_accessed')),
            snowflake_reads(as_json(base_objects_accessed, 'base_objects_accessed')))""",
    },
    macros=_MACROS,
)
