"""Finding what the options leave out: the dbt project, advisor.toml, the store and the dialect."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from sqlglot.dialects import DIALECT_MODULE_NAMES

from connectors.bi import tools as bi_tools
from connectors.bi.tool import Site
from connectors.catalog import CatalogColumn, ObjectKind, Table
from connectors.dbt.artifacts import find_manifest, read_project
from connectors.dbt.merging import merged
from connectors.errors import InputError
from connectors.files.catalog import read_catalog
from connectors.files.names import read_names
from connectors.log import Log
from connectors.logs import read_logs
from connectors.platforms import platform_of
from connectors.project import NodeKind, Project
from usage_advisor import config
from usage_advisor.analysis.models import production_tables
from usage_advisor.history.actors import tag_pattern
from usage_advisor.history.tools import TOOLS
from usage_advisor.options import Options

STORE = Path(".advisor", "usage.duckdb")

_DEFAULT_DIALECT = "snowflake"  # when nothing tells one, as docs/commands.md promises
_ADAPTER_DIALECTS = {"sqlserver": "tsql", "synapse": "tsql", "glue": "spark"}


class Inputs:
    """Each is read when first asked for."""

    def __init__(self, options: Options, project: Project | None = None):
        """A given `project` stands in for the one that would be read."""
        self.options = options
        self.given_project = project
        if options.dbt and not options.dbt.exists():
            raise InputError(
                f"There is no manifest.json at {options.dbt}, which does not exist. "
                "Pass --dbt the project, its target folder or the file."
            )
        for path in map(str, (Path.cwd(), options.dbt, options.store, options.catalog, *options.log)):
            if os.fsencode(path) != path.encode(errors="replace"):  # DuckDB takes paths as UTF-8
                raise InputError(f"The path {path} is not read as UTF-8. Set PYTHONUTF8=1, or rename it.")

    @cached_property
    def project_root(self) -> Path | None:
        """The folder with dbt_project.yml: at or above --dbt, or else the working folder."""
        start = (self.options.dbt or Path()).resolve()
        folders = (start, *start.parents[: 2 if self.options.dbt else None])
        return next((folder for folder in folders if (folder / "dbt_project.yml").is_file()), None)

    def locate(self, name: str | Path) -> Path:
        """Where one of our files is, or else where it belongs."""
        here = Path.cwd()
        beside_dbt = (
            [self.options.dbt.resolve(), *self.options.dbt.resolve().parents[:2]] if self.options.dbt else []
        )
        folders = [folder for folder in (self.project_root, here, *beside_dbt) if folder]
        return next((folder / name for folder in folders if (folder / name).exists()), folders[0] / name)

    @cached_property
    def folder(self) -> Path:
        """Of advisor.toml."""
        return self.locate(config.FILE_NAME).parent

    @cached_property
    def config(self) -> config.Config:
        settings = config.load_config(self.folder)
        if not self.options.pseudonyms:
            return settings
        actors = settings.actors.model_copy(update={"pseudonyms": True})
        return settings.model_copy(update={"actors": actors})

    @cached_property
    def store_path(self) -> Path:
        path = self.options.store or self.locate(STORE)
        if path.is_dir() or path.suffix.lower() == ".cache":  # the store's cache would be written over it
            raise InputError(f"--store takes a file such as {STORE}, and {path} is a folder or a cache.")
        return path

    @cached_property
    def cloud_folder(self) -> Path:
        """Where `advisor sync` keeps a dbt Cloud job's artifacts."""
        return self.store_path.with_name(f"{self.store_path.stem}-dbt-cloud")

    @cached_property
    def local_manifest_path(self) -> Path | None:
        return self.options.dbt or self.project_root or (Path() if find_manifest(Path()) else None)

    @cached_property
    def manifest_path(self) -> Path | None:
        """What `read_project` is given. dbt Cloud's is production's, and so better than a local one."""
        if not self.options.dbt and self.config.dbt_cloud.job_id and find_manifest(self.cloud_folder):
            return self.cloud_folder
        return self.local_manifest_path

    @property
    def is_compiled(self) -> bool:
        """A log can be read and stored before the project has a manifest."""
        return bool(self.options.dbt or (self.manifest_path and find_manifest(self.manifest_path)))

    @cached_property
    def project(self) -> Project:
        """With any others on the warehouse. An empty one, if there is none."""
        return merged(self._first_project(), self.other_projects)

    @property
    def other_project_paths(self) -> list[Path]:
        listed = [self.folder / path.expanduser() for path in self.config.other_projects]
        return list(self.options.other_projects or listed)

    @cached_property
    def other_projects(self) -> list[Project]:
        return [read_project(path) for path in self.other_project_paths]

    def _first_project(self) -> Project:
        if self.given_project is not None:
            return self.given_project
        if self.manifest_path == self.cloud_folder:
            return replace(read_project(self.cloud_folder), root=self.project_root)
        return self.local_project

    @cached_property
    def local_project(self) -> Project:
        """The one compiled here, never dbt Cloud's."""
        return read_project(self.local_manifest_path) if self.local_manifest_path else Project()

    def edited_since_compiling(self) -> Iterator[str]:
        """The project's own models whose file is gone or has other SQL. Artifacts alone tell of none."""
        project = self.local_project
        root = project.root
        for node in project.nodes.values():
            is_model = node.kind is NodeKind.MODEL and node.path.endswith(".sql")
            is_own = is_model and node.package == project.name
            if root and is_own and (root / node.path.partition("/")[0]).is_dir():
                path = root / node.path
                if not path.is_file() or path.read_text("utf-8", "replace").split() != node.raw_sql.split():
                    yield node.name

    def tables(self, live: dict[str, Table]) -> dict[str, Table]:
        """The catalog. Where dbt's, the warehouse's and --catalog differ, a column of any counts."""
        combined = production_tables(self.project, self.config)
        for name, table in live.items():
            combined[name] = replace(table, columns=_all_columns(table, combined.get(name)))
        for name, table in (read_catalog(self.options.catalog) if self.options.catalog else {}).items():
            combined[name] = _amended(combined[name], table) if name in combined else table
        return combined

    @property
    def bi_folder(self) -> Path:
        """Where `advisor sync` keeps what BI tools' APIs gave."""
        return self.store_path.with_name(f"{self.store_path.stem}-bi")

    @property
    def bi_sites(self) -> list[Site]:
        return bi_tools.sites(self.config.bi, self.folder, self.project if self.is_compiled else Project())

    @cached_property
    def bi(self) -> list[bi_tools.Source]:
        return [bi_tools.read(site, self.bi_folder) for site in self.bi_sites]

    def names(self) -> dict[tuple[str, str, str], str]:
        actors = self.config.actors
        tools = [tool.name for tool in (*actors.tools, *TOOLS)]
        listed = read_names(self.folder / actors.names.expanduser(), tools) if actors.names else {}
        return bi_tools.names(self.bi) | listed

    def dialect(self, implied: str | None = None) -> str:
        """`implied` is by the log's layout, or the store."""
        # Any tool can export rows in a platform's layout, but only its server writes its log.
        certain = implied if implied and platform_of(implied).server_log else None
        name = self.options.dialect or self.config.dialect or certain or self._adapter() or implied
        name = (name or _DEFAULT_DIALECT).lower()
        name = _ADAPTER_DIALECTS.get(name, name)
        if name not in DIALECT_MODULE_NAMES:
            raise InputError(
                f"`{name}` is not a dialect. Pass --dialect one of: "
                f"{', '.join(sorted(DIALECT_MODULE_NAMES))}."
            )
        return name

    def log(self, *, text_only: bool = False, stored: str | None = None) -> Log:
        """The files of --log, in the dialect to read them in. `stored` is that of the store they join."""
        known = self.options.dialect or self.config.dialect or self._adapter() or stored
        pattern = tag_pattern(self.config)
        log = read_logs(self.options.log, pattern, text_only=text_only, dialect=known and known.lower())
        return replace(log, dialect=self.dialect(log.dialect or stored))

    def _adapter(self) -> str | None:
        return self.project.adapter if self.is_compiled else None


def _amended(known: Table, exported: Table) -> Table:
    return replace(
        known,
        columns=_all_columns(exported, known),
        kind=known.kind if exported.kind is ObjectKind.UNKNOWN else exported.kind,
        definition=exported.definition or known.definition,
        hidden_reader=known.hidden_reader or exported.hidden_reader,
    )


def _all_columns(table: Table, other: Table | None) -> dict[str, CatalogColumn]:
    others = other.columns if other else {}
    return table.columns | {name: column for name, column in others.items() if name not in table.columns}
