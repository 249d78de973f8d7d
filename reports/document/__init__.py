"""The documents: everything that any rendering shows, already computed and ranked.

Within one `schema_version`, fields are only added. In prose (`title`, `why`, `notes`, `reason`, ...) names
stand between backticks. Shares run from 0 to 1.
"""

from reports.document.advice import (
    Advice,
    Category,
    Confidence,
    DemandShare,
    Doubt,
    Evidence,
    Gap,
    Held,
    Impact,
    Layer,
    Machinery,
    NotUnderstood,
    PlanStep,
    Reader,
    Recommendation,
    Status,
    Summary,
    SuspectedMachinery,
    TableAsks,
    Trust,
    Window,
)
from reports.document.check import Check, Unasked
from reports.document.follow import Adoption, Resolved, SinceLastWeek
from reports.document.report import BusCell, Report, Week
from reports.document.usage import ColumnUsage, JoinUsage, ModelUsage, Usage

__all__ = [
    "Adoption",
    "Advice",
    "BusCell",
    "Category",
    "Check",
    "ColumnUsage",
    "Confidence",
    "DemandShare",
    "Doubt",
    "Evidence",
    "Gap",
    "Held",
    "Impact",
    "JoinUsage",
    "Layer",
    "Machinery",
    "ModelUsage",
    "NotUnderstood",
    "PlanStep",
    "Reader",
    "Recommendation",
    "Report",
    "Resolved",
    "SinceLastWeek",
    "Status",
    "Summary",
    "SuspectedMachinery",
    "TableAsks",
    "Trust",
    "Unasked",
    "Usage",
    "Week",
    "Window",
]
