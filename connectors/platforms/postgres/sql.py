"""What a sync asks of pg_catalog. Unlike information_schema, it shows every object to every role."""


def _is_users(catalog: str, object_id: str) -> str:
    """Neither the system's nor an extension's. `n` is its schema."""
    return f"""n.nspname !~ '^(pg_|information_schema$)' and not exists (
        select from pg_depend where classid = '{catalog}'::regclass and objid = {object_id} and deptype = 'e'
    )"""


_NAME = "current_database() as table_catalog, n.nspname as table_schema, c.relname as table_name"
_RELATIONS = f"""(
    select c.oid, c.relkind, c.relpages, {_NAME}
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.relkind in ('r', 'p', 'f', 'v', 'm') and {_is_users("pg_class", "c.oid")}
) as relations"""

# The size is the planner's estimate: asking for the true one would wait for every build's lock.
TABLES = f"""
select table_catalog, table_schema, table_name,
    case relkind when 'v' then 'view' when 'm' then 'materialized view' else 'table' end as table_type,
    nullif(relpages, 0)::bigint * current_setting('block_size')::bigint as size_bytes,
    case when relkind in ('v', 'm') then
        'CREATE VIEW ' || oid::regclass || ' AS ' || pg_get_viewdef(oid)
    end as definition
from {_RELATIONS}"""

COLUMNS = f"""
select table_catalog, table_schema, table_name, attname as column_name,
    format_type(atttypid, atttypmod) as data_type
from {_RELATIONS} join pg_attribute on attrelid = oid
where attnum > 0 and not attisdropped
order by oid, attnum"""

# Policies, triggers and rules are named only within their table.
ROUTINES = f"""
select current_database() as table_catalog, n.nspname as table_schema, p.proname::text as table_name,
    case
        when p.prokind = 'a'
            then format('CREATE AGGREGATE %s (SFUNC = %s)', p.oid::regprocedure, a.aggtransfn)
        else pg_get_functiondef(p.oid)
    end as definition
from pg_proc p join pg_namespace n on n.oid = p.pronamespace
left join pg_aggregate a on a.aggfnoid = p.oid
where {_is_users("pg_proc", "p.oid")}
union all
select table_catalog, table_schema, table_name || '/' || polname,
    format('CREATE POLICY %I ON %s', polname, polrelid::regclass)
        || coalesce(' USING (' || pg_get_expr(polqual, polrelid) || ')', '')
        || coalesce(' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')', '')
from pg_policy join {_RELATIONS} on relations.oid = polrelid
union all
select table_catalog, table_schema, table_name || '/' || rulename, pg_get_ruledef(pg_rewrite.oid)
from pg_rewrite join {_RELATIONS} on relations.oid = ev_class
where rulename <> '_RETURN'
order by 2, 3, 4"""

# A subscriber is sent whole rows, and so is a trigger, whose function may take any column by any means.
READERS = f"""
select current_database() as table_catalog, schemaname as table_schema, tablename as table_name,
    'publication ' || pubname as reader
from pg_publication_tables
union all
select table_catalog, table_schema, table_name, 'trigger ' || tgname
from pg_trigger join {_RELATIONS} on relations.oid = tgrelid
where not tgisinternal
order by reader desc"""

_LOGGING = "('log_min_duration_statement', 'log_statement')"

SETTINGS = f"""
select name, setting, source from pg_settings
where name in {_LOGGING} or name in (
    'log_min_duration_sample', 'log_statement_sample_rate', 'log_destination', 'log_line_prefix',
    'log_min_messages', 'log_min_error_statement', 'lc_messages', 'logging_collector'
)"""

# From ALTER ROLE and ALTER DATABASE, the strongest last. A role that can read no table hides no read.
OVERRIDES = f"""
select rolname as role, datname as database, split_part(setting, '=', 1) as name,
    split_part(setting, '=', 2) as setting
from pg_db_role_setting
left join pg_roles on pg_roles.oid = setrole
left join pg_database on pg_database.oid = setdatabase
cross join unnest(setconfig) as setting
where split_part(setting, '=', 1) in {_LOGGING}
    and (setdatabase = 0 or datname = current_database())
    and (setrole = 0 or rolcanlogin and exists (
        select from {_RELATIONS}, pg_roles as assumed
        where pg_has_role(setrole, assumed.oid, 'member')
            and has_any_column_privilege(assumed.oid, relations.oid, 'select')
    ))
order by setrole <> 0, setdatabase <> 0"""
