"""A designed mart, for the document."""

from reports.document.advice import MartDesign, MartJoin
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.changes import AddLookups, Change, NewFlatMart, NewUnion
from usage_advisor.marts.writing import Parts, Source, Writer
from usage_advisor.rules.naming import column_sql


def mart_design(change: Change | None, usage: ProjectUsage) -> MartDesign | None:
    writer = Writer(usage.dialect, lambda name, column: column_sql(usage.by_name[name], column, usage))
    match change:
        case NewUnion():
            return MartDesign(
                name=change.name,
                bases=[branch.model for branch in change.branches],
                columns=[change.column, *change.columns],
                sql="\n\nunion all\n\n".join(_sql(parts, usage) for parts in writer.union(change)),
            )
        case NewFlatMart():
            return _joined(change, _sql(writer.flat_mart(change), usage))
        case AddLookups():
            return _joined(change.mart, _sql(writer.extension(change.mart, "base"), usage, change.model))
    return None


def _joined(change: NewFlatMart, sql: str) -> MartDesign:
    joins = [
        MartJoin(
            role=each.role, model=each.model, parent=each.parent or None, on=list(each.on), columns=each.names
        )
        for each in change.lookups
    ]
    return MartDesign(
        name=change.name, bases=[change.fact], columns=list(change.columns), joins=joins, sql=sql
    )


def _sql(parts: Parts, usage: ProjectUsage, extended: str = "") -> str:
    def table(source: Source) -> str:
        node = usage.by_name[source.model].node
        name = f"{{{{ {node.ref} }}}}" if source.model != extended else f"( /* {extended}, as it is now */ )"
        return (
            f"(select *, {source.numbering} from {name})" if source.numbering else name
        ) + f" as {source.alias}"

    first, *others = parts.sources
    joins = (f"left join {table(source)}\n    on {source.on}" for source in others)
    items = ",\n".join(f"    {item}" for item in parts.items)
    return "\n".join(["select", items, f"from {table(first)}", *joins, *parts.clauses])
