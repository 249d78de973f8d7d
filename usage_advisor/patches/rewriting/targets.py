"""The table of a mart, also of one that is not built yet."""

from sqlglot import exp

from connectors.names import TableName
from connectors.project import NodeKind
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.patches.edits.house_style import siblings
from usage_advisor.patches.rewriting.destinations import Destination
from usage_advisor.patches.rewriting.query import Target
from usage_advisor.patches.source import settings
from usage_advisor.patches.workspace import Workspace
from usage_advisor.rules.naming import table_sql
from usage_advisor.sql import names


def target_of(name: str, destination: Destination, usage: ProjectUsage) -> Target:
    """A mart that is not built yet would be in the schema of those that it takes after."""
    mart = usage.by_name.get(name)
    if mart:
        table = _table(mart, usage)
    else:
        base = destination.sources[0]
        home = siblings([guide.node for guide in style_guides(usage) if guide.table], base.node)
        table = _table(usage.by_name[home[0].name], usage) if home else _of_first_mart(base, usage)
        table.set("this", names.new(name, usage.dialect))
    listed = (usage.tables.get(model.table or "") for model in (mart, *destination.sources) if model)
    spellings = {
        name: c.spelling for each in reversed(list(listed)) if each for name, c in each.columns.items()
    }
    return Target(table, spellings, usage.dialect)


def style_guides(usage: ProjectUsage) -> list[Model]:
    """The marts that a new one takes after."""
    marts = [
        model
        for model in usage.models
        if model.is_served and not model.is_customer_facing
        if model.node.kind is NodeKind.MODEL and model.node.package == usage.project.name
    ]
    return [model for model in marts if model.labels] or marts


def _of_first_mart(base: Model, usage: ProjectUsage) -> exp.Table:
    """It gets the schema that dbt_project.yml gives `models/marts`, which is named as its base's was."""
    project, table = usage.project, _table(base, usage)
    wanted = settings.of_folder(Workspace(project.root), project.name, "models/marts") if project.root else {}
    custom, bases = (str(config.get("schema") or "").lower() for config in (wanted, base.node.config))
    actual = TableName.of(base.table or "").schema or ""
    if not project.root or custom == bases or "{" in custom or not actual.endswith(bases):
        return table
    prefix = actual.removesuffix(bases).removesuffix("_")
    is_kept_as_given = custom and not bases and "schema" in project.naming_macros
    if schema := custom if is_kept_as_given else "_".join(filter(None, (prefix, custom))):
        table.set("db", names.new(schema, usage.dialect))
        return table
    return exp.Table()  # the target's own schema, which no table here tells


def _table(model: Model, usage: ProjectUsage) -> exp.Table:
    dialect = usage.dialect
    parts = exp.to_table(table_sql(model.table or "", usage), dialect=dialect).parts
    stored = (
        names.stored(part.name, dialect, quoted=bool(part.args.get("quoted"))) for part in reversed(parts)
    )
    keys = ("this", "db", "catalog")
    return exp.Table(
        **{key: names.identifier(part, dialect) for key, part in zip(keys, stored, strict=False)}
    )
