"""A script that is logged beside its statements counts through them, and lends them its tags."""

from duckdb import DuckDBPyConnection

from connectors.files.export import reading
from connectors.files.layouts import LogFile


def index_jobs(db: DuckDBPyConnection, files: list[LogFile], tag_pattern: str) -> None:
    """Note every job's parent first, since a script and its children may be in different files."""
    db.execute(
        "create table jobs (file int, position bigint, id varchar, parent varchar, client_tags varchar)"
    )
    for file in files:
        if scripts := file.layout.scripts:
            with reading(file.export.path):
                db.execute(f"""
                    insert into jobs
                    select {file.number}, row_number() over (), {scripts.id}, {scripts.parent_id},
                        case when {scripts.is_script} then {file.client_tags(tag_pattern)} end
                    from {file.export.rows}""")
    db.execute("""
        create or replace table jobs as
        select file, position, parent_tags,
            coalesce(id in (select parent from jobs where parent is not null), false) as has_children
        from jobs left join (
            select id as parent, min(client_tags) as parent_tags
            from jobs where client_tags is not null group by id
        ) using (parent)
        order by file, position""")


def with_kin(db: DuckDBPyConnection, file: LogFile) -> str:
    """The file's rows, in order, with `has_children` and `parent_tags`."""
    rows = file.export.rows
    kin = f"select has_children, parent_tags from jobs where file = {file.number}"
    if not db.execute(f"{kin} and (has_children or parent_tags is not null) limit 1").fetchall():
        return f"(select *, false as has_children, null::varchar as parent_tags from {rows})"
    return f"(from {rows} positional join ({kin}))"  # any other join would reorder the rows
