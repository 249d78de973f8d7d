"""The report of a large, invented project in Chromium: its size, and how quickly it opens and answers."""

import shutil
import statistics
import time

from playwright.sync_api import sync_playwright

from reports.html import render
from tests.reports import documents

REPEATS = 5
OPENED = """async () => {
  while (!document.documentElement.dataset.section) await new Promise(requestAnimationFrame);
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  return performance.now() / 1000;
}"""
ANSWERED = """async (href) => {
  const start = performance.now();
  location.hash = href;
  await new Promise((shown) => addEventListener("hashchange", shown, { once: true }));
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  return (performance.now() - start) / 1000;
}"""


def measure_page(path):
    """Prints rows of the benchmarks' table. Each time is a median, of first visits in new tabs."""
    report = documents.report(models=2000, columns=40, recommendations=1500, readers=2000)
    start = time.perf_counter()
    path.write_text(render(report), encoding="utf-8")
    size = f"a file of {path.stat().st_size / 1e6:.1f} MB"
    _row("writing a page of 2,000 models, 2,000 readers and 1,500 items", time.perf_counter() - start, size)

    busiest = report.models[0]
    clicks = {
        "the work list": "#recommendations",
        "an item": f"#{report.advice.recommendations[1].id}",
        "the models": "#models",
        "a model with 1,000 readers": f"#model:{busiest.name}",
        "a column": f"#column:{busiest.name}/{busiest.columns[0].name}",
        "the readers": "#readers",
        "a person": "#reader:analyst_3",
        "a dashboard": "#dashboard:looker/Pipeline%203",
        "a first search": "#search?q=attribute_1",
    }
    times = {work: [] for work in ("opening it", *clicks)}
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        for _ in range(REPEATS):
            with browser.new_page() as page:
                page.on("pageerror", print)
                tools = page.context.new_cdp_session(page)
                tools.send("Performance.enable", {"timeDomain": "threadTicks"})
                page.goto(path.as_uri(), wait_until="commit")
                times["opening it"].append((page.evaluate(OPENED), _processor_time(tools)))
                page.wait_for_timeout(1000)  # as a reader would
                for work, href in clicks.items():
                    before = _processor_time(tools)
                    times[work].append((page.evaluate(ANSWERED, href), _processor_time(tools) - before))
    for work, pairs in times.items():
        seconds, busy = map(statistics.median, zip(*pairs, strict=True))
        _row(f"a click to {work}" if work in clicks else work, seconds, f"{busy:.3f} s of the page's thread")


def _processor_time(tools):
    """Which other work on the machine does not lengthen."""
    metrics = tools.send("Performance.getMetrics")["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def _row(work, seconds, remark=""):
    print(f"| {work} | {seconds:.2f} s | | {remark} |", flush=True)
