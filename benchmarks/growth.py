"""Projects that grow in one awkward direction. Each function writes one, and gives the commands to time."""

import re
import shutil

from tests.kit import Shop

COLUMNS = [f"c{n}" for n in range(10)]


def deep_dag(shop, size):
    """One chain, down which every column passes, and of which a tenth is dead."""
    _model(shop, "int_0", f"select {', '.join(f'plan as {c}' for c in COLUMNS)} from {{stg_users}}")
    for n in range(1, size):
        _model(shop, f"int_{n}", f"select {', '.join(COLUMNS)} from {{int_{n - 1}}}")
    _model(shop, "fct_end", f"select {', '.join(COLUMNS)} from {{int_{size * 9 // 10}}}")
    shop.ran(f"select {', '.join(COLUMNS[1:])} from {{fct_end}}", days=2)
    return [
        ["recommend"],
        ["report"],
        ["check", "--base", "target"],
        ["apply", "prune-columns:int_0", "--diff"],
    ]


def one_yaml_file(shop, size):
    """Marts that share a schema.yml, each with a column to cut."""
    entries = []
    for n in range(size):
        sql = f"select {', '.join(f'plan as {c}' for c in COLUMNS)} from {{stg_users}}"
        _model(shop, f"fct_{n}", sql, patch_path="shop://models/marts/schema.yml")
        shop.ran(f"select {', '.join(COLUMNS[1:])} from {{fct_{n}}}", by="ana", days=2)
        entries += [f"  - name: fct_{n}", "    columns:", *(f"      - name: {c}" for c in COLUMNS)]
    (shop.folder / "models/marts/schema.yml").write_text("\n".join(["version: 2", "models:", *entries, ""]))
    return [["recommend"], ["apply", *(f"prune-columns:fct_{n}" for n in range(size)), "--diff"]]


def swapped_tables(shop, size):
    """A loader fills tables with new names, and swaps each in. There are five for each unit of size."""
    for n in range(5 * size):
        scratch, when = f"db.raw.users_tmp_{n}", {"by": "loader", "days": [n % 40]}
        shop.ran(f"create table {scratch} like {{users}}", **when)
        shop.ran(f"select count(*) from {scratch}", **when)
        shop.ran(f"alter table {scratch} swap with {{users}}", **when)
    return [["recommend"]]


DIRECTIONS = (deep_dag, one_yaml_file, swapped_tables)


def write(direction, folder, size):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    shop = Shop(folder)
    shop.source("users", "id plan")
    _model(shop, "stg_users", "select id, plan from {users}")
    commands = direction(shop, size)
    shop.write_project()
    return [[*command, "--log", shop.write_log()] for command in commands]


def _model(shop, name, sql, **fields):
    source = re.sub(r"\{(\w+)\}", r"{{ ref('\1') }}", sql).replace("ref('users')", "source('raw', 'users')")
    shop.model(name, sql, raw_code=source, **fields)
    path = shop.folder / shop.entries[name]["original_file_path"]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(source)
