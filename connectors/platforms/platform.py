"""The record of one platform."""

from dataclasses import dataclass, field

from connectors.platforms.ddl import Ddl
from connectors.platforms.syntax import Syntax


@dataclass(frozen=True)
class Platform:
    dialect: str  # sqlglot's name for it, and its section in advisor.toml
    title: str
    syntax: Syntax = field(default_factory=Syntax)
    ddl: Ddl = field(default_factory=Ddl)
    blind_spots: tuple[str, ...] = ()  # what its log never shows, for the reader of the advice
    has_hidden_readers: bool = False  # such as shares and streams, which only a sync finds
