"""The commands that set a project up, and keep its files and its store."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from connectors.atomic_write import write_atomically
from connectors.errors import InputError
from usage_advisor.api.advising import analyze, inputs_of
from usage_advisor.api.outputs import BUNDLE
from usage_advisor.api.records import Demo, Imported
from usage_advisor.options import Keywords, Options, PathLike, Progress, day_of, no_progress

if TYPE_CHECKING:
    from usage_advisor.inputs import Inputs
    from usage_advisor.sync.pull import Synced
    from usage_advisor.sync.result import Result


def silent(message: str) -> None:
    pass


def demo(directory: PathLike = "advisor-demo", *, progress: Progress = no_progress) -> Demo:
    """Write a sample dbt project, its synthetic log, a store and a report into a folder."""
    from reports import html
    from usage_advisor.demo import write_demo
    from usage_advisor.places import STORE

    written = write_demo(Path(directory))
    store, page = Path(directory, STORE), Path(directory, "report.html")
    import_logs(written.log, dbt=written.project, store=store, progress=progress)
    report = analyze(dbt=written.project, store=store, progress=progress).report()
    report.arguments = []  # its commands are for the demo's own folder
    write_atomically(page, html.render(report))
    return Demo(written.project, written.log, page, report.advice)


def init(*, dbt: PathLike | Sequence[PathLike] | None = None) -> Path:
    """Write a commented advisor.toml, and return its path."""
    from usage_advisor.sync.init import init

    return init(_located({"dbt": dbt}))


def doctor(*, bundle: PathLike | None = None, **options: Unpack[Keywords]) -> list[Result]:
    """Check the connection, grants, artifacts and log. A fault is a result, and raises nothing.

    `bundle` is a file to write for a bug report, with no name, query or secret.
    """
    inputs = inputs_of(options)
    from usage_advisor.sync.doctor import diagnose

    return diagnose(inputs, BUNDLE.at(bundle) if bundle else None)


def sync(
    *,
    dbt: PathLike | Sequence[PathLike] | None = None,
    store: PathLike | None = None,
    days: int | None = None,
    again: bool = False,
    bi_only: bool = False,
    say: Callable[[str], None] = silent,
) -> Synced:
    """Pull what is new in the warehouse's log into the store. `say` hears of each step as it ends."""
    from usage_advisor.sync.bi import pull_alone
    from usage_advisor.sync.pull import Synced, sync

    if days is not None and days < 1:
        raise InputError("--days must be 1 or more.")
    inputs = _located({"dbt": dbt, "store": store})
    if bi_only:
        if not any(entry.url for entry in inputs.config.bi):
            raise InputError("--bi-only needs a `[[bi]]` with a `url` in advisor.toml.")
        return Synced(inputs.store_path, tables=0, queries=0, warnings=pull_alone(inputs, say))
    return sync(inputs, say=say, days=days, again=again)


def import_logs(
    files: PathLike | Sequence[PathLike],
    *,
    dbt: PathLike | Sequence[PathLike] | None = None,
    dialect: str | None = None,
    store: PathLike | None = None,
    progress: Progress = no_progress,
) -> Imported:
    """Add exported logs to the store. A query that is there already counts once."""
    from usage_advisor.history.store import writing

    inputs = _located({"log": files, "dbt": dbt, "dialect": dialect, "store": store})
    if not inputs.options.log:
        raise InputError("There is nothing to import. Name a file, a folder or a glob.")
    log = inputs.log(stored=_dialect_of(inputs.store_path))  # first, so that a wrong path creates no store
    with writing(inputs.store_path) as history:
        added = history.add(log, lambda rows: progress("Reading the log", rows, None))
    return Imported(added, inputs.store_path)


def dismiss(id: str, *, reason: str, until: date | str | None = None, **options: Unpack[Keywords]) -> Path:
    """Silence a recommendation, or settle a doubt. Returns the file to commit."""
    from usage_advisor.advice.dismissals import dismiss

    return dismiss(_located(options), id, reason, day_of(until, "until"))


def _located(given: Keywords) -> Inputs:
    from usage_advisor.inputs import Inputs

    return Inputs(Options.of(given))


def _dialect_of(store: Path) -> str | None:
    from usage_advisor.history.store import writing

    if not store.is_file():
        return None
    with writing(store) as history:
        return history.dialect
