"""One name for each human and each dashboard, however many ways the log spells them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from usage_advisor.history.tools import UNSAVED_DASHBOARDS

Names = Mapping[tuple[str, str, str], str]  # tool, "person" or "dashboard", and id, to a name


class Visit(NamedTuple):
    """A use of an account that seems to be one human's."""

    account: str
    tool: str | None
    viewer: str | None  # whom the tool names


class People:
    """Two names are one human only on evidence that no other human shares."""

    def __init__(self, viewers: Collection[str], visits: Collection[Visit]):
        accounts = {visit.account for visit in visits}
        self._same = _accounts_of_addresses({*viewers, *accounts}, accounts)
        self._owned = {*self._same.values(), *(accounts & set(viewers))}
        behind: dict[str, list[Visit]] = defaultdict(list)
        for visit in visits:
            behind[visit.account].append(visit)
        self._shared = {account for account, seen in behind.items() if _has_several_viewers(seen)}
        for viewer, account in self._sole_viewers(behind).items():
            self._same.setdefault(viewer, self.name(account))

    def name(self, viewer_or_account: str) -> str:
        return self._same.get(viewer_or_account, viewer_or_account)

    def is_shared(self, account: str) -> bool:
        """Several viewers use it, and it is named after none of them."""
        return account in self._shared and account not in self._owned

    def _sole_viewers(self, behind: dict[str, list[Visit]]) -> dict[str, str]:
        """The viewers who sign in to their tools with an account of their own, and that account."""
        accounts_of: dict[str, set[str]] = defaultdict(set)
        for account, visits in behind.items():
            if account not in self._shared and self._is_used_in_person(account, visits):
                for visit in visits:
                    if visit.viewer:
                        accounts_of[visit.viewer].add(account)
        return {viewer: min(accounts) for viewer, accounts in accounts_of.items() if len(accounts) == 1}

    def _is_used_in_person(self, account: str, visits: list[Visit]) -> bool:
        """Not just the login of a tool that has had one viewer so far, nor lent to a colleague."""
        addresses = {visit.viewer for visit in visits if visit.viewer and "@" in visit.viewer}
        is_named = "@" in account or account in self._owned
        if is_named:
            return all(self.name(address) == self.name(account) for address in addresses)
        return any(not visit.tool for visit in visits)


def _has_several_viewers(visits: list[Visit]) -> bool:
    """Two in one tool, or two e-mail addresses in any."""
    by_scope: dict[str | None, set[str]] = defaultdict(set)
    for visit in visits:
        if visit.viewer:
            by_scope[visit.tool].add(visit.viewer)
            if "@" in visit.viewer:
                by_scope["@"].add(visit.viewer)
    return any(len(viewers) > 1 for viewers in by_scope.values())


def _accounts_of_addresses(names: Collection[str], accounts: Collection[str]) -> dict[str, str]:
    """ana.ruiz@shop.example is ANA_RUIZ, if that is the company's domain and neither has a namesake."""
    domains = Counter(name.partition("@")[2] for name in names if "@" in name)
    most = max(domains.values(), default=0)
    addresses = _by_login(name for name in names if "@" in name and domains[name.partition("@")[2]] == most)
    logins = _by_login(account for account in accounts if "@" not in account)
    return {address: logins[login] for login, address in addresses.items() if login in logins}


def _by_login(names: Iterable[str]) -> dict[str, str]:
    """Without those that share one."""
    logins = {name: re.sub(r"[.-]", "_", name.partition("@")[0]) for name in names}
    counts = Counter(logins.values())
    return {login: name for name, login in logins.items() if counts[login] == 1}


class Sighting(NamedTuple):
    """A dashboard as one query names it."""

    tool: str
    id: str | None
    title: str | None


def dashboard_names(sightings: Iterable[Sighting], names: Names) -> dict[Sighting, str]:
    """The name to show: the latest title of each id, followed by the id where two share it.

    The sightings come oldest first.
    """
    saved = [s for s in sightings if (s.id or s.title) and (s.tool, s.title) not in UNSAVED_DASHBOARDS]
    id_of_title = {(s.tool, s.title): s.id for s in saved if s.id}  # for what was stored without its id
    keys = {s: (s.tool, s.id or id_of_title.get((s.tool, s.title)) or s.title or "") for s in saved}
    titles = {keys[s]: _title(s, names) for s in saved}
    bearers = Counter((tool, title) for (tool, _), title in titles.items())
    shown = {
        (tool, id): title if bearers[tool, title] == 1 else f"{title} ({id})"
        for (tool, id), title in titles.items()
    }
    return {sighting: shown[key] for sighting, key in keys.items()}


def _title(sighting: Sighting, names: Names) -> str:
    """The table of names may give the id, the title, or both as in Sigma's URLs."""
    tool, id, title = sighting
    given = (names.get((tool, "dashboard", key or "")) for key in (id, title, f"{title}-{id}"))
    return next(filter(None, given), title or id or "")
