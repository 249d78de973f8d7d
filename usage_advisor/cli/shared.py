"""What commands share: the analysing options, progress, and messages."""

import functools
import inspect
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TextIO, TypeVar

from typer import Option

from usage_advisor.options import Keywords, Progress, no_progress

Given = ParamSpec("Given")
Result = TypeVar("Result")


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"


FormatOption = Annotated[Format, Option("--format", help="How to print the result.")]
DbtOption = Annotated[
    list[Path] | None,
    Option(
        metavar="PATH",
        help="A dbt project, its target folder, or a manifest.json. Repeat it for other projects on the "
        "warehouse. [default: found from here]",
    ),
]
DialectOption = Annotated[
    str | None,
    Option(metavar="NAME", help="A sqlglot dialect. [default: from the manifest, the log or the store]"),
]
StoreOption = Annotated[
    Path | None,
    Option(metavar="FILE", help="The DuckDB file with the history. [default: .advisor/usage.duckdb]"),
]


def _options(
    log: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="Analyse this file, folder or glob instead of the store. Repeatable."),
    ] = None,
    dbt: DbtOption = None,
    catalog: Annotated[
        Path | None,
        Option(metavar="FILE", help="An export of columns, views and routines, beside or instead of dbt."),
    ] = None,
    dialect: DialectOption = None,
    store: StoreOption = None,
    digest: Annotated[
        Path | None,
        Option(metavar="FILE", help="Analyse this file of `advisor digest` instead of the store."),
    ] = None,
    select: Annotated[
        list[str] | None,
        Option(
            metavar="SELECTOR",
            help="Show only these models: a name or glob, path:, tag:, group:, owner:, package:. Repeatable.",
        ),
    ] = None,
    days: Annotated[int, Option(min=1, metavar="N", help="The window in which demand is measured.")] = 90,
    as_of: Annotated[
        datetime | None,
        Option(formats=["%Y-%m-%d"], metavar="DATE", help="The window's last day. [default: the log's]"),
    ] = None,
    pseudonyms: Annotated[bool, Option("--pseudonyms", help="Replace people's names with numbers.")] = False,
) -> Keywords:
    return Keywords(
        log=log or (),
        dbt=dbt,
        catalog=catalog,
        dialect=dialect,
        store=store,
        digest=digest,
        select=select or (),
        days=days,
        as_of=as_of,
        pseudonyms=pseudonyms,
    )


def analysing(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options. It receives them as its first argument, to hand to the API."""
    shared = inspect.signature(_options).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        command(_options(**{name: given.pop(name) for name in shared}), **given)

    parameters = [*own, *shared.values()]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def with_progress(function: Callable[Given, Result], *args: Given.args, **keywords: Given.kwargs) -> Result:
    """Call a function of the API under a progress bar."""
    with showing_progress() as progress:
        keywords["progress"] = progress
        return function(*args, **keywords)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """On a terminal only, and gone when the work is done."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as display:
        tasks = {"": display.add_task("Starting", total=None)}

        def advance(step: str, done: int, total: int | None) -> None:
            if step not in tasks:
                display.update(list(tasks.values())[-1], visible=False)
                tasks[step] = display.add_task(step, total=total)
            display.advance(tasks[step], done)

        yield advance


def say(message: str, stream: TextIO | None = None) -> None:
    """By default on stderr. A name from the log cannot drive the terminal."""
    from reports.formatting import printable

    print(printable(message), file=stream or sys.stderr)


def fitted(text: str, stream: TextIO, indent: int = 0) -> str:
    """For a terminal, each line broken between words and continued at `indent`."""
    if not stream.isatty():
        return text
    wrapper = textwrap.TextWrapper(
        shutil.get_terminal_size().columns,
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(map(wrapper.fill, text.split("\n")))
