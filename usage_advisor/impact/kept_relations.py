"""What a change does to the relations that dbt keeps from one build to the next."""

from collections.abc import Iterator

from connectors.project import Node
from usage_advisor.impact.differences import Difference
from usage_advisor.impact.effects import Code, Effect, Severity
from usage_advisor.impact.propagation import Propagation
from usage_advisor.impact.proposal import Draft, Proposal

_ONLY_REFRESHED = ("materialized_view", "dynamic_table", "streaming_table")


def of_kept_relations(proposal: Proposal, changes: Propagation) -> Iterator[Effect]:
    for draft in proposal.drafts:
        node = draft.node or (draft.old.node if draft.old else None)
        difference = changes.differences.get(draft.table)
        if node and _falls_behind(draft, node, difference) and _is_kept(draft, node):
            facts: dict[str, object] = {"materialized": node.materialized}
            yield Effect(Code.NEEDS_REFRESH, Severity.MAY_CHANGE, draft.name, facts=facts)
        elif node and difference and difference.added and node.config.get("check_cols") == "all":
            yield Effect(
                Code.NEW_VERSIONS, Severity.MAY_CHANGE, draft.name, facts={"columns": difference.added}
            )


def _is_kept(draft: Draft, node: Node) -> bool:
    is_same_kind = draft.old is not None and draft.old.node.materialized == node.materialized
    return is_same_kind and draft.table == draft.old_table and not node.config.get("full_refresh")


def _falls_behind(draft: Draft, node: Node, difference: Difference | None) -> bool:
    if node.materialized in _ONLY_REFRESHED:
        return bool(difference or (draft.is_edited and draft.sql))
    if node.materialized != "incremental" or not difference:
        return False
    follows = node.config.get("on_schema_change") in ("append_new_columns", "sync_all_columns")
    return bool(difference.lost or difference.added) and not follows
