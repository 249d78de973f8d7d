import csv
import gzip

import pytest

from connectors.catalog import CatalogColumn, Table
from connectors.errors import InputError
from connectors.files.catalog import read_catalog
from tests.test_log_files import FORMATS, SHARED, as_csv


@pytest.fixture
def save(tmp_path):
    def save(content):
        (tmp_path / "catalog").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "catalog"

    return save


def entry(name, position, **fields):
    table = {"TABLE_CATALOG": "DB", "TABLE_SCHEMA": "S", "TABLE_NAME": "Orders"}
    return {**table, "COLUMN_NAME": name, "ORDINAL_POSITION": position, "DATA_TYPE": "TEXT", **fields}


@pytest.mark.parametrize("kind", FORMATS)
def test_columns_keep_their_spelling_and_order(save, kind):
    rows = [
        entry(" pu. ", 10),
        entry("NULL", 9),
        entry("GONE", 2, DELETED="2026-01-01 00:00:00.000 -0800"),
        entry("_PARTITIONTIME", None, IS_HIDDEN="YES"),
        entry("Id", 1, DATA_TYPE="NUMBER", IS_HIDDEN="NO"),
        entry("X", 1, TABLE_NAME="DROPPED", DELETED="2026-01-01"),
    ]
    columns = {
        "id": CatalogColumn("Id", "NUMBER"),
        "null": CatalogColumn("NULL", "TEXT"),
        " pu. ": CatalogColumn(" pu. ", "TEXT"),
    }
    tables = read_catalog(save(FORMATS[kind](rows)))
    assert tables == {"db.s.orders": Table("db.s.orders", columns, spelling=("DB", "S", "Orders"))}
    assert list(tables["db.s.orders"].columns) == list(columns)


def test_without_positions_the_files_order_holds(save):
    text = "Columns\n\ntable_catalog;table_schema;table_name;column_name\nd;s;t;é\n;;;\nd;s;t;a\n"
    tables = read_catalog(save(gzip.compress(text.encode("utf-16"))))
    assert list(tables["d.s.t"].columns) == ["é", "a"]


def test_a_space_after_each_comma_is_no_part_of_a_name(save):
    tables = read_catalog(save('table_catalog, table_schema, table_name, column_name\nd, s, t, " a"\n'))
    assert list(tables["d.s.t"].columns) == [" a"]


def test_tables_that_differ_only_in_case_lose_no_column(save):
    tables = read_catalog(save(as_csv([entry("a", 1), entry("b", 1, TABLE_NAME="ORDERS")])))
    assert set(tables["db.s.orders"].columns) == {"a", "b"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("table_catalog,table_schema,table_name\nd,s,t\n", "no column_name column"),
        ("table_catalog,table_schema,table_name,column_name\n", "lists no columns"),
        (as_csv([entry("a", 1), entry(None, 2)]), "a row without"),
        (as_csv([entry("a", 1)]) + "d,s\r\n", "more or fewer fields"),
    ],
)
def test_a_bad_catalog_names_the_cause(save, content, cause):
    with pytest.raises(InputError, match=cause):
        read_catalog(save(content))


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_catalog(tmp_path / "missing.csv")
    with pytest.raises(InputError, match="folder"):
        read_catalog(tmp_path)


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared corpus")
def test_the_corpus_loads():
    paths = list(SHARED.rglob("catalog.csv"))
    assert paths
    for path in paths:
        with path.open(encoding="utf-8", newline="") as file:
            expected = {(*row[:4], row[5]) for row in list(csv.reader(file))[1:]}
        tables = read_catalog(path).values()
        assert {
            (*t.spelling, c.spelling, c.data_type) for t in tables for c in t.columns.values()
        } == expected
