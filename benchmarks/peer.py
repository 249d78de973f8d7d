"""DataHub's usage aggregation, at its best: repeats folded first, and nothing but usage.

Runs in an environment of its own, and so imports nothing of this project.
"""

import json
import os
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

os.environ["DATAHUB_TELEMETRY_ENABLED"] = "false"

import pyarrow.parquet as pq
from datahub.ingestion.source.usage.usage_common import BaseUsageConfig
from datahub.metadata.urns import CorpUserUrn, DatasetUrn
from datahub.sql_parsing.schema_resolver import SchemaResolver
from datahub.sql_parsing.sql_parsing_aggregator import ObservedQuery, SqlParsingAggregator
from datahub.sql_parsing.sqlglot_utils import get_query_fingerprint

log, target = map(Path, sys.argv[1:])
manifest, catalog = (json.loads((target / f"{name}.json").read_text()) for name in ("manifest", "catalog"))
schemas = SchemaResolver(platform="snowflake")
for id, node in {**manifest["nodes"], **manifest["sources"]}.items():
    if id in catalog["nodes"]:
        urn = DatasetUrn("snowflake", f"dw.{node['schema']}.{node['name']}").urn()
        schemas.add_raw_schema_info(urn, {name.lower(): "TEXT" for name in catalog["nodes"][id]["columns"]})

shapes = {}
for batch in pq.ParquetFile(log).iter_batches(columns=["QUERY_TEXT", "USER_NAME"]):
    for text, user in zip(*batch.to_pydict().values(), strict=True):
        fingerprint = get_query_fingerprint(text, "snowflake", fast=True)
        shapes.setdefault(fingerprint, [text, user, 0])[2] += 1

day = datetime(2026, 6, 1, tzinfo=UTC)
aggregator = SqlParsingAggregator(
    platform="snowflake",
    schema_resolver=schemas,
    generate_lineage=False,
    generate_queries=False,
    generate_query_subject_fields=False,
    generate_usage_statistics=True,
    format_queries=False,
    usage_config=BaseUsageConfig(start_time=day, end_time=day + timedelta(1)),
)
for fingerprint, (text, user, count) in shapes.items():
    aggregator.add(
        ObservedQuery(
            query=text,
            timestamp=day + timedelta(hours=1),
            user=CorpUserUrn(user),
            default_db="dw",
            default_schema="marts",
            query_hash=fingerprint,
            usage_multiplier=count,
        )
    )
print(len(shapes), "shapes,", sum(1 for _ in aggregator.gen_metadata()), "usage records")
