"""A shop that is advised week after week. Days count back from `LAST_DAY`, as in the kit."""

from datetime import timedelta

import pytest

from tests.kit import LAST_DAY, Shop, advisor, with_users
from tests.reports.conftest import slack  # noqa: F401
from usage_advisor import api


def day(ago):
    return LAST_DAY - timedelta(ago)


class Team(Shop):
    def options(self, ago):
        """The project and the log as they stood."""
        self.manifest["metadata"]["generated_at"] = f"{day(ago)}T23:00:00Z"
        self.write_project()
        log = self.write_log(rows=[row for row in self.rows if row["START_TIME"][:10] <= str(day(ago))])
        return {"dbt": self.folder, "log": log, "as_of": day(ago)}

    def week(self, ago):
        return api.weekly(**self.options(ago)).report

    def news(self, ago):
        return self.week(ago).since_last_week

    def command(self, *arguments, ago=0):
        log = self.options(ago)["log"]
        return advisor(*arguments, "--dbt", self.folder, "--log", log, "--as-of", day(ago))

    def remove(self, name):
        del self.manifest["nodes"][self.entries.pop(name)["unique_id"]]

    def write_yaml(self, text):
        self.write_project()
        self.yaml.write_bytes(text.encode())

    @property
    def yaml(self):
        return self.folder / "models/marts/schema.yml"


@pytest.fixture
def team(tmp_path, monkeypatch):
    """`dim_users.spare` and `rpt_old` are unused."""
    monkeypatch.chdir(tmp_path)
    for name in ("BOT_TOKEN", "WEBHOOK_URL", "API_URL"):
        monkeypatch.delenv(f"SLACK_{name}", raising=False)
    team = with_users(Team(tmp_path, days=170))
    team.model("rpt_old", "select user_id, plan from {stg_users}")
    return team
