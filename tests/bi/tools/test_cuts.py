"""From each tool's files or API to the advice."""

from tests.bi.tools import test_lightdash, test_omni, test_superset
from tests.bi.tools.kit import serving, write
from tests.bi.tools.test_apis import SECRET, Metabase
from tests.kit import advisor, with_users


def configure(shop, tool, setting=""):
    shop.configure(f'[[bi]]\ntool = "{tool}"\n{setting}\n')
    shop.ran("select user_id, email from {dim_users}", by=tool)
    shop.ran("select user_id from {stg_users}", by=tool)


def test_omni_frees_the_column_of_a_dead_field_and_keeps_row_security(shop):
    write(with_users(shop).folder, test_omni.FILES)
    configure(shop, "omni", 'path = "omni"')
    advice = shop.advice()
    assert "dim_users.spare" in advice.sure_cuts
    assert "stg_users.account_id" not in advice.cuts  # row security
    assert shop.run("apply", "prune-columns:dim_users").status == 0
    for path in ("models/marts/dim_users.sql", "omni/marts/dim_users.view.yaml", "omni/users.topic.yaml"):
        assert "spare" not in (shop.folder / path).read_text()


def test_a_lightdash_chart_keeps_its_column(shop):
    configure(test_lightdash.with_meta(shop), "lightdash")
    write(shop.folder, {"lightdash/charts/a.yml": test_lightdash.CHART})
    assert "dim_users.spare" not in shop.advice().cuts


def test_a_cut_takes_what_lightdash_defines_on_the_column(shop):
    configure(test_lightdash.with_meta(shop), "lightdash")
    assert shop.run("apply", "prune-columns:dim_users").status == 0
    assert "spare" not in (shop.folder / "models/marts/dim_users.sql").read_text()
    schema = (shop.folder / test_lightdash.PATH).read_text()
    assert "spare" not in schema and "show_underlying_values: [email]" in schema


def test_a_column_that_superset_only_synced_goes_and_one_in_a_chart_stays(shop):
    write(with_users(shop).folder, test_superset.EXPORT)
    configure(shop, "superset", 'path = "export"')
    assert "dim_users.spare" in shop.advice().sure_cuts
    write(shop.folder, {"export/charts/b.yaml": "uuid: c2\ndataset_uuid: d1\nparams: {x_axis: spare}"})
    assert "dim_users.spare" not in shop.advice().cuts


def test_a_metabase_filter_keeps_its_column_while_its_dashboard_is_sent(shop, monkeypatch):
    monkeypatch.setenv("METABASE_API_KEY", SECRET)
    with serving(Metabase()) as stub:
        configure(with_users(shop), "metabase", f'url = "{stub.url}"')
        shop.write_project()
        for subscriptions, is_cut in (([{"dashboard_id": 1}], False), ([], True)):
            stub.answers["/api/pulse"] = subscriptions
            assert advisor("sync", "--bi-only", "--dbt", shop.folder).status == 0
            assert ("dim_users.spare" in shop.advice().cuts) is is_cut


def test_check_passes_a_cut_once_its_lightdash_fields_are_gone_too(shop):
    configure(test_lightdash.with_meta(shop), "lightdash")
    shop.write_project("production")
    entry, sql = shop.entries["dim_users"], "select user_id, email from {stg_users}"
    entry |= {"raw_code": sql, "compiled_code": shop.sql(sql)}
    for path in shop.folder.glob("models/**/*.yml"):  # the manifests have what they say
        path.unlink()
    assert shop.run("check", "--base", "production").status == 1
    entry["columns"] = {"user_id": {"name": "user_id"}}
    del entry["config"]["meta"]["metrics"]
    assert shop.run("check", "--base", "production").status == 0
