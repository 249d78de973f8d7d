"""The model, and the column if any, that `MODEL[.COLUMN]` means."""

from difflib import get_close_matches

from connectors.errors import InputError
from reports.document import ColumnUsage, ModelUsage


def find(name: str, models: list[ModelUsage]) -> tuple[ModelUsage, ColumnUsage | None]:
    """A model also goes by its table's name."""
    wanted = name.lower()
    known = {model.table: model for model in models if model.table}
    known |= {model.name.lower(): model for model in models}
    if wanted in known:
        return known[wanted], None
    # Names of sources, tables and columns may all hold dots, so the longest model's name wins.
    if owner := max((each for each in known if wanted.startswith(f"{each}.")), key=len, default=None):
        return known[owner], _column(known[owner], wanted.removeprefix(f"{owner}."))
    close = get_close_matches(wanted, sorted(known), n=1)
    remedy = (
        f"Did you mean `{close[0]}`?"
        if close
        else "`advisor usage` lists them, and --reader takes a person or a dashboard."
    )
    raise InputError(f"There is no model `{name}`. {remedy}")


def _column(model: ModelUsage, name: str) -> ColumnUsage:
    columns = {column.name: column for column in model.columns}
    if name not in columns:
        known = ", ".join(columns) or "none that are known"
        raise InputError(f"`{model.name}` has no column `{name}`. It has: {known}.")
    return columns[name]
