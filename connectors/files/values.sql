-- Macros that read a value as any tool spells it. Those that parse give null for what they cannot read.

create macro as_name(x) as nullif(trim(x::varchar), '');

-- A spreadsheet may group the digits of a whole number, or write a decimal comma.
create macro as_decimal(x) as
    coalesce(try_cast(x as double), try_cast(replace(x::varchar, ',', '.') as double));
create macro as_whole(x) as case
    when typeof(x) = 'VARCHAR' and regexp_full_match(x::varchar, '\s*\d{1,3}([,.''’\pZ]\d{3})+([,.]0?0)?\s*')
        then try_cast(regexp_replace(x::varchar, '[,.]0?0\s*$|\D', '', 'g') as double)
    else as_decimal(x) end;

-- BigQuery's console wraps a nested value in an object named for its column.
create macro as_json(x, name) as coalesce(json_extract(as_name(x), name), as_name(x)::json);

create macro from_epoch(n) as try(make_timestamp((case
    when n < 1e5 then round((n - 25569) * 86400e3) * 1e3  -- a spreadsheet's days
    when n < 1e11 then n * 1e6
    when n < 1e14 then n * 1e3
    when n < 1e17 then n
    else n / 1e3 end)::bigint));

create macro from_iso(x) as
    try_cast(regexp_replace(x, ' (?:GMT|UTC)?([+-]\d\d:?(?:\d\d)?|Z)$', '\1') as timestamptz)::timestamp;

create macro as_time(x, formats) as case
    when typeof(x) like 'TIMESTAMP%' then try_cast(x as timestamp)
    else coalesce(
        from_epoch(try_cast(x::varchar as double)),
        from_iso(trim(x::varchar)),
        try_strptime(trim(x::varchar), formats)::timestamp) end;
