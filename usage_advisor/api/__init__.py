"""The Python API: a function for every command. None prints, or changes anything in the caller's process.

Each imports what it needs when it is called, so that the command line starts quickly.
"""

# ruff: noqa: E402 (a clash of names must be found before anything imports the wrong package)

from usage_advisor.installation import require_own_packages

require_own_packages()

from usage_advisor.api.advising import analyze, apply, explain, recommend, rules, usage
from usage_advisor.api.checking import check, digest
from usage_advisor.api.deprecating import deprecate
from usage_advisor.api.publishing import report, slack, weekly
from usage_advisor.api.rewriting import rewrite
from usage_advisor.api.serving import mcp
from usage_advisor.api.upkeep import demo, dismiss, doctor, import_logs, init, sync

__all__ = [
    "analyze",
    "apply",
    "check",
    "demo",
    "deprecate",
    "digest",
    "dismiss",
    "doctor",
    "explain",
    "import_logs",
    "init",
    "mcp",
    "recommend",
    "report",
    "rewrite",
    "rules",
    "slack",
    "sync",
    "usage",
    "weekly",
]
