"""Keeps who may read what, as dbt's `grants` say it."""

import re
from collections.abc import Sequence
from typing import Any

from connectors.dbt.entries import strings
from connectors.project import Node
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import settings
from usage_advisor.patches.source.models import Models


def grants_for_new_model(models: Models, sources: Sequence[Node], inherited: Any) -> dict[str, Any]:
    """Those that it must set itself, so that its sources' readers keep their access and nobody gains any.

    Grants that a source has from its folder give way to those that the new model would inherit.
    """
    binding = [node for node in sources if _is_restricted(models, node) or (_grants(node) and not inherited)]
    for node in binding[1:]:
        if _grants(node) != _grants(binding[0]):
            raise Declined(f"`{binding[0].name}` and `{node.name}` have different `grants`")
    if not binding:
        return {}
    if "{" in strings((binding[0].recipe.settings or {}).get("grants")):
        raise Declined(f"Jinja decides the `grants` of `{binding[0].name}`")
    grants = {privilege: sorted(roles) for privilege, roles in _grants(binding[0]).items()}
    return {privilege: [] for privilege in inherited or ()} | grants


def check_no_wider(models: Models, source: Node, mart: Node) -> None:
    """Before columns of the source go into the mart."""
    if _is_restricted(models, source):
        allowed = set().union(*_grants(source).values())
        if others := set().union(*_grants(mart).values()) - allowed:
            raise Declined(f"`{min(others)}` may read it, and the `grants` of `{source.name}` leave them out")


def check_in_group(source: Node, group: str | None) -> None:
    """dbt lets only a private model's own group refer to it."""
    if is_private(source) and source.group != group:
        raise Declined(f"`{source.name}` is private to the group `{source.group}`")


def is_private(node: Node) -> bool:
    return node.config.get("access") == "private"


def check_kept_as_table(view: Node) -> None:
    """dbt drops a view to make it a table, and the grants that only the warehouse knows go with it."""
    if view.config.get("copy_grants") and not _grants(view):
        raise Declined("`copy_grants` keeps grants that would go with the view; list them in `grants` first")
    if view.config.get("grant_access_to"):
        raise Declined("it is an authorized view, which a table cannot be")
    if re.search(r"\b(on|alter)\s+view\b", strings(view.config.get("post-hook")), re.IGNORECASE):
        raise Declined("one of its hooks grants or alters it as a view")


def _is_restricted(models: Models, node: Node) -> bool:
    return bool(_grants(node)) and settings.is_own(models.workspace, node, "grants")


def _grants(node: Node) -> dict[str, set[str]]:
    given = node.config.get("grants") or {}
    return {
        key.removeprefix("+"): {to} if isinstance(to, str) else set(to or ()) for key, to in given.items()
    }
