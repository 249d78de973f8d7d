"""A seeded project and log, with the answer that the advice must give."""

import json
from datetime import date, timedelta
from random import Random

import numpy as np
import pyarrow as pa

from connectors.duck import connect

DAYS = 90
LAST_DAY = date(2026, 6, 30)
COLUMNS = 40
READ_COLUMNS = 34  # queries never name the rest

WORDS = [
    *(
        "amount",
        "status",
        "region",
        "channel",
        "created",
        "owner",
        "segment",
        "currency",
        "quantity",
        "score",
    ),
    *(
        "source",
        "category",
        "updated",
        "country",
        "priority",
        "balance",
        "product",
        "campaign",
        "stage",
        "team",
    ),
]
NAMES = [
    "id",
    "parent_id",
    *(f"{WORDS[n % 20]}_{'value' if n < 20 else 'detail'}" for n in range(COLUMNS - 2)),
]


def write_project(folder, models):
    """Two fifths staging; the rest are marts, each on an intermediate table that joins two staging views."""
    marts = marts_of(models)
    staged = models - 2 * len(marts)
    nodes, sources, catalog = {}, {}, {}

    def add(kind, name, schema, sql=None, parents=()):
        id = f"{kind}.bench.{name}"
        entry = {
            "resource_type": kind,
            "name": name,
            "package_name": "bench",
            "database": "DW",
            "schema": schema,
        }
        catalog[id] = {"columns": {c.upper(): {"type": "TEXT", "index": i} for i, c in enumerate(NAMES)}}
        if kind == "source":
            sources[id] = entry | {"source_name": "raw"}
            return id
        config = {"materialized": "view" if schema == "staging" else "table"}
        nodes[id] = entry | {
            "raw_code": sql,
            "compiled_code": sql,
            "config": config,
            "depends_on": {"nodes": parents},
        }
        test = {"name": "unique", "kwargs": {"column_name": "id"}}
        nodes[f"test.bench.{name}"] = {"resource_type": "test", "attached_node": id, "test_metadata": test}
        return id

    def select(table, prefix="", join=""):
        columns = ",\n".join(f"        {prefix}{name}" for name in NAMES)
        return (
            f"with a as (select * from {table}),\nfinal as (\n    select\n{columns}\n    from a "
            f"{join}\n)\nselect * from final"
        )

    for n in range(staged):
        add("model", f"stg_{n}", "staging", select(f"dw.raw.raw_{n}"), [add("source", f"raw_{n}", "raw")])
    for n, mart in enumerate(marts):
        join = f"left join dw.staging.stg_{staged - 1 - n} b on a.parent_id = b.id"
        parents = [f"model.bench.stg_{n}", f"model.bench.stg_{staged - 1 - n}"]
        parent = add("model", f"int_{n}", "intermediate", select(f"dw.staging.stg_{n}", "a.", join), parents)
        add("model", mart, "marts", select(f"dw.intermediate.int_{n}"), [parent])
    metadata = {"adapter_type": "snowflake", "project_name": "bench"}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "manifest.json").write_text(
        json.dumps({"metadata": metadata, "nodes": nodes, "sources": sources})
    )
    (folder / "catalog.json").write_text(json.dumps({"metadata": {}, "nodes": catalog}))


def marts_of(models):
    return [f"{'fct' if n % 3 else 'dim'}_{WORDS[n % 20]}_{n}" for n in range(models * 3 // 10)]


def write_log(path, models, queries, shapes, seed=0, days=range(DAYS)):
    """Returns the `model.column`s that it reads. `days` count back from the last."""
    random, marts = Random(seed), marts_of(models)
    read = set()
    templates = {}
    while len(templates) < shapes:
        templates[_shape(random, marts, read)] = None
    numbers = np.random.default_rng([seed, days[0] % 1000])
    weights = 1 / np.arange(1, shapes + 1)
    drawn = numbers.choice(shapes, max(queries - shapes, 0), p=weights / weights.sum())
    order = numbers.permutation(np.concatenate([np.arange(min(shapes, queries)), drawn]))
    with connect() as db:
        db.register("shapes", pa.table({"shape": range(shapes), "template": list(templates)}))
        db.register(
            "draws",
            pa.table({"n": np.arange(queries), "shape": order, "r": numbers.integers(1 << 40, size=queries)}),
        )
        first = LAST_DAY - timedelta(days[-1])
        db.execute(f"copy ({_LOG.format(first=first, seconds=len(days) * 86400 / queries)}) to '{path}'")
    return read


def _shape(random, marts, read):
    tables = random.sample(marts, random.choice([1, 2, 2, 3, 3, 4]))
    is_looker = random.random() < 0.6

    def column(table=None, name=None):
        table, name = table or random.choice(tables), name or random.choice(NAMES[:READ_COLUMNS])
        read.add(f"{table}.{name}")
        return f'{table}."{name.upper()}"' if is_looker else f'"{table.upper()}"."{name.upper()}"'

    def item(sql):
        return f'    {sql} AS "{random.choice(tables)}.{random.choice(WORDS)}_{random.randrange(100)}"'

    groups = [item(column()) for _ in range(random.randint(1, 4))]
    groups.append(item(f"(TO_CHAR(DATE_TRUNC('month', {column()}), 'YYYY-MM'))"))
    forms = [
        "COALESCE(SUM({}), 0)",
        "COUNT(DISTINCT {})",
        "AVG({})",
        "SUM(CASE WHEN {} = 'won' THEN 1 ELSE 0 END)",
    ]
    measures = [item(random.choice(forms).format(column())) for _ in range(random.randint(1, 3))]
    if random.random() < 0.2:
        measures.append(item(f"SUM({column(tables[0])} - {column(tables[0])})"))
    joins = [
        f"LEFT JOIN DW.MARTS.{t.upper()} AS {t} ON {column(tables[0], 'parent_id')} = {column(t, 'id')}"
        for t in tables[1:]
    ]
    lines = [
        "SELECT",
        ",\n".join(groups + measures),
        f"FROM DW.MARTS.{tables[0].upper()} AS {tables[0]}",
        *joins,
        f"WHERE ({column()}) >= TO_TIMESTAMP('<day>') AND ({column()}) IN (<list>) AND "
        f"({column()}) > <number>",
        f"GROUP BY {', '.join(str(n + 1) for n in range(len(groups)))}",
        f"ORDER BY {len(groups) + 1} DESC\nLIMIT 500",
        """-- Looker Query Context '{"user_id":<user>,"history_slug":"<slug>","instance_slug":"a1"}'"""
        if is_looker
        else '-- {"client":"Metabase","userId":<user>,"dashboardId":<dashboard>,"queryHash":"<slug>"}',
    ]
    return "\n".join(lines)


_LOG = """
    select
        '{first}-' || n as QUERY_ID,
        template.replace('<day>', (date '2025-01-01' + (r % 500)::int)::varchar)
            .replace('<list>', array_to_string([format('''{{}}''', r >> i) for i in range(1 + r % 9)], ', '))
            .replace('<number>', (r % 100000)::varchar)
            .replace('<user>', ((shape * 7 + r % 20) % 300)::varchar)
            .replace('<dashboard>', (shape % 200)::varchar)
            .replace('<slug>', lower(hex(r)) || n) as QUERY_TEXT,
        'DW' as DATABASE_NAME, 'MARTS' as SCHEMA_NAME,
        if(template like '%Looker%', 'LOOKER', 'METABASE') as USER_NAME,
        'SUCCESS' as EXECUTION_STATUS,
        timestamp '{first}' + to_microseconds((n * {seconds} * 1e6)::bigint) as START_TIME,
        r % 4000 as EXECUTION_TIME, r % 4000 + 150 as TOTAL_ELAPSED_TIME, 'Small' as WAREHOUSE_SIZE
    from draws join shapes using (shape)
"""
