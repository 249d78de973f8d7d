"""The clients that we recognise, in the order in which they are tried."""

from usage_advisor.config import Tool

_EMAIL = r"[^\s\",:=]+@[^\s\",]+"


def _value(keys: str, value: str = r"[A-Za-z0-9_.-]+", label: str | None = None) -> str:
    """`"key": "value"`, `key: value`, or BigQuery's `label=value`. `key = value` may be a filter."""
    return rf'(({keys})"?\s*:\s*"?{f"|({label})=" if label else ""})({value})'


# dbt is no row of the table: what its statement is depends on the node that it names.
DBT_MARK = r'"app":\s*"dbt"|dbt_invocation_id|app=dbt'
DBT_NODE = _value("node_id", r'[^\s",]+', label="node_id")

TOOLS = (
    Tool(name="usage-advisor", kind="monitor", mark=r"(^|[\n=])usage-advisor(\n|$)"),
    Tool(name="elementary", kind="monitor", mark=r"ELEMENTARY-METADATA"),
    Tool(name="openmetadata", kind="monitor", mark=r'"app":\s*"OpenMetadata"', account=r"open_?metadata"),
    Tool(name="datahub", kind="monitor", mark=r"datahub_observe", account=r"datahub"),
    Tool(name="monte carlo", kind="monitor", account=r"monte[_-]?carlo"),
    Tool(
        name="looker",
        kind="bi",
        mark=r"Looker Query Context|looker-context-(history|instance)",
        account=r"looker",
        person=_value("user_id", label="looker-context-user_id"),
    ),
    Tool(
        name="looker studio",
        kind="bi",
        mark=r"requestor=looker_studio",
        dashboard=r"looker_studio_report_id=([A-Za-z0-9_-]+)",
    ),
    Tool(
        name="metabase",
        kind="bi",
        mark=r'-- Metabase|"client":\s*"Metabase"',
        account=r"metabase",
        person=_value("userID|userId", "[0-9]+"),
        dashboard=_value("dashboardId", "[0-9]+"),
    ),
    Tool(
        name="tableau",
        kind="bi",
        mark=r"tableau-query-origins",
        account=r"tableau",
        person=_value("user-luid"),
        dashboard=_value("dashboard-luid|workbook-luid"),
    ),
    Tool(
        name="mode",
        kind="bi",
        mark=r"(modeanalytics|app\.mode)\.com",
        account=r"(^|[_-])mode([_@-]|$)",
        person=_value("email", _EMAIL),
        dashboard=r"/reports/([A-Za-z0-9]+)",
    ),
    Tool(
        name="hex",
        kind="bi",
        mark=r"Hex query metadata",
        account=r"(^|[_-])hex([_@-]|$)",
        person=_value("email", _EMAIL),
        dashboard=_value("project_name", r'[^"]+'),
    ),
    Tool(
        name="sigma",
        kind="bi",
        mark=r"Sigma Σ",
        account=r"sigma",
        person=_value("email", _EMAIL),
        dashboard=r'/workbook/([^"?/]+)',
    ),
    Tool(
        name="lightdash",
        kind="bi",
        mark=r"organization_uuid|project_uuid",
        account=r"lightdash",
        person=_value("user_uuid", label="user_uuid"),
        dashboard=_value("dashboard_uuid", label="dashboard_uuid"),
    ),
    Tool(name="power bi", kind="bi", mark=r'"PowerQuery"', account=r"power[_-]?bi"),
    Tool(name="connected sheets", kind="bi", mark=r"job_id=sheets_dataconnector"),
    Tool(
        name="redash",
        kind="bi",
        mark=r"Query Hash: |query_hash: ",
        account=r"redash",
        person=_value("Username|user_id", r"[^\s,:=]+"),
        dashboard=_value("Query ID|query_id", "[0-9]+"),
    ),
    Tool(name="superset", kind="bi", account=r"superset|preset"),
    Tool(name="omni", kind="bi", account=r"(^|[_-])omni([_@-]|$)"),
    Tool(name="explo", kind="bi", account=r"(^|[_-])explo([_@-]|$)"),
    Tool(name="scheduled query", kind="job", mark=r"(job_id|data_source_id)=scheduled_query"),
    Tool(name="hightouch", kind="job", account=r"hightouch"),
    Tool(name="census", kind="job", account=r"census"),
    Tool(name="fivetran", kind="job", account=r"fivetran"),
    Tool(name="airbyte", kind="job", account=r"airbyte"),
)
