"""The BI tools' part of `sync` and `doctor`. It does not depend on where the log comes from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from connectors.bi import tools
from connectors.bi.record import BiModel
from connectors.bi.tool import Site
from connectors.errors import InputError, ServiceError
from connectors.platforms.log_source import Access
from reports.formatting import count
from usage_advisor.inputs import Inputs

_SHOWN_FAULTS = 5
_IF_FROM_FILES = "If your log comes from files, run `advisor sync --bi-only`."


@dataclass
class Pulled:
    tools: int = 0  # that were asked
    warnings: list[str] = field(default_factory=list)
    failures: list[InputError | ServiceError] = field(default_factory=list)

    def raise_failures(self) -> None:
        if self.failures:
            raise _as_one(self.failures)

    def beside(self, error: InputError | ServiceError) -> InputError | ServiceError:
        """The failure of the log's sync, with what became of the tools."""
        if isinstance(error, InputError):
            error = InputError(f"The log was not synced. {error} {_IF_FROM_FILES}")
        return _as_one([error, *self.failures])


def _as_one(errors: Sequence[InputError | ServiceError]) -> InputError | ServiceError:
    kind = InputError if isinstance(errors[0], InputError) else ServiceError
    return kind("\n".join(map(str, errors)))


def pull(inputs: Inputs, say: Callable[[str], None]) -> Pulled:
    """A tool that fails keeps its last copy, and stops neither the other tools nor the log's sync."""
    pulled = Pulled()
    for site in (site for site in inputs.bi_sites if site.settings.url):
        pulled.tools += 1
        name = site.settings.tool.title()
        try:
            model = tools.sync(site, inputs.bi_folder) or BiModel()
        except (InputError, ServiceError) as error:
            pulled.failures.append(error)
            say(f"Could not read {name}, so any earlier copy stays.")
            continue
        warnings = [f"{name}: {text}" for text in (*model.notes, *_faults(model))]
        say("\n".join([f"Read {name}: {_contents(model)}.", *(f"Note: {text}" for text in warnings)]))
        pulled.warnings += warnings
    return pulled


def pull_alone(inputs: Inputs, say: Callable[[str], None]) -> list[str]:
    """For a log that comes from files. Returns the warnings."""
    pulled = pull(inputs, say)
    pulled.raise_failures()
    return pulled.warnings


def check(site: Site, synced: Path) -> Iterator[Access]:
    """Its files, and the calls of a sync at their smallest."""
    tool = tools.tool_of(site)
    try:
        model = tools.read(site, synced).model
        if model.views or model.dashboards:
            yield Access(f"Its model ({_contents(model)})", required=True, problem=None)
        yield from (Access("Its model", required=False, problem=text) for text in _faults(model))
        if tool.check and site.settings.url:
            yield from tool.check(site)
    except (InputError, ServiceError) as error:
        yield Access("Its setup", required=True, problem=str(error))


def _contents(model: BiModel) -> str:
    amounts = [
        count(fields, "field") if (fields := sum(len(view.fields) for view in model.views)) else "",
        count(len(model.dashboards), "saved item"),
        count(len(model.people), "person", "people") if model.people else "",
    ]
    return ", ".join(filter(None, amounts))


def _faults(model: BiModel) -> list[str]:
    texts = [f"{each.place} cannot be read: {each.problem}." for each in model.unreadable[:_SHOWN_FAULTS]]
    rest = len(model.unreadable) - len(texts)
    return [*texts, f"{count(rest, 'more place')} cannot be read."] if rest else texts
