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
from connectors.credentials import with_credentials
from connectors.errors import InputError
from usage_advisor import pickles
from usage_advisor.sql.blocks import Blocks
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.problems import Problem
from usage_advisor.sql.reads import Reads, Statement
from usage_advisor.sql.sharing import Sharing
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
        self._new_texts: dict[bytes, str] = {}
        self._sharing = Sharing()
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
    ) -> list[Reads]:
        keys = [hashlib.sha256(msgspec.msgpack.encode(s)).digest() for s in statements]
        found = {key: reads for key in keys if (reads := self._recall(key, catalog))}
        missing = {
            key: statement for key, statement in zip(keys, statements, strict=True) if key not in found
        }
        on_done(len(statements) - len(missing))
        for key, reads in zip(
            missing, resolve_all(list(missing.values()), catalog, self.dialect, on_done), strict=True
        ):
            found[key] = self._sharing.of(reads)
            if reads.problem is not Problem.TOO_HARD:  # for which a busy machine may be to blame
                self._new_texts[key], digest = missing[key].text, _digest(reads, catalog)
                for entries in (self._known, self._used):
                    entries.setdefault(key, {})[digest] = found[key]
        return [found[key] for key in keys]

    def save(self) -> None:
        """Keep what this run used, but nothing of a text with a credential."""
        if not (self._path and self._new_texts):
            return
        for key in with_credentials(self._new_texts, self.dialect):
            del self._used[key], self._new_texts[key]
        if not self._new_texts:  # such a text is new to every run
            return
        content = pickle.dumps(self._used)  # unlike other formats, it keeps shared names shared
        with suppress(InputError):
            write_atomically(self._path, self._stamp(content) + b"\n" + content, private=True)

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
