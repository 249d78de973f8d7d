"""Charts, drawn by pygal as inline SVG. The page's style sheet colours them, for light, dark and print."""

from collections import Counter
from typing import Any, get_args
from xml.etree.ElementTree import Element

import pygal
from markupsafe import Markup

from reports import formatting
from reports.document import Layer, ModelUsage, Status, Week

LAYERS: tuple[Layer, ...] = get_args(Layer)[::-1]
MOST_DATES = 5
MOST_MODELS = 8


def coverage(weeks: list[Week], target: float) -> Markup:
    shares = [week.mart_coverage for week in weeks]
    lowest = min(share for share in [*shares, target] if share is not None)
    ticks = [fifths / 5 for fifths in range(min(int(lowest * 5), 3), 6)]
    chart = _weekly(pygal.Line, weeks, range=(ticks[0], 1), allow_interruptions=True, dots_size=3)
    chart.y_labels = [{"value": tick, "label": formatting.percent(tick)} for tick in ticks]
    chart.add("coverage", [_point(w, w.mart_coverage, formatting.percent(w.mart_coverage)) for w in weeks])
    chart.add("target", [target] * len(weeks), show_dots=False)
    return _svg(chart, "coverage", f"Mart coverage by week: {', '.join(map(formatting.percent, shares))}")


def layers(weeks: list[Week]) -> Markup:
    chart = _weekly(pygal.StackedBar, weeks, height=250)
    for layer in LAYERS:
        asks = [week.asks.get(layer, 0) for week in weeks]
        chart.add(layer, [_point(w, n, f"{n:,} on {layer}") for w, n in zip(weeks, asks, strict=True)])
    last = ", ".join(f"{weeks[-1].asks.get(layer, 0):,} on {layer}" for layer in LAYERS)
    return _svg(chart, "layers", f"Asks by layer and week. In the last week: {last}")


def least_used_marts(models: list[ModelUsage]) -> dict[str, Counter[Status]]:
    """Their columns by status, for bars that the page draws."""
    marts = {m.name: Counter(c.status for c in m.columns) for m in models if m.layer == "mart" and m.columns}
    idle = (name for name, tally in marts.items() if tally["live"] < tally.total())
    worst = sorted(idle, key=lambda name: (-marts[name]["unused"], -marts[name]["held"]))
    return {name: marts[name] for name in worst[:MOST_MODELS]}


def _chart(kind: Any, **options: Any) -> Any:
    style = pygal.style.Style(label_font_size=13, major_label_font_size=13)
    defaults = {"width": 460, "height": 220, "margin": 6, "margin_right": 20, "truncate_label": -1}
    scale = {"min_scale": 2, "max_scale": 5, "order_min": 0, "value_formatter": "{:,.0f}".format}
    return kind(style=style, show_legend=False, disable_xml_declaration=True, **defaults | scale | options)


def _weekly(kind: Any, weeks: list[Week], **options: Any) -> Any:
    chart = _chart(kind, **options)
    step = len(weeks) // MOST_DATES + 1
    labels = [f"{w.start.day} {w.start:%b}" if n % step == 0 else "" for n, w in enumerate(reversed(weeks))]
    chart.x_labels = labels[::-1]
    return chart


def _point(week: Week, value: float | None, label: str) -> dict[str, Any]:
    return {"value": value, "label": f"Week from {formatting.day(week.start)}: {label}"}


def _svg(chart: Any, name: str, description: str) -> Markup:
    def for_the_page(svg: Element) -> Element:
        """Without pygal's script, styles, date and random id, and with the browser's own tooltips."""
        del svg.attrib["id"]
        svg.attrib.update(
            {"class": f"chart {name}", "role": "img", "aria-label": formatting.one_line(description)}
        )
        for parent in list(svg.iter()):
            for child in list(parent):
                if child.tag == "desc" and child.get("class") == "label":
                    child.tag = "title"
                elif child.tag not in {"g", "path", "rect", "circle", "text"}:
                    parent.remove(child)
        return svg

    chart.add_xml_filter(for_the_page)
    return Markup(chart.render())
