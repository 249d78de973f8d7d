"""Advice on real dbt projects, under logs in each warehouse's own layout."""

import gzip
import json
from datetime import timedelta

import pytest

from tests.kit import LAST_DAY, SHARED, TEAM, Advice, Shop, advisor, needs_shared

pytestmark = needs_shared
PROJECTS = SHARED / "corpus/dbt"


def advice(shop, project, log):
    shop.configure('own_packages = ["*"]')
    return Advice(advisor("recommend", "--dbt", PROJECTS / project, "--log", log, "--format", "json").json)


@pytest.mark.parametrize(
    "project",
    [
        "flipside_flow",
        *(f"fivetran_{name}" for name in ("github", "jira", "salesforce", "stripe", "zendesk")),
    ],
)
def test_reading_every_leaf_whole_leaves_no_model_to_retire(shop, project):
    manifest = json.loads(gzip.decompress((PROJECTS / project / "manifest.json.gz").read_bytes()))
    models = {id: node for id, node in manifest["nodes"].items() if node["resource_type"] == "model"}
    parents = {id for node in models.values() for id in node["depends_on"]["nodes"]}
    leaves = [node for id, node in models.items() if id not in parents and node["relation_name"]]
    for node in leaves:
        shop.ran(f"select * from {node['relation_name']}", by="tableau", days=[0, 30])
    found = advice(shop, project, shop.write_log())
    assert found["summary"]["understood_share"] == 1
    assert not found.rule("retire-model")
    assert {cut["model"] for cut in found.rule("prune-columns")}.isdisjoint(node["name"] for node in leaves)


def test_zendesk_under_a_snowflake_log(shop):
    marts, staging = (
        f"dbt_package_testing.zendesk_integration_tests_1_zendesk{end}" for end in ("", "_source")
    )
    shop.ran(f"select user_count from {marts}.zendesk__ticket_summary where end_user_count > 5")
    shop.ran(f"select name, time_zone from {staging}.stg_zendesk__user where role = 'agent'", days=30)
    found = advice(shop, "fivetran_zendesk", shop.write_log())
    assert found["summary"]["mart_coverage"] == 0.75
    first = found["recommendations"][0]
    assert (first["id"], first["target"]) == ("promote-model:stg_zendesk__user", "zendesk__user")
    assert set(first["columns"]) == {"user_id", "name", "time_zone", "role"}
    assert {"zendesk__sla_policies", "zendesk__ticket_summary.deleted_user_count"} <= found.cuts
    needed = {"zendesk__ticket_metrics", "zendesk__ticket_summary.end_user_count", "stg_zendesk__user"}
    assert found.cuts.isdisjoint(needed)


def test_github_under_a_bigquery_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    queries = [
        "select title from `dbt-package-testing.github_integration_tests.github__issues` where "
        "state = 'open'",
        "select login_name from github_integration_tests.stg_github__user",
    ]
    jobs = [
        {
            "job_id": f"job_{ago}_{user}_{number}",
            "project_id": "dbt-package-testing",
            "user_email": f"{user}@shop.example",
            "creation_time": f"{LAST_DAY - timedelta(ago)} 09:00:00.000000 UTC",
            "job_type": "QUERY",
            "statement_type": "SELECT",
            "state": "DONE",
            "query": query,
            "total_bytes_billed": "10485760",
        }
        for ago in range(110)
        for user in TEAM
        for number, query in enumerate(queries)
    ]
    (log := tmp_path / "jobs.jsonl").write_text("\n".join(map(json.dumps, jobs)))
    found = advice(Shop(tmp_path), "fivetran_github", log)
    assert found["summary"]["mart_coverage"] == 0.5
    assert found.of("promote-model:stg_github__user")["columns"] == ["user_id", "login_name"]
    assert {"github__pull_requests", "github__issues.body"} <= found.cuts
    assert found.cuts.isdisjoint({"github__issues", "github__issues.state", "github__issues.issue_id"})
