"""The `advisor` command. Its modules import the analysis only inside commands, to keep `--help` quick."""

import gc
import io
import sys
from typing import Annotated

import typer

from connectors.errors import InputError, ServiceError
from usage_advisor.cli import advise, apply, live, project, publish
from usage_advisor.cli.shared import say

app = typer.Typer(
    help="Reads your warehouse's query log and dbt project, "
    "and advises what to promote to marts and what to cut.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.command()(project.demo)
app.command()(live.init)
app.command()(live.doctor)
app.command()(live.sync)
app.command("import")(project.import_files)
app.command()(advise.recommend)
app.command()(advise.usage)
app.command()(advise.explain)
app.command()(publish.report)
app.command()(publish.slack)
app.command()(publish.weekly)
app.command()(apply.apply)
app.command()(project.dismiss)
app.command()(advise.check)
app.command()(project.rules)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"usage-advisor {version('usage-advisor')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Exits with 0 when done, 1 if `check` or `doctor` found a fault, 2 on bad input, 3 on a service's."""
    gc.set_threshold(1_000_000)  # a run makes millions of objects, and next to no cycles
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal's encoding lacks
    try:
        app(arguments, prog_name="advisor")
    except (InputError, ServiceError) as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 3)
    except OSError as error:
        say(
            f"Error: {error.filename or 'a file'} cannot be used: {error.strerror or error}. "
            "Check its permissions and its disk."
        )
        sys.exit(2)
