from tests.bi.tools.kit import fields, read, site_of, used
from tests.kit import with_users


def with_metrics(shop):
    with_users(shop)
    users = {
        "name": "users",
        "depends_on": {"nodes": ["model.shop.dim_users"]},
        "defaults": {"agg_time_dimension": "joined"},
        "entities": [{"name": "user", "expr": "user_id"}],
        "dimensions": [{"name": "joined", "expr": "spare"}, {"name": "email"}],
        "measures": [{"name": "people", "expr": "1"}],
    }
    where = {"where_filters": [{"where_sql_template": "{{ Dimension('user__email') }} like '%a'"}]}
    metrics = {
        "people": {"type_params": {"measure": {"name": "people"}}},
        "share": {
            "filter": where,
            "type_params": {"numerator": {"name": "people"}, "denominator": {"name": "share"}},
        },
        "mails": {"type_params": {"expr": "email", "metric_aggregation_params": {"semantic_model": "users"}}},
    }
    query = {
        "metrics": ["mails", "lost"],
        "group_by": ["TimeDimension('metric_time', 'day')", "Entity('user')"],
    }
    shop.manifest |= {
        "semantic_models": {"semantic_model.shop.users": users},
        "metrics": {f"metric.shop.{name}": {"name": name, **each} for name, each in metrics.items()},
        "saved_queries": {"saved_query.shop.daily": {"name": "daily", "query_params": query}},
    }
    return shop


def test_metrics_and_saved_queries_lead_to_their_fields(shop):
    model = read(site_of(with_metrics(shop), "dbt"))
    assert {each.title: used(each) for each in model.dashboards} == {
        "people": {"users.people"},
        "share": {"users.people", "users.email", "users.user"},
        "mails": {"users.mails"},
        "daily": {"users.mails", "users.user"},
    }
    assert fields(model)["users.mails"].sql == ("email",)
    assert fields(model)["users.people"].needs == (("users", "joined"),)
    assert [fault.problem for fault in model.unreadable] == ["there is no metric `lost`"]


def test_its_columns_stay_with_no_setting(shop):
    assert "dim_users.spare" not in with_metrics(shop).advice().cuts
