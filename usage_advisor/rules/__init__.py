"""The rules. Each is one function under `@rule`, in the folder of its category, and is found from here."""

import importlib
import pkgutil
from functools import cache

from connectors.errors import InputError
from usage_advisor.rules.rule import Cuts, Rule

CATEGORIES = ("promote", "prune", "guard")


@cache
def all_rules() -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    for category in CATEGORIES:
        package = importlib.import_module(f"{__name__}.{category}")
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            members = vars(importlib.import_module(module.name)).values()
            rules |= {member.name: member for member in members if isinstance(member, Rule)}
    return rules


def rule_named(name: str) -> Rule:
    if name not in all_rules():
        raise InputError(f"There is no rule `{name}`. The rules are: {', '.join(all_rules())}.")
    return all_rules()[name]


def rule_that_cuts(cuts: Cuts) -> Rule:
    return next(rule for rule in all_rules().values() if rule.cuts is cuts)
