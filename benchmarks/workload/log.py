"""A log in Snowflake's layout, as Parquet. Consumers' shapes follow a Zipf law; machinery's are even."""

from datetime import date, timedelta
from random import Random

import numpy as np
import pyarrow as pa

from benchmarks.workload.shapes import Consumers, machinery, oddities
from connectors.duck import connect

DAYS = 120
LAST_DAY = date(2026, 6, 30)


def write_log(path, project, mix, queries, shapes, days=range(DAYS)):
    """Returns the `model.column`s that consumers read. `days` count back from the last."""
    random, numbers = Random(mix.seed), np.random.default_rng([mix.seed, days[0] % 1000])
    machines = list(machinery(project))[: shapes // 2]
    consumers, odd = Consumers(project, random), oddities(project)
    found = dict.fromkeys(odd.often)
    while len(found) < shapes - len(machines) - len(odd.seldom):
        (family,) = random.choices(list(mix.families), list(mix.families.values()))
        found[getattr(consumers, family)()] = None
    found |= dict.fromkeys(odd.seldom)

    zipf = 1 / np.arange(10, len(found) + 10)
    weights = [*zipf / zipf.sum() * (1 - mix.machinery), *[mix.machinery / len(machines)] * len(machines)]
    drawn = numbers.choice(shapes, max(queries - shapes, 0), p=weights)
    order = numbers.permutation(np.concatenate([np.arange(min(shapes, queries)), drawn]))
    with connect() as db:
        rows = [{"shape": n, **shape._asdict()} for n, shape in enumerate([*found, *machines])]
        db.register("shapes", pa.Table.from_pylist(rows))
        draws = {"n": np.arange(queries), "shape": order, "r": numbers.integers(1 << 40, size=queries)}
        db.register("draws", pa.table(draws))
        first = LAST_DAY - timedelta(days[-1])
        db.execute(f"copy ({_LOG.format(first=first, seconds=len(days) * 86400 / queries)}) to '{path}'")
    return consumers.read


_LOG = """
    select
        '{first}-' || n as QUERY_ID,
        text.replace('<day>', (date '2025-01-01' + (r % 500)::int)::varchar)
            .replace('<list>', array_to_string([format('''{{}}''', r >> i) for i in range(1 + r % 9)], ', '))
            .replace('<number>', (r % 100000)::varchar)
            .replace('<user>', ((shape * 7 + r % 20) % 300)::varchar)
            .replace('<dashboard>', (shape % 200)::varchar)
            .replace('<slug>', lower(hex(r)) || n) as QUERY_TEXT,
        'DW' as DATABASE_NAME, 'MARTS' as SCHEMA_NAME,
        shapes.user.replace('<person>', ((shape + r % 4) % 60)::varchar) as USER_NAME,
        'SUCCESS' as EXECUTION_STATUS,
        timestamp '{first}' + to_microseconds((n * {seconds} * 1e6)::bigint) as START_TIME,
        r % (2 * milliseconds) as EXECUTION_TIME, EXECUTION_TIME + 150 as TOTAL_ELAPSED_TIME,
        'Small' as WAREHOUSE_SIZE
    from draws join shapes using (shape)
"""
