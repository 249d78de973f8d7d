-- Macros that read the warehouses' nested columns, from JSON text.

create macro label_lines(labels) as list_aggr(case
    when json_type(labels) = 'OBJECT'
        then [e.key || '=' || e.value for e in map_entries(from_json(labels, '"map(varchar, varchar)"'))]
    else [e.key || '=' || coalesce(e.value, '') for e in from_json(labels, '[{"key": "varchar", "value": "varchar"}]')]
    end, 'string_agg', chr(10));

-- `orders$20260131` is a partition of `orders`, and `orders@1769817600000` an earlier state.
create macro bigquery_table(t) as
    lower((t ->> 'project_id') || '.' || (t ->> 'dataset_id') || '.' || regexp_replace(t ->> 'table_id', '[$@].*', ''));

create macro bigquery_reads(tables) as
    [{'table': bigquery_table(t), 'column': null::varchar}
        for t in from_json(tables, '["json"]') if bigquery_table(t) is not null];

-- Some tools write a null struct as an object whose fields are all null.
create macro holds_a_value(x) as coalesce(regexp_matches(as_text(x), '^[^{]|:\s*["''][^"'']'), false);

-- A list that Snowflake has cut short ends with the name TRUNCATED.
create macro snowflake_reads(objects) as flatten([
    [
        {'table': lower(replace(o.objectName, '"', '')), 'column': lower(nullif(c.columnName, 'TRUNCATED'))}
        for c in if(len(o.columns) > 0, o.columns, [null])
    ]
    for o in from_json(objects,
        '[{"objectDomain": "varchar", "objectName": "varchar", "columns": [{"columnName": "varchar"}]}]')
    if o.objectName <> 'TRUNCATED' and lower(coalesce(o.objectDomain, '')) not in ('function', 'procedure', 'stage')
]);
