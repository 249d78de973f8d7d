"""Advice and usage on stdout: for a terminal, or as JSON, CSV or Markdown."""

import sys

from pydantic import BaseModel

from reports import formatting
from reports.document import Advice, Usage
from reports.document.usage import Focus
from reports.text import markdown, tables, terminal
from reports.text import usage as usage_text


def print_advice(advice: Advice, format: str, *, show_all: bool = False) -> None:
    """Only the terminal's view is ever shortened, and not with `show_all`."""
    match format:
        case "table":
            terminal.print_advice(advice, show_all)
        case "json":
            print_json(advice)
        case "csv":
            print_csv(tables.recommendations(advice), formatting.warnings(advice.trust))
        case "markdown":
            print(markdown.advice(advice))
        case _:
            raise ValueError(f"unknown format: {format}")


def print_usage(usage: Usage, format: str, *, focus: Focus) -> None:
    match format:
        case "table":
            terminal.print_usage(usage, usage_text.sections(usage, focus))
        case "json":
            print_json(usage)
        case "csv":
            print_csv(usage_text.records(usage, focus), usage.warnings)
        case "markdown":
            print(markdown.usage(usage, usage_text.sections(usage, focus)))
        case _:
            raise ValueError(f"unknown format: {format}")


def print_json(document: BaseModel) -> None:
    # ASCII, because JSON itself lets the 8-bit terminal controls through.
    print(document.model_dump_json(indent=2, ensure_ascii=True))


def print_csv(table: tables.Table, warnings: list[str]) -> None:
    for warning in warnings:
        print(f"Warning: {formatting.one_line(warning)}", file=sys.stderr)
    table.write_csv(sys.stdout)
