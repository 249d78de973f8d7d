"""What actors are called: names for the tools' numeric ids, and pseudonyms for people."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from connectors.files.names import read_names
from usage_advisor.config import Config
from usage_advisor.history.actors import Actor, identify


def identifier(config: Config, folder: Path) -> Callable[[str, str, str, str], Actor]:
    """`actors.identify`, with the names and pseudonyms that advisor.toml asks for."""
    names = read_names(folder / config.actors.names) if config.actors.names else {}
    numbers: dict[str, int] = {}

    def named(user: str, role: str, user_type: str, marks: str) -> Actor:
        actor = identify(user, role, user_type, marks, config, names)
        # Numbers, since a hash of a colleague's name is easily guessed. People run dbt, too.
        if config.actors.pseudonyms and (
            actor.is_person or (actor.kind == "dbt" and "dbt" not in actor.name)
        ):
            return replace(actor, name=f"person {numbers.setdefault(actor.name, len(numbers) + 1)}")
        return actor

    return named
