"""How mart coverage stands and moves. Each sentence names the period that its figures cover."""

from datetime import timedelta

from reports.document import Report
from reports.formatting import count, day, percent

_MOSTLY = 0.7  # a log with no weekends is whole


def over_the_window(report: Report) -> str:
    """To follow the headline."""
    window, since = report.advice.window, report.since_last_week
    now, length = report.advice.summary.mart_coverage, (window.end - window.start).days + 1
    if now is None:
        return ""
    days = count(length, "day")
    sentence = f"That coverage is over the {days} to {day(window.end)}"
    if window.days_with_data < _MOSTLY * length:
        sentence += f" (the log has data on {window.days_with_data:,})"
    if since is None or since.previous_coverage is None:
        return f"{sentence}."
    return f"{sentence}, {_change(since.previous_coverage, now)} the {days} to {day(since.previous_end)}."


def last_week(report: Report) -> float | None:
    """None where the window is no longer than that."""
    return report.weeks[-1].mart_coverage if report.weeks[1:] else None


def against_the_week_before(report: Report) -> str:
    now = last_week(report)
    before = report.weeks[-2].mart_coverage if now is not None else None
    return "" if now is None or before is None else f"{_change(before, now)} the seven days before"


def in_the_last_week(report: Report) -> str:
    if (now := last_week(report)) is None:
        return ""
    end = report.weeks[-1].start + timedelta(6)
    figure = f"In the seven days to {day(end)} it was {percent(now)}"
    return ", ".join(filter(None, [figure, against_the_week_before(report)])) + "."


def _change(before: float, now: float) -> str:
    """By the rounded figures that a reader sees."""
    points = round(now * 100) - round(before * 100)
    if not points:
        return "the same as in"
    return f"{'up' if points > 0 else 'down'} {count(abs(points), 'point')} on"
