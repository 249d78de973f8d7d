"""The report's size and speed for a large, invented project: python -m tests.reports.measure"""

import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from reports.html import render
from tests.reports import documents

if __name__ == "__main__":
    report = documents.report(models=2000, columns=40, recommendations=1000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path, start = Path(folder, "report.html"), time.perf_counter()
        path.write_text(render(report), encoding="utf-8")
        print(f"{path.stat().st_size / 1e6:.1f} MB, written in {time.perf_counter() - start:.1f} s")
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline).new_page()
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.evaluate("new Promise(painted => requestAnimationFrame(() => setTimeout(painted)))")
        print(f"opened in {time.perf_counter() - start:.1f} s")
