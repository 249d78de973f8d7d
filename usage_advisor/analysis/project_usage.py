"""The analysed warehouse: a project's models, with their lineage, and what the log did with them."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from connectors.catalog import Table
from connectors.names import last_name
from connectors.project import NodeKind, Project, ProjectReference
from usage_advisor.analysis.ages import Ages
from usage_advisor.analysis.demand import Demand, Query
from usage_advisor.analysis.grain import Grain, Pairs
from usage_advisor.analysis.lineage import catalog_of, compiled_sql, defining, trace_models
from usage_advisor.analysis.mismatch import Mismatch, find_mismatch
from usage_advisor.analysis.models import Model, make_models, models_without_dbt, parents_first
from usage_advisor.analysis.name_search import spelled, words_of
from usage_advisor.analysis.roles import Roles
from usage_advisor.analysis.traffic import Reference, Traffic
from usage_advisor.config import Config
from usage_advisor.history.summary import History, Shape
from usage_advisor.sql.cache import Resolver
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.reads import Join, Reads, Statement

DAYS_PER_MONTH = 30


@dataclass(frozen=True, eq=False)
class ProjectUsage:
    config: Config
    folder: Path  # of advisor.toml
    dialect: str
    project: Project
    tables: Mapping[str, Table]
    history: History
    models: list[Model]
    traffic: Traffic

    @cached_property
    def by_name(self) -> dict[str, Model]:
        return {model.name: model for model in self.models}

    @cached_property
    def catalog(self) -> Catalog:
        return catalog_of(self.tables, self.models)

    @cached_property
    def grain(self) -> Grain:
        return Grain(self.models, self.traffic.owners)

    @cached_property
    def mismatch(self) -> Mismatch:
        return find_mismatch(self.models, self.traffic)

    @cached_property
    def ages(self) -> Ages:
        min_days = self.config.thresholds.min_history_days
        return Ages(self.project, parents_first(self.models), self.traffic, self.history.days[-1], min_days)

    @cached_property
    def taken_names(self) -> set[str]:
        return {name.lower() for name in self.by_name} | set(map(last_name, self.traffic.owners))

    @cached_property
    def referrers(self) -> dict[Model, list[tuple[Model, ProjectReference]]]:
        """For each model, the others whose tests, hooks or skipped Jinja refer to it, and how."""
        by_id = {id: model for model in self.models for id in model.ids}
        found = defaultdict(list)
        for need in self.project.references:
            if need.owner and need.owner != need.node and {need.owner, need.node} <= by_id.keys():
                found[by_id[need.node]].append((by_id[need.owner], need))
        return found

    @cached_property
    def references(self) -> dict[Model, list[Reference]]:
        """For each model, the SQL that reads it, or that mentions it and was not understood."""
        found = defaultdict(list)
        for reference in self.traffic.references:
            if reference.reads.problem:
                text = reference.statement.text.lower()
                models = self.mentioned_in(text, words_of(text))
            else:
                models = [
                    model for table in reference.reads.tables for model in self.traffic.models_of(table)
                ]
            for model in models:
                found[model].append(reference)
        return dict(found)

    @cached_property
    def project_queries(self) -> list[Query]:
        return [query for query in self.traffic.queries if query.columns_by_model]

    @cached_property
    def joins(self) -> dict[tuple[Model, Model], dict[Pairs, Demand]]:
        """Consumers' joins, by pair of models and then by the columns joined on."""
        return self._joins(lambda reads: reads.joins)

    @cached_property
    def row_joins(self) -> dict[tuple[Model, Model], dict[Pairs, Demand]]:
        """Those that can fan out."""
        return self._joins(lambda reads: reads.row_joins)

    def demand(self, model: Model) -> Demand:
        return self._demand.get(model) or Demand(())

    def column_demand(self, model: Model) -> dict[str, Demand]:
        queries = defaultdict(list)
        for query in self.demand(model).queries:
            for column in query.columns_by_model[model]:
                queries[column].append(query)
        return {
            column: Demand(queries[column]) for column in dict.fromkeys([*model.columns, *sorted(queries)])
        }

    def data_type(self, model: Model, column: str) -> str | None:
        """As the warehouse spells it. None if its catalog lacks the column."""
        table = self.tables.get(model.table or "")
        return table.columns[column].data_type if table and column in table.columns else None

    def has_uncounted_readers(self, model: Model) -> bool:
        """Demand lacks the queries that were not understood, and those that read a clone or a swap."""
        return any(
            w.runs and w.runs.succeeded and (w.reads.problem or model.table not in w.reads.tables)
            for w in self.references.get(model, ())
        )

    def is_own(self, model: Model) -> bool:
        """Not from an installed package, whose files the team cannot edit."""
        package = model.node.package
        return package in ("", self.project.name) or any(
            fnmatchcase(package, g) for g in self.config.own_packages
        )

    def is_demand(self, demand: Demand) -> bool:
        """Several people, over several days."""
        thresholds = self.config.thresholds
        return len(demand.people) >= thresholds.min_people and demand.days >= thresholds.min_days

    def monthly(self, amount: float) -> float:
        """From a total over the window."""
        return amount * DAYS_PER_MONTH / max(self.history.window_days, 1)

    def build_cost(self, model: Model) -> float:
        """Per month."""
        builds = self.traffic.builds.get(model)
        return self.monthly(builds.cost) if builds else 0.0

    def build_count(self, model: Model) -> int:
        """In the window."""
        builds = self.traffic.builds.get(model)
        return builds.count if builds else 0

    def read_cost(self, model: Model) -> float:
        """Per month. A query's cost is split evenly among the tables that it reads."""
        return self.monthly(
            sum(
                q.runs.cost / max(len(q.columns_by_model), len(q.reads.tables))
                for q in self.demand(model).queries
            )
        )

    def mentioned_in(self, text: str, words: set[str]) -> list[Model]:
        """The models that a lower-cased text names, in whatever schema."""
        plain, odd = self._by_word
        names = [*(words & plain.keys()), *spelled(odd, text, words)]
        names += [
            name for prefix in re.findall(r"\.(\w+)\*", text) for name in plain if name.startswith(prefix)
        ]
        return sorted({model for name in names for model in plain.get(name) or odd[name]})

    @cached_property
    def _by_word(self) -> tuple[dict[str, list[Model]], dict[str, list[Model]]]:
        plain: dict[str, list[Model]] = {}
        odd: dict[str, list[Model]] = {}
        named = [(model.name.lower(), model) for model in self.models if model.node.kind is NodeKind.MODEL]
        named += [(last_name(table), model) for table, model in self.traffic.owners.items()]
        named += [
            (last_name(copy), model) for copy in self.traffic.copies for model in self.traffic.models_of(copy)
        ]
        for name, model in named:
            (plain if re.fullmatch(r"\w+", name) else odd).setdefault(name, []).append(model)
        return plain, odd

    @cached_property
    def _demand(self) -> dict[Model, Demand]:
        queries = defaultdict(list)
        for query in self.project_queries:
            for model in query.columns_by_model:
                queries[model].append(query)
        return {model: Demand(found) for model, found in queries.items()}

    def _joins(
        self, of: Callable[[Reads], frozenset[Join]]
    ) -> dict[tuple[Model, Model], dict[Pairs, Demand]]:
        found: dict[tuple[Model, Model], dict[Pairs, Demand]] = defaultdict(lambda: defaultdict(Demand))
        for query in self.project_queries:
            for pair, on in self.grain.joins(of(query.reads)).items():
                found[pair][on].queries.append(query)
        return dict(sorted(found.items(), key=lambda item: (item[0][0].name, item[0][1].name)))


def analyse(
    project: Project,
    tables: Mapping[str, Table],
    history: History,
    resolver: Resolver,
    config: Config,
    folder: Path,
    on_shapes: Callable[[int], None],
) -> ProjectUsage:
    models = make_models(project, config)
    catalog = trace_models(models, compiled_sql(models), tables, resolver) if models else catalog_of(tables)
    statements = [shape.statement for shape in history.shapes]
    resolved = list(zip(history.shapes, resolver.resolve(statements, catalog, on_shapes), strict=True))
    if not project.nodes:
        models = models_without_dbt(
            tables, (table for _, reads in resolved for table in reads.tables), config
        )
    roles = Roles(project, models, resolved)
    if (logged := _logged_sql(models, roles, resolved, tables)) or not project.nodes:
        catalog = trace_models(models, compiled_sql(models) | logged, tables, resolver)
        resolved = list(zip(history.shapes, resolver.resolve(statements, catalog), strict=True))
    owned = {model.table for model in models if model.has_sql}
    outside = {
        name: defining(name, table.definition)
        for name, table in tables.items()
        if table.definition and name not in owned
    }
    views = dict(
        zip(
            outside,
            zip(outside.values(), resolver.resolve(list(outside.values()), catalog), strict=True),
            strict=True,
        )
    )
    traffic = Traffic(models, roles, resolved, views)
    return ProjectUsage(config, folder, resolver.dialect, project, tables, history, models, traffic)


def _logged_sql(
    models: list[Model], roles: Roles, resolved: list[tuple[Shape, Reads]], tables: Mapping[str, Table]
) -> dict[Model, Statement]:
    """For models without compiled SQL: production's latest build, else the view's definition."""
    lacking = {model for model in models if model.has_sql and not model.node.compiled_sql}
    found = {
        model: defining(table.name, table.definition)
        for model in sorted(lacking)
        if (table := tables.get(model.table or "")) and table.definition
    }
    builds = []
    for shape, reads in resolved if lacking else ():
        model = roles.built_by(shape, reads) if reads.lineage or shape.destination else None
        last = max((runs.last for runs in shape.runs if runs.succeeded), default=None)
        # A statement that only moves dbt's scratch table into place does not have the model's SQL.
        if model in lacking and model and last and not any("__dbt_tmp" in table for table in reads.tables):
            builds.append((last, max(runs.first for runs in shape.runs), model, shape.statement))
    for *_, model, statement in sorted(builds, key=lambda build: build[:3]):
        is_trusted = model.node.kind is not NodeKind.SNAPSHOT and not model.node.path.endswith(".py")
        if is_trusted:
            found[model] = replace(statement, is_model=True, other_samples=())
    return found
