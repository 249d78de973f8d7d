"""How edits reach the disk."""

import errno
import itertools
import os
import subprocess
import sys

import pytest
from filelock import FileLock

from connectors.errors import InputError
from tests.patches.shop import Shop
from usage_advisor.changes import DropColumns, NewMart, RemoveModels
from usage_advisor.patches import journal
from usage_advisor.patches.errors import Declined

CHANGES = (
    DropColumns("mart", ("b",)),
    NewMart("dim_users", "stg_users", ("user_id",), ("user_id",)),
    RemoveModels(("old",)),
)
MART = "\ufeffselect\r\n  1 as a, -- é\f\n  2 as b,\r\n  3 as c"


def new_shop(root):
    return Shop(root, mart=MART, old="select 1", yaml="models:\r\n  - name: mart\r\n  - name: old\r\n")


def test_keeps_line_endings_the_bom_and_permissions(tmp_path):
    shop = new_shop(tmp_path)
    (tmp_path / "models/marts/mart.sql").chmod(0o750)
    shop.apply(*CHANGES)
    assert shop.read() == MART.replace("  2 as b,\r\n", "")
    assert shop.read("schema.yml").count("\n") == shop.read("schema.yml").count("\r\n") > 3
    assert (tmp_path / "models/marts/mart.sql").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("repository", [".", "..", None])
def test_git_applies_the_diff_to_the_same_effect(tmp_path, repository):
    written, patched = new_shop(tmp_path / "a"), new_shop(tmp_path / "b" / "dbt project")
    before = patched.files()
    diff = patched.patcher().preview(CHANGES).diff
    assert patched.files() == before
    written.apply(*CHANGES)
    if repository:
        subprocess.run(["git", "init", "-q", repository], cwd=patched.root, check=True)
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=patched.root, check=True, capture_output=True)
    assert {path: text for path, text in patched.files().items() if ".git/" not in path} == written.files()


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_full_disk_at_any_step_changes_nothing(tmp_path, monkeypatch, call):
    shop, real = new_shop(tmp_path), getattr(os, call)
    before = shop.files()
    for failing in itertools.count():
        calls = itertools.count()

        def flaky(*args, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*args)

        monkeypatch.setattr(os, call, flaky)
        try:
            shop.apply(*CHANGES)
            break
        except InputError as error:
            assert "free space" in str(error)
            assert shop.files() == before
    assert failing >= 4


KILLED = """
import os, sys
from pathlib import Path
from usage_advisor.patches import journal
real, calls = os.replace, iter(range(int(sys.argv[2])))
os.replace = lambda *paths: real(*paths) if next(calls, None) is not None else os._exit(9)
root = Path(sys.argv[1])
with journal.locked(root):
    changes = [("a", b"1", b"one"), ("b", b"2", None), ("c", None, b"3"), ("d", b"4", b"four")]
    journal.write(root, [journal.FileChange(*change) for change in changes])
"""


@pytest.mark.parametrize("renames", range(1, 5))
def test_a_killed_run_is_undone_by_the_next(tmp_path, renames):
    shop = new_shop(tmp_path)
    for name, text in {"a": "1", "b": "2", "d": "4"}.items():
        shop.write(name, text)
    before = shop.files()
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(renames)]).returncode == 9
    with pytest.raises(InputError, match="cut short"):
        shop.patcher().preview(CHANGES)
    shop.write("d", "edited since")
    shop.apply()
    assert shop.files() == before | {"d": b"edited since"}


def test_one_run_at_a_time(tmp_path, monkeypatch):
    shop = new_shop(tmp_path)
    monkeypatch.setattr(journal, "LOCK_WAIT_SECONDS", 0)
    with FileLock(tmp_path / journal.LOCK), pytest.raises(InputError, match="Another"):
        shop.apply(*CHANGES)


@pytest.mark.parametrize("link", ["models/marts", "models/marts/mart.sql", None])
def test_stays_inside_the_project(tmp_path, link):
    shop = new_shop(tmp_path / "project")
    outside = tmp_path / "outside"
    (shop.root / (link or "models/marts/mart.sql")).rename(outside)
    if link:
        (shop.root / link).symlink_to(outside)
    else:
        shop.amend("old", path="../outside")
    with pytest.raises(InputError, match="outside the dbt project"):
        shop.apply(CHANGES[0] if link else CHANGES[2])
    assert (outside / "mart.sql" if outside.is_dir() else outside).read_bytes() == MART.encode()


def test_a_model_takes_its_settings_in_the_project_file_along(tmp_path):
    shop = Shop(tmp_path, mart="select 1", old="select 1")
    kept = "name: shop\nmodels:\n  shop:\n    +materialized: table\n"
    shop.write("dbt_project.yml", kept + "    marts:\n      old:\n        +tags: [legacy]\n")
    shop.apply(RemoveModels(("old",)))
    assert (tmp_path / "dbt_project.yml").read_text() == kept


def test_a_model_hands_its_anchors_on(tmp_path):
    column = "    columns:\n      - &id\n        name: id\n        description: Shared\n"
    listed = f"models:\n  - name: old\n{column}  - name: mart\n    columns:\n      - *id\n"
    shop = Shop(tmp_path, mart="select 1 as id", old="select 1 as id", yaml=listed)
    shop.apply(RemoveModels(("old",)))
    assert shop.read("schema.yml") == f"models:\n  - name: mart\n{column}"


def test_only_an_old_version_can_be_removed(tmp_path):
    listed = "models:\n  - name: mart\n    latest_version: 2\n    versions:\n      - v: 1\n      - v: 2\n"
    shop = Shop(tmp_path, mart_v1="select 1", mart_v2="select 2", yaml=listed)
    for version in (1, 2):
        shop.amend(f"mart_v{version}", ref=f"ref('mart', v={version})")
    with pytest.raises(Declined, match="latest version"):
        shop.apply(RemoveModels(("mart_v2",)))
    shop.apply(RemoveModels(("mart_v1",)))
    assert shop.read("schema.yml") == listed.replace("      - v: 1\n", "")


def test_yaml_with_tabs_between_its_words_is_edited_as_dbt_reads_it(tmp_path):
    kept = 'models:\n  - name: mart\t\n    description:\t"a\tb"\t# c\n'
    shop = Shop(tmp_path, mart="select 1 as a", old="select 1", yaml=f"{kept}  - name: old\n")
    shop.apply(RemoveModels(("old",)))
    assert shop.read("schema.yml") == kept
