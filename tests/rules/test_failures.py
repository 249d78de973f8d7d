from dataclasses import replace

from tests.kit import with_users
from usage_advisor.rules import all_rules


def test_a_rule_that_fails_is_reported_beside_the_others_advice(shop, monkeypatch):
    def find(context):
        raise KeyError("a value from a query")

    monkeypatch.setitem(all_rules(), "layering", replace(all_rules()["layering"], find=find))
    result = with_users(shop).run("recommend", "--format", "json")
    assert [item["id"] for item in result.json["recommendations"]] == ["prune-columns:dim_users"]
    assert result.json["trust"]["failed_rules"]["layering"].startswith("KeyError in test_failures.py")
    assert "a value" not in result.out
