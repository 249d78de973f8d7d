"""`advisor doctor --bundle`: what a bug report needs. It has only codes and counts, and names nothing."""

import json
import platform
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from connectors.atomic_write import write_atomically
from connectors.errors import InputError
from usage_advisor.answers import Analysis
from usage_advisor.inputs import Inputs
from usage_advisor.sync.result import Result

_PACKAGES = (
    *("usage-advisor", "duckdb", "pyarrow", "sqlglot", "jinja2"),
    *("snowflake-connector-python", "google-cloud-bigquery", "google-auth", "psycopg"),
)


def write_bundle(path: Path, inputs: Inputs, results: Sequence[Result], analysis: Analysis | None) -> None:
    bundle = {
        "system": f"{platform.system()} {platform.machine()}",
        "versions": _versions(),
        "settings": _settings(inputs.config),
        "checks": [{"status": r.status, "subject": r.subject, "code": r.code} for r in results],
        "analysis": _counts(analysis) if analysis else None,
    }
    try:
        write_atomically(path, f"{json.dumps(bundle, indent=2)}\n".encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Pass --bundle another file.") from None


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


def _settings(section: BaseModel) -> dict[str, Any]:
    """Which are set. No value is shown, since even a number may be an account's id."""
    given = {name: getattr(section, name) for name in sorted(section.model_fields_set)}
    return {
        name: _settings(value) if isinstance(value, BaseModel) else "set" for name, value in given.items()
    }


def _counts(analysis: Analysis) -> dict[str, Any]:
    usage, outcome = analysis.project_usage, analysis.outcome
    problems = (reference.reads.problem for reference in usage.traffic.references)
    return {
        "dialect": usage.dialect,
        "nodes": Counter(model.node.kind for model in usage.models),
        "catalog": Counter(table.kind for table in (*usage.tables.values(), *usage.routines.values())),
        "days": len(usage.history.days),
        "shapes": Counter(shape.job_type for shape in usage.history.shapes),
        "queries": sum(runs.queries for shape in usage.history.shapes for runs in shape.runs),
        "actors": Counter(actor.kind for actor in usage.history.actors),
        "not_understood": Counter(filter(None, problems)),
        "doubts": Counter(doubt.cause for doubt in outcome.liveness.doubts),
        "findings": Counter(finding.rule for finding in outcome.findings),
        "failed_rules": sorted(outcome.failed),
    }
