import json
import shutil

import pytest

from connectors.bi.record import Origin
from tests.bi.tools.kit import fields, read, site_of, used, write
from tests.kit import with_users

PARAMS = {
    "groupby": ["domain"],
    "order_by_cols": ['["user_id", false]'],
    "metrics": [{"expressionType": "SQL", "sqlExpression": "max(email)", "label": "spare"}],
    "adhoc_filters": [{"subject": "domain", "comparator": "spare"}],
}
EXPORT = {
    "export/metadata.yaml": "type: assets",
    "export/databases/warehouse.yaml": "sqlalchemy_uri: [",
    "export/datasets/warehouse/dim_users.yaml": """
        uuid: d1
        schema: marts
        table_name: dim_users
        columns:
        - {column_name: user_id}
        - {column_name: email}
        - {column_name: spare, expression: ''}
        - {column_name: domain, expression: "split_part(email, '@', 2)"}
        metrics:
        - {metric_name: count, expression: COUNT(*)}
    """,
    "export/charts/users.yaml": f"uuid: c1\nslice_name: Users\n"
    f"dataset_uuid: d1\nparams: {json.dumps(PARAMS)}",
    "export/dashboards/growth.yaml": """
        uuid: b1
        dashboard_title: Growth
        position: {CHART-1: {type: CHART, meta: {uuid: c1}}}
        metadata:
          native_filter_configuration:
          - {name: Mail, targets: [{datasetUuid: d1, column: {name: email}}]}
    """,
}


@pytest.fixture
def export(shop):
    write(with_users(shop).folder, EXPORT)
    return shop


@pytest.mark.parametrize("path", ["export", "export.zip"])
def test_a_dashboard_needs_what_its_charts_and_filters_name(export, path):
    shutil.make_archive(export.folder / "export", "zip", export.folder, "export")
    model = read(site_of(export, "superset", path=path))
    assert (model.unreadable, model.has_all_content) == ((), True)
    assert used(*model.dashboards) == {
        f"dim_users.{name}" for name in ("domain", "user_id", "email", "custom sql 1 of users")
    }
    origins = {name.partition(".")[2]: field.origin for name, field in fields(model).items()}
    assert [origins[name] for name in ("spare", "count", "domain")] == [
        Origin.GENERATED,
        Origin.GENERATED,
        Origin.WRITTEN,
    ]


def test_part_of_an_export_is_not_all_content(export):
    write(export.folder, {"export/metadata.yaml": "type: Dashboard"})
    (export.folder / "export/charts/users.yaml").unlink()
    model = read(site_of(export, "superset", path="export"))
    assert not model.has_all_content
    assert [str(fault.place) for fault in model.unreadable] == ["export/dashboards/growth.yaml:3"]


def test_a_zip_that_was_cut_short_might_need_anything(export):
    (export.folder / "export.zip").write_bytes(b"PK\x03\x04")
    fault = read(site_of(export, "superset", path="export.zip")).unreadable[0]
    assert (fault.place.path, fault.text) == ("export.zip", "")
