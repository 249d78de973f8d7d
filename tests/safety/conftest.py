import pytest

from tests.kit import Shop, with_users


@pytest.fixture
def make(shop):
    return lambda dialect="snowflake": with_users(Shop(shop.folder, dialect))
