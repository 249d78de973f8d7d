"""Whether a model has moved. A pull request is compiled for another target, so names alone cannot tell."""

import re
from collections.abc import Iterator
from contextlib import suppress

from jinja2 import nodes
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError

from connectors.dbt.jinja.syntax import Unreadable, dotted_name, parse
from connectors.names import TableName
from connectors.project import Node, NodeKind, Project
from usage_advisor.impact.effects import Fate
from usage_advisor.impact.proposal import Departure

_SETTINGS = {
    "database": ("database", "target_database", "project"),
    "schema": ("schema", "target_schema", "dataset"),
    "alias": ("alias",),
}
_BY_TARGET = re.compile(r"\b(target|env_var)\b")


class Placement:
    def __init__(self, base: Project, project: Project, dialect: str):
        self._base, self._project, self._dialect = base, project, Dialect.get_or_raise(dialect)

    def departure(self, old: Node, new: Node) -> Departure | None:
        """None if the new node's table is, in production, the old one's."""
        if not (old.table and new.table):
            return Departure(Fate.MADE_EPHEMERAL) if old.table else None
        was, now = TableName.of(old.table), TableName.of(new.table)
        if not self.has_same_alias(old, new):
            return Departure(Fate.RENAMED, str(new.config.get("alias") or now.name))
        if was.schema != now.schema and self._has_changed("schema", old, new):
            return Departure(Fate.OTHER_SCHEMA)
        if (
            was.database != now.database
            and self._has_changed("database", old, new)
            and not self._is_targets(old, new)
        ):
            return Departure(Fate.OTHER_DATABASE)
        return self._requoting(old, new)

    def _requoting(self, old: Node, new: Node) -> Departure | None:
        for before, after in zip(self._spelled(old), self._spelled(new), strict=False):
            if before != after and before.lower() == after.lower():
                return Departure(Fate.REQUOTED, after)
        return None

    def has_same_alias(self, old: Node, new: Node) -> bool:
        was, now = TableName.of(old.table or ""), TableName.of(new.table or "")
        if was.name == now.name or old.kind is NodeKind.SOURCE:
            return was.name == now.name
        if old.id != new.id:  # renamed or given versions, and perhaps kept in place by an alias
            return self._is_macro_kept("alias") and wanted_alias(old) == wanted_alias(new)
        if self._has_changed("alias", old, new):
            return False
        has_cause = "alias" in self._project.naming_macros or bool(
            old.config.get("alias") or new.config.get("alias")
        )
        return has_cause or (was.name in now.name and was.container != now.container)

    def is_disabled_by_target(self, old: Node) -> bool:
        new = self._project.disabled.get(old.id)
        if not new or _as_written(old, "enabled") != _as_written(new, "enabled"):
            return False
        return _BY_TARGET.search(_as_written(new, "enabled")) is not None

    def is_newly_enabled_by_target(self, old: Node, new: Node) -> bool:
        setting = _as_written(new, "enabled")
        return _BY_TARGET.search(setting) is not None and setting != _as_written(old, "enabled")

    def _is_macro_kept(self, part: str) -> bool:
        return self._base.naming_macros.get(part) == self._project.naming_macros.get(part)

    def _has_changed(self, part: str, old: Node, new: Node) -> bool:
        """The setting behind a part of its name, or the macro."""
        if old.kind is NodeKind.SOURCE:
            return _as_written(old, part) != _as_written(new, part)
        return not self._is_macro_kept(part) or any(
            old.config.get(key) != new.config.get(key) and _as_written(old, key) != _as_written(new, key)
            for key in _SETTINGS[part]
        )

    def _is_targets(self, old: Node, new: Node) -> bool:
        """With only rendered settings to go by, a database that changes for all alike is the target's."""
        if (
            old.recipe.settings is not None
            or new.recipe.settings is not None
            or not self._is_macro_kept("database")
        ):
            return False
        pairs = ((node, self._project.nodes.get(id)) for id, node in self._base.nodes.items() if node.raw_sql)
        alike = (
            after for before, after in pairs if after and after.table and _database(before) == _database(old)
        )
        return all(_database(node) == _database(new) for node in alike)

    def _spelled(self, node: Node) -> list[str]:
        """The parts of its name as the warehouse compares them, the last first."""
        with suppress(SqlglotError, ValueError):
            parts = exp.to_table(node.quoted_table or "", dialect=self._dialect).parts
            return [self._dialect.normalize_identifier(part).name for part in reversed(parts)]
        return []


def _database(node: Node) -> str | None:
    return TableName.of(node.table or "").database


def wanted_alias(node: Node) -> str:
    return str(node.config.get("alias") or node.name).lower()


def _as_written(node: Node, key: str) -> str:
    """A setting with its Jinja. dbt keeps that of dbt_project.yml, but renders that of a model's own file."""
    if key in node.raw_sql and (in_source := " ".join(map(repr, _jinja_behind(node.raw_sql, key)))):
        return in_source
    settings = node.config if node.recipe.settings is None else node.recipe.settings
    return repr(settings.get(key))


def _jinja_behind(source: str, key: str) -> Iterator[nodes.Node]:
    """What `config` is given for the key, the conditions under which it is, and the variables in those."""
    with suppress(Unreadable):
        tree = parse(source)
        found = _values_for(tree, key)
        found += [branch.test for branch in tree.find_all(nodes.If) if _values_for(branch, key)]
        wrapped = nodes.List(found)
        names = {name.name for name in wrapped.find_all(nodes.Name)}
        yield from found
        yield from (each for each in tree.find_all(nodes.Assign) if getattr(each.target, "name", "") in names)


def _values_for(tree: nodes.Node, key: str) -> list[nodes.Node]:
    calls = [call for call in tree.find_all(nodes.Call) if dotted_name(call.node) == "config"]
    by_keyword = (each.value for call in calls for each in call.kwargs if each.key == key)
    pairs = (pair for call in calls for given in call.args for pair in given.find_all(nodes.Pair))
    return [*by_keyword, *(pair.value for pair in pairs if getattr(pair.key, "value", None) == key)]
