import os
import tempfile

import pytest

# Before any client is imported: no metadata probes, usage statistics or proxies.
os.environ.update(
    SNOWFLAKE_DISABLE_PLATFORM_DETECTION="true",
    SNOWFLAKE_DISABLE_MINICORE="true",
    SNOWFLAKE_HOME=tempfile.mkdtemp(),
    AWS_EC2_METADATA_DISABLED="true",
    NO_GCE_CHECK="true",
    DO_NOT_TRACK="1",
    DBT_SEND_ANONYMOUS_USAGE_STATS="false",
    NO_PROXY="127.0.0.1",
    ADVISOR_DEBUG="1",  # a crash shows its traceback
)
for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "SLACK_WEBHOOK_URL", "SLACK_BOT_TOKEN"):
    os.environ.pop(name, None)
    os.environ.pop(name.lower(), None)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """An empty project, in the working folder."""
    from tests.kit import Shop

    monkeypatch.chdir(tmp_path)
    return Shop(tmp_path)


@pytest.fixture(autouse=True)
def summaries_are_shared(request, monkeypatch):
    """Many tests vary only the project. Folding their one small log anew would be most of their time."""
    if request.path.parent.name in ("bi", "follow", "impact", "marts", "patches", "rules", "safety"):
        from tests.summaries import remembering

        monkeypatch.setattr("usage_advisor.pipeline.summed_up", remembering)
