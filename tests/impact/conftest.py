import pytest

from connectors.dbt.manifest import make_project
from tests.kit import Shop, with_users
from usage_advisor import api
from usage_advisor.check import check


class PullRequest:
    """Set up `shop`, call `deploy`, change it, and ask for the verdicts."""

    def __init__(self, folder, dialect):
        self.shop = with_users(Shop(folder, dialect, days=3))
        self.typed(
            "users", id="int", account_id="int", email="text", plan="text", spare="int", is_test="boolean"
        )

    def typed(self, name, **types):
        self.shop.listed(name, " ".join(types))
        entry = self.shop.entries[name]
        listed = self.shop.catalog["sources" if entry["resource_type"] == "source" else "nodes"]
        for column, found in types.items():
            listed[entry["unique_id"]]["columns"][column]["type"] = found

    def deploy(self, **options):
        inputs = {"dbt": self.shop.write_project("production"), "log": self.shop.write_log(), **options}
        self.analysis = api.analyze(**inputs)
        self.digest = api.digest(out=self.shop.folder / "usage.digest", **inputs)
        self._from_digest = api.analyze(dbt=inputs["dbt"], digest=self.digest)
        return self

    def edit(self, name, sql):
        self.shop.entries[name] |= {"raw_code": self.shop.jinja(sql), "compiled_code": self.shop.sql(sql)}

    def result(self):
        project = make_project(self.shop.manifest, {}, None)
        result = check(self.analysis, project)
        assert check(self._from_digest, project) == result
        return result

    def failures(self):
        result = self.result()
        return [change.id for change in (*result.removals, *result.cannot_tell)]

    def notes(self):
        result = self.result()
        assert not result.fails
        return [change.id for change in result.may_change]


@pytest.fixture
def dialect():
    return "snowflake"


@pytest.fixture
def pr(tmp_path, monkeypatch, dialect):
    monkeypatch.chdir(tmp_path)
    return PullRequest(tmp_path, dialect)
