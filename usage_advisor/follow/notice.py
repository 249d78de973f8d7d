"""A draft of the message that announces a cut, and who should get it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date

from reports.formatting import day
from usage_advisor.analysis.bi.cuts import going_with
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import Parts
from usage_advisor.follow.readers import last_days
from usage_advisor.rules import phrases


@dataclass(frozen=True)
class Recipient:
    name: str
    why: str  # a clause


@dataclass(frozen=True)
class Notice:
    recipients: list[Recipient]
    text: str


def notice(parts: Parts, dates: Mapping[Model, date], usage: ProjectUsage) -> Notice:
    found = [*_last_readers(parts, usage), *_dashboard_owners(parts, usage), *_monitors(parts, usage)]
    owners = phrases.listed(owner for model in parts for owner in usage.maintainers.of(model.node))
    lines = [
        "We plan to remove these from the warehouse:",
        "",
        *(
            f"- {_described(model, list(columns))}, on {day(dates[model])}"
            for model, columns in parts.items()
        ),
        "",
        f"In {len(usage.consumer_days)} days of the query log, nobody needed them.",
        f"If you or one of your tools needs any of them, please tell {owners or 'us'} before then.",
    ]
    return usage.disguised(Notice(list(dict.fromkeys(found)), "\n".join(lines)))


def _described(model: Model, columns: list[str]) -> str:
    table = f"`{model.table or model.name}`"
    return f"{phrases.names(columns, len(columns))} of {table}" if columns else f"all of {table}"


def _last_readers(parts: Parts, usage: ProjectUsage) -> Iterator[Recipient]:
    """What is cut has no reader that needs it, so these are the ones who only looked."""
    for model, columns in parts.items():
        looks = [r for r in usage.readers.get(model, ()) if r.is_peek or not columns]
        ran = [reader.runs for reader in looks if reader.runs and not reader.owner]
        for actor, last in last_days(ran, usage).items():
            yield Recipient(actor.label, f"last looked at `{model.name}` on {day(last)}")


def _dashboard_owners(parts: Parts, usage: ProjectUsage) -> Iterator[Recipient]:
    for dashboard in going_with(usage.bi, [parts]).dashboards:
        for owner in dashboard.owners or ["someone unknown"]:
            yield Recipient(owner, f"owns {dashboard.label}, which is dormant and will break")


def _monitors(parts: Parts, usage: ProjectUsage) -> Iterator[Recipient]:
    for reads, runs in usage.traffic.monitoring:
        watched = usage.copies.parts(reads.tables, reads.columns) if usage.is_recent(runs) else {}
        for model in sorted(watched.keys() & parts.keys()):
            named = sorted(set(parts[model]).intersection(watched[model]))
            if named or not parts[model]:
                what = f"{phrases.names(named)} of `{model.name}`" if named else f"`{model.name}`"
                yield Recipient(runs.actor.label, f"monitors {what}, and will fail")
