import pytest

from tests.postgres.server import running_server
from tests.sync.conftest import advisor  # noqa: F401


@pytest.fixture(scope="module")
def server():
    with running_server() as server:
        server.run(*(f"create role {name} login in role pg_read_all_data" for name in ("ana", "ben", "app")))
        yield server
