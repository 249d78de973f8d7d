"""How a model's rows depend on when it is built."""

import re

from usage_advisor.analysis.models import Model

_DATE = r"current_date\b|today\s*\(\s*\)"
_TIME = (
    r"current_(datetime|time\w*)\b|localtime\w*\b|sys(date|timestamp)|getdate|(now|\w+_timestamp)\s*\(\s*\)"
    r"|run_started_at|invocation_id|modules\.datetime\.(datetime|time)\b"
)
_READS_CLOCK = re.compile(rf"\b({_DATE}|{_TIME})", re.IGNORECASE)
_READS_TIME = re.compile(rf"\b({_TIME})", re.IGNORECASE)
_FILTER = re.compile(r"\bwhere\b.*?(?=\b(?:select|group\s+by|order\s+by)\b|$)", re.IGNORECASE | re.DOTALL)
# `sysdate() as inserted_at` says when a row was written, and is no part of what it holds.
_AUDIT_STAMP = re.compile(
    rf"\b({_TIME})[\w\s()'\"/:}}]{{0,40}}?\bas\s+\w*(load|insert|modif|updat|process|built|dbt|invocation)",
    re.IGNORECASE,
)
_UP_TO_NOW = re.compile(
    rf"<=?\s*({_TIME})(\s*\(\s*\))?(?!\s*[-(])", re.IGNORECASE
)  # only keeps out the future
_LIMIT = re.compile(r"\blimit\s+(\d\d|\{)", re.IGNORECASE)
_CHANGE_TIME = re.compile(r"updated|modified|changed|synced", re.IGNORECASE)


def reads_the_time(model: Model) -> bool:
    return bool(_READS_TIME.search(_all_sql(model)))


def filters_by_the_clock(model: Model) -> bool:
    """As by `where day = current_date`, so that a slower build would freeze a part of a day."""
    filters = " ".join(_FILTER.findall(model.node.compiled_sql or model.node.raw_sql))
    filters = _UP_TO_NOW.sub("", filters)
    return bool(_READS_CLOCK.search(filters))


def works_in_batches(model: Model) -> bool:
    """Each build adds only so many rows, so it takes several to catch up."""
    return model.keeps_own_rows and bool(_LIMIT.search(model.node.raw_sql))


def records_state(model: Model) -> bool:
    """Whether a build that is skipped could leave rows missing for good."""
    node = model.node
    if not model.keeps_own_rows:
        return False
    if node.materialized != "incremental" or node.is_python or node.lacks_source:
        return True
    if _READS_CLOCK.search(_all_sql(model)) or works_in_batches(model):
        return True
    catches_up = "this" in node.raw_sql  # it looks back to its own last row, and not a fixed time
    key = node.config.get("unique_key")
    keeps_versions = _CHANGE_TIME.search(str(key) if key else node.raw_sql)
    return not catches_up or bool(keeps_versions)


def _all_sql(model: Model) -> str:
    sql = f"{model.node.raw_sql} {model.node.compiled_sql or ''}"
    is_keyed = model.node.config.get("unique_key") or not model.keeps_own_rows  # else it tells versions apart
    return _AUDIT_STAMP.sub("", sql) if is_keyed else sql
