"""The command for coding assistants."""

from usage_advisor import api
from usage_advisor.cli.shared import analysing
from usage_advisor.options import Keywords


@analysing
def mcp(options: Keywords) -> None:
    """Answer a coding assistant's questions about usage.

    It speaks the Model Context Protocol on stdio. Example: advisor mcp --digest usage.digest
    """
    api.mcp(**options)
