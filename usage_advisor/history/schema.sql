-- Keys are 64 bits of MD5, which unlike DuckDB's own hash stays the same from version to version.
create table settings (name varchar primary key, value varchar);
insert into settings values ('format', '{format}');

-- One row for each imported query, or for each group that a warehouse sent.
create table runs (
    day date,
    query ubigint,  -- its id, else its time, user and text
    shape ubigint,
    sender ubigint,
    succeeded boolean,
    queries bigint,
    seconds double,
    credits double,
    estimated_credits double,
    bytes_billed double,
    slot_ms double,
    source varchar  -- the warehouse that it was synced from; null if imported
);

-- A few real texts of each shape. The first is the one that is parsed.
create table samples (
    shape ubigint,
    position integer,
    text_hash ubigint,  -- only to keep the samples distinct
    database_name varchar,
    schema_name varchar,
    destination varchar,
    query_text varchar
);

create table senders (sender ubigint, user_name varchar, role_name varchar, user_type varchar, client_tags varchar);

-- What the warehouse itself recorded a shape as reading.
create table access_history (shape ubigint, table_name varchar, column_name varchar);

create table synced_days (source varchar, day date, is_partial boolean);
