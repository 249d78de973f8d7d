-- Macros that read a value however a tool has spelled it.

create macro as_text(x) as case
    when trim(x::varchar) not in ('', 'NULL', 'null', 'None', 'NaN', 'N/A', '#N/A') then trim(x::varchar) end;

-- `reading` in export.py shows the user a message that starts with "Column".
create macro refuse(x, name, why) as case when as_text(x) is not null then error('Column ' || name || why) end;

-- A spreadsheet may write a decimal comma, or group the digits of a whole number.
create macro as_decimal(x, name) as coalesce(
    case when isfinite(try_cast(x as double)) then try_cast(x as double) end,
    case when contains(x::varchar, ',') then try_cast(replace(x::varchar, ',', '.') as double) end,
    refuse(x, name, ' holds something other than a number. Export it as plain numbers.'));

create macro as_whole(x, name) as case
    when typeof(x) = 'VARCHAR' and regexp_full_match(x::varchar, '\s*\d{1,3}(?:[,.''’\pZ]\d{3})+(?:[,.]00?)?\s*')
        then try_cast(regexp_replace(x::varchar, '[,.]00?\s*$|\D', '', 'g') as double)
    else as_decimal(x, name) end;

-- The value may be wrapped in an object that is named for its column.
create macro as_json(x, name) as case
    when json_valid(x::varchar) then nullif(coalesce(json_extract(x::varchar, name), x::varchar)::varchar, 'null')
    else refuse(x, name, ' holds something other than JSON. Export it whole, as JSON text, or leave it out.') end;

create macro from_epoch(n) as try(make_timestamp((case
    when n < 1e5 then round((n - 25569) * 86400e3) * 1e3  -- a spreadsheet's days
    when n < 1e11 then n * 1e6
    when n < 1e14 then n * 1e3
    when n < 1e17 then n
    else n / 1e3 end)::bigint));

-- Abbreviated zones are left unread: DuckDB takes BST for Bangladesh.
create macro from_iso(x) as case
    when regexp_full_match(x, '\d{4}\D.*(?:\d|Z|UTC|GMT|/[\w-]+)')
    then try_cast(regexp_replace(x, ' ?(?:GMT|UTC)?([+-]\d\d:?\d\d|Z)$| ([+-]\d\d)$', '\1\2') as timestamptz)::timestamp end;

-- The zone goes around strptime, which would carry one row's offset over to the next.
create macro zone_pattern() as '(?: ?(?:Z|UTC|GMT))?(?: ?[+-]\d\d:\d\d| [+-]\d{4})?$';
create macro from_spelled(x, formats) as from_iso(
    try_strptime(regexp_replace(regexp_replace(x, zone_pattern(), ''), '[,\pZ]+', ' ', 'g'), formats)::varchar
    || regexp_extract(x, zone_pattern()));

-- Null for what cannot be read. `as_moment(x)` is this with the formats of the file being read.
create macro as_time(x, formats) as case
    when typeof(x) like 'TIMESTAMP%' then try_cast(x as timestamp)
    else coalesce(
        from_iso(trim(x::varchar)),
        from_epoch(try_cast(replace(x::varchar, ',', '.') as double)),
        from_spelled(trim(x::varchar), formats)) end;
