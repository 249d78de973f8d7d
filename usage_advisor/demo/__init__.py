"""The demo: an invented company's dbt project, and a synthetic log of the queries run on it."""

import gzip
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from connectors.errors import InputError
from usage_advisor.demo.query_log import parquet_log

PROJECT = Path(__file__).parent / "project"
ARTIFACTS = Path(__file__).parent / "artifacts"
LOG = "query_history.parquet"
MARKER = ".advisor-demo"  # each file that was written, as lines of "digest name"


@dataclass(frozen=True)
class Demo:
    project: Path
    log: Path


def is_demo_log(paths: Sequence[str | Path]) -> bool:
    """Whether these are a demo's log, or the store into which `advisor demo` imported it."""
    files = [Path(path).resolve() for path in paths]
    return all(
        f.name in (LOG, "usage.duckdb") and any((p / MARKER).is_file() for p in f.parents[:2]) for f in files
    )


def write_demo(directory: Path) -> Demo:
    """Write the project, its artifacts and its log into a new or empty folder, or over an earlier demo.

    What was edited or added since stays as it is, and a deleted file of the project stays deleted.
    """
    marker = directory / MARKER
    try:
        directory.mkdir(parents=True, exist_ok=True)
        if not marker.is_file() and any(directory.iterdir()):
            raise InputError(f"{directory} is not empty. Name a new or empty folder for the demo.")
        marker.touch()  # first, so that an interrupted run can be repeated
        lines = marker.read_text(encoding="utf-8", errors="replace").splitlines()
        written = {name: digest for digest, _, name in (line.partition(" ") for line in lines)}
        sources = _sources()
        for name, content in (sources | _generated()).items():
            path = directory / name
            if path.exists():
                is_ours = _digest(path.read_bytes()) in (written.get(name), _digest(content))
            else:
                is_ours = not (name in sources and name in written)
            if is_ours:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                written[name] = _digest(content)
        marker.write_text("".join(f"{digest} {name}\n" for name, digest in written.items()), encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"Cannot write the demo into {directory}: {error.strerror}. Name another folder."
        ) from error
    return Demo(project=directory, log=directory / LOG)


def _sources() -> dict[str, bytes]:
    files = sorted(path for path in PROJECT.rglob("*") if path.is_file())
    return {path.relative_to(PROJECT).as_posix(): path.read_bytes() for path in files}


def _generated() -> dict[str, bytes]:
    manifest, catalog = (
        gzip.decompress((ARTIFACTS / name).read_bytes()) for name in ("manifest.json.gz", "catalog.json.gz")
    )
    return {
        "target/manifest.json": manifest,
        "target/catalog.json": catalog,
        LOG: parquet_log(json.loads(manifest), json.loads(catalog)),
    }


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
