"""`advisor apply` and the report's diffs, on the demo."""

import shutil
import subprocess

import pytest

from usage_advisor import analyze
from usage_advisor.cli import main
from usage_advisor.demo import write_demo

CONTACTS = "promote-model:stg_salesforce__contacts"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    demo = write_demo(tmp_path_factory.mktemp("original"))
    with pytest.raises(SystemExit, match="0"):
        main(["import", str(demo.log), "--dbt", str(demo.project)])
    return demo.project


@pytest.fixture
def project(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "project"))
    return tmp_path / "project"


@pytest.fixture
def advisor(project, capsys):
    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main(list(arguments))
        return stopped.value.code, *capsys.readouterr()

    return run


def sources(project):
    return {path: path.read_bytes() for path in (project / "models").rglob("*") if path.is_file()}


def test_writes_a_mart_and_shows_the_query_without_its_values(advisor, project):
    status, out, _ = advisor("apply", CONTACTS)
    assert status == 0
    assert "created models/marts/dim_contacts.sql" in out
    assert "marts.dim_contacts" in out and "segment = ?" in out
    status, _, error = advisor("apply", CONTACTS)
    assert status == 2 and "never overwritten" in error


def test_brings_in_what_is_required_and_gives_the_alter_table(advisor):
    status, out, _ = advisor("apply", "prune-columns:int_user_activity", "prune-columns:fct_product_events")
    assert status == 0
    assert out.index("prune-columns:dim_users") < out.index("prune-columns:int_user_activity")
    assert "edited  models/marts/dim_users.sql" in out and "DROP COLUMN" in out


def test_the_diff_is_alone_on_stdout(advisor, project):
    before = sources(project)
    status, out, error = advisor("apply", "prune-columns:fct_product_events", CONTACTS, "--diff")
    assert status == 0 and sources(project) == before
    assert "ALTER TABLE" in error and "ALTER TABLE" not in out
    subprocess.run(["git", "apply"], input=out.encode(), check=True)
    assert "sdk_version" not in (project / "models/marts/fct_product_events.sql").read_text()


@pytest.mark.parametrize(
    ("id", "message"),
    [
        ("prune-columns:rpt_board_metrics", "is held"),
        ("prune-columns:dim_user", "Did you mean `prune-columns:dim_users`"),
        ("history-join:accounts_snapshot", "no change to write"),
        ("materialize:rpt_account_health", "was dismissed"),
        ("retire-model:fct_ad_attribution", "models/new.sql:1 still refers"),
    ],
)
def test_one_refusal_stops_them_all(advisor, project, id, message):
    advisor("dismiss", "materialize:rpt_account_health", "--reason", "It must be fresh")
    (project / "models/new.sql").write_text("select * from {{ ref('fct_ad_attribution') }}")
    before = sources(project)
    status, out, error = advisor("apply", CONTACTS, id)
    assert (status, out, sources(project)) == (2, "", before)
    assert message in error


def test_the_report_has_diffs_and_rewritten_queries(project):
    (project / "models/marts/dim_users.sql").write_text("{{ all_of_it() }}")
    items = {item.id: item for item in analyze().report().advice.recommendations}
    assert "+++ b/models/marts/dim_contacts.sql" in items[CONTACTS].diff
    assert "dim_contacts" in items[CONTACTS].rewritten_query
    assert "fct_support_tickets" in items["use-mart:int_tickets_timed"].rewritten_query
    declined = items["prune-columns:dim_users"]
    assert not declined.can_apply and not declined.diff and "would decline" in declined.notes[-1]


def test_with_artifacts_alone_the_report_has_no_diffs_and_apply_says_why(advisor, project):
    (project / "dbt_project.yml").unlink()
    [first, *_] = analyze(dbt="target").report().advice.recommendations
    assert first.rewritten_query and not first.diff
    status, _, error = advisor("apply", CONTACTS, "--dbt", "target")
    assert status == 2 and "dbt_project.yml" in error
