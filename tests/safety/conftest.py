import pytest

from tests.kit import Shop, with_users


@pytest.fixture
def make(shop):
    return lambda dialect="snowflake": with_users(Shop(shop.folder, dialect))


@pytest.fixture
def spare_is_cut(make):
    """After someone has run the statements of a script, so many days ago."""

    def after(dialect, script, ago):
        shop = make(dialect)
        for sql in script.split(";"):
            shop.ran(sql, by="flo", days=[ago])
        return "dim_users.spare" in shop.advice().cuts

    return after
