"""The public workloads, without dbt. `measure.py` does the same with it."""

import pytest

from tests.kit import needs_shared
from tests.marts.measure import load, score
from tests.marts.warehouse import Warehouse


@needs_shared
@pytest.mark.parametrize(
    ("workload", "joins", "share", "unions"), [("ssb", 36, 1, 0), ("tpcds", 470, 0.9, 1)]
)
def test_eight_marts_remove_the_joins_and_change_no_answer(tmp_path, workload, joins, share, unions):
    warehouse = Warehouse(tmp_path)
    load(workload, warehouse)
    found = score(warehouse)
    assert (found.joins, found.wrong, len(found.unions)) == (joins, [], unions)
    assert found.removed >= share * joins
