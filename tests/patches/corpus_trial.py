"""Cuts each column in turn from real dbt projects, and checks each edit against dbt's own compiled SQL.

    python -m tests.patches.corpus_trial FOLDER...

The check shares no logic with the editor or the resolver: sqlglot's optimizer must reduce the model, before
and after, to the same query for the columns that stay.
"""

import re
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from sqlglot import exp, parse_one
from sqlglot.errors import OptimizeError
from sqlglot.optimizer.pushdown_projections import pushdown_projections
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from connectors.dbt.artifacts import read_project
from usage_advisor.patches.edits.drop_columns import drop_from_sql
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source.models import Models
from usage_advisor.patches.workspace import Workspace


def load(folder, root):
    """With every package's models as the project's own, and their files written out."""
    project = read_project(folder)
    nodes = {}
    for id, node in project.nodes.items():
        nodes[id] = replace(node, package=project.name, path=f"{node.package}/{node.path}")
        if node.kind == "model":
            (root / nodes[id].path).parent.mkdir(parents=True, exist_ok=True)
            (root / nodes[id].path).write_bytes(node.raw_sql.encode())
    return Models(replace(project, nodes=nodes, root=root), project.adapter, Workspace(root))


def candidates(models):
    return [
        (node, column)
        for node in models.project.nodes.values()
        if node.kind == "model" and node.table in models.project.tables
        for column in models.project.tables[node.table].columns
    ]


def trial(models, node, column):
    """The outcome: edited, declined with its reason, or WRONG."""
    models.workspace.discard()
    try:
        drop_from_sql(models, node, [column])
    except Declined as error:
        return "declined: " + re.sub(r"`.*?`", "`…`", str(error))
    edited = models.renderings(node)[0].rendering.sql
    before, after = (_lowered(parse_one(sql, models.dialect)) for sql in (node.compiled_sql, edited))
    if ephemerals := [cte.copy() for cte in before.ctes if cte.alias.startswith("__dbt__cte__")]:
        after.set("with_", exp.With(expressions=[*ephemerals, *after.ctes]))
    schema = _schema(models, before)
    try:
        before = qualify(before, schema=schema, validate_qualify_columns=False)
        kept = [name for name in before.named_selects if name != column]
        expected = _reduced(before, kept)
    except OptimizeError:
        return "edited, but sqlglot cannot check it"
    after = qualify(after, schema=schema, validate_qualify_columns=False)
    is_right = after.named_selects == kept and _reduced(after, kept) == expected
    return "edited" if is_right and _stray_commas(edited) <= _stray_commas(node.compiled_sql) else "WRONG"


def _lowered(tree):
    for name in tree.find_all(exp.Identifier):
        name.set("this", name.name.lower())
        name.set("quoted", False)
    return tree


def _schema(models, tree):
    schema = MappingSchema()
    for table in tree.find_all(exp.Table):
        if known := models.project.tables.get(f"{table.catalog}.{table.db}.{table.name}"):
            schema.add_table(table, dict.fromkeys(known.columns, "unknown"))
    return schema


def _reduced(tree, columns):
    outer = exp.select(*(exp.column(name, "model") for name in columns)).from_(tree.subquery("model"))
    return pushdown_projections(outer).sql(comments=False)


def _stray_commas(sql):
    return len(re.findall(r"(?i),\s*(,|\)|from\b)|select\s*,", re.sub(r"--.*|/\*[\s\S]*?\*/", "", sql)))


if __name__ == "__main__":
    total = Counter()
    for folder in map(Path, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as root:
            models, outcomes = load(folder, Path(root)), Counter()
            for node, column in candidates(models):
                outcome = trial(models, node, column)
                outcomes["staging" if node.name.startswith("stg_") else "other", outcome] += 1
                if outcome == "WRONG":
                    print("WRONG", node.name, column, flush=True)
        print(
            folder.name,
            dict(Counter(outcome.split(":")[0] for _, outcome in outcomes.elements())),
            flush=True,
        )
        total += outcomes
    for (layer, outcome), count in sorted(total.items()):
        print(f"{count:6} {layer:8} {outcome}")
