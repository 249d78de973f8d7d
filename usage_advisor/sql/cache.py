"""Reads that earlier runs resolved. The file is disposable: any fault in it only costs time."""

import hashlib
import pickle
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec

from connectors import platforms
from connectors.atomic_write import write_atomically
from connectors.credentials import without_credentials
from connectors.errors import InputError
from usage_advisor import pickles
from usage_advisor.sql.blocks import Blocks
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.problems import Problem
from usage_advisor.sql.reads import Reads, Statement
from usage_advisor.sql.workers import resolve_all

# By statement, then by a digest of the tables that it looked up: a new catalog alone invalidates nothing.
Entries = dict[bytes, dict[bytes, Reads]]
_RECORDS = (Reads.__module__, Blocks.__module__, Problem.__module__)


class Resolver:
    """Resolves each statement once."""

    def __init__(self, dialect: str, path: Path | None = None):
        self.dialect = dialect
        self._path = path
        self._known: Entries = {}
        self._used: Entries = {}
        self._has_news = False
        if path:
            with suppress(OSError, pickle.UnpicklingError):
                stamp, _, content = path.read_bytes().partition(b"\n")
                if stamp == self._stamp(content):
                    self._known = pickles.loads(content, _RECORDS)

    def resolve(
        self,
        statements: Sequence[Statement],
        catalog: Catalog,
        on_done: Callable[[int], None] = lambda count: None,
        *,
        are_stored: bool = False,
    ) -> list[Reads]:
        """Texts that `are_stored` have lost their credentials already."""
        keys = [hashlib.sha256(msgspec.msgpack.encode(s)).digest() for s in statements]
        found = {key: reads for key in keys if (reads := self._recall(key, catalog))}
        missing = {
            key: statement for key, statement in zip(keys, statements, strict=True) if key not in found
        }
        on_done(len(statements) - len(missing))
        for key, reads in zip(
            missing, resolve_all(list(missing.values()), catalog, self.dialect, on_done), strict=True
        ):
            found[key] = reads
            # A busy machine may be to blame for one that was too hard.
            if reads.problem is not Problem.TOO_HARD and (are_stored or self._may_keep(missing[key])):
                self._has_news = True
                for entries in (self._known, self._used):
                    entries.setdefault(key, {})[_digest(reads, catalog)] = reads
        return [found[key] for key in keys]

    def save(self) -> None:
        """Keep what this run used, and nothing else."""
        if not (self._path and self._has_news):
            return
        content = pickle.dumps(self._used)  # unlike other formats, it keeps shared names shared
        with suppress(InputError):
            write_atomically(self._path, self._stamp(content) + b"\n" + content, private=True)

    def _may_keep(self, statement: Statement) -> bool:
        return not self._path or without_credentials(statement.text, self.dialect) == statement.text

    def _recall(self, key: bytes, catalog: Catalog) -> Reads | None:
        for digest, reads in self._known.get(key, {}).items():
            if digest == _digest(reads, catalog):
                self._used.setdefault(key, {})[digest] = reads
                return reads
        return None

    def _stamp(self, content: bytes) -> bytes:
        return f"{self.dialect} {_resolver_version()} {zlib.crc32(content)}".encode()


def _digest(reads: Reads, catalog: Catalog) -> bytes:
    return b"".join(map(catalog.digest, reads.lookups))


@cache
def _resolver_version() -> str:
    """Of the code itself, so that an install from git is told from the one before."""
    files = [*Path(__file__).parent.rglob("*.py"), *Path(platforms.__file__).parent.rglob("syntax.py")]
    code = b"".join(path.read_bytes() for path in sorted(files))
    return f"{version('sqlglot')} {hashlib.sha256(code).hexdigest()}"
