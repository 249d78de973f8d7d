"""The `advisor` command. Its modules import the analysis only inside commands, to keep `--help` quick."""

import atexit
import gc
import io
import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from usage_advisor.cli import advise, apply, connection, project, publish
from usage_advisor.cli.exit_handling import explaining_errors, keep_stderr_from_workers, stopping_cleanly

app = typer.Typer(
    help="Reads your warehouse's query log and dbt project, "
    "and advises what to promote to marts and what to cut.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.command()(project.demo)
app.command()(connection.init)
app.command()(connection.doctor)
app.command()(connection.sync)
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
    """Run one command. Given `arguments`, as by a test, it leaves the process's signals and streams alone."""
    gc.set_threshold(1_000_000)  # a run makes millions of objects, and next to no cycles
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal's encoding lacks
    if arguments is None:
        atexit.register(gc.freeze)  # or Python would search them all for cycles as it ends
        keep_stderr_from_workers()
    with explaining_errors(), stopping_cleanly() if arguments is None else nullcontext():
        app(arguments, prog_name="advisor")
