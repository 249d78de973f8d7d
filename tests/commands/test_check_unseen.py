"""`advisor check` on readers and moves that a query's own SQL does not show."""

import json

from tests.commands.test_check import edit
from tests.kit import Jobs, advisor, with_users

SPARE = "dim_users.spare"


def check(shop):
    shop.write_project()
    result = advisor("check", "--base", "production", "--log", shop.write_log(), "--format", "json")
    return [removal["id"] for removal in result.json["removals"]]


def test_a_model_that_is_read_through_an_authorized_view(shop):
    bq = with_users(Jobs(shop.folder))
    bq.model("fct_x", "select user_id from {stg_users}")
    bq.ran("select a from db.shared.v", refs=["{fct_x}"])
    bq.write_project("production")
    del bq.manifest["nodes"]["model.shop.fct_x"]
    assert check(bq) == ["removed-model:fct_x"]


def test_a_column_that_access_history_records(shop):
    with_users(shop)
    seen = [{"objectName": "DB.MARTS.DIM_USERS", "columns": [{"columnName": "SPARE"}]}]
    shop.ran("select a from db.shared.v", direct_objects_accessed=json.dumps(seen))
    shop.write_project("production")
    assert SPARE in shop.advice().held
    edit(shop, "dim_users", "select user_id, email from {stg_users}")
    assert check(shop) == [f"removed-column:{SPARE}"]


def test_a_move_to_another_database(shop):
    with_users(shop)
    shop.write_project("production")
    shop.entries["dim_users"]["database"] = shop.entries["dim_users"]["config"]["database"] = "other"
    assert check(shop) == ["removed-model:dim_users"]


def test_a_snapshot_that_moves(shop):
    with_users(shop)
    config = {"materialized": "snapshot", "target_schema": "marts"}
    shop.model("snap", "select user_id from {stg_users}", resource_type="snapshot", config=config)
    shop.ran("select user_id from {snap}")
    shop.write_project("production")
    shop.entries["snap"]["schema"] = shop.entries["snap"]["config"]["target_schema"] = "history"
    assert check(shop) == ["removed-model:snap"]


def test_a_column_that_a_child_still_selects(shop):
    with_users(shop)
    shop.write_project("production")
    edit(shop, "stg_users", "select id as user_id, spare from {users}")  # dim_users selects email
    assert check(shop) == ["removed-column:stg_users.email"]


def test_a_seed_column(shop):
    with_users(shop)
    shop.model("countries", "", resource_type="seed", config={"materialized": "seed"})
    shop.entries["countries"] |= {"original_file_path": "seeds/countries.csv", "checksum": {"checksum": "a"}}
    shop.listed("countries", "code label")
    shop.ran("select code, label from {countries}")
    shop.write_project("production")
    shop.listed("countries", "code")
    shop.entries["countries"]["checksum"] = {"checksum": "b"}
    (shop.folder / "seeds").mkdir()
    (shop.folder / "seeds/countries.csv").write_text("code\nfr\n")
    assert check(shop) == ["removed-column:countries.label"]


def test_a_column_that_a_job_inserts(shop):
    with_users(shop)
    shop.model("fct_x", "select user_id, plan from {stg_users}", config={"materialized": "incremental"})
    shop.ran("insert into {fct_x} (user_id, plan) values (1, 'a')", by="etl")
    shop.write_project("production")
    edit(shop, "fct_x", "select user_id from {stg_users}")
    assert check(shop) == ["removed-column:fct_x.plan"]


def test_a_target_with_a_database_of_its_own_moves_nothing(shop):
    with_users(shop).write_project("production")
    for name in "stg_users", "dim_users":
        shop.entries[name]["database"] = shop.entries[name]["config"]["database"] = "ci"
    assert check(shop) == []
