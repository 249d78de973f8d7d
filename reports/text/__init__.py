"""Advice and usage on stdout: for a terminal, or as JSON, CSV or Markdown."""

import sys

from reports import formatting
from reports.document import Advice, Check, Usage
from reports.text import markdown, tables, terminal
from reports.text.tables import Focus


def print_advice(advice: Advice, format: str, *, show_all: bool = False) -> None:
    """Only the terminal's view is ever shortened, and not with `show_all`."""
    match format:
        case "table":
            terminal.print_advice(advice, show_all)
        case "json":
            _print_json(advice)
        case "csv":
            _print_csv(tables.recommendations(advice), formatting.warnings(advice.trust))
        case "markdown":
            print(markdown.advice(advice))
        case _:
            raise ValueError(f"unknown format: {format}")


def print_usage(usage: Usage, format: str, *, focus: Focus) -> None:
    match format:
        case "table":
            terminal.print_usage(usage, focus)
        case "json":
            _print_json(usage)
        case "csv":
            _print_csv(tables.usage_records(usage, focus), usage.warnings)
        case "markdown":
            print(markdown.usage(usage, focus))
        case _:
            raise ValueError(f"unknown format: {format}")


def print_check(check: Check, format: str) -> None:
    match format:
        case "table":
            terminal.print_check(check)
        case "json":
            _print_json(check)
        case "csv":
            _print_csv(tables.removals(check), check.warnings)
        case "markdown":
            print(markdown.check(check))
        case _:
            raise ValueError(f"unknown format: {format}")


def _print_json(document: Advice | Check | Usage) -> None:
    # ASCII, because JSON itself lets the 8-bit terminal controls through.
    print(document.model_dump_json(indent=2, ensure_ascii=True))


def _print_csv(table: tables.Table, warnings: list[str]) -> None:
    for warning in warnings:
        print(f"Warning: {formatting.one_line(warning)}", file=sys.stderr)
    table.write_csv(sys.stdout)
