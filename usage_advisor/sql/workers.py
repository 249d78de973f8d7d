"""Resolving many statements, in worker processes that a hostile one can only kill, not hang."""

import faulthandler
import gc
import os
import pickle
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import lru_cache, partial
from pathlib import Path
from types import GenericAlias
from typing import TypeVar

import loky
import msgspec
from loky.process_executor import BrokenProcessPool

from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.problems import Problem
from usage_advisor.sql.reads import Reads, Statement

SECONDS_ALLOWED = 10.0  # for one statement, and as much again for each 250,000 characters

_CHUNK_CHARACTERS = 100_000
_MAX_WORKERS = 8

Result = TypeVar("Result", bound=msgspec.Struct)


def start_workers() -> Executor:
    """loky spawns, honours a container's CPU limit, and works from a notebook or an unguarded script."""
    pool: Executor = loky.get_reusable_executor(
        max_workers=min(loky.cpu_count(), _MAX_WORKERS), timeout=60, initializer=_prepare
    )
    return pool


def warm_up() -> None:
    """Let the workers import sqlglot while this process reads the log."""
    start_workers().submit(int)


def resolve_all(
    statements: Sequence[Statement], catalog: Catalog, dialect: str, on_done: Callable[[int], None]
) -> Iterator[Reads]:
    return run_all(partial(_resolver, catalog, dialect), statements, Reads(Problem.TOO_HARD), on_done)


def run_all(
    make_job: Callable[[], Callable[[Statement], Result]],
    statements: Sequence[Statement],
    too_hard: Result,
    on_done: Callable[[int], None] = lambda count: None,
) -> Iterator[Result]:
    """Each worker calls `make_job` once. `too_hard` is the result of a statement that ends its worker."""
    if not statements:
        return
    with tempfile.TemporaryDirectory(prefix="advisor-") as folder:
        setting = Path(folder, "job")  # a file, so that each worker loads it once
        setting.write_bytes(pickle.dumps(make_job))
        try:
            for results in _run_chunks(list(_chunks(statements)), setting, too_hard):
                on_done(len(results))
                yield from results
        except KeyboardInterrupt:
            loky.get_reusable_executor(reuse=True).shutdown(wait=False, kill_workers=True)
            raise


def _run_chunks(chunks: list[list[Statement]], setting: Path, too_hard: Result) -> Iterator[list[Result]]:
    done = 0
    while done < len(chunks):
        try:
            pool = start_workers()
            futures = deque(pool.submit(_work, chunk, setting, SECONDS_ALLOWED) for chunk in chunks[done:])
            while futures:
                yield _decoded(futures.popleft().result(), type(too_hard))
                done += 1
        except BrokenProcessPool:
            # The culprit is in this chunk, or in one that ran beside it and will be met again.
            yield [_run_alone(statement, setting, too_hard) for statement in chunks[done]]
            done += 1


def _decoded(results: bytes, kind: type[Result]) -> list[Result]:
    decoded: list[Result] = msgspec.msgpack.decode(results, type=GenericAlias(list, kind))
    return decoded


def _run_alone(statement: Statement, setting: Path, too_hard: Result) -> Result:
    start_workers().submit(int).result()  # workers that cannot even start are not this statement's fault
    try:
        future = start_workers().submit(_work, [statement], setting, SECONDS_ALLOWED)
        return _decoded(future.result(), type(too_hard))[0]
    except BrokenProcessPool:
        return too_hard


def _chunks(statements: Sequence[Statement]) -> Iterator[list[Statement]]:
    # The few dozen queries that a trial edit may break are shared out too.
    share = sum(len(statement.text) for statement in statements) // _MAX_WORKERS
    most = min(max(share, _CHUNK_CHARACTERS // 20), _CHUNK_CHARACTERS)
    chunk: list[Statement] = []
    size = 0
    for statement in statements:
        if chunk and size + len(statement.text) > most:
            yield chunk
            chunk, size = [], 0
        chunk.append(statement)
        size += len(statement.text) + 100
    yield chunk


def _prepare() -> None:
    import signal

    import usage_advisor.sql.resolver  # noqa: F401

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # a dying worker's traceback is not for the user
    sys.setrecursionlimit(10_000)
    gc.freeze()
    gc.set_threshold(5000)


def _resolver(catalog: Catalog, name: str) -> Callable[[Statement], Reads]:
    from sqlglot.dialects.dialect import Dialect

    from usage_advisor.sql.resolver import resolve

    dialect = Dialect.get_or_raise(name)
    return lambda statement: resolve(statement, catalog, dialect)


@lru_cache(maxsize=1)
def _load(setting: Path) -> Callable[[Statement], object]:
    job: Callable[[Statement], object] = pickle.loads(setting.read_bytes())()
    return job


def _work(statements: list[Statement], setting: Path, seconds: float) -> bytes:
    job = _load(setting)
    # Compiled sqlglot heeds no signal, but this watchdog is a C thread that ends the process.
    size = sum(len(statement.text) for statement in statements)
    faulthandler.dump_traceback_later(seconds * (1 + size / 250_000), exit=True, file=2)
    try:
        return msgspec.msgpack.encode([job(statement) for statement in statements])
    finally:
        faulthandler.cancel_dump_traceback_later()
