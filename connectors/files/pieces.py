"""A log that stores a long text in numbered pieces, which may lie in different rows and files."""

from duckdb import DuckDBPyConnection

from connectors.files.export import reading
from connectors.files.layouts import LogFile


def join_pieces(db: DuckDBPyConnection, files: list[LogFile]) -> None:
    """Make the table `joined_texts`. A piece may be listed twice, and two clusters may share an id."""
    db.execute("create table pieces (id varchar, number bigint, text varchar)")
    for file in files:
        if pieces := file.layout.pieces:
            with reading(file.export.path):
                db.execute(f"""
                    insert into pieces select {pieces.id}, {pieces.number}, {pieces.text}
                    from {file.export.rows}
                    where {pieces.number} is not null and {pieces.text} is not null""")
    db.execute("""
        create table joined_texts as
        select id as joined_id, string_agg(text, '' order by number) as joined_text,
            count(*) <> max(number) + 1 or count(*) <> count(distinct number) as lacks_a_piece
        from (select distinct * from pieces) group by id;
        drop table pieces""")


def with_joined_texts(file: LogFile, rows: str) -> str:
    """One of the rows for each query, in order, with `joined_text` and `lacks_a_piece` if it has pieces."""
    pieces = file.layout.pieces
    if not pieces:
        return rows
    return f"""(
        from (
            select *, {pieces.id} as joined_id from (select *, row_number() over () as row_place from {rows})
            where {not file.has_pieces_alone}
            qualify {pieces.number} is null
                or row_number() over (partition by joined_id order by row_place) = 1)
        left join joined_texts using (joined_id)
        order by row_place)"""
