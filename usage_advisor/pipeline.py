"""The stages in order, from the inputs to a `ProjectUsage`. `answers.py` goes on from there."""

from dataclasses import replace
from typing import NamedTuple

from usage_advisor.analysis.analyse import analyse
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.digest.file import Digest, read_digest
from usage_advisor.history import store as stores
from usage_advisor.history.actors import Directory
from usage_advisor.history.summary import summarise
from usage_advisor.inputs import Inputs
from usage_advisor.kept import Kept, key_from
from usage_advisor.places import Places
from usage_advisor.sql.cache import Resolver


class Analysed(NamedTuple):
    usage: ProjectUsage
    live_warnings: list[str]  # of the last sync


def run(inputs: Inputs) -> Analysed:
    options, config = inputs.options, inputs.config
    if options.digest:
        held = read_digest(options.digest, options, pseudonyms=config.actors.pseudonyms)
    else:
        held = _kept_histories(inputs).answer("history", lambda: summed_up(inputs))
    is_stored = not (options.log or options.digest)
    resolver = Resolver(held.dialect, inputs.store_path.with_suffix(".cache") if is_stored else None)
    total = len(held.history.shapes)
    usage = analyse(
        inputs.project,
        inputs.tables(held.tables),
        held.history,
        resolver,
        config,
        inputs.folder,
        inputs.bi,
        lambda n: options.progress("Resolving shapes", n, total),
    )
    resolver.save()
    return Analysed(usage, held.warnings)


def _kept_histories(inputs: Inputs) -> Kept:
    """Under a key of just what `summed_up` reads, so that an edit of the project leaves them in use."""

    def key_of(places: Places) -> bytes | None:
        return key_from(places.history_files, summing_facts(inputs))

    return Kept(replace(inputs.options, select=[]), key_of)


def summing_facts(inputs: Inputs) -> object:
    """All that decides the sums, but for the options and the history itself."""
    return inputs.config, inputs.names(), inputs.is_compiled and inputs.project.adapter


def summed_up(inputs: Inputs) -> Digest:
    """The store or the log, as a digest has it but with its values."""
    options, config = inputs.options, inputs.config
    with stores.temporary() if options.log else stores.reading(inputs.store_path) as store:
        _ = inputs.project  # a fault in it is found before a long log is read
        if options.log:
            store.add(inputs.log(), lambda rows: options.progress("Reading the log", rows, None))
        directory = Directory(config, inputs.names())
        history = summarise(store, directory.identify_all, config.prices, options.days, options.as_of)
        tables, notices = store.catalog()
        dialect = inputs.dialect(store.dialect)
        store.check_readable_as(dialect)
    return Digest(
        dialect,
        replace(history, hidden_names=directory.hidden_names),
        tables,
        [notice.text for notice in notices if not notice.hides_readers],
        config.actors.pseudonyms,
    )
