"""What an unreadable file or reference may need: whatever it spells."""

from collections import defaultdict

from connectors.bi.record import Unreadable
from usage_advisor.analysis.bi.linking import Linked
from usage_advisor.analysis.bi.things import Spot, models_in, parts_of
from usage_advisor.analysis.bi.use import with_needs_and_twins
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.name_search import NameIndex, Text
from usage_advisor.analysis.references import Part
from usage_advisor.sql.reads import ANY


def find_spots(linked: Linked, names: NameIndex[Model]) -> list[Spot]:
    """One for each place and problem."""
    alike: dict[object, list[Unreadable]] = defaultdict(list)
    for each in dict.fromkeys(linked.unreadable):
        alike[each.place, each.problem].append(each)
    return [Spot(linked.source, same[0], _reach(same, linked, names)) for same in alike.values()]


def _reach(same: list[Unreadable], linked: Linked, names: NameIndex[Model]) -> set[Part] | None:
    if not all(each.text or each.view for each in same):
        return None
    return set().union(*(_spelled(each, linked, names) for each in same))


def _spelled(spot: Unreadable, linked: Linked, names: NameIndex[Model]) -> set[Part]:
    text, lookup = Text(f"{spot.text} {spot.view or ''}"), linked.lookup
    views = {view for word in text.words for view in lookup.views_called(word)}
    models = names.named_in(text).union(models_in(parts_of(linked.views[view] for view in views)))
    is_total = spot.is_total or bool(spot.view)
    parts: set[Part] = {(model, None) for model in models}
    parts.update((m, c) for m in models for c in ([ANY] if is_total else text.spelled(m.known_columns)))
    named = (
        linked.fields[f]
        for view in views
        for name in text.words & view.by_name.keys()
        for f in view.named(name)
    )
    return parts | parts_of(with_needs_and_twins(named))
