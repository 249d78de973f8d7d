import pytest

from tests.marts.warehouse import Warehouse

TABLES = {  # each with its key. Some foreign keys are null, and some match nothing.
    "regions": ("region_id", "(values (1, 'north'), (2, 'south'), (3, 'unused')) t (region_id, name)"),
    "customers": (
        "id",
        "(values (1, 'Ann', 'gold', 1), (2, 'Bo', 'free', 2), (3, 'Cy', null, 9), (4, 'Di', 'gold', null),"
        " (5, 'Ed', 'free', 1)) t (id, name, tier, region_id)",
    ),
    "orders": (
        "order_id",
        "(select *, timestamp '2026-01-30 06:00' + to_hours(order_id * 15) as ordered_at from (values"
        " (1, 1, 2, 10, 'paid'), (2, 1, null, 20, 'open'), (3, 2, 1, null, 'paid'), (4, 3, 3, 40, null),"
        " (5, null, 1, 50, 'paid'), (6, 9, 9, 60, 'open'), (7, 4, 2, 70, 'paid'))"
        " t (order_id, customer_id, payer_id, amount, status))",
    ),
    "scans": (
        "scan_id",
        "(values (1, 1, 'packed', 1), (2, 1, 'sent', 2), (3, 2, 'packed', 5), (4, 9, 'lost', 3),"
        " (5, 2, 'held', null)) t (scan_id, order_id, stage, seen)",
    ),
}


def stocked(folder, untested=()):
    warehouse = Warehouse(folder)
    for name, (key, rows) in TABLES.items():
        warehouse.table(name, rows, None if name in untested else key)
    return warehouse


@pytest.fixture
def warehouse(tmp_path):
    return stocked(tmp_path)
