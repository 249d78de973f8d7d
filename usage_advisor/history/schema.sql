-- Keys are 64 bits of MD5, which unlike DuckDB's own hash stays the same from version to version.

-- The format and the dialect, and JSON documents such as the catalog, by name.
create table settings (name varchar primary key, value varchar);

-- One row for each imported query, or for each group that a warehouse sent.
create table runs (
    day date,
    shape ubigint,
    sender ubigint,
    succeeded boolean,
    is_sampled boolean,
    queries bigint,
    seconds double,
    cost double,
    cost_unit varchar,
    cost_is_estimate boolean,
    source varchar,  -- the warehouse that it was synced from; null if imported
    start_time timestamp,  -- null for a group, and in a migrated store
    -- What tells an imported query when it comes again: see repeats.sql.
    is_running boolean,
    by_id ubigint,
    by_content ubigint,
    format_1_key ubigint  -- all that a migrated store has of these, until the query comes again
);

-- A few real texts of each shape. The first is the one that is parsed.
create table samples (
    shape ubigint,
    position integer,
    text_hash ubigint,  -- only to keep the samples distinct
    job_type varchar,
    database_name varchar,
    schema_name varchar,
    destination varchar,
    query_text varchar
);

create table senders (sender ubigint, user_name varchar, role_name varchar, user_type varchar, client_tags varchar);

-- What the warehouse itself recorded a shape as reading.
create table access_history (shape ubigint, table_name varchar, column_name varchar);

create table synced_days (source varchar, day date, is_partial boolean);
