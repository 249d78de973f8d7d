"""The commands, in the order of `--help`. Each parses its options, calls the API and prints."""

from typing import Annotated

import typer

from usage_advisor.cli import (
    advise,
    apply,
    checking,
    connection,
    deprecating,
    project,
    publish,
    rewriting,
    serving,
)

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
app.command("import")(project.import_logs)
app.command()(advise.recommend)
app.command()(advise.usage)
app.command()(advise.explain)
app.command()(publish.report)
app.command()(publish.slack)
app.command()(publish.weekly)
app.command()(deprecating.deprecate)
app.command()(apply.apply)
app.command()(rewriting.rewrite)
app.command()(project.dismiss)
app.command()(checking.check)
app.command()(checking.digest)
app.command()(serving.mcp)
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
