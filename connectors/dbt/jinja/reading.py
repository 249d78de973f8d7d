"""What comes of reading a template, and the costly calls that many templates share."""

from dataclasses import dataclass, field

from connectors.dbt.jinja.macros import Macro
from connectors.dbt.jinja.targets import Lookup
from connectors.dbt.jinja.values import Value, options_of, within


@dataclass
class Reading:
    """All that a template may do."""

    output: Value = ""
    lookups: list[Lookup] = field(default_factory=list)
    queries: list[Value] = field(default_factory=list)  # what it hands to a function whose result it uses
    settings: dict[str, list[Value]] = field(default_factory=dict)  # what it hands to `config`
    variables: set[str] = field(default_factory=set)
    macros: set[Macro] = field(default_factory=set)
    reads_settings: bool = False  # its node's own, through `config.get` or `model`

    def add(self, call: "Reading") -> None:
        """What a macro did on its way to its result."""
        self.lookups += call.lookups
        self.queries += call.queries
        for key, values in call.settings.items():
            self.settings.setdefault(key, []).extend(values)
        self.variables |= call.variables
        self.macros |= call.macros
        self.reads_settings |= call.reads_settings


Call = tuple[Macro, bool]  # without arguments; and whether every compilation makes it


class SharedCalls:
    """A project may begin each model with one macro that works out hundreds of settings."""

    def __init__(self) -> None:
        self._readings: dict[Call, Reading] = {}
        self._holders: dict[int, Call] = {}  # by the id of each list and dict in a result

    def get(self, call: Call) -> Reading | None:
        return self._readings.get(call)

    def keep(self, call: Call, reading: Reading) -> None:
        self._readings[call] = reading
        self._holders |= {id(part): call for part in within(reading.output) if isinstance(part, list | dict)}

    def forget(self, changed: Value) -> None:
        """A result that one template changes is no longer what the next would get."""
        for option in options_of(changed):
            if call := self._holders.pop(id(option), None):
                self._readings.pop(call, None)
