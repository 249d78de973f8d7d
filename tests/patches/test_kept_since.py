"""A mark to keep counts from when it is written, and not only once dbt has compiled it."""

import pytest

from tests.kit import with_users

KEEP = "config: {meta: {advisor: {keep: true}}}"


@pytest.mark.parametrize("command", ["apply", "deprecate"])
@pytest.mark.parametrize(
    ("id", "entry", "is_declined"),
    [
        ("retire-model:fct_idle", f"{{name: fct_idle, {KEEP}}}", True),
        ("prune-columns:dim_users", f"{{name: dim_users, columns: [{{name: spare, {KEEP}}}]}}", True),
        (
            "prune-columns:dim_users",
            f"{{name: dim_users, columns: [{{name: spare}}, {{name: email, {KEEP}}}]}}",
            False,
        ),
    ],
    ids=["model", "column", "another column"],
)
def test_a_cut_of_what_the_yaml_now_keeps_is_declined(shop, command, id, entry, is_declined):
    with_users(shop).model("fct_idle", "select plan from {stg_users}")
    for name in ("fct_idle", "dim_users"):
        shop.entries[name]["patch_path"] = "shop://models/marts.yml"
    (shop.folder / "models").mkdir(exist_ok=True)
    (shop.folder / "models/marts.yml").write_text(f"models:\n  - {entry}\n")
    result = shop.run(command, id, "--diff")
    assert (result.status != 0, "says to keep" in result.err) == (is_declined, is_declined), result.err
