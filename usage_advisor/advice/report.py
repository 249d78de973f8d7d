"""What the report needs besides the advice and the models, for every question to have an answer."""

from pathlib import Path

from reports.document.report import RuleManual
from usage_advisor.options import Options
from usage_advisor.rules import all_rules


def manuals() -> list[RuleManual]:
    return [RuleManual(name=rule.name, text=rule.doc) for rule in all_rules().values()]


def arguments(options: Options) -> list[str]:
    """Those with which another command would come to the same advice."""
    paths = {
        "--log": options.log,
        "--dbt": [options.dbt, *options.other_projects],
        "--catalog": [options.catalog],
        "--store": [options.store],
        "--digest": [options.digest],
    }
    values: dict[str, list[object]] = {
        **{option: [_from_here(Path(path)) for path in given if path] for option, given in paths.items()},
        "--dialect": [options.dialect],
        "--select": [*options.select],
        "--days": [options.days if options.days != Options.days else None],
        "--as-of": [options.as_of],
    }
    return [
        word for option, given in values.items() for value in given if value for word in (option, str(value))
    ]


def _from_here(path: Path) -> Path:
    """So that the command also works in a colleague's copy of the project."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
