"""advisor.toml. Every setting has a default, and an unknown one is an error."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, Field, ValidationError, create_model, model_validator

from connectors.bi.tool import BiSettings
from connectors.errors import InputError
from connectors.platforms.settings import Settings, sections
from connectors.settings import Count, Section
from reports.document import Layer

FILE_NAME = "advisor.toml"
DISMISSALS = "advisor-dismissed.toml"
APPLY_PENDING = ".advisor/apply.pending"  # in the project, while its files are being replaced

DeclaredKind = Literal["person", "bi", "job", "loader", "monitor"]


def _valid_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if re.search(r"\(\?|[*+?}]\?|\\[1-9]", re.sub(r"\\[^1-9]|\[[^\]]*\]", "x", pattern)):
        raise ValueError(
            "warehouses run this pattern too, and know no `(?`, lazy quantifier or backreference"
        )
    if re.search(pattern, ""):
        raise ValueError("it matches the empty text, and so every query")
    return pattern


Pattern = Annotated[str, AfterValidator(_valid_pattern)]
Share = Annotated[float, Field(gt=0, le=1)]
Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Thresholds(Section):
    coverage_target: Share = 0.85
    min_people: Count = 3  # who must want a thing before it is demand
    min_days: Count = 5  # on which they must have wanted it
    min_history_days: Count = 35  # below it, every cut is held
    confident_history_days: Count = 100  # below it, no cut has high confidence
    barely_used_asks: Count = 5
    filter_share: Share = 0.8  # of a model's readers, for a filter to be the norm
    build_ratio: Count = 12  # builds for each read
    min_monthly_savings: Price = 5.0
    slow_seconds: Price = 10.0


class Tool(Section):
    """How to recognise a client. A pattern's last group is the value that it finds."""

    name: str
    kind: DeclaredKind
    mark: Pattern | None = None  # in a comment, tag or label
    account: Pattern | None = None  # in the lower-cased user or role name
    person: Pattern | None = None
    dashboard: Pattern | None = None
    dashboard_name: Pattern | None = None  # shown instead of the dashboard's id
    scheduled: Pattern | None = None  # a run that nobody attended


class Actors(Section):
    tools: list[Tool] = []  # tried before the built-in ones
    kinds: dict[str, DeclaredKind] = {}  # by a glob on the user name
    names: Path | None = None  # a CSV of tool, id, name and optionally kind (person or dashboard)
    embedded_tools: list[str] = ["explo"]  # those that customers use
    pseudonyms: bool = False


class Prices(Section):
    currency: str = "USD"
    credit: Price = 3.0
    tib_billed: Price = 6.25
    slot_hour: Price = 0.06
    tib_stored: Price = 23.0  # for a month


class DbtCloud(Section):
    url: str | None = None  # the account's access URL, which fetching needs
    account_id: Count | None = None
    job_id: Count | None = None

    @model_validator(mode="after")
    def _names_a_job(self) -> "DbtCloud":
        if bool(self.account_id) != bool(self.job_id):
            raise ValueError("give both `account_id` and `job_id`")
        return self


class Slack(Section):
    channel: str | None = None  # for SLACK_BOT_TOKEN
    owners: dict[str, str] = {}  # a channel for each, which gets only their items
    report_url: str | None = None  # {date} stands for the window's last day


if TYPE_CHECKING:
    PlatformSections = Section
else:
    PlatformSections = create_model(
        "PlatformSections",
        __base__=Section,
        **{dialect: (section, section()) for dialect, section in sections().items()},
    )


class Config(PlatformSections):
    convention: Literal["default", "dbt", "demand-driven", "kimball", "domains", "exposure"] = "default"
    dialect: str | None = None
    other_projects: list[Path] = []  # dbt projects on the same warehouse
    own_packages: list[str] = []  # globs: installed packages whose models may be cut
    customer_facing: list[str] = []  # selectors
    scan: list[Path] = []  # folders of application code, or of a BI tool that `bi` cannot read
    bi: list[BiSettings] = []
    released_exposures: list[str] = []  # globs: exposures that hold nothing
    disabled_rules: list[str] = []
    layers: dict[Layer, list[str]] = {}  # selectors
    production: dict[str, str] = {}  # the manifest's database or database.schema, to production's
    thresholds: Thresholds = Thresholds()
    actors: Actors = Actors()
    prices: Prices = Prices()
    dbt_cloud: DbtCloud = DbtCloud()
    slack: Slack = Slack()

    def of_platform(self, dialect: str) -> Settings:
        settings: Settings = getattr(self, dialect)
        return settings


def load_config(folder: Path) -> Config:
    """Paths in it are relative to the folder, and stay so."""
    return read_toml(folder / FILE_NAME, Config)


Model = TypeVar("Model", bound=BaseModel)


def read_toml(path: Path, model: type[Model]) -> Model:
    """A missing file gives the defaults."""
    try:
        return model.model_validate(tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {})
    except ValidationError as error:
        raise InputError(
            f"{path}: " + " ".join(_explain(dict(fault), model) for fault in error.errors())
        ) from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {error}. It must be TOML, saved as UTF-8.") from None


def _explain(fault: dict[str, Any], model: type[BaseModel]) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "list_type":
        is_table = isinstance(fault["input"], dict)
        form = f"Head each entry with `[[{key}]]`" if is_table else "Put it in square brackets"
        return f"`{key}` takes a list. {form}."
    if fault["type"] != "extra_forbidden":
        return f"`{key}`: {fault['msg'].removeprefix('Value error, ')}."
    schema = model.model_json_schema()
    known = {
        name for part in (schema, *schema.get("$defs", {}).values()) for name in part.get("properties", ())
    }
    close = difflib.get_close_matches(str(fault["loc"][-1]), sorted(known), n=1)
    if close == [fault["loc"][-1]]:
        return f"`{key}` belongs under another heading. docs/configuration.md says which."
    return f"`{key}` is not a setting. " + (f"Did you mean `{close[0]}`?" if close else "Remove it.")
