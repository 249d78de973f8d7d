"""BigQuery logs a script as one job, and each of its statements again as a child job."""

from duckdb import DuckDBPyConnection

from connectors.files.export import Export, reading
from connectors.files.layouts import client_tags_sql


def index_jobs(db: DuckDBPyConnection, exports: list[Export], tag_pattern: str) -> None:
    """Note every job's parent first, since a script and its children may be in different files."""
    db.execute(
        "create table jobs (file int, position bigint, id varchar, parent varchar, client_tags varchar)"
    )
    for number, export in enumerate(exports):
        if "job_id" not in export.columns:
            continue
        with reading(export.path):
            db.execute(f"""
                insert into jobs
                select {number}, row_number() over (), as_text(job_id), as_text(parent_job_id),
                    case when upper(as_text(statement_type)) = 'SCRIPT'
                        then {client_tags_sql(tag_pattern)} end
                from {export.rows}""")
    db.execute("""
        create or replace table jobs as
        select file, position, parent_tags,
            coalesce(id in (select parent from jobs where parent is not null), false) as has_children
        from jobs left join (
            select id as parent, min(client_tags) as parent_tags
            from jobs where client_tags is not null group by id
        ) using (parent)
        order by file, position""")


def with_kin(db: DuckDBPyConnection, number: int, export: Export) -> str:
    """The rows of the `number`th file, in order, with `has_children` and `parent_tags`."""
    kin = f"select has_children, parent_tags from jobs where file = {number}"
    if not db.execute(f"{kin} and (has_children or parent_tags is not null) limit 1").fetchall():
        return f"(select *, false as has_children, null::varchar as parent_tags from {export.rows})"
    return f"(from {export.rows} positional join ({kin}))"  # any other join would reorder the rows
