"""What a model stops reading once some of its columns are cut: `sql.describing.parts`, given the keys."""

import re
from collections.abc import Collection, Mapping

from connectors.project import NodeKind
from usage_advisor.analysis.grain import Grain
from usage_advisor.analysis.models import Model
from usage_advisor.sql.reads import ANY, Columns, Spare

_REF = re.compile(r"\{\{\s*(?:(?:ref|source)\s*\([\w\s'\",=.]*\)|this)\s*\}\}")
_CONFIG = re.compile(r"\{\{\s*config\s*\([^()]*\)\s*\}\}")
_JINJA_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_COMMENT = re.compile(r"--[^\n]*|//[^\n]*|/\*.*?\*/", re.DOTALL)


def spares_of(model: Model, grain: Grain, owners: Mapping[str, Model]) -> list[Spare]:
    """Only those that `advisor apply` is sure to take out of its file."""
    if not (model.lineage and model.lineage.spares and model.may_be_pruned and is_plain(model)):
        return []
    return [spare for spare in model.lineage.spares if all(is_key(key, grain, owners) for key in spare.keys)]


def freed(model: Model, cut: Collection[str]) -> list[Spare]:
    return [spare for spare in model.spares if spare.outputs.issubset(cut)]


def is_key(columns: Columns, grain: Grain, owners: Mapping[str, Model]) -> bool:
    table, *others = {table for table, _ in columns}
    return not others and table in owners and grain.is_unique(owners[table], (name for _, name in columns))


def is_plain(model: Model) -> bool:
    """Its file spells out the SQL that was resolved: no macro, loop or branch stands in an edit's way."""
    node = model.node
    if node.kind is not NodeKind.MODEL or not (node.raw_sql and node.compiled_sql) or ANY in model.outputs:
        return False
    source = _CONFIG.sub("", _JINJA_COMMENT.sub("", node.raw_sql))
    rest = _REF.sub("", source)
    return not ("{{" in rest or "{%" in rest or any("{{" in text for text in _COMMENT.findall(source)))
