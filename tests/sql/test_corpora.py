"""Real queries and real dbt projects."""

import json

import pytest

from tests.kit import SHARED, needs_shared
from tests.sql.warehouse import explain_log
from usage_advisor.analysis.lineage import compiled_sql, trace_models
from usage_advisor.analysis.models import make_models
from usage_advisor.inputs import Inputs
from usage_advisor.options import Options
from usage_advisor.sql.cache import Resolver

pytestmark = needs_shared


@pytest.mark.parametrize("collection", ["cases", "corpus/sql"])
def test_reads_agree_with_the_keys(collection):
    pairs = []
    for log in sorted((SHARED / collection).glob("*/cases.jsonl")):
        keys = [json.loads(line) for line in log.read_text().splitlines()]
        answers = explain_log(log, keys[0]["dialect"], "--catalog", log.with_name("catalog.csv"))
        pairs += zip(keys, answers, strict=True)

    assert len(pairs) > 80
    kinds = ("tables", "columns", "star_columns", "joins")
    assert [
        key["query_id"] for key, answer in pairs if any(key[k] != answer[k] for k in kinds if k in key)
    ] == []


def test_what_real_tools_sent_to_postgres():
    sample = SHARED / "stack/sample"
    catalog = sample / "columns.csv"
    answers = explain_log(sample / "log.jsonl.gz", "postgres", "--catalog", catalog)
    assert len(answers) > 1000
    assert all(answer["understood"] for answer in answers)

    once_wrong = [json.loads(line) for line in (sample / "problems.jsonl").read_text().splitlines()]
    answers = explain_log(sample / "problems.jsonl", "postgres", "--catalog", catalog)
    for key, answer in zip(once_wrong, answers, strict=True):
        found = {*answer["columns"], *answer["star_columns"]}
        assert found >= set(key.get("missing", ()))
        # The server's own record leaves out the columns of a whole row.
        assert found.isdisjoint(key.get("extra", ())) or "to_json" in key["query_text"]


def test_lineage_resolves_for_real_models():
    resolved = []
    for manifest in sorted(SHARED.glob("corpus/dbt/*/manifest.json.gz")):
        inputs = Inputs(Options(dbt=manifest))
        models = make_models(inputs.project, inputs.config)
        sql = compiled_sql(models)
        trace_models(models, sql, inputs.tables({}), Resolver(inputs.project.adapter))
        resolved += [model.lineage is not None for model in sql]
    assert len(resolved) > 250
    assert sum(resolved) >= 0.99 * len(resolved)
